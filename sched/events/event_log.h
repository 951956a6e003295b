#pragma once

#include <map>
#include <memory>
#include <vector>

#include "sched/events/occurrences.h"
#include "sched/model/values/refusal.h"
#include "sched/model/values/selector.h"

namespace picket::sched {

// The newest events of each namespace and reason, so that a flood of one does not displace the others. It
// only reads the scheduler's changes, so it writes nothing unless they do.
class EventLog {
 public:
  static constexpr std::size_t kKeptPerReason = 128;
  // Of each namespace and reason, this many may be stored at once, and then one more for each interval.
  static constexpr int kStoredBurst = 32;
  static constexpr Duration kStoredEvery = std::chrono::minutes(1);

  explicit EventLog(std::vector<Event> stored);

  // Takes in a step that ended at `revision`. Returns the changes of events that are to be stored with it.
  std::vector<Change> note(const std::vector<Change>& changes, Revision revision, Now now);

  // How the last note() changed what list() gives, whether stored or not.
  std::vector<Change> take_shown();

  [[nodiscard]] Verdict<Object> get(const Ref& ref) const;
  // The latest last. An empty namespace stands for all.
  [[nodiscard]] std::vector<Object> list(const NamespaceName& name_space, const Selector& selector) const;

 private:
  struct Entry {
    std::size_t digest = 0;  // Of its subject and message, so that a search for a repeat reads no event.
    std::shared_ptr<const Object> object;
    bool stored = false;  // Perhaps with a lower count.

    [[nodiscard]] const Event& event() const { return object_cast<Event>(*object); }
  };
  struct Bucket {
    std::vector<Entry> entries;  // The latest last.
    Instant paid_until;          // When the whole burst may be stored again.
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
