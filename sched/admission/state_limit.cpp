#include "sched/admission/state_limit.h"

#include "sched/admission/update_rules.h"
#include "sched/model/descriptor.h"
#include "sched/quota/pod_requests.h"

namespace picket::sched {
namespace {

// A cordon, a label or a suspension must work in a full mesh too.
constexpr ByteCount kSmallUpdate = kibibytes(1);
constexpr std::size_t kResourcesMax = 256;

bool is_of_tenant(const Object& object) {
  const std::optional<Submission> submission = read_submission(object);
  return submission && !submission->templates.empty() && submission->templates.front().spec->tenant;
}

// What the pods of large templates would take, when the gang's minimum starts.
ByteCount size_of_large_pods(const Object& object) {
  const std::optional<Workload> workload = descriptor_of(object).workload(object);
  if (!workload || !workload->makes_pods) return {};
  ByteCount size;
  for (std::size_t i = 0; i < workload->pod_sets.size(); ++i) {
    const PodTemplate pod = descriptor_of(object).pod_template(object, i);
    const ByteCount each = running_size_of(pod.metadata, pod.spec);
    if (each > kUsualPodSize) size += each * std::min(workload->pod_sets[i].count, workload->minimum);
  }
  return size;
}

Verdict<> check_gang_size(const StateSize& state, const Object& object, const Object* stored) {
  const ByteCount size = size_of_large_pods(object);
  if (size <= state.headroom() || (stored != nullptr && size <= size_of_large_pods(*stored))) return {};
  return forbid(
      object,
      fmt::format("the pods that it starts together would take {} of the mesh's state, and a gang may "
                  "take at most {}: move long scripts and variables into a ConfigMap, or lower minAvailable",
                  size_text(size), size_text(state.headroom())));
}

}  // namespace

Verdict<> check_resource_count(const Cluster& cluster, const Object& object) {
  const std::optional<Submission> submission = read_submission(object);
  if (!submission) return {};
  const std::set<ResourceName>& known = cluster.accounts().dimensions.resources();
  std::set<ResourceName> added;
  for (const Submission::Template& each : submission->templates) {
    for (const ResourceList& amounts : {requests_of(*each.spec), limits_of(*each.spec)}) {
      for (const auto& [name, amount] : amounts) {
        if (known.contains(name) || !added.insert(name).second) continue;
        if (known.size() + added.size() <= kResourcesMax) continue;
        return forbid(object,
                      fmt::format("no node offers {}, and a mesh keeps track of at most {} kinds of resource",
                                  in_quotes(name.text), kResourcesMax),
                      each.at.path);
      }
    }
  }
  return {};
}

Verdict<> check_state_limit(const Cluster& cluster, const Author& author, const Object& object,
                            const Object* stored) {
  const StateSize& state = cluster.state_size;
  PICKET_TRY(check_gang_size(state, object, stored));
  const ByteCount before =
      stored != nullptr ? cluster.records().size_of(stored->metadata().created_in) : ByteCount();
  const ByteCount growth = state_size_of(object) - before;
  const bool is_small = stored != nullptr && growth <= kSmallUpdate;
  const NamespaceName& name_space = object.metadata().name_space;
  // A CronJob's runs have no author.
  const bool for_tenant = author || (stored == nullptr && is_of_tenant(object));
  const ByteCount room = state.room(is_small ? StateSize::Bound::kWithHeadroom : StateSize::Bound::kLimit,
                                    name_space, for_tenant);
  if (growth <= std::max(room, ByteCount())) return {};
  return forbid(object, fmt::format("there is no room for it: {}. Deleting objects makes room",
                                    state.describe_shortage(name_space, for_tenant)));
}

}  // namespace picket::sched
