#pragma once

#include <map>
#include <vector>

#include "sched/model/step.h"

namespace picket::agent {

// With any value but "false", this label keeps a node from being a voter or a standby.
inline constexpr const char* kWorkerOnlyLabel = "picket/worker-only";

// What the committed Node objects say that affects their members' Raft roles.
class NodeStates {
 public:
  struct State {
    bool worker_only = false;
    bool silent = false;

    bool operator==(const State&) const = default;
  };

  // Returns whether any node's state has changed.
  bool note(const std::vector<sched::Change>& changes);
  // Null until the node has first attached.
  [[nodiscard]] const State* find(const sched::NodeName& name) const;

 private:
  bool note(const sched::Node& node);

  std::map<sched::NodeName, State> node_states_;
};

}  // namespace picket::agent
