#pragma once

#include <algorithm>

#include "sched/model/values/selector.h"

// Which nodes a pod may go to, and which it prefers.
namespace picket::sched {

struct LabelSelector {
  Labels labels;
  Selector expressions;
  Unread unread;

  bool operator==(const LabelSelector&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "matchLabels", self.labels);
    visit(2, "matchExpressions", self.expressions);
  }
};

struct NodeSelectorTerm {
  Selector labels;
  Selector names;  // Only metadata.name.
  Unread unread;

  bool operator==(const NodeSelectorTerm&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "matchExpressions", self.labels);
    visit(2, "matchFields", self.names);
  }
};

struct NodeSelector {
  std::vector<NodeSelectorTerm> terms;  // Any one will do.
  Unread unread;

  bool operator==(const NodeSelector&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "nodeSelectorTerms", self.terms); }
};

struct PreferredNodes {
  std::int32_t weight = 0;
  NodeSelectorTerm term;
  Unread unread;

  bool operator==(const PreferredNodes&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "weight", self.weight);
    visit(2, "preference", self.term);
  }
};

struct NodeAffinity {
  std::optional<NodeSelector> required;
  std::vector<PreferredNodes> preferred;
  Unread unread;

  bool operator==(const NodeAffinity&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "requiredDuringSchedulingIgnoredDuringExecution", self.required);
    visit(2, "preferredDuringSchedulingIgnoredDuringExecution", self.preferred);
  }
};

struct PodTerm {
  std::optional<LabelSelector> pods;
  std::vector<NamespaceName> name_spaces;  // Empty for the pod's own.
  std::string topology_key;
  std::vector<std::string> same_labels;  // Keys whose values must be the pod's own, and must not.
  std::vector<std::string> other_labels;
  Unread unread;

  bool operator==(const PodTerm&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "labelSelector", self.pods);
    visit(2, "namespaces", self.name_spaces);
    visit(3, "topologyKey", self.topology_key);
    visit(4, "matchLabelKeys", self.same_labels);
    visit(5, "mismatchLabelKeys", self.other_labels);
    visit.refused({"namespaceSelector"});
  }
};

struct WeightedPodTerm {
  std::int32_t weight = 0;
  PodTerm term;
  Unread unread;

  bool operator==(const WeightedPodTerm&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "weight", self.weight);
    visit(2, "podAffinityTerm", self.term);
  }
};

struct PodAntiAffinity {
  std::vector<PodTerm> required;
  std::vector<WeightedPodTerm> preferred;
  Unread unread;

  bool operator==(const PodAntiAffinity&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "requiredDuringSchedulingIgnoredDuringExecution", self.required);
    visit(2, "preferredDuringSchedulingIgnoredDuringExecution", self.preferred);
  }
};

using PodAffinity = PodAntiAffinity;  // The same terms, with the opposite sense.

struct Affinity {
  NodeAffinity nodes;
  PodAntiAffinity pod_anti_affinity;
  Boxed<PodAffinity> pod_affinity;
  Unread unread;

  // Of affinity and anti-affinity, required or preferred.
  [[nodiscard]] bool has_pod_term(const auto& is_wanted) const {
    const auto is_in = [&](const PodAntiAffinity& terms) {
      return std::ranges::any_of(terms.required, is_wanted) ||
             std::ranges::any_of(terms.preferred, is_wanted, &WeightedPodTerm::term);
    };
    return is_in(pod_anti_affinity) || (pod_affinity && is_in(*pod_affinity));
  }

  bool operator==(const Affinity&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "nodeAffinity", self.nodes);
    visit(2, "podAntiAffinity", self.pod_anti_affinity);
    visit(3, "podAffinity", self.pod_affinity);
  }
};

enum class Unsatisfiable : std::uint8_t { kDoNotSchedule, kScheduleAnyway };
constexpr auto names(Unsatisfiable) { return spellings("DoNotSchedule", "ScheduleAnyway"); }

struct Spread {
  std::int32_t max_skew = 0;
  std::string topology_key;
  Unsatisfiable when_unsatisfiable = Unsatisfiable::kDoNotSchedule;
  std::optional<LabelSelector> pods;
  std::vector<std::string> same_labels;
  Unread unread;

  bool operator==(const Spread&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "maxSkew", self.max_skew);
    visit(2, "topologyKey", self.topology_key);
    visit(3, "whenUnsatisfiable", self.when_unsatisfiable);
    visit(4, "labelSelector", self.pods);
    visit(5, "matchLabelKeys", self.same_labels);
    visit.refused({"minDomains", "nodeAffinityPolicy", "nodeTaintsPolicy"});
  }
};

enum class TaintEffect : std::uint8_t { kNoSchedule, kPreferNoSchedule, kNoExecute };
constexpr auto names(TaintEffect) { return spellings("NoSchedule", "PreferNoSchedule", "NoExecute"); }

struct Taint {
  std::string key;
  std::string value;
  std::optional<TaintEffect> effect;
  Unread unread;

  bool operator==(const Taint&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "key", self.key);
    visit(2, "value", self.value);
    visit(3, "effect", self.effect);
    visit.skipped({"timeAdded"});
  }
};

enum class TolerationTest : std::uint8_t { kEqual, kExists };
constexpr auto names(TolerationTest) { return spellings("Equal", "Exists"); }

struct Toleration {
  std::string key;  // Empty for every key.
  TolerationTest test = TolerationTest::kEqual;
  std::string value;
  std::optional<TaintEffect> effect;  // Nothing for every effect.
  std::optional<Seconds> toleration_seconds;
  Unread unread;

  bool operator==(const Toleration&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "key", self.key);
    visit(2, "operator", self.test);
    visit(3, "value", self.value);
    visit(4, "effect", self.effect);
    visit(5, "tolerationSeconds", self.toleration_seconds);
  }
};

}  // namespace picket::sched
