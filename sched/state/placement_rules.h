#pragma once

#include "sched/model/pod/pod_spec.h"

// What a pod asks of its node and of its neighbours, beside room.
namespace picket::sched {

inline constexpr const char* kHostnameLabel = "kubernetes.io/hostname";
inline constexpr const char* kPlacementAnnotation = "picket/placement";  // "pack" or "spread".

struct HostPort {
  Port number;
  Protocol protocol = Protocol::kTcp;

  auto operator<=>(const HostPort&) const = default;
};

// What the rules of other pods know a pod by.
struct PodIdentity {
  NamespaceName name_space;
  ObjectName gang;  // Empty for a pod by itself.
  Labels labels;
};

struct PodMatcher {
  std::vector<NamespaceName> name_spaces;
  Selector selector;
  std::string key;  // The same for matchers that are the same.

  [[nodiscard]] bool matches(const PodIdentity& pod) const;
};

struct PlacementRules {
  struct WeightedAntiAffinity {
    PodMatcher pods;
    std::int32_t weight = 0;
  };
  struct SpreadConstraint {
    PodMatcher pods;
    std::optional<std::int32_t> max_skew;  // Nothing if it is only a wish.
  };

  std::vector<HostPort> ports;  // In order.
  NodeAffinity nodes;
  std::vector<Toleration> tolerations;
  std::vector<PodMatcher> anti_affinity;
  std::vector<WeightedAntiAffinity> preferred_anti_affinity;
  std::vector<SpreadConstraint> spread_constraints;
  bool spread = false;

  // It may keep other pods off its node, or would like to.
  [[nodiscard]] bool has_anti_affinity() const {
    return !anti_affinity.empty() || !preferred_anti_affinity.empty();
  }
  [[nodiscard]] bool limits_skew() const;
  // How long it may stay under this taint: zero for not at all, and nothing for ever.
  [[nodiscard]] std::optional<Seconds> toleration_time(const Taint& taint) const;
  // The same for rules that are the same, and empty for none.
  [[nodiscard]] std::string key() const;
};

PodIdentity identity_of(const Metadata& metadata);
PlacementRules rules_of(const Metadata& metadata, const PodSpec& spec);
// In order, each once.
std::vector<HostPort> host_ports(const std::vector<ContainerPort>& ports);

// As kubectl writes them.
std::string text_of(const HostPort& port);
std::string text_of(const Taint& taint);
std::string text_of(const Selector& selector);
std::string text_of(const NodeSelectorTerm& term);

}  // namespace picket::sched
