#pragma once

#include "sched/quota/charged_amounts.h"
#include "sched/quota/pod_charges.h"

// The sums of pods' charges.
namespace picket::sched {

// Which resources a pod may be given: those that are idle now, or also those that are being released
// (Volcano's Idle and FutureIdle).
enum class Horizon : std::uint8_t { kNow, kSoon };

// The usage of one quota, queue or node.
struct Account {
  ResourceVector used;
  ResourceVector releasing;  // Part of `used`.
  ResourceVector pipelined;  // Promised to pods that are not bound yet.

  void add(const ResourceAmount& item, ChargeState state, std::int32_t count);
  // The usage once releasing pods are gone and promised pods are bound.
  [[nodiscard]] Amount used_soon(Dimension each) const {
    return used[each] - releasing[each] + pipelined[each];
  }
};

// What some of a namespace's pods are charged.
struct QuotaUsage : Account {
  // The parts of `used` that were not written in decimal.
  std::map<Quantity::Notation, ResourceVector> used_in;

  void charge(const QuotaCharge& pod, const Charges& charges, std::int32_t count);
  void add_usage(const QuotaUsage& other);
  // The usage in the notation that the pods used, if they agree, and otherwise in the resource's usual one.
  [[nodiscard]] Quantity written(Dimension dimension, const ResourceName& resource) const;
};

// One entry of a ResourceQuota's spec.hard.
struct QuotaLimit {
  ResourceName key;
  Dimension dimension;
  Quantity hard;
};

struct QuotaAccount : QuotaUsage {
  Scopes scopes;
  std::vector<QuotaLimit> bounds;  // Without those that count other kinds than pods.

  [[nodiscard]] bool covers(const QuotaCharge& pod) const { return within(scopes, pod.traits); }
};

struct NamespaceAccount {
  std::map<ObjectName, QuotaAccount> quotas;
  std::map<ScopeTraits, QuotaUsage> by_traits;  // So that a new quota need not visit the pods.

  // Adds or replaces a quota, with the usage of the pods that it covers.
  void set_quota(const ResourceQuota& quota, Dimensions& dimensions);
  // Charges a pod to every quota that covers it. A count of -1 refunds the pod.
  void charge(const QuotaCharge& pod, const Charges& charges, std::int32_t count);
};

}  // namespace picket::sched
