#pragma once

#include <array>
#include <deque>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>

#include "agent/leader/requests/watch_order.h"
#include "agent/protocol/watch.h"
#include "sched/scheduler.h"

namespace picket::agent {

// The latest changes of each kind, as callers would have seen them, from which watches resume. The cache is
// in the leader's memory, and starts empty in each term.
class WatchCache {
 public:
  // How much one kind may keep: with no watcher, for a while after a list, and for a while after a watch.
  static constexpr std::size_t kRestingBytes = std::size_t{32} << 10;
  static constexpr std::size_t kListedBytes = std::size_t{1} << 20;
  static constexpr std::size_t kBytesMax = std::size_t{8} << 20;  // Also for all kinds together.
  static constexpr Duration kInterestLasts{30'000};
  // A kind with no watcher records at most kRestingBytes in each period, so a busy mesh spends almost no time
  // here.
  static constexpr Duration kRestingPeriod{5'000};
  // A response exceeds this only to finish a revision.
  static constexpr std::size_t kReplyBytes = std::size_t{32} << 10;

  explicit WatchCache(sched::Revision start);

  // In each of these three, the scheduler must be as the latest step left it. `events` are that step's
  // changes of Events.
  void note(const sched::Scheduler& scheduler, std::span<const sched::Change> changes,
            std::span<const sched::Change> events, Instant now);
  void expect_watch(const sched::Scheduler& scheduler, sched::Kind listed, Instant now);
  sched::Verdict<WatchResponse> read(const sched::Scheduler& scheduler, const Watch& watch, Instant now);

  // Whether read() would return no changes.
  [[nodiscard]] bool is_quiet(const Watch& watch) const;
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  // When note() will be able to free memory.
  [[nodiscard]] std::optional<Instant> wake_at() const;

 private:
  struct Entry {
    sched::Revision revision;
    sched::Ref ref;
    WatchedChange change;

    [[nodiscard]] std::size_t bytes() const;
  };
  struct KindLog {
    std::deque<Entry> entries;
    std::size_t bytes = 0;
    std::size_t bytes_in_period = 0;
    sched::Revision whole_after;
    std::optional<Instant> listed_until;
    std::optional<Instant> watched_until;
    // While the kind is watched or listed: a hash of each object with derived status, as last recorded.
    std::unordered_map<sched::Serial, std::size_t> digests;

    [[nodiscard]] bool wanted() const { return listed_until || watched_until; }
  };

  KindLog& log_of(sched::Kind kind) { return logs_.at(static_cast<std::size_t>(kind)); }
  [[nodiscard]] std::size_t allowance(sched::Kind kind) const;
  KindLog& want(const sched::Scheduler& scheduler, sched::Kind kind);
  std::set<sched::Ref> dependents(const sched::Scheduler& scheduler, std::span<const sched::Change> changes);
  void record(const sched::Scheduler& scheduler, sched::Kind kind, std::vector<OrderedChange> changes,
              std::set<sched::Ref> dependents);
  void add(KindLog& kind_log, const OrderedChange& change);
  void drop_oldest(KindLog& kind_log);
  void trim(sched::Kind kind);

  std::vector<KindLog> logs_ = std::vector<KindLog>(sched::all_kinds().size());  // By kind.
  sched::Revision revision_;
  Instant period_ends_;
  std::size_t bytes_ = 0;
};

}  // namespace picket::agent
