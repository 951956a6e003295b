#include "sched/state/placement_rules.h"
#include "sched/validation/network.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {
namespace {

constexpr std::size_t kRulesMax = 256;  // In one list. Each is tried against many nodes or pods.
constexpr std::int32_t kPreferenceMax = 100;

template <class Rule>
Verdict<> check_rules(const std::vector<Rule>& rules, const Field& at,
                      Verdict<> (*check)(const Rule&, const Field&)) {
  if (rules.size() > kRulesMax) return at.invalid(fmt::format("must have at most {} items", kRulesMax));
  for (std::size_t i = 0; i < rules.size(); ++i) PICKET_TRY(check(rules[i], at[i]));
  return {};
}

Verdict<> check_requirement(const LabelRequirement& requirement, const Field& at) {
  PICKET_TRY((at / "key").check(check_label_key(requirement.key)));
  const Operator test = requirement.test;
  const std::vector<std::string>& values = requirement.values;
  const auto wants = [&](std::string_view what) {
    return (at / "values").invalid(fmt::format("the operator {} takes {}", name_of(test), what));
  };
  if (test == Operator::kExists || test == Operator::kDoesNotExist)
    return values.empty() ? Verdict<>() : wants("no values");
  if (test == Operator::kGt || test == Operator::kLt)
    return values.size() == 1 && parse_integer<std::int64_t>(values[0]) ? Verdict<>()
                                                                        : wants("one whole number");
  if (values.empty()) return wants("at least one value");
  for (std::size_t i = 0; i < values.size(); ++i)
    PICKET_TRY((at / "values")[i].check(check_label_value(values[i])));
  return {};
}

Verdict<> check_name_requirement(const LabelRequirement& requirement, const Field& at) {
  if (requirement.key != "metadata.name")
    return (at / "key").invalid(in_quotes(requirement.key) + " must be metadata.name");
  if (requirement.test != Operator::kIn && requirement.test != Operator::kNotIn)
    return (at / "operator").invalid("must be In or NotIn");
  return check_requirement(requirement, at);
}

Verdict<> check_node_term(const NodeSelectorTerm& term, const Field& at) {
  PICKET_TRY(check_rules(term.labels, at / "matchExpressions", check_requirement));
  return check_rules(term.names, at / "matchFields", check_name_requirement);
}

Verdict<> check_preferred_nodes(const PreferredNodes& preferred, const Field& at) {
  PICKET_TRY((at / "weight").check(check_range(preferred.weight, 1, kPreferenceMax)));
  return check_node_term(preferred.term, at / "preference");
}

Result<> check_selectable(std::string_view key) {
  if (key != kIndexLabel) return {};
  return fail(fmt::format(
      "picket cannot place pods by {}: a task's replicas are placed before they are numbered", key));
}

Verdict<> check_pod_requirement(const LabelRequirement& requirement, const Field& at) {
  if (requirement.test == Operator::kGt || requirement.test == Operator::kLt)
    return (at / "operator").invalid("must be In, NotIn, Exists or DoesNotExist");
  PICKET_TRY((at / "key").check(check_selectable(requirement.key)));
  return check_requirement(requirement, at);
}

Verdict<> check_selectable_key(const std::string& key, const Field& at) {
  PICKET_TRY(at.check(check_label_key(key)));
  return at.check(check_selectable(key));
}

// `at` is what holds the labelSelector and the topologyKey.
Verdict<> check_pods_by_domain(const std::optional<LabelSelector>& pods, const std::string& topology_key,
                               const Field& at) {
  PICKET_TRY((at / "topologyKey").check(check_label_key(topology_key)));
  if (!pods) return {};
  const Field labels = at / "labelSelector" / "matchLabels";
  PICKET_TRY(check_labels(pods->labels, labels));
  for (const auto& [key, value] : pods->labels) PICKET_TRY(labels[key].check(check_selectable(key)));
  return check_rules(pods->expressions, at / "labelSelector" / "matchExpressions", check_pod_requirement);
}

Verdict<> check_namespace_name(const NamespaceName& name, const Field& at) {
  return at.check(check_dns_label(name.text));
}

Verdict<> check_pod_term(const PodTerm& term, const Field& at) {
  PICKET_TRY(check_rules(term.name_spaces, at / "namespaces", check_namespace_name));
  PICKET_TRY(check_rules(term.same_labels, at / "matchLabelKeys", check_selectable_key));
  PICKET_TRY(check_rules(term.other_labels, at / "mismatchLabelKeys", check_selectable_key));
  return check_pods_by_domain(term.pods, term.topology_key, at);
}

Verdict<> check_required_anti_affinity(const PodTerm& term, const Field& at) {
  PICKET_TRY(check_pod_term(term, at));
  if (term.topology_key == kHostnameLabel) return {};
  return (at / "topologyKey")
      .invalid(fmt::format("{} is not supported here: use {}, or topologySpreadConstraints",
                           in_quotes(term.topology_key), kHostnameLabel));
}

Verdict<> check_weighted_term(const WeightedPodTerm& weighted, const Field& at) {
  PICKET_TRY((at / "weight").check(check_range(weighted.weight, 1, kPreferenceMax)));
  return check_pod_term(weighted.term, at / "podAffinityTerm");
}

Verdict<> check_affinity(const Affinity& affinity, const Field& at) {
  constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
  constexpr std::string_view kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";
  if (const std::optional<NodeSelector>& required = affinity.nodes.required)
    PICKET_TRY(check_node_selector(*required, at / "nodeAffinity" / kRequired));
  PICKET_TRY(check_rules(affinity.nodes.preferred, at / "nodeAffinity" / kPreferred, check_preferred_nodes));
  if (const Boxed<PodAffinity>& near = affinity.pod_affinity) {
    PICKET_TRY(check_rules(near->required, at / "podAffinity" / kRequired, check_pod_term));
    PICKET_TRY(check_rules(near->preferred, at / "podAffinity" / kPreferred, check_weighted_term));
  }
  PICKET_TRY(check_rules(affinity.pod_anti_affinity.required, at / "podAntiAffinity" / kRequired,
                         check_required_anti_affinity));
  return check_rules(affinity.pod_anti_affinity.preferred, at / "podAntiAffinity" / kPreferred,
                     check_weighted_term);
}

Verdict<> check_spread(const Spread& spread, const Field& at) {
  PICKET_TRY((at / "maxSkew").check(check_range(spread.max_skew, 1, INT32_MAX)));
  PICKET_TRY(check_rules(spread.same_labels, at / "matchLabelKeys", check_selectable_key));
  return check_pods_by_domain(spread.pods, spread.topology_key, at);
}

Verdict<> check_toleration(const Toleration& toleration, const Field& at) {
  const bool any_value = toleration.test == TolerationTest::kExists;
  if (!toleration.key.empty()) {
    PICKET_TRY((at / "key").check(check_label_key(toleration.key)));
  } else if (!any_value) {
    return (at / "operator").invalid("must be Exists when there is no key");
  }
  if (any_value && !toleration.value.empty())
    return (at / "value").invalid("the operator Exists takes no value");
  PICKET_TRY((at / "value").check(check_label_value(toleration.value)));
  if (!toleration.toleration_seconds) return {};
  if (toleration.effect != TaintEffect::kNoExecute)
    return (at / "effect").invalid("must be NoExecute when tolerationSeconds is set");
  return (at / "tolerationSeconds")
      .check(check_range(toleration.toleration_seconds->count(), INT32_MIN, INT32_MAX));
}

}  // namespace

Verdict<> check_node_selector(const NodeSelector& selector, const Field& at) {
  const Field terms = at / "nodeSelectorTerms";
  if (selector.terms.empty()) return terms.invalid("at least one term is required");
  return check_rules(selector.terms, terms, check_node_term);
}

Verdict<> check_selector_terms(const LabelSelector& selector, const Field& at) {
  PICKET_TRY(check_labels(selector.labels, at / "matchLabels"));
  return check_rules(selector.expressions, at / "matchExpressions", check_pod_requirement);
}

Verdict<> check_placement(const PodSpec& spec, const Field& at) {
  for (const auto& [name, list] :
       {std::pair("containers", &spec.containers), std::pair("initContainers", &spec.init_containers)}) {
    for (std::size_t i = 0; i < list->size(); ++i)
      PICKET_TRY(check_rules((*list)[i].ports, (at / name)[i] / "ports", check_container_port));
  }
  if (spec.affinity != Affinity()) PICKET_TRY(check_affinity(spec.affinity, at / "affinity"));
  PICKET_TRY(check_rules(spec.spreads, at / "topologySpreadConstraints", check_spread));
  return check_rules(spec.tolerations, at / "tolerations", check_toleration);
}

Verdict<> check_placement(const Labels& annotations, const Field& at) {
  const auto style = annotations.find(kPlacementAnnotation);
  if (style == annotations.end() || style->second == "pack" || style->second == "spread") return {};
  return at[style->first].invalid(in_quotes(style->second) + " must be pack or spread");
}

}  // namespace picket::sched
