#pragma once

#include <map>
#include <set>

#include "sched/model/object.h"
#include "sched/state/pod_requirements.h"

namespace picket::sched {

// How many pods are on each node.
using PodsPerNode = std::map<NodeName, std::int32_t>;

// Those of a gang's members that are interchangeable, and have no node yet.
struct PodSet {
  struct Key {
    std::size_t position = 0;  // Of a Job's role.
    std::string signature;     // Of a bare pod: its role, its demand and its labels.

    auto operator<=>(const Key&) const = default;
  };

  RoleName role;
  std::shared_ptr<const PodRequirements> requirements;
  std::int32_t unplaced = 0;  // A Job's replicas that have no pod, and pods that are Pending or Pipelined.
  std::set<Serial> pods;      // The latter.
  PodsPerNode promise;
  IndexSet taken;                           // A Job's replicas that have a pod or a result.
  std::map<std::int32_t, Serial> by_index;  // The former.
};

struct MemberCounts {
  std::int32_t ready = 0;  // Those that count towards a minimum.
  std::int32_t begun = 0;  // Those that have started or have an outcome.
  std::int32_t pending = 0;
  std::int32_t running = 0;
  std::int32_t unknown = 0;
  std::int32_t succeeded = 0;
  std::int32_t failed = 0;
  std::int32_t terminating = 0;
  std::int32_t serving = 0;   // Those that have succeeded, or run with every container ready.
  std::int64_t restarts = 0;  // Of the containers of those that have no outcome.

  void add(const Pod& pod, std::int32_t count);
  void add(const RoleResults& results, std::int32_t count);
};

struct RoleCount : MemberCounts {
  std::size_t position = 0;
  std::int32_t minimum = 0;  // Zero unless it is enforced.
  // The rest are a Job's.
  std::int32_t replicas = 0;
  std::int32_t enough = 0;  // How many must be serving for the roles that depend on it.
  DependsOn depends_on;
  std::set<Serial> gated;
  std::map<std::int32_t, std::set<Serial>> retained_pods;  // By index.

  // So many have failed that the rest are not enough.
  [[nodiscard]] bool is_lost() const { return replicas - failed < enough; }
};

// What is placed all or nothing: a Job, a PodGroup, or a pod by itself. It has that object's serial.
struct Gang {
  NamespaceName name_space;
  QueueName queue;
  bool makes_pods = false;  // A Job does, so its members are not in the quota until they are bound.
  ObjectName missing_group;
  std::int32_t minimum = 0;
  Rank rank;
  std::map<RoleName, RoleCount> roles;
  std::map<PodSet::Key, PodSet> parts;
  std::set<Serial> pods;
  MemberCounts members;
  ResourceVector held;       // By members that are placed, and not on their way out.
  ResourceVector returning;  // What the replacements of leaving members will ask for.
  std::int32_t promised = 0;
  std::int32_t starting = 0;  // Members of the minimum that are not past their barrier.
  std::int32_t leaving = 0;   // Deleted replicas that will be replaced once they are gone or stuck.
  bool halted = false;        // A Job that is given no pods in its present phase.
  bool will_resume = false;   // Or may, at least.
  bool may_requeue = false;   // A Job whose author lets its own failures cost the other members their work.

  static Gang of(const VolcanoJob& job, Dimensions& dimensions);
  static Gang alone(const Pod& pod);
  void follow(const PodGroup& group);
  void follow(const VolcanoJob& job);
  void follow(const std::map<RoleName, RoleResults>& before, const std::map<RoleName, RoleResults>& after);
  // Counts a pod in for 1, and out for -1.
  void add(const Pod& pod, const std::shared_ptr<const PodRequirements>& requirements, std::int32_t count);

  [[nodiscard]] const PodSet& part_of(const RoleName& role) const {
    return parts.at({roles.at(role).position});
  }
  // None while it is halted.
  [[nodiscard]] std::int32_t unplaced() const;
  // A role that this one depends on, and still waits for. Empty if there is none.
  [[nodiscard]] RoleName awaited_by(const RoleName& role) const;

 private:
  void enforce_role_minimums(const std::map<RoleName, std::int32_t>& minimums);
};

// What all pods of a role have in common.
Metadata replica_metadata(const VolcanoJob& job, const Role& role);
RoleName role_of(const Pod& pod);
// Empty for a pod that names none.
ObjectName group_named_by(const Pod& pod);
QueueName queue_named_by(const Pod& pod);

}  // namespace picket::sched
