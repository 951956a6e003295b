#pragma once

#include <absl/container/btree_set.h>

#include "sched/records/records.h"
#include "sched/state/gang.h"
#include "sched/state/gang_demands.h"
#include "sched/state/preemption_candidates.h"
#include "sched/state/resource_accounts.h"
#include "sched/state/timers.h"
#include "sched/state/waiting_list.h"

namespace picket::sched {

// How long a workload that has fallen below its minimum may keep its remaining pods.
inline constexpr Seconds kBelowMinimumTimeout{60};

// Every gang, the gang and the requirements of every pod, and the lists of gangs that the scheduler searches.
//
// A job with no pods follows wholly from its record, and so do the gang and the requirements of a packed pod.
// These are unloaded by shrink_cache(), and made again when they are read, so that a waiting job takes little
// memory.
class GangIndex {
 public:
  // For an object that describes a gang. `workload` is that of its latest version.
  void follow_workload(const Change& change, const Workload& workload, const Records& records,
                       Dimensions& dimensions);

  // Call before a record changes, since an unloaded gang could not be made from the new version.
  void load(Serial serial, const Records& records, Dimensions& dimensions) const;
  // Nothing may hold a pointer to a gang, or to a packed pod's requirements, across this.
  void shrink_cache(const Records& records) const;

  // When a pod changes, leave() takes its old version, and join() its new one.
  void set_requirements(Serial pod, std::shared_ptr<const PodRequirements> requirements);
  void join(const Pod& pod, const Records& records, Dimensions& dimensions);
  void leave(const Pod& pod);
  void forget(Serial pod) { members_.erase(pod); }
  // Call after the whole of a change, so that a pod that leaves and joins again restarts no timer of its
  // gang.
  void update_lists(const Records& records, Timers<Instant>& timers, Instant now);

  void mark_dirty(Serial gang) { dirty_.insert(gang); }
  // For gangs that have not changed themselves, and may be too many for one step.
  void add_to_backlog(const std::vector<Serial>& gangs) { backlog_.insert(gangs.begin(), gangs.end()); }
  [[nodiscard]] bool has_backlog() const { return !backlog_.empty(); }
  void clear_backlog() { backlog_.clear(); }
  // Marks the oldest few gangs of the backlog as dirty.
  void take_from_backlog();
  std::set<Serial> take_dirty() { return std::exchange(dirty_, {}); }
  void recount_demand(Serial serial, const Records& records, ResourceAccounts& accounts, StateSize& state);

  [[nodiscard]] bool contains(Serial gang) const { return all_.contains(gang); }
  // Null if there is none.
  [[nodiscard]] const Gang* find(Serial gang, const Records& records, Dimensions& dimensions) const;
  // They include every PodGroup, and every gang with a pod that holds resources.
  [[nodiscard]] const std::map<Serial, Gang>& loaded() const { return gangs_; }
  [[nodiscard]] std::vector<Serial> all() const { return {all_.begin(), all_.end()}; }
  [[nodiscard]] const GangDemands& demands() const { return demands_; }
  [[nodiscard]] const std::set<Serial>& promised() const { return promised_; }
  [[nodiscard]] const PreemptionCandidates& preemption_candidates() const { return preemption_candidates_; }
  [[nodiscard]] const WaitingList& waiting_list() const { return waiting_list_; }
  [[nodiscard]] Serial gang_of(Serial pod) const { return members_.at(pod).gang; }
  [[nodiscard]] const std::shared_ptr<const PodRequirements>& requirements(Serial pod, const Records& records,
                                                                           Dimensions& dimensions) const;
  // The replicas of a pod set share one PodRequirements.
  [[nodiscard]] std::shared_ptr<const PodRequirements> requirements_for(const Pod& pod,
                                                                        const Records& records,
                                                                        Dimensions& dimensions) const;
  [[nodiscard]] bool needs_other_requirements(const Pod& before, const Pod& after, const Records& records,
                                              Dimensions& dimensions) const;

 private:
  struct Member {
    mutable std::shared_ptr<const PodRequirements> requirements;  // Null while unloaded.
    Serial gang;
  };

  [[nodiscard]] static bool may_unload(Serial serial, const Gang& gang, const Records& records);
  void note_loaded(Serial serial, ByteCount size) const;
  void join_gang(const Pod& pod, const Records& records, Dimensions& dimensions);
  void leave_gang(const Pod& pod);
  void count_in_gang(const Pod& pod, std::int32_t count);
  void count_in_indexes(const Pod& pod, std::int32_t count);

  absl::btree_set<Serial> all_;
  mutable std::map<Serial, Gang> gangs_;  // Those that are loaded.
  mutable std::vector<Serial>
      lately_loaded_;  // The gangs and pods that shrink_cache() may be able to unload.
  mutable ByteCount lately_loaded_size_;
  std::unordered_map<Serial, Member> members_;
  std::map<Ref, std::set<Serial>> group_pods_;  // Whether or not the group exists.
  std::set<Serial> promised_;
  std::set<Serial> dirty_;
  absl::btree_set<Serial> backlog_;
  std::vector<Serial> recounted_;  // The gangs that the current change has touched.
  PreemptionCandidates preemption_candidates_;
  WaitingList waiting_list_;
  GangDemands demands_;
};

}  // namespace picket::sched
