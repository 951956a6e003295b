#include "sched/place/inter_pod_affinity.h"

#include <algorithm>

namespace picket::sched {
namespace {

bool meets_affinity_on(const Trial& trial, const PodRequirements& requirements, const PodsPerNode& per_node) {
  InterPodAffinity affinity(trial, requirements);
  return std::ranges::all_of(per_node, [&](const auto& place) {
    const bool admitted = affinity.admits(place.first);
    affinity.add(place.first, place.second);
    return admitted;
  });
}

}  // namespace

InterPodAffinity::InterPodAffinity(const Trial& trial, const PodRequirements& requirements)
    : trial_(&trial), requirements_(&requirements) {
  const PlacementRules& rules = requirements.rules;
  for (const PodMatcher& pods : rules.affinity) add_term(Purpose::kRequired, pods);
  for (const auto& [pods, weight] : rules.preferred_affinity) add_term(Purpose::kPreferred, pods, weight);
  for (const auto& [pods, weight] : rules.preferred_domain_anti_affinity)
    add_term(Purpose::kAvoided, pods, weight);
  for (const PlacementRules::SpreadConstraint& each : rules.spread_constraints) {
    if (!each.pods.is_by_node()) add_term(Purpose::kSpread, each.pods);
  }
}

void InterPodAffinity::add_term(Purpose purpose, const PodMatcher& pods, std::int32_t weight) {
  Term& term = terms_.emplace_back(Term{purpose, &pods, weight, pods.matches(requirements_->identity)});
  for (const auto& [name, node] : trial_->accounts().nodes()) {
    const std::int64_t count =
        purpose == Purpose::kRequired ? trial_->count_bound_on(name, pods) : trial_->count_on(name, pods);
    const std::optional<std::string_view> domain = count > 0 ? domain_of(name, node, pods) : std::nullopt;
    if (domain) term.counts[*domain] += count;
  }
}

std::optional<std::string_view> InterPodAffinity::domain_at(const NodeName& name, const Term& term) const {
  const auto node = trial_->accounts().nodes().find(name);
  if (node == trial_->accounts().nodes().end()) return std::nullopt;
  return domain_of(node->first, node->second, *term.pods);
}

std::set<std::string_view> InterPodAffinity::domains_with_room(const Term& term, std::int32_t count,
                                                               Horizon horizon) const {
  std::set<NodeName> candidates;
  for (const Horizon each : {Horizon::kNow, horizon}) {
    trial_->visit_candidate_nodes(*requirements_, each, [&](const NodeName& name) {
      if (admits(name)) candidates.insert(name);
      return true;
    });
  }
  std::map<std::string_view, std::int64_t> room;
  std::set<std::string_view> domains;
  for (const NodeName& name : candidates) {
    const std::string_view domain = domain_at(name, term).value();
    room[domain] += trial_->count_fitting(name, *requirements_, count, horizon);
    if (room[domain] >= count) domains.insert(domain);
  }
  return domains;
}

void InterPodAffinity::choose_first_domain(std::int32_t count) {
  for (Term& term : terms_) {
    if (term.purpose != Purpose::kRequired || !term.counts_itself || !term.counts.empty() || count == 1)
      continue;
    std::set<std::string_view> domains = domains_with_room(term, count, Horizon::kNow);
    if (domains.empty()) domains = domains_with_room(term, count, Horizon::kSoon);
    if (!domains.empty()) term.first_domains = std::move(domains);
  }
}

const PodMatcher* InterPodAffinity::unmet_on(const NodeName& name) const {
  for (const Term& term : terms_) {
    if (term.purpose != Purpose::kRequired) continue;
    const std::optional<std::string_view> domain = domain_at(name, term);
    if (!domain) return term.pods;
    const bool may_be_first = term.counts.empty() && term.counts_itself &&
                              (!term.first_domains || term.first_domains->contains(*domain));
    if (!may_be_first && !term.counts.contains(*domain)) return term.pods;
  }
  return nullptr;
}

void InterPodAffinity::add_penalty(const NodeName& name, NodePenalty& penalty) const {
  for (const Term& term : terms_) {
    const std::optional<std::string_view> domain = domain_at(name, term);
    const std::int64_t count = domain && term.counts.contains(*domain) ? term.counts.at(*domain) : 0;
    if (term.purpose == Purpose::kPreferred && count == 0 && !term.counts.empty())
      penalty.weight += term.weight;
    if (term.purpose == Purpose::kAvoided) penalty.weight += term.weight * count;
    if (term.purpose == Purpose::kSpread) penalty.spread_pods += count;
  }
}

bool InterPodAffinity::add(const NodeName& name, std::int32_t count) {
  bool changed = false;
  for (Term& term : terms_) {
    const std::optional<std::string_view> domain = domain_at(name, term);
    if (!term.counts_itself || !domain) continue;
    const bool is_new = !term.counts.contains(*domain);
    term.counts[*domain] += count;
    if (term.purpose != Purpose::kRequired && (is_new || term.purpose != Purpose::kPreferred)) changed = true;
  }
  return changed;
}

// One pod set may need another of the gang, so each is put back as soon as its affinity is met.
bool meets_affinity(Trial trial, const GangRequest& request, const Plan& plan) {
  const auto put = [&](std::size_t index, std::int32_t sign) {
    for (const auto& [name, count] : plan[index])
      trial.put(name, *request.pod_sets[index].requirements, sign * count, Horizon::kSoon);
  };
  std::vector<std::size_t> unmet;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    if (request.pod_sets[i].requirements->rules.affinity.empty()) continue;
    unmet.push_back(i);
    put(i, -1);
  }
  while (!unmet.empty()) {
    const auto met = std::ranges::find_if(unmet, [&](std::size_t index) {
      return meets_affinity_on(trial, *request.pod_sets[index].requirements, plan[index]);
    });
    if (met == unmet.end()) return false;
    put(*met, 1);
    unmet.erase(met);
  }
  return true;
}

}  // namespace picket::sched
