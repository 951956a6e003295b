#pragma once

#include "sched/place/gang_request.h"

// Filters and scores, as in kube-scheduler, for one node or one pair of pods. Trial checks free resources.
namespace picket::sched {

std::optional<NodeFilter> failed_filter(const NodeName& name, const NodeAccount& node,
                                        const PodRequirements& requirements);
bool selects_node(const NodeSelector& selector, const NodeName& name, const Labels& labels);
// Whether the pod would get a network of its own on this node.
bool needs_own_network_on(const NodeAccount& node, const PodRequirements& requirements);
// Each returns the first claim, image, taint, port or term that keeps the pod off, or null.
const VolumeRules::Limit* unmet_volume_limit(const NodeName& name, const NodeAccount& node,
                                             const PodRequirements& requirements);
const Image* missing_image(const NodeAccount& node, const PodRequirements& requirements);
const Taint* untolerated_taint(const NodeAccount& node, const PodRequirements& requirements);
const HostPort* shared_port(const std::vector<HostPort>& wanted, const std::vector<HostPort>& held);
const PodMatcher* matching_anti_affinity(const PodRequirements& owner, const PodRequirements& other);

// The node's name or the value of its label, by the term's topologyKey. Nothing if it lacks that label.
std::optional<std::string_view> domain_of(const NodeName& name, const NodeAccount& node,
                                          const PodMatcher& pods);

// Whether a host port or required anti-affinity keeps the two pods off one node.
bool conflicts(const PodRequirements& a, const PodRequirements& b);
// The summed weight of the two pods' preferred anti-affinity to each other.
std::int64_t anti_affinity_weight(const PodRequirements& a, const PodRequirements& b);

// A node's score for a pod. Lower is better, and the fields are compared in order.
struct NodePenalty {
  std::int64_t taints = 0;
  std::int64_t weight = 0;       // Of the preferred terms that the node would violate.
  std::int64_t spread_pods = 0;  // Pods on the node that the pod should spread away from.
  std::int64_t missing_images = 0;

  auto operator<=>(const NodePenalty&) const = default;
};
// The part of the score that does not depend on other pods: taints and node affinity.
NodePenalty node_penalty(const NodeName& name, const NodeAccount& node, const PodRequirements& requirements);

// A key for the affinity and spread terms, of running pods and of the gang itself, that match these
// pods. Labels affect placement in no other way.
std::string matched_terms_of(const ResourceAccounts& accounts, const std::vector<PodSetRequest>& pod_sets);
// A quick check, in constant time: false if the request exceeds all the free resources of the cluster.
bool is_within_free_room(const ResourceAccounts& accounts, const GangRequest& request, Horizon horizon);

}  // namespace picket::sched
