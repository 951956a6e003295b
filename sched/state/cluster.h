#pragma once

#include "sched/model/values/time_zone.h"
#include "sched/state/controller.h"
#include "sched/state/entropy.h"
#include "sched/state/finished_jobs.h"
#include "sched/state/gang_index.h"
#include "sched/state/owners.h"
#include "sched/state/reservation.h"
#include "sched/state/start_barriers.h"

namespace picket::sched {

// The records, and the indexes that follow them. Loading and changing an object take the same path, so a
// cluster that is loaded again has the same sums and indexes.
class Cluster {
 public:
  Cluster(std::vector<Object> stored, Revision revision, Seed seed, Now start);

  Serial add(Object object);   // Gives the object a UID and a time of creation.
  void update(Object object);  // Does nothing if the object is unchanged.
  void erase(Serial serial);
  // For a job that was just erased, so that its event says why.
  void mark_pruned(Serial job) { records_.mark_pruned(job); }
  std::uint64_t random() { return entropy_.random(); }

  std::vector<Change> take_changes() { return records_.take_changes(); }
  ChangedAccounts take_changed_accounts() { return accounts_.take_changed_accounts(); }
  // The gangs whose members or settings have changed, or that are gone.
  std::set<Serial> take_dirty();
  void mark_dirty(Serial gang) { gangs_.mark_dirty(gang); }

  [[nodiscard]] const Records& records() const { return records_; }
  [[nodiscard]] const ResourceAccounts& accounts() const { return accounts_; }
  [[nodiscard]] const ExpectedEnds& expected_ends() const { return expected_ends_; }
  [[nodiscard]] const StartBarriers& start_barriers() const { return start_barriers_; }
  [[nodiscard]] const std::set<NamespaceName>& terminating() const { return terminating_; }

  [[nodiscard]] const std::map<Serial, Gang>& gangs() const { return gangs_.all(); }
  [[nodiscard]] const std::set<Serial>& promised_gangs() const { return gangs_.promised(); }
  [[nodiscard]] const PreemptionCandidates& preemption_candidates() const {
    return gangs_.preemption_candidates();
  }
  [[nodiscard]] const WaitingList& waiting_list() const { return gangs_.waiting_list(); }
  // A pod outlives its owner, so there may be no such gang.
  [[nodiscard]] Serial gang_of(Serial pod) const { return gangs_.gang_of(pod); }
  [[nodiscard]] const PodRequirements& requirements(Serial pod) const { return *gangs_.requirements(pod); }
  [[nodiscard]] std::shared_ptr<const PodRequirements> requirements_for(const Pod& pod) {
    return gangs_.requirements_for(pod, accounts_.dimensions);
  }

  [[nodiscard]] const std::set<Serial>& dependents_of(const Metadata& owner) const {
    return owners_.dependents_of(records_.at(owner.created_in));
  }
  // Null for a bare pod, and for one whose owner is gone.
  [[nodiscard]] const Object* find_owner(const Pod& pod) const;
  // For a gang that makes its pods.
  [[nodiscard]] GangController& gang_controller(Serial gang) const;
  // Whether the pod's author allows its work to be redone.
  [[nodiscard]] bool may_restart(const Pod& pod, Interruption why) const;

  [[nodiscard]] std::optional<Instant> wake_at() const;

  Now now;
  Zones zones;
  Timers<Instant> timers;
  Timers<WallTime> wall_timers;  // For times of day, which must follow the clock when it is set.
  Reservations reservations;
  FinishedJobs finished_jobs;
  Controllers controllers;

  struct Pull {
    Attempt attempt;
    std::string progress;
  };
  std::map<Serial, Pull> pulls;  // By pod. Never stored, so that progress costs no write.

 private:
  void index(const Change& change);
  // In each of these, either pointer may be null.
  void index(const Namespace* before, const Namespace* after);
  void index(const Node* before, const Node* after);
  void index(const ResourceQuota* before, const ResourceQuota* after);
  void index(const Queue* before, const Queue* after);
  void index(const Pod* before, const Pod* after);
  void count_pod(const Pod* before, const Pod* after);
  void time_taints(const Pod& pod);

  Entropy entropy_;
  Records records_;
  ResourceAccounts accounts_;
  ExpectedEnds expected_ends_;
  GangIndex gangs_;
  StartBarriers start_barriers_;
  Owners owners_;
  std::set<NamespaceName> terminating_;
};

}  // namespace picket::sched
