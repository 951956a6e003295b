#include "sched/state/placement_rules.h"

#include <algorithm>

#include "base/text.h"
#include "sched/model/pod/network.h"
#include "sched/model/pod/pod.h"

namespace picket::sched {
namespace {

// Any one requirement will do. One that the rule's own pod does not meet rules out more of the pod's gang.
LabelSketch sketch_of(const Selector& selector, const Labels& own) {
  const LabelRequirement* chosen = nullptr;
  for (const LabelRequirement& each : selector) {
    if (each.test == Operator::kIn && (chosen == nullptr || !matches({each}, own))) chosen = &each;
  }
  LabelSketch sketch;
  if (chosen == nullptr) {
    sketch.add_wildcard();
  } else {
    for (const std::string& value : chosen->values) sketch.add(chosen->key, value);
  }
  return sketch;
}

// As in Kubernetes, a term with no selector matches no pod, and a key that the pod lacks adds nothing.
PodMatcher matcher_of(const PodTerm& term, const Metadata& own) {
  PodMatcher matcher{.name_spaces = term.name_spaces,
                     .topology_key = term.topology_key == kHostnameLabel ? "" : term.topology_key};
  if (matcher.name_spaces.empty()) matcher.name_spaces = {own.name_space};
  if (!term.pods) matcher.name_spaces.clear();
  const LabelSelector pods = term.pods.value_or(LabelSelector());
  for (const auto& [key, value] : pods.labels) matcher.selector.push_back({key, Operator::kIn, {value}});
  matcher.selector.insert(matcher.selector.end(), pods.expressions.begin(), pods.expressions.end());
  for (const auto& [keys, test] :
       {std::pair(&term.same_labels, Operator::kIn), std::pair(&term.other_labels, Operator::kNotIn)}) {
    for (const std::string& key : *keys) {
      if (own.labels.contains(key)) matcher.selector.push_back({key, test, {own.labels.at(key)}});
    }
  }
  KeyWriter writer;
  writer.add(matcher);
  matcher.key = writer.take();
  matcher.sketch = sketch_of(matcher.selector, own.labels);
  return matcher;
}

bool covers(const Toleration& toleration, const Taint& taint) {
  return (toleration.key.empty() || toleration.key == taint.key) &&
         (!toleration.effect || toleration.effect == taint.effect) &&
         (toleration.test == TolerationTest::kExists || toleration.value == taint.value);
}

std::string spelled(const LabelRequirement& each) {
  const std::string values = join(each.values, ",");
  const bool one = each.values.size() == 1;
  switch (each.test) {
    case Operator::kIn:
      return one ? each.key + '=' + values : fmt::format("{} in ({})", each.key, values);
    case Operator::kNotIn:
      return one ? each.key + "!=" + values : fmt::format("{} notin ({})", each.key, values);
    case Operator::kExists:
      return each.key;
    case Operator::kDoesNotExist:
      return '!' + each.key;
    case Operator::kGt:
      return each.key + '>' + values;
    case Operator::kLt:
      return each.key + '<' + values;
  }
  return {};
}

}  // namespace

bool PodMatcher::matches(const PodIdentity& pod) const {
  return std::ranges::count(name_spaces, pod.name_space) > 0 && sched::matches(selector, pod.labels);
}

bool PlacementRules::limits_skew() const {
  return std::ranges::any_of(spread_constraints,
                             [](const SpreadConstraint& each) { return each.max_skew.has_value(); });
}

std::optional<Seconds> PlacementRules::toleration_time(const Taint& taint) const {
  Seconds longest(0);
  for (const Toleration& toleration : tolerations) {
    if (!covers(toleration, taint)) continue;
    if (!toleration.toleration_seconds) return std::nullopt;
    longest = std::max(longest, *toleration.toleration_seconds);
  }
  return longest;
}

void HostPort::write_key(KeyWriter& writer) const {
  const auto& [port, transport] = *this;
  writer.add(port, transport);
}

void PodMatcher::write_key(KeyWriter& writer) const {
  const auto& [in_namespaces, labels, domain, cached_key, cached_sketch] = *this;
  writer.add(in_namespaces, labels, domain);
}

void PlacementRules::WeightedMatcher::write_key(KeyWriter& writer) const {
  const auto& [matcher, term_weight] = *this;
  writer.add(matcher, term_weight);
}

void PlacementRules::SpreadConstraint::write_key(KeyWriter& writer) const {
  const auto& [matcher, skew] = *this;
  writer.add(matcher, skew);
}

void PlacementRules::write_key(KeyWriter& writer) const {
  const auto& [host_ports, node_affinity, tolerated, required, preferred, constraints, spreads, near,
               rather_near, rather_elsewhere] = *this;
  writer.add(host_ports, node_affinity, tolerated, required, preferred, constraints, spreads, near,
             rather_near, rather_elsewhere);
}

PodIdentity identity_of(const Metadata& metadata) {
  PodIdentity identity{metadata.name_space, {}, metadata.labels};
  if (const auto job = metadata.labels.find(kJobNameLabel); job != metadata.labels.end()) {
    identity.gang = ObjectName(job->second);
  } else if (metadata.annotations.contains(kGroupAnnotation)) {
    identity.gang = ObjectName(metadata.annotations.at(kGroupAnnotation));
  } else if (!metadata.owners.empty()) {
    identity.gang = metadata.owners.front().name;
  }
  return identity;
}

PodSketch sketch_of(const PodIdentity& identity, const PlacementRules& rules) {
  PodSketch sketch;
  for (const HostPort& port : rules.ports) sketch.avoids.add({}, text_of(port));
  sketch.has = sketch.avoids;
  sketch.has.add_wildcard();
  for (const auto& [key, value] : identity.labels) sketch.has.add(key, value);
  for (const PodMatcher& pods : rules.anti_affinity) sketch.avoids.add(pods.sketch);
  for (const auto& [pods, weight] : rules.preferred_anti_affinity) sketch.avoids.add(pods.sketch);
  return sketch;
}

PlacementRules rules_of(const Metadata& metadata, const PodSpec& spec) {
  PlacementRules rules{node_ports_of(spec, spec.network == NetworkMode::kOwn && suits_own_network(spec)),
                       spec.affinity.nodes, spec.tolerations};
  for (const PodTerm& term : spec.affinity.pod_anti_affinity.required) {
    if (term.pods) rules.anti_affinity.push_back(matcher_of(term, metadata));
  }
  for (const auto& [weight, term, unread] : spec.affinity.pod_anti_affinity.preferred) {
    if (!term.pods) continue;
    const bool by_node = term.topology_key == kHostnameLabel;
    (by_node ? rules.preferred_anti_affinity : rules.preferred_domain_anti_affinity)
        .push_back({matcher_of(term, metadata), weight});
  }
  if (const Boxed<PodAffinity>& near = spec.affinity.pod_affinity) {
    for (const PodTerm& term : near->required) rules.affinity.push_back(matcher_of(term, metadata));
    for (const auto& [weight, term, unread] : near->preferred)
      rules.preferred_affinity.push_back({matcher_of(term, metadata), weight});
  }
  for (const Spread& spread : spec.spreads) {
    if (!spread.pods) continue;
    PlacementRules::SpreadConstraint& added =
        rules.spread_constraints.emplace_back(PlacementRules::SpreadConstraint{
            matcher_of({spread.pods, {}, spread.topology_key, spread.same_labels}, metadata)});
    if (spread.when_unsatisfiable == Unsatisfiable::kDoNotSchedule) added.max_skew = spread.max_skew;
  }
  const auto placement = metadata.annotations.find(kPlacementAnnotation);
  rules.spread = placement != metadata.annotations.end() && placement->second == "spread";
  return rules;
}

std::vector<HostPort> host_ports(const std::vector<ContainerPort>& ports) {
  std::vector<HostPort> sorted;
  sorted.reserve(ports.size());
  for (const ContainerPort& each : ports) sorted.push_back({each.port, each.protocol});
  std::ranges::sort(sorted);
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  return sorted;
}

std::vector<HostPort> node_ports_of(const PodSpec& spec, bool own_network) {
  std::vector<ContainerPort> ports = ports_of(spec);
  if (own_network) std::erase_if(ports, [](const ContainerPort& each) { return !each.host_port; });
  for (ContainerPort& each : ports) each.port = each.host_port ? each.host_port : each.port;
  return host_ports(ports);
}

std::string text_of(const HostPort& port) {
  return fmt::format("{}/{}", port.number, name_of(port.protocol));
}

std::string text_of(const Taint& taint) {
  return fmt::format("{}{}{}:{}", taint.key, taint.value.empty() ? "" : "=", taint.value,
                     taint.effect ? name_of(*taint.effect) : "");
}

std::string text_of(const Selector& selector) {
  std::vector<std::string> parts;
  parts.reserve(selector.size());
  for (const LabelRequirement& each : selector) parts.push_back(spelled(each));
  return join(parts, ",");
}

std::string text_of(const NodeSelectorTerm& term) {
  return text_of(term.labels) + (term.labels.empty() || term.names.empty() ? "" : ",") + text_of(term.names);
}

}  // namespace picket::sched
