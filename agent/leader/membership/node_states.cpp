#include "agent/leader/membership/node_states.h"

namespace picket::agent {

bool NodeStates::note(const std::vector<sched::Change>& changes) {
  bool changed = false;
  for (const sched::Change& change : changes) {
    if (const auto* node = object_cast<sched::Node>(change.after.get())) {
      changed |= note(*node);
    } else if (const auto* gone = object_cast<sched::Node>(change.before.get())) {
      node_states_.erase(sched::NodeName(gone->metadata.name.text));
      changed = true;
    }
  }
  return changed;
}

bool NodeStates::note(const sched::Node& node) {
  const auto label = node.metadata.labels.find(kWorkerOnlyLabel);
  const State state{label != node.metadata.labels.end() && label->second != "false", sched::is_silent(node)};
  const auto [entry, is_new] = node_states_.try_emplace(sched::NodeName(node.metadata.name.text), state);
  return std::exchange(entry->second, state) != state || is_new;
}

const NodeStates::State* NodeStates::find(const sched::NodeName& name) const {
  const auto found = node_states_.find(name);
  return found == node_states_.end() ? nullptr : &found->second;
}

}  // namespace picket::agent
