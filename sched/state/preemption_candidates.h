#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "sched/state/gang.h"

namespace picket::sched {

// An index of the gangs that could be evicted, so that a search costs nothing when there are none.
class PreemptionCandidates {
 public:
  struct Candidate {
    Priority priority;
    Serial gang;

    // The lowest priority first, and then the youngest.
    bool operator<(const Candidate& other) const {
      return std::pair(priority, other.gang) < std::pair(other.priority, gang);
    }
  };
  struct Lists {
    std::set<Candidate> all;
    std::set<Candidate> elastic;  // Gangs with pods above their minimum.
    std::map<NamespaceName, std::set<Candidate>> by_namespace;
  };

  // For a gang with a live or a promised pod.
  void follow(const Gang& gang, const Metadata& owner);
  void forget(Serial gang);
  // Counts an evicted pod that is stuck: `count` is 1 to add it, and -1 to remove it.
  void count_stuck(const Eviction& eviction, std::int32_t count);

  [[nodiscard]] const std::map<QueueName, Lists>& by_queue() const { return by_queue_; }
  [[nodiscard]] const std::map<NamespaceName, std::set<Candidate>>& elastic() const { return elastic_; }
  // How many of the preemptions by this gang have left a pod that is still stuck.
  [[nodiscard]] std::size_t stuck_evictions(Serial preemptor) const;

 private:
  struct Entry {
    QueueName queue;
    NamespaceName name_space;
    Priority priority;
    bool evictable = false;
    bool elastic = false;

    bool operator==(const Entry&) const = default;
  };

  void list(Serial gang, const Entry& entry, std::int32_t count);

  std::unordered_map<Serial, Entry> entries_;
  std::map<QueueName, Lists> by_queue_;
  std::map<NamespaceName, std::set<Candidate>> elastic_;
  std::map<Serial, std::map<Revision, std::int32_t>> stuck_victims_;
};

}  // namespace picket::sched
