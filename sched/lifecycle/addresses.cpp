#include "sched/lifecycle/addresses.h"

#include "sched/place/filters.h"

namespace picket::sched {

std::optional<Ipv4> pick_address(Cluster& cluster, const Pod& pod, const PodRequirements& requirements) {
  if (!needs_own_network_on(cluster.accounts().nodes().at(pod.spec.node), requirements)) return std::nullopt;
  const AddressIndex& addresses = cluster.addresses();
  const Revision turn = cluster.records().revision();
  const auto& node = object_cast<Node>(*cluster.records().find(ref_of(pod.spec.node)));
  for (const Subnet& subnet : node.status.pod_subnets) {
    if (!addresses.subnets().pods.contains(subnet.first)) continue;
    if (const std::optional<Ipv4> address = addresses.free_address_in(subnet, turn)) return address;
  }
  const std::optional<Subnet> more = addresses.free_node_subnet();
  if (!more) return Ipv4();
  Node grown = node;
  grown.status.pod_subnets.push_back(*more);
  cluster.update(std::move(grown));
  return addresses.free_address_in(*more, turn);
}

void review_node_subnets(Cluster& cluster) {
  const AddressIndex& addresses = cluster.addresses();
  const Subnet all = addresses.subnets().pods;
  for (const Serial serial : cluster.records().list(Kind::kNode, {})) {
    const auto& node = object_cast<Node>(cluster.records().at(serial));
    std::vector<Subnet> subnets = node.status.pod_subnets;
    std::erase_if(subnets, [&](const Subnet& each) {
      return !all.contains(each.first) && !addresses.has_pods_in(each);
    });
    // A node whose fault is an old subnet must get a new one too.
    const bool needs_one =
        subnets.empty() && (node.status.network_fault.empty() || !node.status.pod_subnets.empty());
    if (const std::optional<Subnet> first = needs_one ? addresses.free_node_subnet() : std::nullopt)
      subnets.push_back(*first);
    const bool lacks_subnet = needs_one && subnets.empty();
    if (subnets == node.status.pod_subnets && lacks_subnet == node.status.lacks_subnet) continue;
    Node changed = node;
    changed.status.lacks_subnet = lacks_subnet;
    changed.status.pod_subnets = std::move(subnets);
    cluster.update(std::move(changed));
  }
}

}  // namespace picket::sched
