#include "agent/leader/briefer.h"

#include "sched/plugins/settings.h"

namespace picket::agent {
namespace {

// Null unless it is a pod that its node needs a briefing for.
const sched::Pod* briefed_pod(const sched::Object* object) {
  const auto* pod = std::get_if<sched::Pod>(object);
  const bool briefed = pod != nullptr && pod->status.replica && pod->status.replica->briefed;
  return briefed && !sched::is_gone(*pod) ? pod : nullptr;
}

}  // namespace

Briefer::Briefer(const std::vector<sched::Object>& stored, KeyOf key_of) : key_of_(std::move(key_of)) {
  for (const sched::Object& object : stored) note(nullptr, &object);
  news_.clear();
}

Briefer::ByNode Briefer::note(const std::vector<sched::Change>& changes) {
  for (const sched::Change& change : changes) note(change.before.get(), change.after.get());
  ByNode briefings;
  for (const auto& [job, news] : std::exchange(news_, {})) {
    const Crew& crew = crews_.at(job);
    if (!crew.outline) {
      if (crew.pods_on.empty()) crews_.erase(job);
      continue;
    }
    sched::Briefing moves{job};
    for (const sched::ReplicaId& replica : news.moved) {
      const auto place = crew.places.find(replica);
      moves.members[replica] =
          place == crew.places.end() ? sched::MemberAddress() : address_at(place->second);
    }
    std::optional<sched::Briefing> all;
    for (const auto& [node, pods] : crew.pods_on) {
      if (news.for_all || news.newcomers.contains(node)) {
        if (!all) all = whole(job, crew);
        briefings[node].push_back(*all);
      } else if (!moves.members.empty()) {
        briefings[node].push_back(moves);
      }
    }
  }
  return briefings;
}

std::vector<sched::Briefing> Briefer::whole(const sched::NodeName& node) const {
  std::vector<sched::Briefing> briefings;
  for (const auto& [job, crew] : crews_) {
    if (crew.outline && crew.pods_on.contains(node)) briefings.push_back(whole(job, crew));
  }
  return briefings;
}

void Briefer::note(const sched::Object* before, const sched::Object* after) {
  if (const auto* node = std::get_if<sched::Node>(after)) return note_node(*node);
  if (const auto* node = std::get_if<sched::Node>(before))
    return void(addresses_.erase(sched::NodeName(node->metadata.name.text)));
  if (const auto* job = std::get_if<sched::Job>(after != nullptr ? after : before))
    return note_job(*job, after != nullptr);
  // A Job's pod never changes its node.
  const sched::Pod* was = briefed_pod(before);
  const sched::Pod* is = briefed_pod(after);
  if (was != nullptr && is == nullptr) count(*was, -1);
  if (was == nullptr && is != nullptr) count(*is, 1);
}

void Briefer::note_node(const sched::Node& node) {
  const sched::NodeName name(node.metadata.name.text);
  if (std::exchange(addresses_[name], address_of(node)) == address_of(node)) return;
  for (const auto& [job, crew] : crews_) {
    if (crew.pods_on.contains(name)) news_[job].for_all = true;
  }
}

void Briefer::note_job(const sched::Job& job, bool exists) {
  if (!sched::plugins_of(job.spec.plugins).svc) return;
  const auto outline = exists ? std::optional(outline_of(job)) : std::nullopt;
  const sched::Serial serial = job.metadata.created_in;
  if (std::exchange(crews_[serial].outline, outline) != outline) news_[serial].for_all = true;
}

// A stuck pod may outlast its replacement's start, so the newer pod has the replica's place.
void Briefer::count(const sched::Pod& pod, std::int32_t sign) {
  const sched::Replica& replica = *pod.status.replica;
  const sched::ReplicaId id{replica.role, replica.index};
  const sched::Serial serial = pod.metadata.created_in;
  Crew& crew = crews_[replica.job];
  News& news = news_[replica.job];
  if (!crew.pods_on.contains(pod.spec.node)) news.newcomers.insert(pod.spec.node);
  crew.pods_on[pod.spec.node] += sign;
  if (crew.pods_on[pod.spec.node] == 0) crew.pods_on.erase(pod.spec.node);

  const auto place = crew.places.find(id);
  if (sign > 0 && (place == crew.places.end() || place->second.pod < serial)) {
    crew.places[id] = {serial, pod.spec.node, replica.ssh_port};
    news.moved.insert(id);
  } else if (sign < 0 && place != crew.places.end() && place->second.pod == serial) {
    crew.places.erase(place);
    news.moved.insert(id);
  }
}

sched::MemberAddress Briefer::address_at(const Place& place) const {
  const auto address = addresses_.find(place.node);
  return {address == addresses_.end() ? sched::IpAddress() : address->second, place.ssh_port};
}

sched::Briefing Briefer::whole(sched::Serial job, const Crew& crew) const {
  sched::Briefing briefing{job, crew.outline};
  for (const auto& [replica, place] : crew.places) {
    sched::MemberAddress where = address_at(place);
    if (!where.address.empty()) briefing.members.emplace(replica, std::move(where));
  }
  if (sched::plugins_of(crew.outline->plugins).ssh) briefing.key = key_of_(crew.outline->uid);
  return briefing;
}

}  // namespace picket::agent
