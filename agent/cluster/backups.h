#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "agent/cluster/event_loop.h"
#include "agent/protocol/reply.h"
#include "store/archive.h"

namespace picket::agent {

// The backups that are being read from this node's replica. Each shows the records as they were at its start.
//
// A backup has the objects and the revision counter. It has no key or member, so a mesh that is restored from
// it can never be mistaken for the original.
class Backups {
 public:
  Backups(EventLoop& loop, std::string data_dir, Work on_damage)
      : loop_(loop), data_dir_(std::move(data_dir)), on_damage_(std::move(on_damage)) {}

  void serve(const GetBackup& request, OnReply<GetBackup> done);
  [[nodiscard]] bool has(BackupId id) const { return open_.contains(id); }
  // An open backup keeps the write-ahead log from being reused.
  void abort_all() { open_.clear(); }
  // For any thread. It stays true until an aborted backup has closed its transaction.
  [[nodiscard]] bool is_reading() const { return *reading_ > 0; }

 private:
  // For the reader's thread.
  struct Progress {
    explicit Progress(std::shared_ptr<std::atomic<int>> count) : reading(std::move(count)) { ++*reading; }
    Progress(const Progress&) = delete;
    ~Progress() {
      stream.reset();
      --*reading;
    }

    const std::shared_ptr<std::atomic<int>> reading;
    std::optional<store::ArchiveStream> stream;
    ChunkIndex next_chunk;
    std::string latest_chunk;
  };
  struct Open {
    std::shared_ptr<Progress> progress;
    std::unique_ptr<Timer> expiry;
  };

  static Result<> read_chunk(const std::string& data_dir, const GetBackup& request, Progress& progress);

  EventLoop& loop_;
  const std::string data_dir_;
  Work on_damage_;
  const std::shared_ptr<std::atomic<int>> reading_ = std::make_shared<std::atomic<int>>();
  std::map<BackupId, Open> open_;
  Lifetime lifetime_;
};

}  // namespace picket::agent
