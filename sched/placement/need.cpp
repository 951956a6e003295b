#include "sched/placement/need.h"

#include <algorithm>

#include "sched/configs.h"
#include "sched/placement/fit.h"

namespace picket::sched {
namespace {

using Lacking = std::map<RoleName, std::int32_t>;

// Each role's minimum comes first, and then any members, in order, up to the gang's.
std::optional<TooFewMembers> pick_minimum(const Gang& gang, std::vector<Batch>& batches) {
  Lacking by_role;
  for (const auto& [name, role] : gang.roles) by_role[name] = std::max(role.minimum - role.ready, 0);
  std::int32_t lacking = gang.minimum - gang.members.ready;
  for (const auto& [key, part] : gang.parts) {
    const std::int32_t count = std::min(part.unplaced, by_role[part.role]);
    batches.push_back({key, part.role, part.demand, count});
    by_role[part.role] -= count;
    lacking -= count;
  }
  // Members that would wait for another role come last, or they could take the room that it needs.
  for (const bool gated : {false, true}) {
    for (Batch& batch : batches) {
      if (gang.awaited_by(batch.role).empty() == gated) continue;
      const std::int32_t count = std::clamp(lacking, 0, gang.parts.at(batch.part).unplaced - batch.count);
      batch.count += count;
      lacking -= count;
    }
  }
  std::erase_if(batches, [](const Batch& batch) { return batch.count == 0; });

  if (lacking > 0) return TooFewMembers{{}, gang.minimum, gang.minimum - lacking};
  for (const auto& [name, count] : by_role) {
    const std::int32_t minimum = gang.roles.at(name).minimum;
    if (count > 0) return TooFewMembers{name, minimum, minimum - count};
  }
  return std::nullopt;
}

// What makes one victim stick, or one start fail, may do so to all.
bool has_evicted_in_vain(const Cluster& cluster, Serial gang, const Setback* setback) {
  constexpr int kTriesMax = 2;
  return cluster.holders().stuck_evictions(gang) >= kTriesMax ||
         (setback != nullptr && setback->count >= kTriesMax);
}

// A spare member that lacks one does not hold up the others.
std::optional<NoConfig> drop_unconfigured(const Records& records, Need& need) {
  std::optional<NoConfig> first;
  std::erase_if(need.batches, [&](const Batch& batch) {
    const std::optional<NoConfig> missing = missing_config(records, need.name_space, batch.demand->configs);
    if (!first) first = missing;
    return missing.has_value();
  });
  return need.spare && !need.batches.empty() ? std::nullopt : first;
}

Need empty_need(const Gang& gang) {
  return {.name_space = gang.name_space,
          .charges_quota = gang.makes_pods,
          .queue = gang.queue,
          .rank = gang.rank};
}

}  // namespace

std::int32_t Need::size() const {
  std::int32_t count = 0;
  for (const Batch& batch : batches) count += batch.count;
  return count;
}

std::string Need::shape() const {
  return fmt::format("{} {} {}", charges_quota ? name_space.text : "", queue, form());
}

std::string Need::form() const {
  std::string form = fmt::format("{} {}", rank.priority, name_of(rank.preemption));
  for (const Batch& batch : batches)
    form += fmt::format("\n{} {}", spare ? 0 : batch.count, batch.demand->key);
  return form + relations + (broken ? "\nbroken" : "");
}

Result<Need, Obstacle> need_of(const Cluster& cluster, Serial serial) {
  const Gang& gang = cluster.gangs().at(serial);
  Need need = empty_need(gang);
  // No spare member may run before the minimum is prepared.
  if (gang.unplaced() == 0 || gang.starting > 0) return need;
  if (!gang.missing_group.empty()) return fail(Obstacle(NoGroup{gang.missing_group}));
  if (!cluster.ledger().queue(gang.queue).terms.open) return fail(Obstacle(QueueClosed{gang.queue}));
  const Setback* setback = setback_in(cluster.records().at(serial));
  if (setback != nullptr && setback->backing_off) return fail(Obstacle(BackingOff{*setback}));

  if (has_evicted_in_vain(cluster, serial, setback)) need.rank.preemption = PreemptionPolicy::kNever;

  // A Job that is short because replicas have failed will never have more, so it goes on with the rest.
  if (const std::optional<TooFewMembers> few = pick_minimum(gang, need.batches)) {
    if (!gang.makes_pods) return fail(Obstacle(*few));
    if (gang.leaving > 0) return fail(Obstacle(MembersLeaving{gang.leaving}));
  }
  need.broken = !need.batches.empty() && gang.members.ready > 0;
  // Spare members go last and reserve nothing, so a gang with no other could wait for ever.
  for (const auto& [key, part] : gang.parts) {
    if (!need.batches.empty() || gang.members.ready > gang.members.succeeded) break;
    if (part.unplaced > 0 && gang.awaited_by(part.role).empty())
      need.batches.push_back({key, part.role, part.demand, 1});
  }
  need.spare = need.batches.empty();
  for (const auto& [key, part] : gang.parts) {
    if (need.spare && part.unplaced > 0 && gang.awaited_by(part.role).empty())
      need.batches.push_back({key, part.role, part.demand, part.unplaced});
  }
  if (const auto missing = drop_unconfigured(cluster.records(), need)) return fail(Obstacle(*missing));
  need.relations = relations_of(cluster.ledger(), need.batches);
  return need;
}

Promise promise_to(const Gang& gang) {
  Promise promise{empty_need(gang)};
  for (const auto& [key, part] : gang.parts) {
    if (part.promise.empty()) continue;
    Batch& batch = promise.need.batches.emplace_back(Batch{key, part.role, part.demand});
    for (const auto& [node, count] : part.promise) batch.count += count;
    promise.plan.push_back(part.promise);
  }
  return promise;
}

}  // namespace picket::sched
