#pragma once

#include "sched/placement/need.h"

namespace picket::sched {

// Finds what stands in gangs' way, by trying to place them. For one read of a cluster that does not change.
class Diagnoser {
 public:
  explicit Diagnoser(const Cluster& cluster) : cluster_(&cluster) {}

  // Nothing for a gang that does not wait, or that the next step will place.
  const std::optional<Obstacle>& obstacle_to(Serial gang);

  // Nothing unless its queue is fifo, and another gang is first in it.
  std::optional<Obstacle> gang_ahead_of(Serial gang);

 private:
  std::optional<Obstacle> diagnose(Serial serial);

  const Cluster* cluster_;
  std::map<Serial, std::optional<Obstacle>> by_gang_;
  std::map<std::string, std::optional<Obstacle>> by_shape_;
  std::optional<std::map<QueueName, Serial>> first_in_queue_;
};

// All that is in a gang's way, where a Diagnoser stops at the first.
std::vector<Obstacle> obstacles_to(const Cluster& cluster, Serial gang);

}  // namespace picket::sched
