#pragma once

#include <memory>

#include "sched/model/pod/config.h"
#include "sched/model/pod/pod_spec.h"
#include "sched/model/values/resource_vector.h"
#include "sched/quota/scopes.h"
#include "sched/state/placement_rules.h"

namespace picket::sched {

// An image's name without Docker Hub's optional prefixes.
struct Image {
  ImageName written;
  std::string repository;
  std::string version;  // ":tag", "@digest", both, or empty.
  bool needs_entrypoint = false;

  explicit Image(const ImageName& name);
  explicit Image(const Container& container);
  // With no version, a host image stands in for every version.
  [[nodiscard]] bool covers(const Image& wanted) const;
  // Whether a node's own files stand in for it. They have no entrypoint.
  [[nodiscard]] bool is_among(const std::vector<Image>& host_images) const;
};

// All that scheduling needs to know of a pod's spec. Node, queue and quota are all charged from it.
struct PodRequirements {
  ResourceAmounts requests;  // What it takes of a node and a queue.
  ResourceAmounts charge;    // What it takes of a quota: the request, and its limits too.
  ScopeTraits traits;
  std::map<Dimension, Quantity::Notation> notations;  // Of the charge, where it is not decimal.
  std::optional<Seconds> lifetime;  // Its run-time limit and its grace period, if it has a limit.
  NodeName node;
  Labels node_selector;
  PlacementRules rules;
  PodIdentity identity;            // Not part of the key, or no two jobs would wait in one shape.
  std::vector<ConfigUse> configs;  // Nor are these.
  std::vector<Image> images;
  bool of_tenant = false;
  ContainerName lacks_command;
  std::map<Dimension, std::vector<std::string>> unspecified;  // Containers that leave out cpu or memory.
  std::string key;                                            // The same for demands that are the same.
};

// spec.node counts only for a pod that was `pinned` there.
std::shared_ptr<const PodRequirements> requirements_of(const Metadata& metadata, const PodSpec& spec,
                                                       bool pinned, Dimensions& dimensions);

}  // namespace picket::sched
