#include <gtest/gtest.h>

#include "base/text.h"
#include "sched/kinds/registry.h"
#include "sched/model/pod/restartable.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

struct Setting {
  std::string key;
  std::string value;

  explicit Setting(std::string_view word) : key(word.substr(0, word.find('='))) {
    value = word.substr(std::min(key.size() + 1, word.size()));
  }
  [[nodiscard]] std::int32_t number() const { return parse_integer<std::int32_t>(value).value(); }
  [[nodiscard]] Quantity quantity() const { return Quantity::parse(value).value(); }
  [[nodiscard]] std::string after(std::string_view prefix) const { return key.substr(prefix.size()); }
};

PodSpec plain_spec() {
  return {.containers = {{.name = ContainerName("main"), .command = {"work"}}},
          .restart_policy = RestartPolicy::kNever};
}

void set(PodSpec& spec, const Setting& setting) {
  Container& container = spec.init_containers.empty() ? spec.containers.back() : spec.init_containers.back();
  if (setting.key == "container") {
    spec.containers.push_back({.name = ContainerName(setting.value), .command = {"work"}});
  } else if (setting.key == "init" || setting.key == "sidecar") {
    spec.init_containers.push_back({.name = ContainerName(setting.value), .command = {"work"}});
    if (setting.key == "sidecar") spec.init_containers.back().restart_policy = RestartPolicy::kAlways;
  } else if (setting.key == "node") {
    spec.node = NodeName(setting.value);
  } else if (setting.key.starts_with("select.")) {
    spec.node_selector[setting.after("select.")] = setting.value;
  } else if (setting.key == "class") {
    spec.priority_class = PriorityClassName(setting.value);
  } else if (setting.key == "deadline") {
    spec.run_limit = Seconds(setting.number());
  } else if (setting.key == "priority") {
    spec.priority = Priority(setting.number());
  } else if (setting.key == "image") {
    container.image = ImageName(setting.value);
  } else if (setting.key == "endless") {
    spec.restart_policy = RestartPolicy::kAlways;
  } else if (setting.key == "no-command") {
    container.command.clear();
  } else if (setting.key == "claim") {
    spec.volumes.push_back({VolumeName(setting.value)});
    spec.volumes.back().claim.emplace().name = ObjectName(setting.value);
  } else if (setting.key == "grace") {
    spec.grace = Seconds(setting.number());
  } else if (setting.key.starts_with("limits.")) {
    container.resources.limits[ResourceName(setting.after("limits."))] = setting.quantity();
  } else {
    container.resources.requests[ResourceName(setting.key)] = setting.quantity();
  }
}

void set(Pod& pod, const Setting& setting) {
  if (set_placement(pod.metadata, pod.spec, setting.key, setting.value)) return;
  const std::map<std::string, std::string> annotations = {{"group", kGroupAnnotation},
                                                          {"queue", kQueueAnnotation},
                                                          {"role", kRoleLabel},
                                                          {"preemptable", kPreemptableKey}};
  if (!annotations.contains(setting.key)) return set(pod.spec, setting);
  pod.metadata.annotations[annotations.at(setting.key)] = setting.value;
}

void set(VolcanoJob& job, const Setting& setting) {
  std::vector<Role>& roles = job.spec.roles;
  if (set_lifecycle(job.spec, setting.key, setting.value)) return;
  if (setting.key == "min") {
    job.spec.min_available = setting.number();
  } else if (setting.key == "queue") {
    job.spec.queue = QueueName(setting.value);
  } else if (setting.key == "class" && roles.empty()) {
    job.spec.priority_class = PriorityClassName(setting.value);
  } else if (setting.key.starts_with("role.")) {
    roles.push_back({RoleName(setting.after("role.")), setting.number(), {}, {.spec = plain_spec()}});
  } else if (setting.key == "preemptable") {
    job.metadata.annotations[kPreemptableKey] = setting.value;
  } else if (setting.key == "requeue") {
    job.metadata.annotations[kRequeueAnnotation] = "true";
  } else if (setting.key == "attached") {
    roles.back().pod.metadata.annotations[kAttachedAnnotation] = "true";
  } else if (setting.key == "role-min") {
    roles.back().min_available = setting.number();
  } else if (setting.key == "placement" && roles.empty()) {
    job.metadata.annotations["picket/placement"] = setting.value;
  } else if (!set_placement(roles.back().pod.metadata, roles.back().pod.spec, setting.key, setting.value)) {
    set(roles.back().pod.spec, setting);
  }
}

void set(PodGroup& group, const Setting& setting) {
  if (setting.key == "min") {
    group.spec.min_member = setting.number();
  } else if (setting.key.starts_with("needs.")) {
    group.spec.min_resources[ResourceName(setting.after("needs."))] = setting.quantity();
  } else if (setting.key == "queue") {
    group.spec.queue = QueueName(setting.value);
  } else if (setting.key == "class") {
    group.spec.priority_class = PriorityClassName(setting.value);
  } else {
    group.spec.min_per_role[RoleName(setting.after("role."))] = setting.number();
  }
}

void set(PriorityClass& each, const Setting& setting) {
  if (setting.key == "never") {
    each.preemption = PreemptionPolicy::kNever;
  } else if (setting.key == "default") {
    each.global_default = true;
  } else {
    each.value = Priority(setting.number());
  }
}

void set(ResourceQuota& quota, const Setting& setting) {
  if (setting.key == "scope") {
    quota.spec.scopes.push_back(named<QuotaScope>(setting.value).value());
  } else if (const std::optional<QuotaScope> scope = named<QuotaScope>(setting.key)) {
    const std::vector<std::string_view> words = split(setting.value, ',');
    quota.spec.scope_selector.expressions.push_back(
        {*scope, named<Operator>(words.front()).value(), {words.begin() + 1, words.end()}});
  } else {
    quota.spec.hard[ResourceName(setting.key)] = setting.quantity();
  }
}

void set(LimitRange& range, const Setting& setting) {
  if (const std::optional<LimitType> type = named<LimitType>(setting.key))
    return range.spec.limits.push_back({*type});
  const std::map<std::string, ResourceList Limit::*> lists = {{"min.", &Limit::min},
                                                              {"max.", &Limit::max},
                                                              {"default.", &Limit::default_limits},
                                                              {"request.", &Limit::default_requests},
                                                              {"ratio.", &Limit::max_ratio}};
  const std::string prefix = setting.key.substr(0, setting.key.find('.') + 1);
  (range.spec.limits.back().*lists.at(prefix))[ResourceName(setting.after(prefix))] = setting.quantity();
}

void set(Queue& queue, const Setting& setting) {
  QueueSpec& spec = queue.spec;
  if (setting.key == "weight") {
    spec.weight = setting.number();
  } else if (setting.key == "priority") {
    spec.priority = Priority(setting.number());
  } else if (setting.key == "reclaimable") {
    spec.reclaimable = setting.value == "true";
  } else if (setting.key == "dequeue") {
    spec.dequeue_strategy = named<DequeueStrategy>(setting.value);
  } else if (setting.key == "state") {
    queue.status.state = named<QueueState>(setting.value);
  } else {
    const std::map<std::string, ResourceList*> lists = {{"capability.", &spec.capability},
                                                        {"guarantee.", &spec.guarantee.amounts},
                                                        {"deserved.", &spec.deserved}};
    const std::string prefix = setting.key.substr(0, setting.key.find('.') + 1);
    (*lists.at(prefix))[ResourceName(setting.after(prefix))] = setting.quantity();
  }
}

void set(PersistentVolumeClaim& claim, const Setting& setting) {
  set_storage(claim, setting.key, setting.value);
}
void set(PersistentVolume& volume, const Setting& setting) {
  set_storage(volume, setting.key, setting.value);
}

void set(auto& /*object*/, const Setting& setting) { ADD_FAILURE() << "unknown setting " << setting.key; }

}  // namespace

Object manifest_of(const std::string& line) {
  const std::map<std::string_view, Kind> kinds = {{"namespace", Kind::kNamespace},
                                                  {"node", Kind::kNode},
                                                  {"pod", Kind::kPod},
                                                  {"limits", Kind::kLimitRange},
                                                  {"class", Kind::kPriorityClass},
                                                  {"quota", Kind::kResourceQuota},
                                                  {"group", Kind::kPodGroup},
                                                  {"queue", Kind::kQueue},
                                                  {"job", kKindOf<VolcanoJob>},
                                                  {"claim", kKindOf<PersistentVolumeClaim>},
                                                  {"volume", kKindOf<PersistentVolume>}};
  const std::vector<std::string_view> words = split(line, ' ');
  Object object = blank(kinds.at(words.at(0)));
  metadata_of(object).name = ObjectName(words.at(1));
  if (auto* pod = object_cast<Pod>(&object)) pod->spec = plain_spec();
  for (std::size_t i = 2; i < words.size(); ++i) {
    visit_object([&](auto& each) { set(each, Setting(words[i])); }, object);
  }
  return object;
}

}  // namespace picket::sched
