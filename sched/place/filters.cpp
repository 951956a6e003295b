#include "sched/place/filters.h"

#include <algorithm>

namespace picket::sched {
namespace {

// As in Kubernetes, an empty term matches no node.
bool is_selected(const NodeName& name, const Labels& labels, const NodeSelectorTerm& term) {
  if (term.names.empty()) return !term.labels.empty() && matches(term.labels, labels);
  return matches(term.labels, labels) && matches(term.names, {{"metadata.name", name.text}});
}

bool tolerates_cordon(const PlacementRules& rules) {
  static const Taint cordon{"node.kubernetes.io/unschedulable", "", TaintEffect::kNoSchedule};
  return !rules.toleration_time(cordon);
}

}  // namespace

bool selects_node(const NodeSelector& selector, const NodeName& name, const Labels& labels) {
  return std::ranges::any_of(selector.terms,
                             [&](const NodeSelectorTerm& term) { return is_selected(name, labels, term); });
}

const VolumeRules::Limit* unmet_volume_limit(const NodeName& name, const NodeAccount& node,
                                             const PodRequirements& requirements) {
  for (const VolumeRules::Limit& limit : requirements.volumes.limits) {
    if (limit.node.empty() ? !selects_node(limit.nodes, name, node.labels) : limit.node != name)
      return &limit;
  }
  return nullptr;
}

const Image* missing_image(const NodeAccount& node, const PodRequirements& requirements) {
  for (const Image& image : requirements.images) {
    if (!node.runs_images && !image.is_among(node.host_images)) return &image;
  }
  return nullptr;
}

bool needs_own_network_on(const NodeAccount& node, const PodRequirements& requirements) {
  return requirements.own_network && !std::ranges::all_of(requirements.images, [&](const Image& image) {
           return image.is_among(node.host_images);
         });
}

const Taint* untolerated_taint(const NodeAccount& node, const PodRequirements& requirements) {
  for (const Taint& taint : node.taints) {
    if (taint.effect != TaintEffect::kPreferNoSchedule &&
        requirements.rules.toleration_time(taint) == Seconds(0))
      return &taint;
  }
  return nullptr;
}

const HostPort* shared_port(const std::vector<HostPort>& wanted, const std::vector<HostPort>& held) {
  for (const HostPort& port : wanted) {
    if (std::ranges::binary_search(held, port)) return &port;
  }
  return nullptr;
}

const PodMatcher* matching_anti_affinity(const PodRequirements& owner, const PodRequirements& other) {
  for (const PodMatcher& pods : owner.rules.anti_affinity) {
    if (pods.matches(other.identity)) return &pods;
  }
  return nullptr;
}

std::optional<NodeFilter> failed_filter(const NodeName& name, const NodeAccount& node,
                                        const PodRequirements& requirements) {
  if (!requirements.node.empty() && requirements.node != name) return NodeFilter::kOtherNode;
  for (const auto& [key, value] : requirements.node_selector) {
    const auto label = node.labels.find(key);
    if (label == node.labels.end() || label->second != value) return NodeFilter::kLabels;
  }
  const std::optional<NodeSelector>& required = requirements.rules.nodes.required;
  if (required && !selects_node(*required, name, node.labels)) return NodeFilter::kAffinity;
  if (unmet_volume_limit(name, node, requirements) != nullptr) return NodeFilter::kVolume;
  if (node.rootless && requirements.of_tenant) return NodeFilter::kRootless;
  if (!node.ready) return NodeFilter::kNotReady;
  if (node.cordoned && !tolerates_cordon(requirements.rules)) return NodeFilter::kCordoned;
  if (untolerated_taint(node, requirements) != nullptr) return NodeFilter::kTaint;
  if (missing_image(node, requirements) != nullptr) return NodeFilter::kImage;
  if (!node.network_fault.empty() && needs_own_network_on(node, requirements)) return NodeFilter::kNetwork;
  if (shared_port(requirements.rules.ports, node.ports_in_use) != nullptr) return NodeFilter::kHostPortInUse;
  return std::nullopt;
}

std::optional<std::string_view> domain_of(const NodeName& name, const NodeAccount& node,
                                          const PodMatcher& pods) {
  if (pods.is_by_node()) return name.text;
  const auto label = node.labels.find(pods.topology_key);
  if (label == node.labels.end()) return std::nullopt;
  return label->second;
}

bool conflicts(const PodRequirements& a, const PodRequirements& b) {
  return shared_port(a.rules.ports, b.rules.ports) != nullptr || matching_anti_affinity(a, b) != nullptr ||
         matching_anti_affinity(b, a) != nullptr;
}

std::int64_t anti_affinity_weight(const PodRequirements& a, const PodRequirements& b) {
  std::int64_t sum = 0;
  for (const auto& [owner, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    for (const auto& [pods, weight] : owner->rules.preferred_anti_affinity)
      sum += pods.matches(other->identity) ? weight : 0;
  }
  return sum;
}

NodePenalty node_penalty(const NodeName& name, const NodeAccount& node, const PodRequirements& requirements) {
  // Counts PreferNoSchedule taints, and NoExecute taints that the pod tolerates only for a time.
  NodePenalty penalty{std::ranges::count_if(node.taints, [&](const Taint& taint) {
    return requirements.rules.toleration_time(taint).has_value();
  })};
  for (const PreferredNodes& each : requirements.rules.nodes.preferred) {
    if (!is_selected(name, node.labels, each.term)) penalty.weight += each.weight;
  }
  return penalty;
}

std::string matched_terms_of(const ResourceAccounts& accounts, const std::vector<PodSetRequest>& pod_sets) {
  std::map<std::string_view, const PodMatcher*> own;
  for (const PodSetRequest& pod_set : pod_sets) {
    for (const PodMatcher& pods : pod_set.requirements->rules.anti_affinity) own.emplace(pods.key, &pods);
    for (const PodMatcher& pods : pod_set.requirements->rules.affinity) own.emplace(pods.key, &pods);
    for (const PlacementRules::SpreadConstraint& each : pod_set.requirements->rules.spread_constraints)
      own.emplace(each.pods.key, &each.pods);
  }
  struct Term {
    LabelSketch sketch;
    const PodMatcher* pods;
    bool is_own;
  };
  std::vector<Term> terms;
  terms.reserve(own.size() + accounts.anti_affinity_terms().size());
  for (const auto& [key, pods] : own) terms.push_back({pods->sketch, pods, true});
  for (const auto& [key, term] : accounts.anti_affinity_terms())
    terms.push_back({term.pods.sketch, &term.pods, false});

  KeyWriter writer;
  for (std::size_t i = 0; i < pod_sets.size(); ++i) {
    const PodRequirements& pod = *pod_sets[i].requirements;
    // A number for each matching term of the gang's own, since every set may match every one of those.
    for (std::size_t number = 0; number < terms.size(); ++number) {
      const Term& term = terms[number];
      if (!term.sketch.meets(pod.sketch.has) || !term.pods->matches(pod.identity)) continue;
      writer.add(i, term.is_own);
      term.is_own ? writer.add(number) : writer.add_key(term.pods->key);
    }
  }
  return writer.take();
}

bool is_within_free_room(const ResourceAccounts& accounts, const GangRequest& request, Horizon horizon) {
  const ResourceVector wanted = total_requests(request);
  return std::ranges::all_of(wanted.nonzero(), [&](const ResourceAmount& item) {
    return item.amount <= accounts.free_at_most(item.dimension, horizon);
  });
}

}  // namespace picket::sched
