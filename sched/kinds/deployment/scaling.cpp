#include "sched/kinds/deployment/scaling.h"

namespace picket::sched {
namespace {

// Takes up to `most` replicas from the old sets, the oldest first, leaving each at least `kept(set)`.
void shrink_old_sets(OwnedSets& sets, std::int32_t most, const auto& kept) {
  for (OwnedSet& each : sets.old) {
    const std::int32_t taken = std::clamp(most, 0, each.size() - kept(each));
    each.resize(each.size() - taken);
    most -= taken;
  }
}

}  // namespace

RolloutBounds bounds_of(const DeploymentStrategy& strategy, std::int32_t replicas) {
  if (!strategy.rolling || replicas == 0) return {};
  const std::int32_t surge = count_of(*strategy.rolling->max_surge, replicas, Rounding::kUp);
  const std::int32_t unavailable = count_of(*strategy.rolling->max_unavailable, replicas, Rounding::kDown);
  return {std::min(surge, replicas), std::clamp(unavailable, surge == 0 ? 1 : 0, replicas)};
}

void rescale(OwnedSets& sets, const DeploymentSpec& spec, std::int32_t before) {
  const std::int32_t replicas = *spec.replicas;
  std::vector<OwnedSet*> active = sets.all();
  if (active.empty()) return;
  OwnedSet* const latest = active.back();
  std::erase_if(active, [](const OwnedSet* each) { return each->size() == 0; });
  if (active.size() <= 1) return (active.empty() ? latest : active.front())->resize(replicas);
  if (replicas == before) return;

  const std::int64_t most = replicas + bounds_of(spec.strategy, replicas).surge;
  const std::int64_t most_before = std::max(before + bounds_of(spec.strategy, before).surge, 1);
  std::int64_t left = most - sets.sum(&OwnedSet::size);
  // The largest set goes first, and of two alike the newer grows and the older shrinks.
  if (left > 0) std::ranges::reverse(active);
  std::ranges::stable_sort(active, std::greater(), &OwnedSet::size);
  for (OwnedSet* each : active) {
    const std::int64_t share = (2 * most * each->size() + most_before) / (2 * most_before) - each->size();
    const std::int64_t change =
        std::clamp(share, std::min<std::int64_t>(left, 0), std::max<std::int64_t>(left, 0));
    each->resize(static_cast<std::int32_t>(each->size() + change));
    left -= change;
  }
  active.front()->resize(static_cast<std::int32_t>(std::max<std::int64_t>(active.front()->size() + left, 0)));
}

void roll(OwnedSets& sets, const DeploymentSpec& spec) {
  const std::int32_t replicas = *spec.replicas;
  const RolloutBounds bounds = bounds_of(spec.strategy, replicas);
  OwnedSet& newest = *sets.newest;
  const auto grow_newest = [&] {
    const std::int32_t room = std::max(replicas + bounds.surge - sets.sum(&OwnedSet::size), 0);
    newest.resize(std::min(newest.size() + room, replicas));
  };
  grow_newest();
  const std::int32_t available_min = replicas - bounds.unavailable;
  const std::int32_t spare = sets.sum(&OwnedSet::size) - available_min - (newest.size() - newest.available());
  if (spare <= 0) return;
  // Old pods that are unavailable cost nothing to lose, and would otherwise hold up the rollout for ever.
  shrink_old_sets(sets, spare, [](const OwnedSet& each) { return each.available(); });
  shrink_old_sets(sets, sets.sum(&OwnedSet::available) - available_min, [](const OwnedSet&) { return 0; });
  grow_newest();
}

void recreate(OwnedSets& sets, const DeploymentSpec& spec) {
  bool old_pods_run = false;
  for (OwnedSet& each : sets.old) {
    each.resize(0);
    old_pods_run = old_pods_run || each.pods->active() > 0 || each.pods->terminating > 0;
  }
  if (!old_pods_run) sets.newest->resize(*spec.replicas);
}

}  // namespace picket::sched
