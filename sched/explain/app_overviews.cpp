#include "sched/explain/app_overviews.h"

#include "sched/model/descriptor.h"

namespace picket::sched {

std::vector<AppOverview> app_overviews(View& view, const TimeIsUp& time_is_up) {
  constexpr std::size_t kListedMax = 200;  // Of one kind in one namespace.
  const Cluster& cluster = view.cluster();
  const Records& records = cluster.records();
  View without_reasons = View::without_reasons(cluster);
  std::vector<AppOverview> apps;
  for (const Serial each : records.list(Kind::kNamespace, {})) {
    const NamespaceName name_space(records.at(each).metadata().name.text);
    std::set<Serial> owned;
    // From the last kind, so that a Deployment comes before its ReplicaSets, which are then never decoded.
    // NOLINTNEXTLINE(modernize-loop-convert)
    for (auto kind = all_kinds().rbegin(); kind != all_kinds().rend(); ++kind) {
      if (!kind->is_app) continue;
      for (const Serial serial : records.list(kind->kind, name_space, kListedMax + owned.size())) {
        if (owned.contains(serial)) continue;
        const Object app = (time_is_up && time_is_up() ? without_reasons : view).show(records.at(serial));
        if (kind->owns != Kind::kPod) owned.merge(std::set(cluster.dependents_of(app.metadata())));
        if (owner_of(app)) continue;
        const AppStatus& status = *read_app(app)->status;
        const WaitingReason why = status.waiting.value_or(WaitingReason());
        apps.push_back({kind->kind, name_space, app.metadata().name, read_app(app)->wanted(), status.ready,
                        status.restarts, status.crash_looping, why.reason, why.message});
        records.shrink_cache();
      }
    }
  }
  std::ranges::stable_sort(apps, {},
                           [](const AppOverview& app) { return std::tie(app.name_space, app.name); });
  return apps;
}

}  // namespace picket::sched
