#include "base/text.h"
#include "sched/state/placement_rules.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

// The text before and after the first separator. With no separator, all of it is before.
std::pair<std::string, std::string> halves(std::string_view text, char separator) {
  const std::size_t at = std::min(text.find(separator), text.size());
  return {std::string(text.substr(0, at)), std::string(text.substr(std::min(at + 1, text.size())))};
}

NodeSelectorTerm node_term(std::string_view text) {
  if (text.starts_with("metadata.name")) return {{}, parse_selector(text).value()};
  const auto [key, bound] = halves(text, '>');
  return {bound.empty() ? parse_selector(text).value() : Selector{{key, Operator::kGt, {bound}}}};
}

// SELECTOR[@NAMESPACE][%TOPOLOGYKEY]
PodTerm pod_term(std::string_view text) {
  const auto [pods, topology] = halves(text, '%');
  const auto [selector, name_space] = halves(pods, '@');
  PodTerm term{
      LabelSelector{{}, parse_selector(selector).value()}, {}, topology.empty() ? kHostnameLabel : topology};
  if (!name_space.empty()) term.name_spaces.emplace_back(name_space);
  return term;
}

// [KEY[=VALUE]][:EFFECT][@SECONDS]
Toleration toleration_of(std::string_view text) {
  const auto [what, seconds] = halves(text, '@');
  const Taint taint = taint_of(what);
  Toleration toleration{taint.key, taint.value.empty() ? TolerationTest::kExists : TolerationTest::kEqual,
                        taint.value, taint.effect};
  if (!seconds.empty()) toleration.toleration_seconds = Seconds(parse_integer<int>(seconds).value());
  return toleration;
}

}  // namespace

Taint taint_of(std::string_view text) {
  const auto [label, effect] = halves(text, ':');
  const auto [key, value] = halves(label, '=');
  return {key, value, named<TaintEffect>(effect)};
}

ContainerPort port_of(std::string_view text) {
  const auto [numbers, protocol] = halves(text, '/');
  const auto [port, host_port] = halves(numbers, ':');
  return {"", Port(parse_integer<int>(port).value()), Port(parse_integer<int>(host_port).value_or(0)),
          named<Protocol>(protocol).value_or(Protocol::kTcp)};
}

bool set_placement(Metadata& metadata, PodSpec& spec, const std::string& key, const std::string& value) {
  const auto [first, selector] = halves(value, ':');
  const std::int32_t number = parse_integer<std::int32_t>(first).value_or(0);
  if (key.starts_with("label.")) {
    metadata.labels[key.substr(key.find('.') + 1)] = value;
  } else if (key == "placement") {
    metadata.annotations[kPlacementAnnotation] = value;
  } else if (key == "port") {
    spec.containers.front().ports.push_back(port_of(value));
  } else if (key == "tolerate") {
    spec.tolerations.push_back(toleration_of(value));
  } else if (key == "on") {
    NodeSelector& required = spec.affinity.nodes.required.emplace();
    for (const std::string_view term : split(value, '|')) required.terms.push_back(node_term(term));
  } else if (key == "rather-on") {
    spec.affinity.nodes.preferred.push_back({number, node_term(selector)});
  } else if (key == "apart") {
    spec.affinity.pod_anti_affinity.required.push_back(pod_term(value));
  } else if (key == "rather-apart") {
    spec.affinity.pod_anti_affinity.preferred.push_back({number, pod_term(selector)});
  } else if (key == "near" || key == "rather-near") {
    PodAffinity& near =
        spec.affinity.pod_affinity ? *spec.affinity.pod_affinity : spec.affinity.pod_affinity.emplace();
    key == "near" ? near.required.push_back(pod_term(value))
                  : near.preferred.push_back({number, pod_term(selector)});
  } else if (key == "same") {
    spec.affinity.pod_anti_affinity.required.back().same_labels.push_back(value);
  } else if (key == "skew" || key == "rather-skew") {
    const PodTerm term = pod_term(selector);
    spec.spreads.push_back({number, term.topology_key,
                            key == "skew" ? Unsatisfiable::kDoNotSchedule : Unsatisfiable::kScheduleAnyway,
                            term.pods});
  } else {
    return false;
  }
  return true;
}

Lines device_lines(const Stored& stored) {
  Lines lines;
  for (const auto& [uid, object] : stored) {
    const Pod* pod = object_cast<Pod>(&object);
    if (pod == nullptr || is_gone(*pod)) continue;
    for (const DeviceGrant& grant : pod->status.devices) {
      Lines indexes;
      for (const DeviceIndex index : grant.indexes) indexes.push_back(std::to_string(index.value));
      lines.push_back(fmt::format("{} has {} {} of {}", pod->metadata.name, grant.resource,
                                  join(indexes, ","), pod->spec.node));
    }
  }
  std::ranges::sort(lines);
  return lines;
}

}  // namespace picket::sched
