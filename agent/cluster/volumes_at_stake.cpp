#include "agent/cluster/volumes_at_stake.h"

#include "base/text.h"
#include "sched/model/storage.h"
#include "sched/place/filters.h"

namespace picket::agent {
namespace {

constexpr std::size_t kVolumesNamedMax = 10;

bool is_only_on(const sched::NodeName& node, const sched::PersistentVolume& volume,
                const std::vector<sched::Object>& nodes) {
  if (sched::is_provisioned(volume)) return volume.status.node == node && !sched::is_to_be_wiped(volume);
  if (volume.spec.nfs || !volume.spec.nodes || (!volume.status.used && !volume.spec.claim)) return false;
  std::vector<sched::NodeName> selected;
  for (const sched::Object& each : nodes) {
    const sched::NodeName name(each.metadata().name.text);
    if (sched::selects_node(volume.spec.nodes->required.value(), name, each.metadata().labels))
      selected.push_back(name);
  }
  return selected == std::vector{node};
}

std::string volume_at_stake(const sched::PersistentVolume& volume) {
  const std::optional<sched::ClaimReference>& claim = volume.spec.claim;
  return fmt::format("{} ({} at {})",
                     volume.status.phase == sched::VolumePhase::kBound
                         ? fmt::format("claim {}/{}", claim->name_space, claim->name)
                         : "volume " + volume.metadata.name.text,
                     sched::storage_in(volume.spec.capacity).text(),
                     printable(sched::source_text(volume.spec)));
}

}  // namespace

std::string volumes_only_on(const sched::NodeName& node, const std::vector<sched::Object>& volumes,
                            const std::vector<sched::Object>& nodes) {
  std::vector<std::string> named;
  std::size_t count = 0;
  for (const sched::Object& object : volumes) {
    const auto& volume = object_cast<sched::PersistentVolume>(object);
    if (is_only_on(node, volume, nodes) && ++count <= kVolumesNamedMax)
      named.push_back(volume_at_stake(volume));
  }
  return join(named, ", ") + (count > named.size() ? fmt::format(" and {} more", count - named.size()) : "");
}

}  // namespace picket::agent
