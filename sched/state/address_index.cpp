#include "sched/state/address_index.h"

namespace picket::sched {
namespace {

// A pod keeps its address for as long as it may have a process, so a stuck one does.
Ipv4 address_held_by(const Pod* pod) {
  return pod != nullptr && !is_gone(*pod) ? pod->status.address.value_or(Ipv4()) : Ipv4();
}

}  // namespace

void AddressIndex::follow(const Node* before, const Node* after) {
  if (before != nullptr) {
    stated_.erase(before->metadata.created_in);
    for (const Subnet& subnet : before->status.pod_subnets) of_nodes_.erase(subnet);
  }
  if (after == nullptr) return;
  if (after->status.subnets) stated_[after->metadata.created_in] = *after->status.subnets;
  of_nodes_.insert(after->status.pod_subnets.begin(), after->status.pod_subnets.end());
}

void AddressIndex::follow(const Pod* before, const Pod* after) {
  const Ipv4 was = address_held_by(before);
  const Ipv4 is = address_held_by(after);
  if (was == is) return;
  held_.erase(was);
  if (is) held_.insert(is);
}

bool AddressIndex::has_pods_in(const Subnet& subnet) const {
  const auto next = held_.lower_bound(subnet.first);
  return next != held_.end() && subnet.contains(*next);
}

// The first address names the subnet, the second is the node's, and the last would look like a broadcast.
std::optional<Ipv4> AddressIndex::free_address_in(const Subnet& subnet, Revision turn) const {
  const std::uint64_t count = subnet.size() - 3;
  for (std::uint64_t tried = 0; tried < count; ++tried) {
    const Ipv4 address = subnet.at(2 + (turn.value + tried) % count);
    if (!held_.contains(address)) return address;
  }
  return std::nullopt;
}

std::optional<Subnet> AddressIndex::free_node_subnet() const {
  const Subnet all = subnets().pods;
  for (Subnet piece{all.first, kNodeSubnetPrefix}; all.contains(piece.first);
       piece.first = piece.at(piece.size())) {
    if (!of_nodes_.contains(piece)) return piece;
  }
  return std::nullopt;
}

}  // namespace picket::sched
