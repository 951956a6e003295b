#pragma once

#include "sched/state/gang.h"
#include "sched/state/preemption_candidates.h"
#include "sched/state/records.h"
#include "sched/state/resource_accounts.h"
#include "sched/state/timers.h"
#include "sched/state/waiting_list.h"

namespace picket::sched {

// How long a workload that has fallen below its minimum may keep its remaining pods.
inline constexpr Seconds kBelowMinimumTimeout{60};

// Every gang, the gang and the requirements of every pod, and the lists of gangs that the scheduler searches.
class GangIndex {
 public:
  // For an object that describes a gang. `workload` is that of its latest version.
  void follow_workload(const Change& change, const Workload& workload, const Records& records,
                       Dimensions& dimensions);

  // When a pod changes, leave() takes its old version, and join() its new one.
  void set_requirements(Serial pod, std::shared_ptr<const PodRequirements> requirements);
  void join(const Pod& pod, const Records& records);
  void leave(const Pod& pod);
  void forget(Serial pod) { members_.erase(pod); }
  // Call after the whole of a change, so that a pod that leaves and joins again restarts no timer of its
  // gang.
  void update_lists(const Records& records, Timers<Instant>& timers, Instant now);

  void mark_dirty(Serial gang) { dirty_.insert(gang); }
  // Brings each queue's demand up to date with the dirty gangs.
  void recount_waiting(ResourceAccounts& accounts);
  std::set<Serial> take_dirty() { return std::exchange(dirty_, {}); }

  // The oldest first.
  [[nodiscard]] const std::map<Serial, Gang>& all() const { return gangs_; }
  [[nodiscard]] const std::set<Serial>& promised() const { return promised_; }
  [[nodiscard]] const PreemptionCandidates& preemption_candidates() const { return preemption_candidates_; }
  [[nodiscard]] const WaitingList& waiting_list() const { return waiting_list_; }
  [[nodiscard]] Serial gang_of(Serial pod) const { return members_.at(pod).gang; }
  [[nodiscard]] const std::shared_ptr<const PodRequirements>& requirements(Serial pod) const {
    return members_.at(pod).requirements;
  }
  // The replicas of a pod set share one PodRequirements.
  [[nodiscard]] std::shared_ptr<const PodRequirements> requirements_for(const Pod& pod,
                                                                        Dimensions& dimensions) const;
  [[nodiscard]] bool needs_other_requirements(const Pod& before, const Pod& after,
                                              Dimensions& dimensions) const;

 private:
  struct Member {
    std::shared_ptr<const PodRequirements> requirements;
    Serial gang;
  };

  void join_gang(const Pod& pod, const Records& records);
  void leave_gang(const Pod& pod);
  void count_in_gang(const Pod& pod, std::int32_t count);
  void count_in_indexes(const Pod& pod, std::int32_t count);

  std::map<Serial, Gang> gangs_;
  std::unordered_map<Serial, Member> members_;
  std::map<Ref, std::set<Serial>> group_pods_;  // Whether or not the group exists.
  std::set<Serial> promised_;
  std::set<Serial> dirty_;
  std::vector<Serial> recounted_;  // The gangs that the current change has touched.
  PreemptionCandidates preemption_candidates_;
  WaitingList waiting_list_;
  // What each gang adds to its queue's demand.
  std::unordered_map<Serial, std::pair<QueueName, ResourceAmounts>> waiting_;
};

}  // namespace picket::sched
