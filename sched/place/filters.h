#pragma once

#include "sched/place/gang_request.h"

// What a pod's rules make of one node, or of one other pod. Room is the Trial's matter.
namespace picket::sched {

std::optional<NodeFilter> failed_filter(const NodeName& name, const NodeAccount& node,
                                        const PodRequirements& requirements);
// The first of each that is in the way, or null.
const Image* missing_image(const NodeAccount& node, const PodRequirements& requirements);
const Taint* untolerated_taint(const NodeAccount& node, const PodRequirements& requirements);
const HostPort* shared_port(const std::vector<HostPort>& wanted, const std::vector<HostPort>& held);
const PodMatcher* matching_anti_affinity(const PodRequirements& owner, const PodRequirements& other);

// Whether the two cannot be on one node.
bool conflicts(const PodRequirements& a, const PodRequirements& b);
// The weight of their wishes to be apart.
std::int64_t anti_affinity_weight(const PodRequirements& a, const PodRequirements& b);

// How far a node is from what a pod would like. The members count in this order, and all zeros is ideal.
struct NodePenalty {
  std::int64_t taints = 0;
  std::int64_t weight = 0;       // Of the preferences that it would miss.
  std::int64_t spread_pods = 0;  // The pods there that it is to be spread from.

  auto operator<=>(const NodePenalty&) const = default;
};
// As far as the node itself goes, whoever is on it.
NodePenalty node_penalty(const NodeName& name, const NodeAccount& node, const PodRequirements& requirements);

// Which rules of other pods, and of the gang itself, match these pods. That is all that their labels decide.
std::string matched_terms_of(const ResourceAccounts& accounts, const std::vector<PodSetRequest>& pod_sets);
// False if all the free room in the cluster comes to too little. It costs nothing by the size of either.
bool is_within_free_room(const ResourceAccounts& accounts, const GangRequest& request, Horizon horizon);

}  // namespace picket::sched
