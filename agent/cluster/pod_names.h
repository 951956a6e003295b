#pragma once

#include <string>
#include <vector>

#include "sched/model/object.h"

// Pods' names, for messages to the operator.
namespace picket::agent {

std::string full_name(const sched::Pod& pod);
// The first ten, and how many more there are.
std::string full_names(const std::vector<sched::Pod>& pods);

}  // namespace picket::agent
