#include "sched/placement/fit.h"

#include <algorithm>

#include "sched/placement/queue_limits.h"

namespace picket::sched {
namespace {

// As in Kubernetes, an empty term matches no node.
bool is_selected(const NodeName& name, const NodeAccount& node, const NodeSelectorTerm& term) {
  if (term.names.empty()) return !term.labels.empty() && matches(term.labels, node.labels);
  return matches(term.labels, node.labels) && matches(term.names, {{"metadata.name", name.text}});
}

bool tolerates_cordon(const Rules& rules) {
  static const Taint cordon{"node.kubernetes.io/unschedulable", "", TaintEffect::kNoSchedule};
  return !rules.patience_with(cordon);
}

}  // namespace

const Image* missing_image(const NodeAccount& node, const Demand& demand) {
  for (const Image& image : demand.images) {
    if (!node.runs_images && !image.is_among(node.host_images)) return &image;
  }
  return nullptr;
}

const Taint* barring_taint(const NodeAccount& node, const Demand& demand) {
  for (const Taint& taint : node.taints) {
    if (taint.effect != TaintEffect::kPreferNoSchedule && demand.rules.patience_with(taint) == Seconds(0))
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

const PodMatcher* term_against(const Demand& wary, const Demand& other) {
  for (const PodMatcher& pods : wary.rules.apart) {
    if (pods.matches(other.identity)) return &pods;
  }
  return nullptr;
}

std::optional<Misfit> misfit_of(const NodeName& name, const NodeAccount& node, const Demand& demand) {
  if (!demand.node.empty() && demand.node != name) return Misfit::kOtherNode;
  for (const auto& [key, value] : demand.node_selector) {
    const auto label = node.labels.find(key);
    if (label == node.labels.end() || label->second != value) return Misfit::kLabels;
  }
  const std::optional<NodeSelector>& required = demand.rules.nodes.required;
  const auto selects = [&](const NodeSelectorTerm& term) { return is_selected(name, node, term); };
  if (required && std::ranges::none_of(required->terms, selects)) return Misfit::kAffinity;
  if (node.rootless && demand.of_tenant) return Misfit::kRootless;
  if (!node.ready) return Misfit::kNotReady;
  if (node.cordoned && !tolerates_cordon(demand.rules)) return Misfit::kCordoned;
  if (barring_taint(node, demand) != nullptr) return Misfit::kTaint;
  if (missing_image(node, demand) != nullptr) return Misfit::kImage;
  if (shared_port(demand.rules.ports, node.ports_in_use) != nullptr) return Misfit::kListener;
  return std::nullopt;
}

bool clash(const Demand& a, const Demand& b) {
  return shared_port(a.rules.ports, b.rules.ports) != nullptr || term_against(a, b) != nullptr ||
         term_against(b, a) != nullptr;
}

std::int64_t aversion(const Demand& a, const Demand& b) {
  std::int64_t sum = 0;
  for (const auto& [wary, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    for (const auto& [pods, weight] : wary->rules.rather_apart)
      sum += pods.matches(other->identity) ? weight : 0;
  }
  return sum;
}

Dislike dislike_of(const NodeName& name, const NodeAccount& node, const Demand& demand) {
  // Beside PreferNoSchedule, that counts a taint that would evict it in the end.
  Dislike dislike{std::ranges::count_if(
      node.taints, [&](const Taint& taint) { return demand.rules.patience_with(taint).has_value(); })};
  for (const PreferredNodes& each : demand.rules.nodes.preferred) {
    if (!is_selected(name, node, each.term)) dislike.weight += each.weight;
  }
  return dislike;
}

std::string relations_of(const Ledger& ledger, const std::vector<Batch>& batches) {
  std::map<std::string_view, const PodMatcher*> own;
  for (const Batch& batch : batches) {
    for (const PodMatcher& pods : batch.demand->rules.apart) own.emplace(pods.key, &pods);
    for (const Rules::Evenness& each : batch.demand->rules.even) own.emplace(each.pods.key, &each.pods);
  }
  std::string relations;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    const auto note = [&](std::string_view how, const PodMatcher& pods) {
      if (pods.matches(batches[i].demand->identity)) relations += fmt::format("\n{} {} {}", i, how, pods.key);
    };
    for (const auto& [key, pods] : own) note("is", *pods);
    for (const auto& [key, term] : ledger.terms_in_force()) note("is barred as", term.pods);
  }
  return relations;
}

bool is_within_free_room(const Ledger& ledger, const Need& need, Horizon horizon) {
  const Room wanted = request_of(need);
  return std::ranges::all_of(wanted.shares(), [&](const Share& share) {
    return share.amount <= ledger.free_at_most(share.dimension, horizon);
  });
}

}  // namespace picket::sched
