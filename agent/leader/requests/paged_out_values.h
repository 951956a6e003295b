#pragma once

#include <map>
#include <vector>

#include "agent/protocol/frames.h"
#include "sched/scheduler.h"
#include "store/records.h"

namespace picket::agent {

// The places in outgoing replies and assignments where a paged-out object stands with empty values. They must
// stay where they are until fill().
class PagedOutValues {
 public:
  // The scheduler must be as it was when these were read from it.
  void note(const sched::Scheduler& scheduler, sched::Object& object);
  void note(const sched::Scheduler& scheduler, std::vector<sched::Config>& configs);
  // For the reply to a read. That to a write is whole already.
  void note(const sched::Scheduler& scheduler, AnyReply& reply);

  [[nodiscard]] std::vector<store::Key> keys() const;
  // Takes the object of one of those keys.
  void fill(const sched::Object& stored);

 private:
  struct Places {
    std::vector<sched::Object*> objects;
    std::vector<sched::Config*> configs;
  };

  std::map<store::Key, Places> places_;
};

}  // namespace picket::agent
