#pragma once

#include <array>
#include <string_view>
#include <variant>

#include "sched/kinds/cron_job/cron_job.h"
#include "sched/kinds/volcano_job/job.h"
#include "sched/model/objects/event.h"
#include "sched/model/objects/namespace.h"
#include "sched/model/objects/node.h"
#include "sched/model/objects/pod_group.h"
#include "sched/model/objects/queue.h"
#include "sched/model/pod/config.h"
#include "sched/model/pod/pod.h"

namespace picket::sched {

// Object, Kind and kKinds are in one order.
using Object = std::variant<Namespace, Node, Pod, ResourceQuota, PodGroup, Queue, VolcanoJob, LimitRange,
                            PriorityClass, ConfigMap, Secret, VolcanoCronJob, Event>;

enum class Kind : std::uint8_t {
  kNamespace,
  kNode,
  kPod,
  kResourceQuota,
  kPodGroup,
  kQueue,
  kVolcanoJob,
  kLimitRange,
  kPriorityClass,
  kConfigMap,
  kSecret,
  kVolcanoCronJob,
  kEvent,
};
constexpr auto names(Kind) {
  return spellings("Namespace", "Node", "Pod", "ResourceQuota", "PodGroup", "Queue", "Job", "LimitRange",
                   "PriorityClass", "ConfigMap", "Secret", "CronJob", "Event");
}

struct KindInfo {
  Kind kind;
  std::string_view api_version;
  std::string_view plural;
  std::string_view short_names;  // With commas between them.
  bool namespaced;
};

inline constexpr std::array kKinds = {
    KindInfo{Kind::kNamespace, "v1", "namespaces", "ns", false},
    KindInfo{Kind::kNode, "v1", "nodes", "no", false},
    KindInfo{Kind::kPod, "v1", "pods", "po", true},
    KindInfo{Kind::kResourceQuota, "v1", "resourcequotas", "quota", true},
    KindInfo{Kind::kPodGroup, "scheduling.volcano.sh/v1beta1", "podgroups", "pg", true},
    KindInfo{Kind::kQueue, "scheduling.volcano.sh/v1beta1", "queues", "q", false},
    KindInfo{Kind::kVolcanoJob, "batch.volcano.sh/v1alpha1", "jobs", "vcjob,vj", true},
    KindInfo{Kind::kLimitRange, "v1", "limitranges", "limits", true},
    KindInfo{Kind::kPriorityClass, "scheduling.k8s.io/v1", "priorityclasses", "pc", false},
    KindInfo{Kind::kConfigMap, "v1", "configmaps", "cm", true},
    KindInfo{Kind::kSecret, "v1", "secrets", "", true},
    KindInfo{Kind::kVolcanoCronJob, "batch.volcano.sh/v1alpha1", "cronjobs", "cronvcjob,cronvj,cj", true},
    KindInfo{Kind::kEvent, "v1", "events", "ev", true},
};
static_assert(kKinds.size() == std::variant_size_v<Object> && kKinds.size() == names(Kind{}).size());

struct Ref {
  Kind kind = Kind::kNamespace;
  NamespaceName name_space;  // Empty for a kind that has none.
  ObjectName name;

  auto operator<=>(const Ref&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.kind);
    visit.internal(2, self.name_space);
    visit.internal(3, self.name);
  }
};

// Like std::any_cast: from a pointer, null unless the object is a T; from a reference, the object must be
// one.
template <class T>
T* object_cast(Object* object) {
  return std::get_if<T>(object);
}
template <class T>
const T* object_cast(const Object* object) {
  return std::get_if<T>(object);
}
template <class T>
T& object_cast(Object& object) {
  return std::get<T>(object);
}
template <class T>
const T& object_cast(const Object& object) {
  return std::get<T>(object);
}
template <class T>
T object_cast(Object&& object) {
  return std::get<T>(std::move(object));
}
template <class T>
bool holds(const Object& object) {
  return std::holds_alternative<T>(object);
}

constexpr const KindInfo& info(Kind kind) { return kKinds.at(static_cast<std::size_t>(kind)); }
inline Kind kind_of(const Object& object) { return static_cast<Kind>(object.index()); }

Object blank(Kind kind);
Metadata& metadata_of(Object& object);
const Metadata& metadata_of(const Object& object);
Ref ref_of(const Object& object);
ObjectReference reference_to(const Object& object);
// Null for a kind that is never a gang.
std::optional<StartBackoff>* start_backoff_of(Object& object);
const StartBackoff* start_backoff_in(const Object& object);  // Null if it has none.

}  // namespace picket::sched
