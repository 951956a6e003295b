#pragma once

#include <map>
#include <memory>
#include <vector>

#include "sched/events/occurrences.h"
#include "sched/model/values/refusal.h"
#include "sched/model/values/selector.h"

namespace picket::sched {

// The newest events of each namespace and reason, so that a flood of one reason does not displace the others.
// Events derive from the scheduler's changes, so a step that changes nothing writes no event.
class EventLog {
 public:
  static constexpr std::size_t kKeptPerReason = 128;
  // A rate limit for each namespace and reason: a burst of this many events may be stored, and then one every
  // kStoredEvery.
  static constexpr int kStoredBurst = 32;
  static constexpr Duration kStoredEvery = std::chrono::minutes(1);

  explicit EventLog(std::vector<Event> stored);

  // Takes in a step that ended at `revision`. Returns the changes of events that are to be stored with it.
  std::vector<Change> note(const std::vector<Change>& changes, Revision revision, Now now);

  // How the last note() changed what list() gives, whether stored or not.
  std::vector<Change> take_shown();

  [[nodiscard]] Verdict<Object> get(const Ref& ref) const;
  // The latest event comes last. An empty namespace stands for all.
  [[nodiscard]] std::vector<Object> list(const NamespaceName& name_space, const Selector& selector) const;

 private:
  struct Entry {
    // Of the event's subject and message, so that a search for a repeat reads no event.
    std::size_t digest = 0;
    std::shared_ptr<const Object> object;
    bool stored = false;  // The store has this event, perhaps with a lower count.

    [[nodiscard]] const Event& event() const { return object_cast<Event>(*object); }
  };
  struct Bucket {
    std::vector<Entry> entries;  // The latest last.
    Instant burst_refilled_at;   // When the whole burst may be stored again.
  };
  using Writes = std::map<Uid, Change>;

  void add(const Object& subject, Occurrence found, Now now, Writes& writes);
  void forget(const NamespaceName& name_space, Writes& writes);
  void drop(const Entry& entry, Writes& writes);

  std::map<std::pair<NamespaceName, std::string>, Bucket> buckets_;  // By namespace and reason.
  Writes shown_;
  Serial last_;
  Revision revision_;
};

}  // namespace picket::sched
