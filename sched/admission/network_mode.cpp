#include "sched/admission/network_mode.h"

#include <algorithm>

#include "sched/admission/update_rules.h"
#include "sched/model/pod/network.h"

namespace picket::sched {
namespace {

NetworkMode mode_for_new(const Cluster& cluster, const PodSpec& spec) {
  if (cluster.controllers.format < StoreFormat(2)) return NetworkMode::kNodes;
  if (!suits_own_network(spec)) return NetworkMode::kOwn;
  const auto stands_in = [&](const auto& node) {
    const auto runs_on_host = [&](const Container& container) {
      return container.image.empty() || Image(container).is_among(node.second.host_images);
    };
    return !node.second.host_images.empty() && std::ranges::all_of(spec.containers, runs_on_host) &&
           std::ranges::all_of(spec.init_containers, runs_on_host);
  };
  return std::ranges::any_of(cluster.accounts().nodes(), stands_in) ? NetworkMode::kOwnUnlessStoodIn
                                                                    : NetworkMode::kOwn;
}

}  // namespace

Verdict<> assign_network_mode(const Cluster& cluster, Object& object, const Object* stored) {
  const std::optional<Submission> submission = descriptor_of(object).submission(object);
  if (!submission) return {};
  const std::optional<Ref> owner = owner_ref_of(object);
  const Object* model =
      stored == nullptr && owner ? look_up(cluster.records(), *owner).value_or(nullptr) : stored;
  const std::optional<Submission> earlier = model != nullptr ? read_submission(*model) : std::nullopt;
  for (std::size_t i = 0; i < submission->templates.size(); ++i) {
    const auto& [spec, at] = submission->templates[i];
    const PodSpec* old = earlier && !earlier->templates.empty()
                             ? earlier->templates[std::min(i, earlier->templates.size() - 1)].spec
                             : nullptr;
    spec->network = old != nullptr ? old->network : mode_for_new(cluster, *spec);
    if (spec->network != NetworkMode::kNodes || !suits_own_network(*spec)) continue;
    const std::string field = field_needing_own_network(*spec);
    if (field.empty() || (old != nullptr && field == field_needing_own_network(*old))) continue;
    return forbid(
        object,
        fmt::format("{} needs a network of the pod's own, which only objects get that are created once "
                    "every node is upgraded",
                    (at / field).path),
        (at / field).path);
  }
  return {};
}

}  // namespace picket::sched
