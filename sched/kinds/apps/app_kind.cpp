#include "sched/kinds/apps/app_kind.h"

#include "sched/admission/update_rules.h"
#include "sched/explain/view.h"
#include "sched/kinds/apps/conditions.h"
#include "sched/kinds/apps/controller.h"
#include "sched/kinds/apps/waiting.h"
#include "sched/kinds/core/pod_templates.h"
#include "sched/validation/field.h"
#include "sched/validation/pod_spec.h"
#include "sched/validation/validate.h"

namespace picket::sched {
namespace {

Verdict<> check_app_selector(const AppSpec& spec) {
  const Field at{"spec.selector"};
  const Selector selector = requirements_in(spec.selector.value_or(LabelSelector()));
  if (selector.empty()) return at.invalid("it is required: give matchLabels with the template's labels");
  PICKET_TRY(check_selector_terms(*spec.selector, at));
  if (matches(selector, spec.pod.metadata.labels)) return {};
  return Field{"spec.template.metadata.labels"}.invalid("spec.selector does not match them");
}

Verdict<> normalize_app_template(PodTemplate& pod) {
  const Field at{"spec.template"};
  PICKET_TRY(check_labels_and_annotations(pod.metadata, at / "metadata"));
  pod.metadata.created_at.reset();
  const PodSpec given = pod.spec;
  PICKET_TRY(normalize_pod(pod.metadata, pod.spec, at));
  // As in Kubernetes, only a pod takes its requests from its limits. Here they would outlast a patch of
  // those.
  for (const auto list : {&PodSpec::containers, &PodSpec::init_containers}) {
    for (std::size_t i = 0; i < (given.*list).size(); ++i)
      (pod.spec.*list)[i].resources.requests = (given.*list)[i].resources.requests;
  }
  if (pod.spec.restart_policy != RestartPolicy::kAlways)
    return (at / "spec" / "restartPolicy").invalid("it must be Always: for work that ends, use a Job");
  if (!pod.spec.run_limit) return {};
  return (at / "spec" / "activeDeadlineSeconds")
      .invalid("these pods never end: for work that does, use a Job");
}

}  // namespace

Verdict<> AppKind::normalize_app(Object& object) const {
  const AppParts parts = *app(object);
  const Field at{"spec"};
  if (parts.replicas != nullptr) {
    *parts.replicas = parts.replicas->value_or(1);
    PICKET_TRY((at / "replicas").check(check_range(**parts.replicas, 0, kReplicasMax)));
  }
  std::optional<Seconds>& min_ready = parts.spec->min_ready;
  if (min_ready == Seconds(0)) min_ready.reset();
  if (min_ready) PICKET_TRY((at / "minReadySeconds").check(check_range(min_ready->count(), 0, INT32_MAX)));
  PICKET_TRY(check_app_selector(*parts.spec));
  const Field annotations{"metadata.annotations"};
  PICKET_TRY(check_placement(object.metadata().annotations, annotations));
  PICKET_TRY(check_membership(object.metadata().annotations, annotations));
  return normalize_app_template(parts.spec->pod);
}

Verdict<> AppKind::check_app_update(const Object& stored, const Object& given) {
  const AppSpec& before = *read_app(stored)->spec;
  const AppSpec& after = *read_app(given)->spec;
  if (before.selector != after.selector) return refuse_change(stored, "spec.selector");
  const std::optional<Field> image = removed_image(before.pod.spec, after.pod.spec, {"spec.template.spec"});
  if (!image) return {};
  return invalid(stored, image->path, kImageRemoved);
}

std::optional<Submission> AppKind::submission(Object& object) const {
  const AppParts parts = *app(object);
  Submission submission = submission_of(object.metadata(), parts.spec->pod, {});
  submission.pods = parts.replicas != nullptr ? parts.replicas->value_or(1) : 1;
  submission.deferred = submission.waits_for_class = true;
  return submission;
}

std::vector<std::string*> AppKind::messages(Object& object) const {
  AppStatus& status = *app(object)->status;
  std::vector<std::string*> all = {&status.rerun_cause};
  if (status.waiting) all.push_back(&status.waiting->message);
  for (Condition& condition : status.conditions) all.push_back(&condition.message);
  return all;
}

void AppKind::complete(Object& object) const { object.metadata().generation = Generation(1); }

Cells AppKind::app_columns(const Object& object, Cells cells) {
  const ReadApp parts = *read_app(object);
  const AppStatus& status = *parts.status;
  std::ranges::move(template_cells(parts.spec->pod, parts.spec->selector), std::back_inserter(cells));
  cells.push_back(
      {"RESTARTS", status.restarts > 0 ? std::to_string(status.restarts) : "", Cell::Shown::kIfAny});
  cells.push_back(why_cell(status.waiting ? status.waiting->message : ""));
  return cells;
}

void AppKind::derive_from_pods(View& view, AppStatus& status, const std::vector<const AppPods*>& sets) {
  for (const AppPods* pods : sets) {
    status.restarts += pods->restarts;
    status.crash_looping += static_cast<std::int32_t>(pods->crash_looping.size());
  }
  if (view.has_reasons()) status.waiting = why_app_waits(view, status, sets);
}

void AppKind::derive_status(View& view, Object& object) const {
  derive_from_pods(view, *app(object)->status,
                   {&pods_of_app(view.cluster(), info.kind, object.metadata().created_in)});
}

void AppKind::report(const Object& before, const Object& after, Occurrences& found) const {
  for (const Condition& condition : read_app(after)->status->conditions) {
    const bool is_trouble =
        condition.type == name_of(AppCondition::kReplicaFailure) ||
        (condition.type == name_of(AppCondition::kProgressing) && condition.status == "False");
    if (is_trouble && std::ranges::count(read_app(before)->status->conditions, condition) == 0)
      found.push_back({Severity::kWarning, condition.reason, condition.message});
  }
}

std::vector<std::string> AppKind::reruns(const Object& object) const {
  const std::string& cause = read_app(object)->status->rerun_cause;
  return cause.empty() ? std::vector<std::string>() : std::vector{"a pod was replaced: " + cause};
}

Verdict<> normalize_rolling_update(std::optional<RollingUpdate>& rolling, const RollingUpdate& defaults,
                                   const Field& at) {
  if (!rolling) rolling.emplace();
  if (!rolling->max_unavailable) rolling->max_unavailable = defaults.max_unavailable;
  if (!rolling->max_surge) rolling->max_surge = defaults.max_surge;
  PICKET_TRY((at / "maxUnavailable").check(check_count_or_percent(*rolling->max_unavailable, true)));
  PICKET_TRY((at / "maxSurge").check(check_count_or_percent(*rolling->max_surge, false)));
  if (!is_zero(*rolling->max_unavailable) || !is_zero(*rolling->max_surge)) return {};
  return (at / "maxUnavailable").invalid("it must not be 0 when maxSurge is 0, or no pod could be replaced");
}

Verdict<> normalize_history_limit(std::optional<std::int32_t>& limit) {
  limit = limit.value_or(10);
  return Field{"spec.revisionHistoryLimit"}.check(check_range(*limit, 0, INT32_MAX));
}

}  // namespace picket::sched
