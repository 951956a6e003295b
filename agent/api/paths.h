#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sched/objects/object.h"

// Where Kubernetes puts things.
namespace picket::agent {

// A Ref with no name stands for a collection, and one with no namespace for that of all namespaces.
std::string path_of(const sched::Ref& ref, std::string_view label_selector = {});

struct ResourcePath {
  sched::Ref ref;
  std::string subresource;
};

std::optional<ResourcePath> parse_path(const std::vector<std::string>& parts);

}  // namespace picket::agent
