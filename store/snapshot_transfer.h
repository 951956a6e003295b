#pragma once

#include <optional>
#include <set>

#include "store/raft_log.h"

namespace picket::store {

// The leader's side of sending the records to one member, a chunk at a time.
//
// Writes go on meanwhile, and nothing holds back the log or SQLite for a slow link. Instead the transfer
// notes the keys that change after it has sent them, and sends those again. The chunk that leaves none over
// completes the snapshot, as of that moment.
class SnapshotTransfer {
 public:
  SnapshotTransfer(std::uint64_t id, Index started_at) : id_(id), index_(started_at) {}

  void note_applied(const pb::Batch& batch);
  // Makes the next chunk, once the member has the one before.
  Result<> advance(const RaftLog& log, std::size_t chunk_bytes);

  // The chunk that the member is to get, in a message that still lacks its term.
  [[nodiscard]] const pb::Message& message() const { return message_; }
  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] std::uint64_t chunks_made() const { return chunks_made_; }
  // A member that holds this entry needs the transfer no longer.
  [[nodiscard]] Index index() const { return index_; }
  // So many keys have changed that starting again takes less memory.
  [[nodiscard]] bool has_fallen_behind() const { return changed_.size() > kChangedKeysMax; }

 private:
  static constexpr std::size_t kChangedKeysMax = 50'000;

  void note_changed(const pb::Key& key);

  std::uint64_t id_;
  Index index_;
  std::optional<Key> unsent_from_{std::in_place};  // Nothing once every record has been sent.
  std::set<Key> changed_;
  std::uint64_t chunks_made_ = 0;
  pb::Message message_;
};

}  // namespace picket::store
