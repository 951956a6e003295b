#pragma once

#include "sched/model/pod/pod.h"

namespace picket::sched {

// How a pod counts in one account.
struct ChargeState {
  bool used = false;
  bool releasing = false;  // Part of `used`, and expected back soon.
  bool pipelined = false;

  bool operator==(const ChargeState&) const = default;
};

struct Charges {
  NodeName node;
  ChargeState on_node;  // On that node, and in its queue.
  bool stuck = false;   // Part of room.used, and never promised to anyone.
  ChargeState quota;
  ChargeState pod_count;  // In a quota's count/pods.

  bool operator==(const Charges&) const = default;
};

// The accounting table. Every sum is made of these and nothing else, so no pod can count twice.
Charges charges_of(const Pod& pod);

}  // namespace picket::sched
