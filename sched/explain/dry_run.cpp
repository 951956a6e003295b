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

Verdict<Serial> create_or_replace(Cluster& cluster, Object object, const Author& author) {
  const bool exists = look_up(cluster.records(), ref_of(object)).has_value();
  return (exists ? replace_object : create_object)(cluster, std::move(object), author);
}

// A gang, or a job whose pods are gangs.
bool has_report(const Cluster& cluster, Serial serial) {
  const Object* object = cluster.records().find(serial);
  return cluster.gangs().contains(serial) || (object != nullptr && info(kind_of(*object)).is_job);
}

void add_victims(const Cluster& cluster, Serial gang, const std::vector<Change>& changes,
                 PodSummaries& victims) {
  for (const Change& change : changes) {
    const Pod* before = object_cast<Pod>(change.before.get());
    const Pod* after = object_cast<Pod>(change.after.get());
    if (before == nullptr || is_unplaced(*before) || is_deleted(*before)) continue;
    if (after != nullptr && !is_deleted(*after) && !is_unplaced(*after)) continue;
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

void settle_and_search(Cluster& cluster, PendingQueue& pending) {
  pending.preemption_throttle.search_now(cluster.now.boot);
  run_scheduling_cycle(cluster, pending);
}

}  // namespace

DryRunResult simulate_apply(Cluster& cluster, PendingQueue& pending, std::vector<Object> objects,
                            const Author& author) {
  DryRunResult result;
  std::map<Serial, PodSummaries> victims_by_gang;
  settle_and_search(cluster, pending);
  cluster.take_changes();
  for (Object& object : objects) {
    const Ref ref = ref_of(object);
    const Verdict<Serial> serial = create_or_replace(cluster, std::move(object), author);
    if (!serial) {
      const Refusal& why = serial.error();
      result.refusals.push_back({ref.kind, ref.name_space, ref.name, why.reason, why.field, why.message});
      continue;
    }
    const Serial gang = ref.kind == Kind::kPod ? cluster.gang_of(*serial) : *serial;
    settle_and_search(cluster, pending);
    const std::vector<Change> changes = cluster.take_changes();
    if (has_report(cluster, gang)) add_victims(cluster, gang, changes, victims_by_gang[gang]);
  }
  for (auto& [gang, victims] : victims_by_gang) {
    if (!has_report(cluster, gang)) continue;  // A bare pod whose PodGroup came later.
    if (result.gangs.size() == kGangsListed) {
      ++result.unlisted_gangs;
    } else {
      result.gangs.push_back(gang_report_of(cluster, gang, NodesListed::kFew));
      result.gangs.back().victims = std::move(victims);
    }
  }
  return result;
}

}  // namespace picket::sched
