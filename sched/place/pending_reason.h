#pragma once

#include <variant>

#include "sched/model/object.h"
#include "sched/quota/quota_check.h"
#include "sched/state/configs.h"
#include "sched/state/reservation.h"

// Why a gang is pending, as data. Reasons are computed on demand, and never stored.
namespace picket::sched {

struct BlockingPod {
  Ref pod;
  TaskStatus status = TaskStatus::kRunning;
  Serial serial;

  auto operator<=>(const BlockingPod&) const = default;
};

// The first few pods that hold a resource, and how many more there are.
struct BlockingPods {
  static constexpr std::size_t kShown = 3;
  std::vector<BlockingPod> first;
  std::int32_t more = 0;

  void add(const Pod& pod);
  auto operator<=>(const BlockingPods&) const = default;
};

// Whether a gang that does not fit now will fit once running pods end.
enum class EventualFit : std::uint8_t { kWhenPodsEnd, kBehindEndlessPods, kOnlyOnStuckRoom, kNever };

struct OverQuota : QuotaExceeded {
  BlockingPods holders;
  EventualFit eventual_fit = EventualFit::kWhenPodsEnd;
};

enum class QueueLimit : std::uint8_t { kCapability, kGuarantees };

struct OverQueue {
  QueueName queue;
  QueueLimit limit = QueueLimit::kCapability;
  ResourceName resource;
  Quantity requested;
  Quantity left;
  Quantity capability;
  Quantity used;                             // Of the capability, which may have been lowered below it.
  BlockingPods holders;                      // The pods that use the capability.
  std::map<QueueName, Quantity> guaranteed;  // Other queues' unused guarantees.
  EventualFit eventual_fit = EventualFit::kWhenPodsEnd;
};

struct QueueClosed {
  QueueName queue;
};

// The filter that rules a node out for a pod, however much is free on the node.
enum class NodeFilter : std::uint8_t {
  kOtherNode,
  kNotReady,
  kCordoned,
  kLabels,
  kAffinity,
  kTaint,
  kImage,
  kHostPortInUse,
  kRootless,
  kVolume,
  kNetwork,
  // The rest depend on other pods or on a topologyKey, so failed_filter() does not return them.
  kTopologyKey,
  kPodAffinity,
  // From here on, the end of a pod can help.
  kPort,
  kAntiAffinity,          // The pod's own anti-affinity.
  kExistingAntiAffinity,  // The anti-affinity of a pod on the node.
  kSkew,
};

struct FilterFailure {
  NodeFilter filter = NodeFilter::kOtherNode;
  std::string rule;      // The name, labels, taint, image or port, as kubectl writes it.
  BlockingPods holders;  // The conflicting pods. Empty if they are the gang's own members.

  auto operator<=>(const FilterFailure&) const = default;
};

struct NoRoom {
  struct Shortage {
    NodeName node;
    ResourceName resource;
    Quantity free;
    Quantity allocatable;
    Quantity taken_by_gang;  // By the gang's own pods that did fit.
    BlockingPods holders;
  };
  static constexpr std::size_t kShown = 3;

  RoleName role;
  ResourceList requests;  // Of each pod.
  std::int32_t needed = 0;
  std::int32_t fitted = 0;
  std::vector<std::pair<FilterFailure, NodeName>> filter_failures;
  std::vector<Shortage> shortages;  // Nodes with stuck pods first.
  std::int32_t more_shortages = 0;
  EventualFit eventual_fit = EventualFit::kWhenPodsEnd;
};

struct NoCommand {
  ContainerName container;
};

struct NoGroup {
  ObjectName group;
};

// A claim keeps the pod off every node.
struct ClaimUnavailable {
  enum class Cause : std::uint8_t {
    kNotFound,
    kBeingDeleted,
    kUnbound,
    kOldPodLives,    // A holder is being stopped, is stuck, or is on a silent node.
    kOtherRevision,  // A holder is a pod of the same service, from another template.
    kHeldByOnePod,   // ReadWriteOncePod.
    kNeededTwice,    // ReadWriteOncePod, and named by several pods of the gang's minimum.
  };

  ObjectName claim;
  Cause cause = Cause::kNotFound;
  BlockingPods holders;
  std::string why_unbound;
};

struct TooFewMembers {
  RoleName role;  // Empty if the gang as a whole is short.
  std::int32_t needed = 0;
  std::int32_t present = 0;
};

struct MembersLeaving {
  std::int32_t count = 0;
};

struct BackingOff {
  StartBackoff start_backoff;
};

struct Promised {
  std::vector<NodeName> nodes;
  BlockingPods releasing;
  ObjectName claim;  // One that such a pod still holds.
};

struct Reserved {
  Ref holder;
  QueueName queue;
  LimitLevel level = LimitLevel::kCluster;
  std::vector<NodeName> nodes;
  Seconds left{};  // Until the holder's latest start if `certain`, or else until the reservation times out.
  bool certain = false;
  bool own = false;
};

struct ReclaimDeferred {
  Ref holder;
  QueueName queue;
  Seconds left{};
};

struct PreemptionPaused {
  bool victims_stuck = false;  // Otherwise the gang has failed to start.
};

struct BehindInQueue {
  QueueName queue;
  Ref first;
};

struct NoReplicas {};

// The gang's pods would take the mesh's state past its limit.
struct StateFull {
  ByteCount needed;
  std::string shortage;
};

struct AwaitsRole {
  RoleName role;
  RoleName awaited;
};

using PendingReason = std::variant<OverQueue, QueueClosed, OverQuota, QuotaMustSpecify, NoRoom, NoCommand,
                                   NoGroup, NoConfig, TooFewMembers, MembersLeaving, BackingOff, Promised,
                                   Reserved, NoReplicas, AwaitsRole, ReclaimDeferred, PreemptionPaused,
                                   BehindInQueue, ConfigsTooLarge, StateFull, ClaimUnavailable>;

}  // namespace picket::sched
