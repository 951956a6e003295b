#include "sched/admission/tenant_confinement.h"

#include <algorithm>

#include "base/check.h"
#include "sched/admission/admission.h"
#include "sched/admission/priority_classes.h"
#include "sched/admission/tenant_grants.h"
#include "sched/state/gang.h"
#include "sched/validation/field.h"

namespace picket::sched {
namespace {

struct SpecAt {
  PodSpec* spec;
  Field at;
};

std::pair<VolcanoJobSpec*, Field> job_spec_in(Object& object) {
  if (auto* job = object_cast<VolcanoJob>(&object)) return {&job->spec, {"spec"}};
  if (auto* cron_job = object_cast<VolcanoCronJob>(&object))
    return {&cron_job->spec.job.spec, {"spec.jobTemplate.spec"}};
  return {};
}

std::vector<SpecAt> specs_to_confine(Object& object) {
  if (auto* pod = object_cast<Pod>(&object)) return {{&pod->spec, {"spec"}}};
  std::vector<SpecAt> specs;
  const auto [job, at] = job_spec_in(object);
  for (std::size_t i = 0; job != nullptr && i < job->roles.size(); ++i)
    specs.push_back({&job->roles[i].pod.spec, (at / "tasks")[i] / "template" / "spec"});
  return specs;
}

// Zero if it is an admin's, and nothing if it runs no pods.
std::optional<UserId> owner_of(Object object) {
  const std::vector<SpecAt> specs = specs_to_confine(object);
  return specs.empty() ? std::nullopt : std::optional(specs.front().spec->tenant);
}

void mark_as(UserId tenant, Object& object) {
  for (const auto& [spec, at] : specs_to_confine(object)) {
    spec->tenant = tenant;
    if (tenant && !spec->security.user) spec->security.user = tenant;
  }
}

Verdict<> deny(const Field& at, std::string_view why) {
  return refuse(Reason::kForbidden, fmt::format("{}: {}", at.path, why), at.path);
}

Verdict<> check_runs_as(const Tenant& tenant, const SecurityContext& security, const Field& at) {
  if (security.user && security.user != tenant.user)
    return deny(at / "runAsUser", fmt::format("a tenant's pods run as its own user, {}", tenant.user));
  if (security.privileged.value_or(false)) return deny(at / "privileged", "only an admin may set it");
  if (security.escalation.value_or(false))
    return deny(at / "allowPrivilegeEscalation", "a tenant's pods never gain privileges");
  if (security.capabilities && !security.capabilities->added.empty())
    return deny(at / "capabilities" / "add", "a tenant's pods have no capabilities");
  const auto check = [&](std::optional<GroupId> group, const char* field) -> Verdict<> {
    if (!group || (*group && std::ranges::count(tenant.groups, *group) > 0)) return {};
    return deny(at / field, fmt::format("user {} may not name group {}; leave it out, for the user's own",
                                        tenant.user, *group));
  };
  for (const GroupId group : security.more_groups) PICKET_TRY(check(group, "supplementalGroups"));
  PICKET_TRY(check(security.volume_group, "fsGroup"));
  return check(security.group, "runAsGroup");
}

Verdict<> check_runs_as(const Tenant& tenant, Object& object) {
  for (const auto& [spec, at] : specs_to_confine(object)) {
    PICKET_TRY(check_runs_as(tenant, spec->security, at / "securityContext"));
    for (const auto& [name, list] :
         {std::pair("initContainers", &spec->init_containers), std::pair("containers", &spec->containers)}) {
      for (std::size_t i = 0; i < list->size(); ++i)
        PICKET_TRY(check_runs_as(tenant, (*list)[i].security, (at / name)[i] / "securityContext"));
    }
  }
  return {};
}

// Holds objects to what one namespace grants.
class GrantChecker {
 public:
  static Verdict<GrantChecker> in(const Records& records, const NamespaceName& name) {
    const Object* name_space = PICKET_TRY(look_up(records, ref_of(name)));
    return GrantChecker(records, name, PICKET_TRY(Grants::of(object_cast<Namespace>(*name_space))));
  }

  [[nodiscard]] Verdict<> check(Object& object) const {
    for (const auto& [spec, at] : specs_to_confine(object)) PICKET_TRY(check_spec(*spec, at));
    if (const auto [job, at] = job_spec_in(object); job != nullptr) return check_gang(*job, at);
    if (const auto* group = object_cast<PodGroup>(&object)) return check_gang(group->spec, {"spec"});
    const auto* pod = object_cast<Pod>(&object);
    return pod != nullptr ? check_queue_of(*pod) : Verdict<>();
  }

  [[nodiscard]] Verdict<> check_class(const PriorityClassName& name, const Field& spec) const {
    const PriorityClass* usual = default_class(*records_);
    if (name.empty() || std::ranges::count(grants_.priority_classes, name) > 0 ||
        (usual != nullptr && usual->metadata.name.text == name.text)) {
      return {};
    }
    return not_granted(spec / "priorityClassName", "priority class", name.text, kPriorityClassesAnnotation);
  }

 private:
  GrantChecker(const Records& records, NamespaceName name, Grants grants)
      : records_(&records), name_(std::move(name)), grants_(std::move(grants)) {}

  [[nodiscard]] Verdict<> not_granted(const Field& at, const char* what, std::string_view name,
                                      const char* annotation) const {
    return deny(at, fmt::format("{} {} is not among those that namespace {} grants in {}", what,
                                in_quotes(name), name_, annotation));
  }

  [[nodiscard]] Verdict<> check_queue(const QueueName& named, const Field& at) const {
    const QueueName queue = named.empty() ? QueueName(kDefaultName) : named;
    if (std::ranges::count(grants_.queues, queue) > 0) return {};
    return not_granted(at, "queue", queue.text, kQueuesAnnotation);
  }

  [[nodiscard]] Verdict<> check_gang(const auto& spec, const Field& at) const {
    PICKET_TRY(check_queue(spec.queue, at / "queue"));
    return check_class(spec.priority_class, at);
  }

  // A pod that joins a group goes by the group's queue and priority.
  [[nodiscard]] Verdict<> check_queue_of(const Pod& pod) const {
    const Field annotations{"metadata.annotations"};
    const ObjectName group = group_named_by(pod);
    if (group.empty() || pod.metadata.annotations.contains(kQueueAnnotation))
      PICKET_TRY(check_queue(queue_named_by(pod), annotations[std::string(kQueueAnnotation)]));
    const auto* joined = object_cast<PodGroup>(records_->find({Kind::kPodGroup, name_, group}));
    return joined != nullptr ? check_gang(joined->spec, {"its PodGroup's spec"}) : Verdict<>();
  }

  [[nodiscard]] Verdict<> check_spec(const PodSpec& spec, const Field& at) const {
    if (!spec.node.empty())
      return deny(at / "nodeName", "only an admin may set it; select kubernetes.io/hostname instead");
    if (spec.host_pids.value_or(false)) return deny(at / "hostPID", "only an admin may set it");
    if (spec.host_ipc.value_or(false)) return deny(at / "hostIPC", "only an admin may set it");
    for (std::size_t i = 0; i < spec.volumes.size(); ++i) {
      const std::optional<HostPath>& host = spec.volumes[i].host_path;
      if (host && !grants_.covers_path(host->path))
        return not_granted((at / "volumes")[i] / "hostPath", "path", host->path, kHostPathsAnnotation);
    }
    // It would keep others' pods off its node, and tell which labels they have.
    const auto is_foreign = [&](const PodTerm& term) {
      return std::ranges::any_of(term.name_spaces, [&](const NamespaceName& each) { return each != name_; });
    };
    if (std::ranges::any_of(spec.affinity.apart.required, is_foreign) ||
        std::ranges::any_of(spec.affinity.apart.preferred, is_foreign, &WeightedPodTerm::term)) {
      return deny(at / "affinity" / "podAntiAffinity", "only an admin may name another namespace");
    }
    return check_class(spec.priority_class, at);
  }

  const Records* records_;
  NamespaceName name_;
  Grants grants_;
};

Verdict<> check_tenants_write(const Records& records, const Tenant& tenant, Object& object,
                              const Object* stored) {
  PICKET_CHECK(tenant.user);
  const GrantChecker checker = PICKET_TRY(GrantChecker::in(records, metadata_of(object).name_space));
  if (stored == nullptr || kind_of(object) == Kind::kVolcanoCronJob) {
    PICKET_TRY(check_runs_as(tenant, object));
    return checker.check(object);
  }
  // Of all that is granted, admission lets only this change. So a job can be suspended after its grant is
  // gone.
  const auto* job = object_cast<VolcanoJob>(&object);
  if (job == nullptr || job->spec.priority_class == object_cast<VolcanoJob>(*stored).spec.priority_class)
    return {};
  return checker.check_class(job->spec.priority_class, {"spec"});
}

Verdict<> naming(const Object& object, Verdict<> verdict) {
  if (verdict || verdict.error().reason != Reason::kForbidden) return verdict;
  const Metadata& metadata = metadata_of(object);
  verdict.error().message.insert(
      0, fmt::format("{} {} is forbidden: ", info(kind_of(object)).plural,
                     in_quotes(metadata.name.empty() ? metadata.generate_name : metadata.name.text)));
  return verdict;
}

}  // namespace

Verdict<> confine_new(const Records& records, const Author& author, Object& object) {
  if (!author) return {};
  // Admission drops it too, but only after this has looked at the pod's group.
  if (auto* pod = object_cast<Pod>(&object)) pod->status = {};
  PICKET_TRY(naming(object, check_tenants_write(records, *author, object, nullptr)));
  mark_as(author->user, object);
  return {};
}

Verdict<> confine_change(const Records& records, const Author& author, Object& object) {
  const Verdict<const Object*> stored = look_up(records, ref_of(object));
  if (!stored) return {};  // Admission says so.
  const std::optional<UserId> owner = owner_of(**stored);
  if (author && owner && owner != author->user) {
    const std::string whose = *owner ? fmt::format("user {}", *owner) : "an admin";
    return naming(object, refuse(Reason::kForbidden, fmt::format("it belongs to {}", whose)));
  }
  if (author) PICKET_TRY(naming(object, check_tenants_write(records, *author, object, *stored)));
  if (owner) mark_as(*owner, object);
  return {};
}

Verdict<> check_still_granted(const Records& records, Object job) {
  if (!owner_of(job).value_or(UserId())) return {};
  return naming(job, PICKET_TRY(GrantChecker::in(records, metadata_of(job).name_space)).check(job));
}

void redact_for(UserId reader, Object& object) {
  for (const auto& [spec, at] : specs_to_confine(object)) {
    if (spec->exported && spec->tenant != reader) spec->exported->environment = {};
  }
}

}  // namespace picket::sched
