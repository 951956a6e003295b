#include "sched/model/storage.h"

#include "base/text.h"

namespace picket::sched {

std::vector<ObjectName> claims_named_by(const PodSpec& spec) {
  std::vector<ObjectName> claims;
  for (const Volume& volume : spec.volumes) {
    if (volume.claim) claims.push_back(volume.claim->name);
  }
  std::ranges::sort(claims);
  claims.erase(std::unique(claims.begin(), claims.end()), claims.end());
  return claims;
}

NodeSelector selector_of(const NodeName& node) {
  return {.terms = {{.names = {{"metadata.name", Operator::kIn, {node.text}}}}}};
}

std::string source_text(const PersistentVolumeSpec& spec) {
  if (spec.nfs) return fmt::format("{}:{}", spec.nfs->server, spec.nfs->path);
  if (spec.host_path) return spec.host_path->path;
  return spec.local ? spec.local->path : "";
}

std::string modes_text(const std::vector<AccessMode>& modes) {
  constexpr auto kShort = spellings("RWO", "ROX", "RWX", "RWOP");
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < kShort.size(); ++i) {
    if (has_mode(modes, static_cast<AccessMode>(i))) parts.emplace_back(kShort[i]);
  }
  return join(parts, ",");
}

}  // namespace picket::sched
