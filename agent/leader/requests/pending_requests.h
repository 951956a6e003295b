#pragma once

#include <optional>
#include <span>
#include <vector>

#include "agent/leader/requests/reads.h"
#include "agent/leader/requests/watch_cache.h"
#include "agent/protocol/frames.h"

namespace picket::agent {

struct PendingRequest {
  MemberId from;
  std::optional<SessionId> session;
  RequestId id;
  Request request;
  // A read gets its reply after the step, so that it sees no input half applied.
  std::optional<AnyReply> reply;
  std::optional<Instant> waits_until;  // Of a long poll.
};

// The requests that wait for the next step, and the long polls (Follow and Watch) that wait for a change.
class PendingRequests {
 public:
  explicit PendingRequests(sched::Revision start) : watch_cache_(start) {}

  void add(PendingRequest request) { next_.push_back(std::move(request)); }
  // Call it after every step, with that step's changes of objects and of Events. Returns the requests whose
  // replies are to be sent once the step has committed. Reads that the step has no time or memory for wait
  // for the next.
  std::vector<PendingRequest> take_answered(const ReadView& view, const std::vector<sched::Change>& changes,
                                            std::span<const sched::Change> events, Instant now);
  [[nodiscard]] ByteCount watch_cache_size() const { return byte_count(watch_cache_.bytes()); }
  [[nodiscard]] bool has_leftovers() const { return !next_.empty() || watches_left_over_; }
  // Passes to the next step each Follow that has waited long enough.
  void expire_follows(Instant now);
  [[nodiscard]] std::optional<Instant> follows_expire_at() const;
  // When a step is needed for the watches' sake.
  [[nodiscard]] std::optional<Instant> step_needed_at() const;

 private:
  void answer_watches(const sched::Scheduler& scheduler, std::vector<PendingRequest>& due, Instant now);
  void answer_reads(const ReadView& view, std::vector<PendingRequest>& due, Instant now);

  WatchCache watch_cache_;
  std::vector<PendingRequest> next_;
  std::vector<PendingRequest> following_;
  std::vector<PendingRequest> watching_;
  ByteCount reply_bytes_;  // Of this step's reads and watches.
  bool watches_left_over_ = false;
};

}  // namespace picket::agent
