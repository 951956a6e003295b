#pragma once

#include "sched/placement/need.h"

// What a pod's rules make of one node, or of one other pod. Room is the Trial's matter.
namespace picket::sched {

std::optional<Misfit> misfit_of(const NodeName& name, const NodeAccount& node, const Demand& demand);
// The first of each that is in the way, or null.
const Image* missing_image(const NodeAccount& node, const Demand& demand);
const Taint* barring_taint(const NodeAccount& node, const Demand& demand);
const HostPort* shared_port(const std::vector<HostPort>& wanted, const std::vector<HostPort>& held);
const PodMatcher* term_against(const Demand& wary, const Demand& other);

// Whether the two cannot be on one node.
bool clash(const Demand& a, const Demand& b);
// The weight of their wishes to be apart.
std::int64_t aversion(const Demand& a, const Demand& b);

// How far a node is from what a pod would like. The members count in this order, and all zeros is ideal.
struct Dislike {
  std::int64_t taints = 0;
  std::int64_t weight = 0;  // Of the preferences that it would miss.
  std::int64_t crowd = 0;   // The pods there that it is to be spread from.

  auto operator<=>(const Dislike&) const = default;
};
// As far as the node itself goes, whoever is on it.
Dislike dislike_of(const NodeName& name, const NodeAccount& node, const Demand& demand);

// Which rules of other pods, and of the gang itself, match these pods. That is all that their labels decide.
std::string relations_of(const Ledger& ledger, const std::vector<Batch>& batches);
// False if all the free room in the cluster comes to too little. It costs nothing by the size of either.
bool is_within_free_room(const Ledger& ledger, const Need& need, Horizon horizon);

}  // namespace picket::sched
