#pragma once

#include <map>
#include <set>

#include "sched/model/pod/pod.h"

namespace picket::sched {

// All that a controller's decisions need of one pod, so that they decode no record.
struct AppPod {
  Serial serial;
  std::int32_t ordinal = 0;
  std::int32_t deletion_cost = 0;
  NodeName node;
  ObjectName revision;
  bool active = false;  // Not deleted. A failed pod stays active until its back-off is over.
  bool placed = false;
  bool ready = false;
  bool available = false;
  bool has_been_available = false;
  bool crash_looping = false;
  bool stuck = false;
};

// The pods of one app, summed so that no change of a pod costs a walk over the others.
struct AppPods {
  std::map<Serial, AppPod> all;
  // These three are of the active pods.
  std::set<Serial> unplaced;
  std::set<Serial> unavailable;
  std::set<Serial> crash_looping;
  std::set<Serial> deleted;
  std::int32_t ready = 0;
  std::int32_t available = 0;
  std::int32_t terminating = 0;  // Deleted, and not stuck.
  std::int64_t restarts = 0;

  [[nodiscard]] std::int32_t active() const { return static_cast<std::int32_t>(all.size() - deleted.size()); }
  // Adds a pod for a count of 1, and removes it for -1.
  void add(const Pod& pod, std::int32_t count);
};

}  // namespace picket::sched
