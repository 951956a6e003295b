#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sched/model/object.h"

// The paths of Kubernetes' REST API.
namespace picket::agent {

// A Ref with no name stands for a collection, and one with no namespace for that of all namespaces.
std::string path_of(const sched::Ref& ref, std::string_view label_selector = {},
                    std::string_view field_selector = {});

struct ResourcePath {
  sched::Ref ref;
  std::string subresource;
};

std::optional<ResourcePath> parse_path(const std::vector<std::string>& parts);

// A path with its names replaced by placeholders, by which its route is found. An object has PLURAL/NAME,
// with any subresource after it. A collection has PLURAL, or EVERYWHERE across all namespaces. Other paths
// look like /tokens/NAME. Paths of metrics.k8s.io have USAGE in front.
struct PathShape {
  std::string shape;
  sched::Ref ref;
};
// With this shape, the Ref's name is the whole path.
inline constexpr std::string_view kDiscoveryShape = "DISCOVERY";
PathShape shape_of(const std::vector<std::string>& parts);
// The inverse of shape_of(): every path of that shape, with NS and NAME as placeholders.
std::vector<std::string> paths_shaped(std::string_view shape, bool (*takes)(sched::Kind));

// The list of what an object owns.
std::string path_of_dependents(const sched::Ref& owner, const sched::Uid& uid);

}  // namespace picket::agent
