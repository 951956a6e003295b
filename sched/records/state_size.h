#pragma once

#include <map>

#include "base/byte_count.h"
#include "sched/model/object.h"

namespace picket::sched {

// The limit where every voter has plenty of memory. It bounds the time that a snapshot or a new leader's
// start takes.
inline constexpr ByteCount kStateLimitMax = mebibytes(2048);

// How large a state a voter with this much memory can load, serve and copy, and still run pods.
constexpr ByteCount state_limit_for(ByteCount memory) { return std::min(memory * 5 / 16, kStateLimitMax); }

// A state may pass its limit by StateSize::headroom().
constexpr bool can_hold_state(ByteCount memory, ByteCount state) {
  return state <= state_limit_for(memory) * 5 / 4;
}

struct StateLimit {
  ByteCount bytes = kStateLimitMax;
  NodeName set_by;  // The voter with the least memory. Empty at kStateLimitMax.

  bool operator==(const StateLimit&) const = default;
};

// What a decoded object counts for. A step and a node each hold a copy of a running pod.
constexpr ByteCount size_when_resident(ByteCount footprint) { return footprint * 2 + kibibytes(3); }
// What a packed object counts for, with its entries in the indexes.
ByteCount size_when_packed(const Object& object, ByteCount stored_size);

// The size of the mesh's state, which is about the memory that its leader needs, in all and by namespace.
class StateSize {
 public:
  // New objects may fill the state to the limit. Pods and small updates have a quarter more, so that a full
  // mesh still runs its jobs.
  enum class Bound : std::uint8_t { kLimit, kWithHeadroom };

  // The namespace is empty for an object that has none.
  void add(const NamespaceName& name_space, ByteCount difference);
  void set_limit(StateLimit limit);

  // A tenant's namespace never grows past what it leaves free, so no number of tenants can take everything.
  [[nodiscard]] ByteCount room(Bound bound, const NamespaceName& name_space = {},
                               bool for_tenant = false) const;
  [[nodiscard]] ByteCount headroom() const { return limit_.bytes / 4; }

  [[nodiscard]] const StateLimit& limit() const { return limit_; }
  [[nodiscard]] ByteCount total() const { return total_; }
  [[nodiscard]] ByteCount of(const NamespaceName& name_space) const;
  // Changes whenever room() may have grown.
  [[nodiscard]] std::uint64_t releases() const { return releases_; }

  // A sentence on why room() is short, for a refusal or a pending reason.
  [[nodiscard]] std::string describe_shortage(const NamespaceName& name_space, bool for_tenant) const;

 private:
  StateLimit limit_;
  ByteCount total_;
  std::map<NamespaceName, ByteCount> by_namespace_;
  std::uint64_t releases_ = 0;
};

}  // namespace picket::sched
