#include "sched/explain/dry_run.h"

#include <algorithm>

#include "sched/admission/admission.h"
#include "sched/explain/gang_report.h"
#include "sched/explain/node_fit.h"
#include "sched/lifecycle/scheduling_cycle.h"

namespace picket::sched {
namespace {

constexpr std::size_t kGangsListed = 20;
constexpr std::size_t kVictimsListed = 20;
// Objects of gangs that are not listed are applied this many at a time, as a client's requests would share a
// step.
constexpr std::size_t kObjectsPerStep = 256;

Verdict<Serial> create_or_replace(Cluster& cluster, Object object, const Author& author) {
  const bool exists = look_up(cluster.records(), ref_of(object)).has_value();
  return (exists ? replace_object : create_object)(cluster, std::move(object), author);
}

// A gang, or a job or an app whose pods are gangs.
bool has_report(const Cluster& cluster, Serial serial) {
  if (cluster.has_gang(serial)) return true;
  const Object* object = cluster.records().find(serial);
  return object != nullptr && info(kind_of(*object)).owns != Kind::kNone && can_be_pending(kind_of(*object));
}

void add_victims(const Cluster& cluster, Serial gang, const std::vector<Change>& changes,
                 PodSummaries& victims) {
  for (const Change& change : changes) {
    const Pod* before = object_cast<Pod>(change.before.get());
    const Pod* after = object_cast<Pod>(change.after.get());
    if (before == nullptr || is_unplaced(*before) || is_deleted(*before)) continue;
    if (after != nullptr && !is_deleted(*after) && !is_unplaced(*after)) continue;
    if (is_of_app(*before) &&
        disruption_of(object_cast<Pod>(change.after ? *change.after : *change.last)) == nullptr)
      continue;  // Replaced in a rollout, or scaled down.
    const Object* owner = cluster.find_owner(*before);
    if (owner != nullptr && metadata_of(*owner).created_in == gang) continue;  // Scaled down.
    ++victims.count;
    if (victims.first.size() == kVictimsListed) continue;
    // A victim that had not started is erased at once, so `after` may be null.
    victims.first.push_back(
        {before->metadata.name_space, before->metadata.name, before->spec.node, before->status.task});
    if (after != nullptr)
      victims.first.back().requests = summarize_pod(cluster, after->metadata.created_in).requests;
  }
}

// Runs steps until no work is left. Each has a budget, so that its changes take little memory.
void settle(Cluster& cluster, PendingQueue& pending, const TimeIsUp& time_is_up, const auto& on_changes) {
  pending.preemption_throttle.search_now(cluster.now.boot);
  do {
    cluster.budget.begin(time_is_up);
    run_until_settled(cluster, pending);
    on_changes(cluster.take_changes());
  } while (cluster.budget.was_spent() && !time_is_up());
}

}  // namespace

DryRunResult simulate_apply(Cluster& cluster, PendingQueue& pending,
                            const std::vector<EncodedObject>& objects, const Author& author,
                            const TimeIsUp& time_is_up) {
  DryRunResult result;
  std::map<Serial, PodSummaries> listed;  // With their victims.
  std::set<Serial> unlisted;
  const auto ignore = [](const std::vector<Change>& /*changes*/) {};
  settle(cluster, pending, time_is_up, ignore);
  for (std::size_t i = 0; i < objects.size() && !time_is_up(); ++i) {
    std::optional<Object> object = objects[i].decode();
    if (!object) {
      result.refusals.push_back(
          {objects[i].kind(), {}, {}, Reason::kBadRequest, "", "an object is malformed"});
      continue;
    }
    const Ref ref = ref_of(*object);
    cluster.shrink_caches();
    const Verdict<Serial> serial = create_or_replace(cluster, std::move(*object), author);
    if (!serial) {
      const Refusal& why = serial.error();
      result.refusals.push_back({ref.kind, ref.name_space, ref.name, why.reason, why.field, why.message});
      continue;
    }
    const Serial gang = ref.kind == Kind::kPod ? cluster.gang_of(*serial) : *serial;
    if (has_report(cluster, gang) && (listed.size() < kGangsListed || listed.contains(gang))) {
      PodSummaries& victims = listed[gang];
      settle(cluster, pending, time_is_up,
             [&](const auto& changes) { add_victims(cluster, gang, changes, victims); });
      continue;
    }
    if (has_report(cluster, gang)) unlisted.insert(gang);
    if (listed.size() < kGangsListed || i % kObjectsPerStep == 0)
      settle(cluster, pending, time_is_up, ignore);
  }
  if (listed.size() == kGangsListed) settle(cluster, pending, time_is_up, ignore);
  // A bare pod whose PodGroup came later is no gang any more.
  result.unlisted_gangs = static_cast<std::int32_t>(std::ranges::count_if(unlisted, [&](Serial gang) {
    cluster.shrink_caches();
    return has_report(cluster, gang);
  }));
  for (auto& [gang, victims] : listed) {
    if (!has_report(cluster, gang) || time_is_up()) continue;
    result.gangs.push_back(gang_report_of(cluster, pending, gang, NodesListed::kFew));
    result.gangs.back().victims = std::move(victims);
  }
  return result;
}

}  // namespace picket::sched
