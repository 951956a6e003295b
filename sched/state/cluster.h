#pragma once

#include "sched/kinds/volcano_job/controller.h"
#include "sched/state/gang.h"
#include "sched/state/preemption_candidates.h"
#include "sched/state/records.h"
#include "sched/state/reservation.h"
#include "sched/state/resource_accounts.h"
#include "sched/state/taint_timers.h"
#include "sched/state/timetable.h"
#include "sched/state/waiting_list.h"

namespace picket::sched {

// The records, and all that is derived from them. Loading and changing an object take the same path, so a
// cluster that is loaded again has the same sums and indexes.
class Cluster {
 public:
  // Pods that start together, while none of them is known to have.
  struct StartBarrier {
    std::set<Serial> pods;
    std::int32_t prepared = 0;
  };

  Cluster(std::vector<Object> stored, Revision revision, Seed seed, Now start);

  Serial add(Object object);   // Gives it a UID and a time of creation.
  void update(Object object);  // Does nothing if it is the same.
  void erase(Serial serial);
  std::uint64_t random();

  std::vector<Change> take_changes() { return records_.take_changes(); }
  ChangedAccounts take_changed_accounts() { return accounts_.take_changed_accounts(); }
  // Gangs whose members or settings have changed, or that are no more.
  std::set<Serial> take_dirty();
  void mark_dirty(Serial gang) { dirty_.insert(gang); }
  void postpone(const TaintTimers::Due& due, Instant until) { taint_timers_.postpone(due, until); }
  // An object whose backoff or grace period has run out.
  std::optional<Serial> take_due();
  // A Job that has been below its minimum for too long.
  std::optional<Serial> take_overdue() { return preemption_candidates_.take_overdue(now.boot); }

  [[nodiscard]] const Records& records() const { return records_; }
  [[nodiscard]] const TaintTimers& taint_timers() const { return taint_timers_; }
  [[nodiscard]] const ExpectedEnds& expected_ends() const { return expected_ends_; }
  [[nodiscard]] const ResourceAccounts& accounts() const { return accounts_; }
  [[nodiscard]] const std::map<Serial, Gang>& gangs() const { return gangs_; }
  [[nodiscard]] const PreemptionCandidates& preemption_candidates() const { return preemption_candidates_; }
  [[nodiscard]] const WaitingList& waiting_list() const { return waiting_list_; }
  [[nodiscard]] const std::set<Serial>& promised_gangs() const { return promised_gangs_; }
  [[nodiscard]] const std::set<NamespaceName>& terminating() const { return terminating_; }
  [[nodiscard]] const StartBarrier* barrier_of(Revision start) const;
  // A pod outlives its Job, so there may be no such gang.
  [[nodiscard]] Serial gang_of(Serial pod) const { return members_.at(pod).gang; }
  [[nodiscard]] const PodRequirements& requirements(Serial pod) const {
    return *members_.at(pod).requirements;
  }
  [[nodiscard]] std::shared_ptr<const PodRequirements> requirements_for(const Pod& pod);
  [[nodiscard]] std::optional<Instant> wake_at() const;
  [[nodiscard]] bool has_timer(Serial serial) const { return deadlines_.contains(serial); }

  Now now;
  Reservations reservations;
  JobBook jobs;
  Timetable timetable;
  struct Pull {
    Attempt attempt;
    std::string progress;
  };
  std::map<Serial, Pull> pulls;  // By pod. It is no record, so that progress costs no write.

 private:
  struct Member {
    std::shared_ptr<const PodRequirements> requirements;
    Serial gang;
  };

  void index(const Change& change);
  // In each, either may be null.
  void index(const Namespace* before, const Namespace* after);
  void index(const Node* before, const Node* after);
  void index(const ResourceQuota* before, const ResourceQuota* after);
  void index(const Queue* before, const Queue* after);
  template <class Unindexed>
  void index(const Unindexed* /*before*/, const Unindexed* /*after*/) {}
  void index(const VolcanoJob* before, const VolcanoJob* after);
  void index(const PodGroup* before, const PodGroup* after);
  void index(const Pod* before, const Pod* after);
  bool is_relabelled(const Pod& before, const Pod& after);
  void time_taints(const Pod& pod);
  void join_gang(const Pod& pod);
  void leave_gang(const Pod& pod);
  void count_in_gang(const Pod& pod, std::int32_t count);
  void count_in_indexes(const Pod& pod, std::int32_t count);
  void recount_waiting();
  void relist_candidates();
  void set_timer(Serial serial, std::optional<Seconds> delay);
  Uid new_uid();

  Seed entropy_;
  Records records_;
  ResourceAccounts accounts_;
  ExpectedEnds expected_ends_;
  std::map<Serial, Gang> gangs_;  // The oldest first.
  std::unordered_map<Serial, Member> members_;
  std::map<Ref, std::set<Serial>> group_pods_;  // Whether or not the group exists.
  std::unordered_map<Revision, StartBarrier> starters_;
  std::set<Serial> promised_gangs_;
  std::set<Serial> dirty_;
  PreemptionCandidates preemption_candidates_;
  WaitingList waiting_list_;
  std::vector<Serial> recounted_;  // The gangs that the change in hand has reached.
  std::unordered_map<Serial, std::pair<QueueName, ResourceAmounts>>
      waiting_;  // As each gang counts in its queue.
  std::set<NamespaceName> terminating_;
  TaintTimers taint_timers_;
  std::set<std::pair<Instant, Serial>> timers_;
  std::unordered_map<Serial, Instant> deadlines_;
};

}  // namespace picket::sched
