#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sched/model/object.h"

// Where Kubernetes puts things.
namespace picket::agent {

// A Ref with no name stands for a collection, and one with no namespace for that of all namespaces.
std::string path_of(const sched::Ref& ref, std::string_view label_selector = {},
                    std::string_view field_selector = {});

struct ResourcePath {
  sched::Ref ref;
  std::string subresource;
};

std::optional<ResourcePath> parse_path(const std::vector<std::string>& parts);

// A path without its names, by which its route is found. An object's is PLURAL/NAME, with any subresource
// after it; a collection's is PLURAL, or EVERYWHERE for that of all namespaces; any other's is like
// /tokens/NAME. Those of metrics.k8s.io have USAGE in front.
struct PathShape {
  std::string shape;
  sched::Ref ref;
};
inline constexpr std::string_view kDiscoveryShape = "DISCOVERY";  // Its Ref's name is the whole path.
PathShape shape_of(const std::vector<std::string>& parts);
// The way back, with NS and NAME for the names.
std::vector<std::string> paths_shaped(std::string_view shape, bool (*takes)(sched::Kind));

}  // namespace picket::agent
