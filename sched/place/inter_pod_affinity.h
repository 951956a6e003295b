#pragma once

#include <unordered_map>

#include "sched/place/trial.h"

namespace picket::sched {

// A pod's required and preferred affinity to other pods, and its preferences about domains that are wider
// than a node, evaluated on a trial. As in Kubernetes, a pod that matches its own required term may go
// anywhere while no other pod matches that term.
class InterPodAffinity {
 public:
  // Visits every node for each such term. The trial's nodes must outlive this.
  InterPodAffinity(const Trial& trial, const PodRequirements& requirements);

  // Keeps the first of `count` pods that must stay together to the domains with room for all of them.
  void choose_first_domain(std::int32_t count);

  // The required term that a pod on this node would not meet, or null.
  [[nodiscard]] const PodMatcher* unmet_on(const NodeName& name) const;
  [[nodiscard]] bool admits(const NodeName& name) const { return unmet_on(name) == nullptr; }
  void add_penalty(const NodeName& name, NodePenalty& penalty) const;
  // Counts more of these pods on the node. Returns whether that changed the penalty of other nodes.
  bool add(const NodeName& name, std::int32_t count);

 private:
  enum class Purpose : std::uint8_t { kRequired, kPreferred, kAvoided, kSpread };

  struct Term {
    Purpose purpose = Purpose::kRequired;
    const PodMatcher* pods = nullptr;
    std::int32_t weight = 0;
    bool counts_itself = false;
    std::unordered_map<std::string_view, std::int64_t> counts;  // Only of domains that have such pods.
    std::optional<std::set<std::string_view>> first_domains;
  };

  void add_term(Purpose purpose, const PodMatcher& pods, std::int32_t weight = 0);
  [[nodiscard]] std::optional<std::string_view> domain_at(const NodeName& name, const Term& term) const;
  [[nodiscard]] std::set<std::string_view> domains_with_room(const Term& term, std::int32_t count,
                                                             Horizon horizon) const;

  const Trial* trial_;
  const PodRequirements* requirements_;
  std::vector<Term> terms_;
};

// Whether the plan, which the trial holds, meets the required affinity of every pod set.
bool meets_affinity(Trial trial, const GangRequest& request, const Plan& plan);

}  // namespace picket::sched
