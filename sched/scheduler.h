#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/time.h"
#include "sched/explain/overview.h"
#include "sched/explain/report_types.h"
#include "sched/model/descriptor.h"
#include "sched/model/object.h"
#include "sched/model/page.h"
#include "sched/model/pod/assignment.h"
#include "sched/model/pod/tenant.h"
#include "sched/model/step.h"
#include "sched/model/values/refusal.h"
#include "sched/model/values/selector.h"
#include "sched/model/values/time_zone.h"

namespace picket::sched {

// Every decision about a cluster. Inputs take effect at once; step() then follows them through and returns
// all that changed, which must be stored together. If it cannot be, drop the scheduler and load another.
class Scheduler {
 public:
  // Timers start again in full. Nodes count as they were stored until they are heard or found silent.
  Scheduler(std::vector<Object> stored, Revision revision, Seed seed, Now now);
  // Independent of the original: a dry run is a copy that is thrown away.
  Scheduler(const Scheduler& other);
  ~Scheduler();

  // Without them, CronJobs know only UTC.
  void use_zones(Zones zones);

  // From callers. A refusal changes nothing, and nor does a replacement by the same. What they return has
  // not been through a step: get() tells where it went, or why it waits.
  Verdict<Object> create(Object object, Now now, const Author& author = {});
  Verdict<Object> replace(Object object, Now now, const Author& author = {});
  Verdict<Object> remove(const Ref& ref, const DeleteOptions& options, Now now);

  // From nodes. A report on a task that is not this node's, or is superseded, is ignored.
  void node_heard(const NodeFacts& facts, Now now);
  void node_away(const NodeName& node, Now now);  // Comes before silent, and only keeps new pods off it.
  void node_silent(const NodeName& node, Now now);
  void observe(const NodeName& node, const Report& report, Now now);

  // Beyond this many in a namespace, the jobs that finished first are deleted, unless they have a time to
  // live.
  void keep_finished_jobs(std::int32_t count);

  std::vector<Change> step(Now now);
  [[nodiscard]] std::optional<Instant> wake_at() const;
  // It also needs a step when the wall clock reaches this, whether by ticking or by being set.
  [[nodiscard]] std::optional<WallTime> wake_at_wall() const;
  [[nodiscard]] Revision revision() const;

  // An object as a write answers with it. Unlike the readers below, it may come between an input and its
  // step.
  [[nodiscard]] Verdict<Object> peek(const Ref& ref) const;
  // Objects come with their derived fields: usage, and reasons for waiting.
  [[nodiscard]] Verdict<Object> get(const Ref& ref) const;
  // In order of namespace and name. An empty namespace stands for all.
  [[nodiscard]] std::vector<Object> list(Kind kind, const NamespaceName& name_space, const Selector& selector,
                                         const Page& page = {}) const;
  [[nodiscard]] std::vector<Ref> refs(Kind kind, const NamespaceName& name_space) const;
  // Those of them that exist. Reasons for waiting take most of the time.
  [[nodiscard]] std::vector<Object> show(const std::vector<Ref>& refs, bool with_reasons) const;
  // In order of role, index and age, with its remnants.
  [[nodiscard]] std::vector<Pod> pods_of(const Ref& job) const;
  // Of a pod that is placed, with what its job adds.
  [[nodiscard]] Assignment assignment(const Pod& pod) const;
  [[nodiscard]] std::vector<Assignment> assignments(const NodeName& node) const;
  // What a node needs beside these assignments.
  [[nodiscard]] std::vector<Config> configs(const std::vector<Assignment>& assignments) const;
  // Those that must be sent again because the last step changed a ConfigMap, a Secret or a job's TTL.
  [[nodiscard]] std::vector<Assignment> reconfigured(const std::vector<Change>& changes) const;
  [[nodiscard]] Overview overview() const;
  // The gangs for which room is reserved. Like timers, reservations are not stored.
  [[nodiscard]] std::vector<Ref> reserving() const;
  // Whether a gang has had a respite from reclaim or is owed one, which a new leader would not know.
  [[nodiscard]] bool has_reclaim_protections() const;
  [[nodiscard]] Verdict<GangReport> why(const Ref& ref, NodesListed listed) const;
  // Changes nothing. It copies the indexes once, however many objects there are, and shares the records.
  [[nodiscard]] DryRunResult dry_run(std::vector<Object> objects, const Author& author = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace picket::sched
