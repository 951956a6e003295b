#include <algorithm>

#include "sched/kinds/volcano_job/pod_template.h"
#include "sched/kinds/volcano_job/validation.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {
namespace {

Verdict<> check_has_task(const VolcanoJob& job, const RoleName& name, const std::string& plugin,
                         const char* flag) {
  if (std::ranges::count(job.spec.roles, name, &Role::name) > 0) return {};
  return Field{"spec.plugins"}[plugin].invalid(
      fmt::format("there is no task {}: name the right one with --{}", in_quotes(name.text), flag));
}

}  // namespace

Verdict<> check_plugins(const VolcanoJob& job) {
  const Plugins plugins = PICKET_TRY(parse_plugins(job.spec.plugins));
  if (plugins.svc && likely_name(job.metadata).find('.') != std::string::npos)
    return Field{"metadata.name"}.invalid("its plugins make host names of it, so it cannot have a dot");
  if (plugins.mpi) PICKET_TRY(check_has_task(job, plugins.mpi->master, "mpi", "master"));
  if (plugins.ray) PICKET_TRY(check_has_task(job, plugins.ray->head, "ray", "head"));
  if (!plugins.pytorch || !plugins.pytorch->wait_for_master) return {};
  const auto worker = std::ranges::find(job.spec.roles, plugins.pytorch->worker, &Role::name);
  if (worker == job.spec.roles.end()) return {};
  PodSpec spec = template_of(job, *worker);
  return normalize_spec(spec, Field{"spec.tasks"}[static_cast<std::size_t>(worker - job.spec.roles.begin())] /
                                  "template" / "spec");
}

}  // namespace picket::sched
