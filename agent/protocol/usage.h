#pragma once

#include <vector>

#include "sched/model/pod/assignment.h"

// What a node and its pods use of the CPU and the memory, as opposed to what they ask for.
namespace picket::agent {

// Answered by that node itself, after it has watched its counters for a moment.
struct ReadUsage {
  sched::NodeName node;

  static void fields(auto& self, auto& visit) { visit.internal(1, self.node); }
};

struct TaskUsage {
  sched::TaskId task;
  sched::ResourceList amounts;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.task);
    visit.internal(2, self.amounts);
  }
};

struct NodeUsage {
  WallTime at;
  Duration window{0};
  sched::ResourceList amounts;  // Of the whole machine.
  std::vector<TaskUsage> tasks;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.at);
    visit.internal(2, self.window);
    visit.internal(3, self.amounts);
    visit.internal(4, self.tasks);
  }
};

}  // namespace picket::agent
