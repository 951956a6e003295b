#pragma once

#include "sched/state/resource_accounts.h"

namespace picket::sched {

// Whether the room that a pod holds, or is promised, will come back by itself.
enum class ExpectedLifetime : std::uint8_t {
  kEnds,
  kEndless,  // It always restarts and has no run-time limit, or its node is silent.
  kStuck,
};
ExpectedLifetime expected_lifetime_of(const Pod& pod);
// As far as its spec says, whatever has become of it or its node.
bool ends_by_itself(const PodSpec& spec);

// When a pod with no run-time limit is sure to be gone.
inline constexpr Instant kNoKnownEnd = Instant::max();

// When pods will give back what they hold. Records keep no time that can be trusted, so a run-time limit
// counts from when this leader first saw the pod on its node.
class ExpectedEnds {
 public:
  using End = std::pair<Instant, Serial>;

  struct HeldResources {
    std::map<std::pair<ExpectedLifetime, ScopeTraits>, ResourceVector> lasting;  // By pods that will not end.
    std::set<End> ends;  // Of the pods that have a limit, and are not yet being torn down.

    // What pods within these scopes hold that have a longer tenure.
    [[nodiscard]] Amount held_longer_than(ExpectedLifetime ending, Dimension dimension,
                                          const Scopes& scopes) const;
  };

  // Either may be null.
  void change_pod(const Pod* before, const Pod* after, const PodRequirements& requirements, Instant now);
  void note_settings_changed() { ++version_; }

  // It stays the same as long as the same gangs could fit in the end.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] Instant end_of(Serial pod) const;
  [[nodiscard]] const HeldResources& of(const NamespaceName& name) const;  // As quotas count them.
  [[nodiscard]] const HeldResources& of(const QueueName& name) const;
  [[nodiscard]] const std::set<End>& ends() const { return ends_; }

 private:
  void count(const Pod& pod, const PodRequirements& requirements, std::int32_t count);

  std::unordered_map<Serial, Instant> end_of_;
  std::set<End> ends_;
  std::unordered_map<NamespaceName, HeldResources> namespaces_;
  std::unordered_map<QueueName, HeldResources> queues_;
  std::uint64_t version_ = 0;
};

}  // namespace picket::sched
