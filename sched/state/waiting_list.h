#pragma once

#include <absl/container/btree_map.h>

#include "sched/state/gang.h"

namespace picket::sched {

// The gangs that have unbound pods, so that an overview need not visit every gang.
class WaitingList {
 public:
  // `gang` is null once the gang is deleted.
  void note(Serial serial, const Gang* gang) {
    if (const auto old = queues_.find(serial); old != queues_.end()) {
      if (--counts_.at(old->second) == 0) counts_.erase(old->second);
      queues_.erase(old);
    }
    if (gang == nullptr || gang->unplaced() == 0 || gang->starting > 0) return;
    queues_.emplace(serial, gang->queue);
    ++counts_[gang->queue];
  }

  // Each gang with its queue, the oldest first.
  [[nodiscard]] const absl::btree_map<Serial, QueueName>& gangs() const { return queues_; }
  [[nodiscard]] std::int32_t count_in(const QueueName& queue) const {
    return counts_.contains(queue) ? counts_.at(queue) : 0;
  }

 private:
  absl::btree_map<Serial, QueueName> queues_;
  std::map<QueueName, std::int32_t> counts_;
};

}  // namespace picket::sched
