#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "store/raft.pb.h"
#include "store/raft_log.h"
#include "store/replica.h"

struct raft;
struct raft_event;

namespace picket::store {

// A message that still lacks its entries or its snapshot.
struct Outgoing {
  MemberId to;
  pb::Message message;
  unsigned entry_count = 0;
};

// What one step asks for. The change must be stored before the messages leave.
struct Update {
  Change change;
  std::vector<Outgoing> messages;
  bool elected = false;
};

enum class RaftState : std::uint8_t { kFollower, kCandidate, kLeader };

// Wraps libraft's raft_step in C++ values. libraft's types and ownership rules end here, though its bugs do
// not (see libraft_rules.h). The library sees terms and configurations, never a batch or a record.
class RaftCore {
 public:
  RaftCore(const ReplicaOptions& options, std::uint32_t seed, Instant now);
  RaftCore(const RaftCore&) = delete;
  RaftCore& operator=(const RaftCore&) = delete;
  ~RaftCore();

  void set_time(Instant now) { now_ = now; }

  // After an error from one of these, the RaftCore is fit only to be destroyed.
  Result<Update> start(const RaftLog& log, const std::vector<pb::Entry>& outline);
  Result<Update> receive(MemberId from, pb::Message message);
  Result<Update> time_out();
  Result<Update> entries_stored(Index last);
  Result<Update> snapshot_stored(const pb::Applied& applied);
  Result<> configuration_committed(const pb::Applied& applied);
  Result<> compacted(const pb::Applied& applied, unsigned trailing);

  // An error from these is a refusal, and changes nothing.
  Result<Update> submit(pb::Entry entry);
  Result<Update> transfer(MemberId to);

  [[nodiscard]] RaftState raft_state() const;
  [[nodiscard]] Instant deadline() const;
  [[nodiscard]] bool handing_over() const;
  [[nodiscard]] bool configuration_pending() const;
  [[nodiscard]] Index match_index(MemberId member) const;  // None unless leading.
  // By the newest configuration in the log, committed or not.
  [[nodiscard]] bool is_voter(MemberId member) const;
  [[nodiscard]] bool is_sole_voter() const;
  [[nodiscard]] bool is_alone() const;

 private:
  Result<Update> step(raft_event event);

  std::unique_ptr<raft> raft_;
  Duration heartbeat_;
  Instant now_;
};

}  // namespace picket::store
