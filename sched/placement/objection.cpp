#include "sched/placement/objection.h"

#include "base/text.h"

namespace picket::sched {
namespace {

std::string rule_behind(Misfit misfit, const NodeAccount& node, const Demand& demand) {
  std::vector<std::string> parts;
  switch (misfit) {
    case Misfit::kOtherNode:
      return demand.node.text;
    case Misfit::kLabels:
      for (const auto& [key, value] : demand.node_selector) parts.push_back(fmt::format("{}={}", key, value));
      return join(parts, ",");
    case Misfit::kAffinity:
      for (const NodeSelectorTerm& term : demand.rules.nodes.required->terms)
        parts.push_back(term.labels.empty() && term.names.empty() ? "an empty term" : text_of(term));
      return join(parts, " or ");
    case Misfit::kTaint:
      return text_of(*barring_taint(node, demand));
    case Misfit::kImage:
      return missing_image(node, demand)->written.text;
    case Misfit::kListener:
      return text_of(*shared_port(demand.rules.ports, node.ports_in_use));
    default:
      return {};
  }
}

std::string pods_matched_by(const PodMatcher& pods) {
  return pods.selector.empty() ? "all pods" : text_of(pods.selector);
}

std::optional<Objection> clash_with(const Demand& demand, const Demand& other) {
  if (const HostPort* port = shared_port(demand.rules.ports, other.rules.ports))
    return Objection{Misfit::kPort, text_of(*port)};
  if (const PodMatcher* pods = term_against(demand, other))
    return Objection{Misfit::kApart, pods_matched_by(*pods)};
  if (const PodMatcher* pods = term_against(other, demand))
    return Objection{Misfit::kRepelled, pods_matched_by(*pods)};
  return std::nullopt;
}

}  // namespace

std::optional<Objection> Objector::objection_to(const NodeName& name) const {
  const NodeAccount& node = cluster_->ledger().nodes().at(name);
  if (const std::optional<Misfit> misfit = misfit_of(name, node, *demand_))
    return Objection{*misfit, rule_behind(*misfit, node, *demand_)};
  if (trial_->clashes_on(name, *demand_, horizon_)) return clash_on(name, node);
  const Rules::Evenness* limit = skew_.limit_on(name);
  if (limit == nullptr || trial_->room_on(name, *demand_, 1, horizon_) == 0) return std::nullopt;
  return Objection{Misfit::kSkew, fmt::format("{} for {}", *limit->max_skew, pods_matched_by(limit->pods))};
}

Objection Objector::clash_on(const NodeName& name, const NodeAccount& node) const {
  std::optional<Objection> first;
  for (const std::set<Serial>* pods : {&node.holders, &node.promised}) {
    for (const Serial serial : *pods) {
      const Pod& pod = cluster_->records().pod(serial);
      if (horizon_ == Horizon::kSoon && pod.status.task == TaskStatus::kReleasing) continue;
      const std::optional<Objection> found = clash_with(*demand_, cluster_->demand(serial));
      if (!first) first = found;
      if (found && found->misfit == first->misfit && found->rule == first->rule) first->holders.add(pod);
    }
  }
  if (first) return *first;
  // It is one that only the trial has seated.
  trial_->for_each_seated(name, [&](const Demand& other) {
    const std::optional<Objection> found = clash_with(*demand_, other);
    if (found && (!first || std::tie(found->misfit, found->rule) < std::tie(first->misfit, first->rule)))
      first = found;
  });
  return first.value();
}

}  // namespace picket::sched
