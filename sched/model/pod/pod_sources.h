#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sched/model/pod/config.h"
#include "sched/model/pod/pod.h"

// What a pod's spec reads from outside itself.
namespace picket::sched {

// The ConfigMaps and Secrets that the spec uses, in order, each use once. A volume that no container mounts
// is not used.
std::vector<ConfigUse> config_uses(const PodSpec& spec);
bool is_mounted(const PodSpec& spec, const VolumeName& volume);
// A volume that has files, as the projected volume that would have the same. Any other has no sources.
ProjectedVolume as_projected(const Volume& volume);

// The fields that a fieldRef can name, beside single labels and annotations.
enum class PodField : std::uint8_t {
  kName,
  kNamespace,
  kUid,
  kNode,
  kServiceAccount,
  kHostIp,
  kHostIps,
  kPodIp,
  kPodIps
};
constexpr auto names(PodField) {
  return spellings("metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName",
                   "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP",
                   "status.podIPs");
}

// The label or annotation at a path such as metadata.labels['app'], or "" if it is not set. Nothing for any
// other form of path.
std::optional<std::string> label_at(const Metadata& metadata, std::string_view path);
// The same, and also all of metadata.labels or metadata.annotations, as a downwardAPI file lists them.
std::optional<std::string> metadata_at(const Metadata& metadata, std::string_view path);
// The labels and annotations that the pod's variables and volumes name, by field path.
Labels field_values_of(const Pod& pod);

}  // namespace picket::sched
