#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/time.h"
#include "sched/assignment.h"
#include "sched/objects/object.h"
#include "sched/overview.h"
#include "sched/refusal.h"
#include "sched/selector.h"

namespace picket::sched {

struct Now {
  Instant boot;
  WallTime wall;
};

// Fresh entropy for each scheduler, from which it derives UIDs and generated names.
using Seed = std::array<std::uint64_t, 2>;

struct DeleteOptions {
  std::optional<Seconds> grace;  // Zero forces it.
  Uid only_if_uid;
  Revision only_if_revision;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.grace);
    visit.internal(2, self.only_if_uid);
    visit.internal(3, self.only_if_revision);
  }
};

// One object, by UID, as it was at the last step and as it is now. Null where it does not exist.
struct Change {
  std::shared_ptr<const Object> before;
  std::shared_ptr<const Object> after;
};

// Every decision about a cluster. Inputs take effect at once; step() then follows them through and returns
// all that changed, which must be stored together. If it cannot be, drop the scheduler and load another.
class Scheduler {
 public:
  // Timers start again in full. Nodes count as they were stored until they are heard or found silent.
  Scheduler(std::vector<Object> stored, Revision revision, Seed seed, Now now);
  // Independent of the original: a dry run is a copy that is thrown away.
  Scheduler(const Scheduler& other);
  ~Scheduler();

  // From callers. A refusal changes nothing, and nor does a replacement by the same.
  Verdict<Object> create(Object object, Now now);
  Verdict<Object> replace(Object object, Now now);
  Verdict<Object> remove(const Ref& ref, const DeleteOptions& options, Now now);

  // From nodes. A report on a task that is not this node's, or is superseded, is ignored.
  void node_heard(const NodeFacts& facts, Now now);
  void node_silent(const NodeName& node, Now now);
  void observe(const NodeName& node, const Report& report, Now now);

  std::vector<Change> step(Now now);
  [[nodiscard]] std::optional<Instant> wake_at() const;
  [[nodiscard]] Revision revision() const;

  // Objects come with their derived fields: usage, and reasons for waiting.
  [[nodiscard]] Verdict<Object> get(const Ref& ref) const;
  // In order of namespace and name. An empty namespace stands for all.
  [[nodiscard]] std::vector<Object> list(Kind kind, const NamespaceName& name_space,
                                         const Selector& selector) const;
  [[nodiscard]] std::vector<Pod> pods_of(const Ref& job) const;
  [[nodiscard]] std::vector<Assignment> assignments(const NodeName& node) const;
  [[nodiscard]] Overview overview() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace picket::sched
