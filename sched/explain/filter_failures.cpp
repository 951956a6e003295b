#include "sched/explain/filter_failures.h"

#include "base/text.h"

namespace picket::sched {
namespace {

std::string terms_text(const NodeSelector& selector) {
  std::vector<std::string> parts;
  parts.reserve(selector.terms.size());
  for (const NodeSelectorTerm& term : selector.terms)
    parts.push_back(term.labels.empty() && term.names.empty() ? "an empty term" : text_of(term));
  return join(parts, " or ");
}

std::string rule_behind(NodeFilter filter, const NodeAccount& node, const PodRequirements& requirements) {
  std::vector<std::string> parts;
  switch (filter) {
    case NodeFilter::kOtherNode:
      return requirements.node.text;
    case NodeFilter::kLabels:
      for (const auto& [key, value] : requirements.node_selector)
        parts.push_back(fmt::format("{}={}", key, value));
      return join(parts, ",");
    case NodeFilter::kAffinity:
      return terms_text(*requirements.rules.nodes.required);
    case NodeFilter::kTaint:
      return text_of(*untolerated_taint(node, requirements));
    case NodeFilter::kImage:
      return missing_image(node, requirements)->written.text;
    case NodeFilter::kNetwork:
      return node.network_fault;
    case NodeFilter::kHostPortInUse:
      return text_of(*shared_port(requirements.rules.ports, node.ports_in_use));
    default:
      return {};
  }
}

std::string volume_rule_behind(const ResourceAccounts& accounts, const VolumeRules::Limit& limit) {
  if (limit.by_holder)
    return fmt::format("claim {} is ReadWriteOnce, and in use on {}", limit.claim, limit.node);
  if (!limit.node.empty()) {
    return fmt::format("the data of claim {} is on {}{}", limit.claim, limit.node,
                       accounts.nodes().contains(limit.node) ? "" : ", which has left the mesh");
  }
  return fmt::format("the volume of claim {} is only on nodes with {}", limit.claim, terms_text(limit.nodes));
}

std::string pods_matched_by(const PodMatcher& pods) {
  if (pods.name_spaces.empty()) return "no pods";
  return pods.selector.empty() ? "all pods" : text_of(pods.selector);
}

std::optional<FilterFailure> conflict_with(const PodRequirements& requirements,
                                           const PodRequirements& other) {
  if (const HostPort* port = shared_port(requirements.rules.ports, other.rules.ports))
    return FilterFailure{NodeFilter::kPort, text_of(*port)};
  if (const PodMatcher* pods = matching_anti_affinity(requirements, other))
    return FilterFailure{NodeFilter::kAntiAffinity, pods_matched_by(*pods)};
  if (const PodMatcher* pods = matching_anti_affinity(other, requirements))
    return FilterFailure{NodeFilter::kExistingAntiAffinity, pods_matched_by(*pods)};
  return std::nullopt;
}

}  // namespace

std::optional<FilterFailure> FilterExplainer::failure_on(const NodeName& name) const {
  const NodeAccount& node = cluster_->accounts().nodes().at(name);
  const std::optional<NodeFilter> filter = failed_filter(name, node, *requirements_);
  if (filter == NodeFilter::kVolume) {
    const VolumeRules::Limit& limit = *unmet_volume_limit(name, node, *requirements_);
    return FilterFailure{*filter, volume_rule_behind(cluster_->accounts(), limit)};
  }
  if (filter) return FilterFailure{*filter, rule_behind(*filter, node, *requirements_)};
  if (trial_->has_claim_elsewhere(name, *requirements_)) {
    return FilterFailure{
        NodeFilter::kVolume,
        fmt::format("the pods that share claim {} must all be on one node", requirements_->volumes.shared)};
  }
  const PlacementRules::SpreadConstraint* limit = skew_.limit_on(name);
  const PodMatcher* needed = affinity_.unmet_on(name);
  for (const PodMatcher* pods : {needed, limit != nullptr ? &limit->pods : nullptr}) {
    if (pods != nullptr && !domain_of(name, node, *pods))
      return FilterFailure{NodeFilter::kTopologyKey, pods->topology_key};
  }
  if (needed != nullptr) {
    const std::string where = needed->is_by_node() ? "there" : "in the same " + needed->topology_key;
    return FilterFailure{NodeFilter::kPodAffinity,
                         fmt::format("{} needs such a pod {}", pods_matched_by(*needed), where)};
  }
  if (trial_->conflicts_on(name, *requirements_, horizon_)) return conflict_on(name, node);
  if (limit == nullptr || trial_->count_fitting(name, *requirements_, 1, horizon_) == 0) return std::nullopt;
  return FilterFailure{NodeFilter::kSkew,
                       fmt::format("{} for {}", *limit->max_skew, pods_matched_by(limit->pods))};
}

FilterFailure FilterExplainer::conflict_on(const NodeName& name, const NodeAccount& node) const {
  std::optional<FilterFailure> first;
  for (const std::set<Serial>* pods : {&node.holders, &node.promised}) {
    for (const Serial serial : *pods) {
      const Pod& pod = cluster_->records().pod(serial);
      if (horizon_ == Horizon::kSoon && pod.status.task == TaskStatus::kReleasing) continue;
      const std::optional<FilterFailure> found =
          conflict_with(*requirements_, cluster_->requirements(serial));
      if (!first) first = found;
      if (found && found->filter == first->filter && found->rule == first->rule) first->holders.add(pod);
    }
  }
  if (first) return *first;
  // The conflict is with a pod that only the trial has placed.
  trial_->for_each_placed(name, [&](const PodRequirements& other) {
    const std::optional<FilterFailure> found = conflict_with(*requirements_, other);
    if (found && (!first || std::tie(found->filter, found->rule) < std::tie(first->filter, first->rule)))
      first = found;
  });
  return first.value();
}

}  // namespace picket::sched
