#pragma once

#include "sched/model/pod/pod_spec.h"
#include "sched/state/key_writer.h"
#include "sched/state/label_sketch.h"

// A pod's constraints other than resources: ports, affinity, tolerations and topology spread.
namespace picket::sched {

inline constexpr const char* kHostnameLabel = "kubernetes.io/hostname";
inline constexpr const char* kPlacementAnnotation = "picket/placement";  // "pack" or "spread".

struct HostPort {
  Port number;
  Protocol protocol = Protocol::kTcp;

  auto operator<=>(const HostPort&) const = default;
  void write_key(KeyWriter& writer) const;
};

// What other pods' affinity and spread terms match against.
struct PodIdentity {
  NamespaceName name_space;
  ObjectName gang;  // Empty for a pod that is in no gang.
  Labels labels;
};

struct PodMatcher {
  std::vector<NamespaceName> name_spaces;
  Selector selector;
  std::string topology_key;  // Empty for a term that counts each node's pods by themselves.
  std::string key;           // Equal for equal matchers.
  LabelSketch sketch;        // Meets the sketch of every pod that matches.

  [[nodiscard]] bool is_by_node() const { return topology_key.empty(); }
  [[nodiscard]] bool matches(const PodIdentity& pod) const;
  void write_key(KeyWriter& writer) const;
};

struct PlacementRules {
  struct WeightedMatcher {
    PodMatcher pods;
    std::int32_t weight = 0;

    void write_key(KeyWriter& writer) const;
  };
  struct SpreadConstraint {
    PodMatcher pods;
    std::optional<std::int32_t> max_skew;  // Nothing for ScheduleAnyway.

    void write_key(KeyWriter& writer) const;
  };

  std::vector<HostPort> ports;  // Sorted.
  NodeAffinity nodes;
  std::vector<Toleration> tolerations;
  std::vector<PodMatcher> anti_affinity;
  std::vector<WeightedMatcher> preferred_anti_affinity;  // By node, as `anti_affinity` is.
  std::vector<SpreadConstraint> spread_constraints;
  bool spread = false;
  std::vector<PodMatcher> affinity;
  std::vector<WeightedMatcher> preferred_affinity;
  std::vector<WeightedMatcher> preferred_domain_anti_affinity;

  // Whether the pod has required or preferred anti-affinity.
  [[nodiscard]] bool has_anti_affinity() const {
    return !anti_affinity.empty() || !preferred_anti_affinity.empty();
  }
  [[nodiscard]] bool limits_skew() const;
  // Whether placing another pod can let this one fit, by its maxSkew or its required affinity.
  [[nodiscard]] bool depends_on_other_pods() const { return !affinity.empty() || limits_skew(); }
  // How long the pod tolerates this taint: zero for not at all, and nothing for ever.
  [[nodiscard]] std::optional<Seconds> toleration_time(const Taint& taint) const;
  void write_key(KeyWriter& writer) const;
};

PodIdentity identity_of(const Metadata& metadata);
PodSketch sketch_of(const PodIdentity& identity, const PlacementRules& rules);
PlacementRules rules_of(const Metadata& metadata, const PodSpec& spec);
// Sorted, without duplicates.
std::vector<HostPort> host_ports(const std::vector<ContainerPort>& ports);
// The ports of its node's that a pod takes, likewise.
std::vector<HostPort> node_ports_of(const PodSpec& spec, bool own_network);

// As kubectl writes them.
std::string text_of(const HostPort& port);
std::string text_of(const Taint& taint);
std::string text_of(const Selector& selector);
std::string text_of(const NodeSelectorTerm& term);

}  // namespace picket::sched
