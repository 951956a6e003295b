#include "agent/leader/nodes/peer_list_publisher.h"

#include "sched/model/descriptor.h"
#include "sched/plugins/settings.h"

namespace picket::agent {
namespace {

// Null unless the object is a pod whose node needs its job's peer list.
const sched::Pod* pod_with_peer_list(const sched::Object* object) {
  const auto* pod = object_cast<sched::Pod>(object);
  const bool has_peer_list = pod != nullptr && pod->status.replica && pod->status.replica->has_peer_list;
  return has_peer_list && !sched::is_gone(*pod) ? pod : nullptr;
}

}  // namespace

PeerListPublisher::PeerListPublisher(const sched::Scheduler& scheduler, KeyOf key_of)
    : key_of_(std::move(key_of)) {
  note_all(scheduler.resident(), scheduler);
  unpublished_.clear();
}

void PeerListPublisher::note_all(const std::vector<sched::Change>& changes,
                                 const sched::Scheduler& scheduler) {
  for (const sched::Change& change : changes) note(change.before.get(), change.after.get());
  for (auto& [job, unpublished] : unpublished_) {
    const std::optional<sched::JobOutline> outline = scheduler.peer_outline(job);
    if (std::exchange(jobs_.at(job).outline, outline) != outline) unpublished.for_all = true;
  }
}

PeerListPublisher::ByNode PeerListPublisher::note(const std::vector<sched::Change>& changes,
                                                  const sched::Scheduler& scheduler) {
  note_all(changes, scheduler);
  ByNode peer_lists;
  for (const auto& [job, unpublished] : std::exchange(unpublished_, {})) {
    const JobPeers& peers = jobs_.at(job);
    if (!peers.outline || peers.pods_on.empty()) {
      if (peers.pods_on.empty()) jobs_.erase(job);
      continue;
    }
    sched::PeerList moves{job};
    for (const sched::ReplicaId& replica : unpublished.moved) {
      const auto place = peers.places.find(replica);
      moves.members[replica] =
          place == peers.places.end() ? sched::MemberAddress() : address_at(place->second);
    }
    std::optional<sched::PeerList> all;
    for (const auto& [node, pods] : peers.pods_on) {
      if (unpublished.for_all || unpublished.new_nodes.contains(node)) {
        if (!all) all = whole(job, peers);
        peer_lists[node].push_back(*all);
      } else if (!moves.members.empty()) {
        peer_lists[node].push_back(moves);
      }
    }
  }
  return peer_lists;
}

std::vector<sched::PeerList> PeerListPublisher::whole(const sched::NodeName& node) const {
  std::vector<sched::PeerList> peer_lists;
  for (const auto& [job, peers] : jobs_) {
    if (peers.outline && peers.pods_on.contains(node)) peer_lists.push_back(whole(job, peers));
  }
  return peer_lists;
}

void PeerListPublisher::note(const sched::Object* before, const sched::Object* after) {
  if (const auto* node = object_cast<sched::Node>(after)) return note_node(*node);
  if (const auto* node = object_cast<sched::Node>(before))
    return void(addresses_.erase(sched::NodeName(node->metadata.name.text)));
  const sched::Object& latest = after != nullptr ? *after : *before;
  if (jobs_.contains(latest.metadata().created_in))
    return void(unpublished_.try_emplace(latest.metadata().created_in));
  // A Job's pod never changes its node.
  const sched::Pod* was = pod_with_peer_list(before);
  const sched::Pod* is = pod_with_peer_list(after);
  if (was != nullptr && is == nullptr) count(*was, -1);
  if (was == nullptr && is != nullptr) count(*is, 1);
}

void PeerListPublisher::note_node(const sched::Node& node) {
  const sched::NodeName name(node.metadata.name.text);
  if (std::exchange(addresses_[name], address_of(node)) == address_of(node)) return;
  for (const auto& [job, peers] : jobs_) {
    if (peers.pods_on.contains(name)) unpublished_[job].for_all = true;
  }
}

// A stuck pod may outlast its replacement's start, so the newer pod has the replica's place.
void PeerListPublisher::count(const sched::Pod& pod, std::int32_t sign) {
  const sched::Replica& replica = *pod.status.replica;
  const sched::ReplicaId id{replica.role, replica.index};
  const sched::Serial serial = pod.metadata.created_in;
  JobPeers& peers = jobs_[replica.job];
  Unpublished& unpublished = unpublished_[replica.job];
  if (!peers.pods_on.contains(pod.spec.node)) unpublished.new_nodes.insert(pod.spec.node);
  peers.pods_on[pod.spec.node] += sign;
  if (peers.pods_on[pod.spec.node] == 0) peers.pods_on.erase(pod.spec.node);

  const auto place = peers.places.find(id);
  if (sign > 0 && (place == peers.places.end() || place->second.pod < serial)) {
    peers.places[id] = {serial, pod.spec.node, replica.ssh_port, pod.status.address};
    unpublished.moved.insert(id);
  } else if (sign < 0 && place != peers.places.end() && place->second.pod == serial) {
    peers.places.erase(place);
    unpublished.moved.insert(id);
  }
}

sched::MemberAddress PeerListPublisher::address_at(const Place& place) const {
  if (place.address) return {sched::IpAddress(place.address->text()), place.ssh_port};
  const auto address = addresses_.find(place.node);
  return {address == addresses_.end() ? sched::IpAddress() : address->second, place.ssh_port};
}

sched::PeerList PeerListPublisher::whole(sched::Serial job, const JobPeers& peers) const {
  sched::PeerList peer_list{job, peers.outline};
  for (const auto& [replica, place] : peers.places) {
    sched::MemberAddress where = address_at(place);
    if (!where.address.empty()) peer_list.members.emplace(replica, std::move(where));
  }
  if (sched::plugins_of(peers.outline->plugins).ssh) peer_list.key = key_of_(peers.outline->uid);
  return peer_list;
}

}  // namespace picket::agent
