#pragma once

#include "sched/model/object.h"

// The cluster at a glance, for /status.
namespace picket::sched {

// Each amount lists every resource that the node has, zeros included.
struct NodeOverview {
  NodeName name;
  std::string role;  // In the mesh: voter, standby or worker. The agent fills it in.
  bool ready = false;
  ResourceList allocatable;
  ResourceList idle;
  ResourceList used;
  ResourceList releasing;
  ResourceList stuck;
  ResourceList pipelined;
  ResourceList future_idle;
  std::vector<std::string> shortfalls;
  bool cordoned = false;

  bool operator==(const NodeOverview&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "role", self.role);
    visit(3, "ready", self.ready);
    visit(4, "allocatable", self.allocatable);
    visit(5, "idle", self.idle);
    visit(6, "used", self.used);
    visit(7, "releasing", self.releasing);
    visit(8, "stuck", self.stuck);
    visit(9, "pipelined", self.pipelined);
    visit(10, "futureIdle", self.future_idle);
    visit(11, "shortfalls", self.shortfalls);
    visit(12, "cordoned", self.cordoned);
  }
};

struct QueueOverview {
  QueueName name;
  QueueState state = QueueState::kOpen;
  ResourceList capability;
  ResourceList deserved;
  ResourceList allocated;
  ResourceList releasing;  // `releasing` and `stuck` are parts of `allocated`.
  ResourceList stuck;
  std::int32_t waiting_count = 0;

  bool operator==(const QueueOverview&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "state", self.state);
    visit(3, "capability", self.capability);
    visit(4, "deserved", self.deserved);
    visit(5, "allocated", self.allocated);
    visit(6, "releasing", self.releasing);
    visit(7, "stuck", self.stuck);
    visit(8, "waitingCount", self.waiting_count);
  }
};

struct QuotaOverview {
  NamespaceName name_space;
  ObjectName name;
  ResourceList hard;
  ResourceList used;

  bool operator==(const QuotaOverview&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "namespace", self.name_space);
    visit(2, "name", self.name);
    visit(3, "hard", self.hard);
    visit(4, "used", self.used);
  }
};

struct StuckPod {
  NamespaceName name_space;
  ObjectName name;
  NodeName node;
  Teardown teardown;
  bool force_deleted = false;  // Another pod may have its name by now.

  bool operator==(const StuckPod&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "namespace", self.name_space);
    visit(2, "name", self.name);
    visit(3, "node", self.node);
    visit(4, "teardown", self.teardown);
    visit(5, "forceDeleted", self.force_deleted);
  }
};

struct WaitingGang {
  Kind kind = Kind::kPod;
  NamespaceName name_space;
  ObjectName name;
  std::string reason;
  std::string message;
  QueueName queue;
  std::optional<WallTime> created_at;

  bool operator==(const WaitingGang&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "kind", self.kind);
    visit(2, "namespace", self.name_space);
    visit(3, "name", self.name);
    visit(4, "reason", self.reason);
    visit(5, "message", self.message);
    visit(6, "queue", self.queue);
    visit(7, "creationTimestamp", self.created_at);
  }
};

struct AppOverview {
  Kind kind = Kind::kNone;
  NamespaceName name_space;
  ObjectName name;
  std::int32_t wanted = 0;
  std::int32_t ready = 0;
  std::int64_t restarts = 0;
  std::int32_t crash_looping = 0;
  std::string reason;  // Empty unless some pod is not available.
  std::string message;

  bool operator==(const AppOverview&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "kind", self.kind);
    visit(2, "namespace", self.name_space);
    visit(3, "name", self.name);
    visit(4, "wanted", self.wanted);
    visit(5, "ready", self.ready);
    visit(6, "restarts", self.restarts);
    visit(7, "crashLooping", self.crash_looping);
    visit(8, "reason", self.reason);
    visit(9, "message", self.message);
  }
};

struct StateOverview {
  ByteCount used;
  ByteCount limit;
  NodeName limited_by;  // The voter with the least memory. Empty if the limit is the largest there is.

  bool operator==(const StateOverview&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "usedBytes", self.used);
    visit(2, "limitBytes", self.limit);
    visit(3, "limitedBy", self.limited_by);
  }
};

struct Overview {
  NodeName node;  // The agent that was asked, which fills in these three fields.
  NodeName leader;
  bool stale = false;
  std::vector<NodeOverview> nodes;
  std::map<std::string, std::int32_t> tasks;  // By taskStatus, zeros included.
  std::vector<StuckPod> stuck;
  std::vector<WaitingGang> waiting;  // The oldest 20.
  std::int32_t waiting_count = 0;
  std::vector<std::string> warnings;  // About silent nodes. The agent adds its own about the mesh.
  std::vector<QueueOverview> queues;
  std::vector<QuotaOverview> quotas;
  StateOverview state;
  std::vector<AppOverview>
      apps;  // Without the ReplicaSets of Deployments. Of a namespace, the first 200 of a kind.

  bool operator==(const Overview&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "node", self.node);
    visit(2, "leader", self.leader);
    visit(3, "stale", self.stale);
    visit(4, "nodes", self.nodes);
    visit(5, "tasks", self.tasks);
    visit(6, "stuck", self.stuck);
    visit(7, "waiting", self.waiting);
    visit(8, "waitingCount", self.waiting_count);
    visit(9, "queues", self.queues);
    visit(10, "quotas", self.quotas);
    visit(20, "warnings", self.warnings);
    visit(21, "state", self.state);
    visit(22, "apps", self.apps);
  }
};

}  // namespace picket::sched
