#include "sched/admission/admission.h"

#include <algorithm>

#include "sched/admission/limit_ranges.h"
#include "sched/admission/priority_classes.h"
#include "sched/kinds/core/limit_keys.h"
#include "sched/kinds/cron_job/controller.h"
#include "sched/kinds/volcano_job/update.h"
#include "sched/lifecycle/nodes.h"
#include "sched/lifecycle/pods.h"
#include "sched/model/difference.h"
#include "sched/model/values/names.h"
#include "sched/state/quota_status.h"
#include "sched/validation/validate.h"

namespace picket::sched {
namespace {

std::string title_of(const Ref& ref) {
  return fmt::format("{} {}", info(ref.kind).plural, in_quotes(ref.name.text));
}

tl::unexpected<Refusal> forbid(const Object& object, std::string_view why, std::string field = {}) {
  return refuse(Reason::kForbidden, fmt::format("{} is forbidden: {}", title_of(ref_of(object)), why),
                std::move(field));
}

// Adds the object's name to a refusal that says only what is wrong.
Verdict<> forbid_unless(const Verdict<>& verdict, const Object& object) {
  if (verdict) return {};
  return forbid(object, verdict.error().message, verdict.error().field);
}

Verdict<> check_one_default(const Records& records, const Object& object) {
  const auto* given = object_cast<PriorityClass>(&object);
  const PriorityClass* current = given != nullptr && given->global_default ? default_class(records) : nullptr;
  if (current == nullptr || current->metadata.name == given->metadata.name) return {};
  return forbid(object,
                fmt::format("{} is the default already, and there can be only one", current->metadata.name),
                "globalDefault");
}

void generate_name(Cluster& cluster, Object& object) {
  constexpr std::string_view kLetters = "bcdfghjklmnpqrstvwxz2456789";  // They spell no words.
  constexpr int kTriesMax = 8;
  Metadata& metadata = metadata_of(object);
  for (int tries = 0; tries < kTriesMax; ++tries) {
    metadata.name = ObjectName(metadata.generate_name.substr(0, kNamePrefixMax));
    for (std::size_t i = 0; i < kNameSuffixLength; ++i) {
      metadata.name.text += kLetters[static_cast<std::size_t>(cluster.random() % kLetters.size())];
    }
    if (cluster.records().find(ref_of(object)) == nullptr) return;
  }
}

Verdict<> check_namespace(const Cluster& cluster, const Object& object) {
  if (!info(kind_of(object)).namespaced) return {};
  const NamespaceName& name = metadata_of(object).name_space;
  PICKET_TRY(look_up(cluster.records(), ref_of(name)));
  if (!cluster.terminating().contains(name)) return {};
  return forbid(object, fmt::format("namespace {} is being deleted", name));
}

Verdict<> check_queue(const Records& records, const Object& object) {
  const auto check = [&](const QueueName& queue, const std::string& field) -> Verdict<> {
    if (records.find(ref_of(queue)) != nullptr) return {};
    return invalid(object, field, fmt::format("there is no queue {}", in_quotes(queue.text)));
  };
  if (const auto* job = object_cast<VolcanoJob>(&object)) return check(job->spec.queue, "spec.queue");
  if (const auto* group = object_cast<PodGroup>(&object)) return check(group->spec.queue, "spec.queue");
  const auto* pod = object_cast<Pod>(&object);
  if (pod == nullptr) return {};
  return check(queue_named_by(*pod), fmt::format("metadata.annotations[{}]", kQueueAnnotation));
}

// A pod that joins a group goes by the group's queue, and waits there if that has closed since.
Verdict<> check_queue_open(const ResourceAccounts& accounts, const Object& object) {
  QueueName queue;
  if (const auto* job = object_cast<VolcanoJob>(&object)) queue = job->spec.queue;
  if (const auto* group = object_cast<PodGroup>(&object)) queue = group->spec.queue;
  const auto* pod = object_cast<Pod>(&object);
  if (pod != nullptr && group_named_by(*pod).empty()) queue = queue_named_by(*pod);
  if (accounts.queue(queue).settings.open) return {};
  return forbid(object, fmt::format("queue {} is closed", queue));
}

Verdict<> check_quotas(Cluster& cluster, const Object& object) {
  const NamespaceName& name_space = metadata_of(object).name_space;
  const auto* pod = object_cast<Pod>(&object);
  if (pod != nullptr) {
    const auto requirements = cluster.requirements_for(*pod);
    const ResourceAccounts& accounts = cluster.accounts();
    const Result<> allowed =
        check_bare_pod(accounts.dimensions, accounts.name_space(name_space), requirements->charge);
    if (!allowed) return forbid(object, allowed.error().message);
  } else if (const auto exceeded = check_object_count(cluster.records(), name_space, kind_of(object))) {
    return forbid(object, message_of(*exceeded));
  }
  return {};
}

// A finished job is kept for its whole time to live, so only a refusal can bound the number of those.
Verdict<> check_room_to_keep(const Cluster& cluster, const Object& object, const Object* stored) {
  const auto is_kept = [](const VolcanoJob* job) {
    return job != nullptr && job->spec.time_to_live.value_or(Seconds(0)) > Seconds(0);
  };
  if (!is_kept(object_cast<VolcanoJob>(&object)) || is_kept(object_cast<VolcanoJob>(stored))) return {};
  const NamespaceName& name_space = metadata_of(object).name_space;
  const std::int32_t kept = cluster.jobs.awaiting_expiry(name_space);
  if (kept < std::max(cluster.jobs.finished_kept, kFinishedJobsKept)) return {};
  return forbid(
      object,
      fmt::format("namespace {} keeps {} finished jobs until their ttlSecondsAfterFinished passes, "
                  "which is the limit: delete some, leave the field out, or raise --keep-finished-jobs",
                  name_space, kept),
      "spec.ttlSecondsAfterFinished");
}

// Drops all that is the scheduler's to say.
void reset_status(Object& object, WallTime now) {
  std::visit(
      []<class T>(T& each) {
        if constexpr (std::is_same_v<T, Queue>) {
          each.status = {each.status.state};
        } else if constexpr (requires { each.status; }) {
          each.status = {};
        }
      },
      object);
  metadata_of(object).deletion_deadline.reset();
  metadata_of(object).deletion_grace.reset();
  if (auto* pod = object_cast<Pod>(&object)) pod->status.pinned = !pod->spec.node.empty();
  if (auto* job = object_cast<VolcanoJob>(&object)) job->status.state.since = now;
}

Verdict<> check_preconditions(const Object& stored, const Uid& uid, Revision revision) {
  const Metadata& metadata = metadata_of(stored);
  const auto conflict = [&](std::string_view why) {
    return refuse(Reason::kConflict,
                  fmt::format("Operation cannot be fulfilled on {}: {}", title_of(ref_of(stored)), why));
  };
  if (!uid.empty() && uid != metadata.uid) {
    return conflict(fmt::format("its UID is {}, not {}", metadata.uid, in_quotes(uid.text)));
  }
  if (!revision || revision == metadata.revision) return {};
  return conflict(
      fmt::format("it has changed: its resourceVersion is {}, not {}", metadata.revision, revision));
}

template <class T>
Verdict<> refuse_change(const T& object, const std::optional<std::string>& field) {
  if (!field) return {};
  const Object whole = object;
  return invalid(
      whole, *field,
      fmt::format("field is immutable: delete the {} and create it again", name_of(kind_of(whole))));
}

// Each takes into `kept` what a caller may change of its kind.
template <class T>
Verdict<> take_spec(T& kept, T& given) {
  given.spec.unread = kept.spec.unread;
  kept.spec = std::move(given.spec);
  return {};
}

Verdict<> take_spec(Queue& kept, Queue& given) {
  if (given.status.state && is_open(given) != is_open(kept)) kept.status.state = given.status.state;
  return take_spec<Queue>(kept, given);
}

Verdict<> take_spec(PriorityClass& kept, PriorityClass& given) {
  if (given.value != kept.value) return refuse_change(kept, "value");
  if (given.preemption != kept.preemption) return refuse_change(kept, "preemptionPolicy");
  kept.global_default = given.global_default;
  kept.description = std::move(given.description);
  return {};
}

template <class T>
Verdict<> take_data(T& kept, T& given) {
  Metadata metadata = std::exchange(given.metadata, kept.metadata);
  given.unread = kept.unread;
  if (kept.immutable.value_or(false) && given != kept)
    return refuse_change(kept, given.immutable == kept.immutable ? "data" : "immutable");
  kept = given;
  given.metadata = std::move(metadata);
  return {};
}

Verdict<> take_spec(ConfigMap& kept, ConfigMap& given) { return take_data(kept, given); }

Verdict<> take_spec(Secret& kept, Secret& given) {
  return given.type == kept.type ? take_data(kept, given) : refuse_change(kept, "type");
}

// A manifest that has not changed still equals what admission made of it.
void inherit_admitted(const PodSpec& kept, PodSpec& given) {
  inherit_priority(kept, given);
  inherit_default_amounts(kept, given);
}

Verdict<> take_spec(VolcanoJob& kept, VolcanoJob& given) {
  // Not as invalid, which `picket apply --replace` would answer by swapping the job.
  if (const std::optional<std::string> field = removed_image(kept.spec, given.spec))
    return forbid(kept, fmt::format("{}: {}", *field, kImageRemoved), *field);
  for (std::size_t i = 0; i < std::min(kept.spec.roles.size(), given.spec.roles.size()); ++i) {
    inherit_admitted(kept.spec.roles[i].pod.spec, given.spec.roles[i].pod.spec);
  }
  PICKET_TRY(take_adjustments(kept, given));
  const std::optional<std::string> field = difference(kept.spec, given.spec);
  if (!field) return {};
  return invalid(kept, *field, "field is immutable: `picket apply --replace` swaps the job for a new one");
}

Verdict<> take_spec(ResourceQuota& kept, ResourceQuota& given) {
  const auto as_set = [](const std::vector<QuotaScope>& scopes) {
    return std::set(scopes.begin(), scopes.end());
  };
  if (as_set(given.spec.scopes) != as_set(kept.spec.scopes)) return refuse_change(kept, "spec.scopes");
  return take_spec<ResourceQuota>(kept, given);
}

Verdict<> take_spec(PodGroup& kept, PodGroup& given) {
  if (given.spec.queue != kept.spec.queue) return refuse_change(kept, "spec.queue");
  if (given.spec.priority_class != kept.spec.priority_class)
    return refuse_change(kept, "spec.priorityClassName");
  return take_spec<PodGroup>(kept, given);
}

Verdict<> take_spec(Pod& kept, Pod& given) {
  inherit_admitted(kept.spec, given.spec);
  if (given.spec.node.empty()) given.spec.node = kept.spec.node;
  if (kept.status.replica) given.metadata.owners = kept.metadata.owners;
  given.status.replica = kept.status.replica;
  const auto annotation = [](const char* key) { return fmt::format("metadata.annotations[{}]", key); };
  if (group_named_by(given) != group_named_by(kept)) return refuse_change(kept, annotation(kGroupAnnotation));
  if (queue_named_by(given) != queue_named_by(kept)) return refuse_change(kept, annotation(kQueueAnnotation));
  return refuse_change(kept, difference(kept.spec, given.spec));
}

Verdict<> take_spec(Event& kept, Event& /*given*/) { return forbid(kept, "only picket records events"); }

// A new schedule counts from now, and owes nothing for the past.
Verdict<> take_spec(VolcanoCronJob& kept, VolcanoCronJob& given) {
  if (const std::optional<std::string> field = removed_image(kept.spec.job.spec, given.spec.job.spec))
    return invalid(kept, "spec.jobTemplate." + *field, kImageRemoved);
  if (given.spec.schedule != kept.spec.schedule || given.spec.zone != kept.spec.zone)
    kept.status.settled_until.reset();
  return take_spec<VolcanoCronJob>(kept, given);
}

Verdict<> take_spec(Node& kept, Node& given) {
  for (const auto& [key, value] : kept.status.own_labels) {
    if (given.metadata.labels.emplace(key, value).first->second == value) continue;
    return invalid(kept, fmt::format("metadata.labels[{}]", key), "the node's own agent sets this label");
  }
  kept.spec.unschedulable = given.spec.unschedulable;
  kept.spec.taints = std::move(given.spec.taints);
  return {};
}

void take_metadata(Metadata& kept, Metadata& given) {
  for (OwnerReference& owner : given.owners) {
    const auto same = std::ranges::find(kept.owners, owner.uid, &OwnerReference::uid);
    if (same != kept.owners.end()) owner.unread = same->unread;
  }
  kept.owners = std::move(given.owners);
  kept.labels = std::move(given.labels);
  kept.annotations = std::move(given.annotations);
}

Verdict<> check_removable(const Cluster& cluster, const Object& stored) {
  const Ref ref = ref_of(stored);
  if (ref.kind == Kind::kPriorityClass && is_system_class(ref.name)) {
    return forbid(stored, "it always exists, and cannot be deleted");
  }
  if (ref.kind != Kind::kNamespace && ref.kind != Kind::kQueue) return {};
  if (ref.name.text == kDefaultName) return forbid(stored, "it always exists, and cannot be deleted");
  if (ref.kind != Kind::kQueue) return {};
  for (const auto& [serial, gang] : cluster.gangs()) {
    const bool active =
        gang.will_resume || (gang.makes_pods && !gang.halted) ||
        gang.unplaced() + gang.members.pending + gang.members.running + gang.members.unknown > 0;
    const Object& owner = cluster.records().at(serial);
    if (gang.queue.text != ref.name.text || (!active && kind_of(owner) != Kind::kPodGroup)) continue;
    return forbid(stored, fmt::format("{} {}/{} still uses it", name_of(kind_of(owner)), gang.name_space,
                                      metadata_of(owner).name));
  }
  return {};
}

void remove_job(Cluster& cluster, Serial job, std::optional<Seconds> grace) {
  const std::set<Serial> pods = cluster.gangs().at(job).pods;
  cluster.erase(job);
  for (const Serial pod : pods) delete_pod(cluster, pod, grace);
}

// The namespace itself goes when its last pod has.
void empty_namespace(Cluster& cluster, Namespace name_space, std::optional<Seconds> grace) {
  const NamespaceName name(name_space.metadata.name.text);
  name_space.status.phase = NamespacePhase::kTerminating;
  if (!name_space.metadata.deletion_deadline) name_space.metadata.deletion_deadline = cluster.now.wall;
  cluster.update(std::move(name_space));
  const Records& records = cluster.records();
  for (const Serial cron_job : records.list(Kind::kVolcanoCronJob, name)) cluster.erase(cron_job);
  for (const Serial job : records.list(Kind::kVolcanoJob, name)) remove_job(cluster, job, grace);
  for (const Serial pod : records.list(Kind::kPod, name)) delete_pod(cluster, pod, grace);
  for (const Kind kind :
       {Kind::kPodGroup, Kind::kResourceQuota, Kind::kLimitRange, Kind::kConfigMap, Kind::kSecret}) {
    for (const Serial serial : records.list(kind, name)) cluster.erase(serial);
  }
}

}  // namespace

Verdict<const Object*> look_up(const Records& records, Ref ref) {
  if (ref.name_space.empty()) ref.name_space = NamespaceName(kDefaultName);
  if (!info(ref.kind).namespaced) ref.name_space = {};
  if (const Object* object = records.find(ref)) return object;
  return refuse(Reason::kNotFound, title_of(ref) + " not found");
}

Verdict<> prepare_object(Cluster& cluster, Object& object) {
  VolcanoJob* const job = object_cast<VolcanoJob>(&object);
  const bool minimum_by_default = job != nullptr && job->spec.min_available == 0;
  PICKET_TRY(normalize(object));
  if (metadata_of(object).name.empty()) generate_name(cluster, object);
  PICKET_TRY(check_namespace(cluster, object));
  if (cluster.records().find(ref_of(object)) != nullptr) {
    return refuse(Reason::kAlreadyExists, title_of(ref_of(object)) + " already exists");
  }
  if (kind_of(object) == Kind::kNode) return forbid(object, "a node appears when its agent joins the mesh");
  if (kind_of(object) == Kind::kEvent) return forbid(object, "only picket records events");
  reset_status(object, cluster.now.wall);
  if (minimum_by_default) job->status.minimum_by_default = true;
  PICKET_TRY(check_limit_keys(object, nullptr));
  PICKET_TRY(check_room_to_keep(cluster, object, nullptr));
  PICKET_TRY(check_cron_job(cluster, object));
  PICKET_TRY(check_queue(cluster.records(), object));
  PICKET_TRY(check_queue_open(cluster.accounts(), object));
  PICKET_TRY(check_one_default(cluster.records(), object));
  PICKET_TRY(forbid_unless(assign_priority(cluster.records(), object), object));
  PICKET_TRY(assign_default_amounts(cluster.records(), object));
  PICKET_TRY(forbid_unless(check_pod_totals(object), object));  // The sums below count on it.
  return forbid_unless(check_limit_ranges(cluster.records(), object), object);
}

Verdict<Serial> create_object(Cluster& cluster, Object object) {
  PICKET_TRY(prepare_object(cluster, object));
  PICKET_TRY(check_quotas(cluster, object));
  return cluster.add(std::move(object));
}

Verdict<Serial> replace_object(Cluster& cluster, Object object) {
  if (auto* job = object_cast<VolcanoJob>(&object)) {
    const Object* stored = PICKET_TRY(look_up(cluster.records(), ref_of(object)));
    PICKET_TRY(forbid_unless(rederive(cluster.records(), object_cast<VolcanoJob>(*stored), *job), object));
    PICKET_TRY(check_class_may_change(cluster.records(), object_cast<VolcanoJob>(*stored), *job));
  }
  PICKET_TRY(normalize(object));
  Object kept = *PICKET_TRY(look_up(cluster.records(), ref_of(object)));
  PICKET_TRY(check_preconditions(kept, metadata_of(object).uid, metadata_of(object).revision));
  if (kind_of(object) == Kind::kPodGroup) PICKET_TRY(check_queue(cluster.records(), object));
  PICKET_TRY(check_cron_job(cluster, object));
  PICKET_TRY(check_limit_keys(object, &kept));
  PICKET_TRY(check_room_to_keep(cluster, object, &kept));
  const Serial serial = metadata_of(kept).created_in;
  PICKET_TRY(check_one_default(cluster.records(), object));
  PICKET_TRY(std::visit([&]<class T>(T& each) { return take_spec(each, std::get<T>(object)); }, kept));
  take_metadata(metadata_of(kept), metadata_of(object));
  cluster.update(std::move(kept));
  return serial;
}

Verdict<> remove_object(Cluster& cluster, const Object& stored, const DeleteOptions& options) {
  if (options.grace && (*options.grace < Seconds(0) || *options.grace > kGraceMax)) {
    return refuse(Reason::kBadRequest,
                  fmt::format("gracePeriodSeconds must be between 0 and {}", kGraceMax.count()));
  }
  PICKET_TRY(check_preconditions(stored, options.only_if_uid, options.only_if_revision));
  PICKET_TRY(check_removable(cluster, stored));
  const Serial serial = metadata_of(stored).created_in;
  switch (kind_of(stored)) {
    case Kind::kNamespace:
      empty_namespace(cluster, object_cast<Namespace>(stored), options.grace);
      break;
    case Kind::kVolcanoJob:
      remove_job(cluster, serial, options.grace);
      break;
    case Kind::kVolcanoCronJob: {
      const Timetable::Runs runs = cluster.timetable.runs_of(object_cast<VolcanoCronJob>(stored));
      for (const Serial job : runs.jobs) remove_job(cluster, job, options.grace);
      cluster.erase(serial);
      break;
    }
    case Kind::kPod:
      options.evict ? evict_pod(cluster, serial,
                                {"EvictionByEvictionAPI", "evicted on request, as by a drain"}, options.grace)
                    : delete_pod(cluster, serial, options.grace);
      break;
    case Kind::kNode:
      remove_node(cluster, object_cast<Node>(stored));
      break;
    default:
      cluster.erase(serial);
  }
  return {};
}

}  // namespace picket::sched
