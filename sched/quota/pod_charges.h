#pragma once

#include "sched/model/pod/pod.h"

namespace picket::sched {

// How a pod counts in one account: a node's, a queue's or a quota's.
struct ChargeState {
  bool used = false;
  bool releasing = false;  // Part of `used`, and expected back soon.
  bool pipelined = false;

  bool operator==(const ChargeState&) const = default;
};

struct Charges {
  NodeName node;
  ChargeState on_node;  // In the accounts of that node and of the pod's queue.
  bool stuck = false;   // Part of on_node.used, and never promised to another pod.
  ChargeState quota;
  ChargeState pod_count;  // In a quota's count/pods.

  bool operator==(const Charges&) const = default;
};

// The one function that says what a pod counts against. Every sum is made of its results, so no pod counts
// twice.
Charges charges_of(const Pod& pod);

}  // namespace picket::sched
