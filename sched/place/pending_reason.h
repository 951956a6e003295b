#pragma once

#include <variant>

#include "sched/model/object.h"
#include "sched/state/reservation.h"

// Why work waits, as data. It is worked out when someone asks, and never stored.
namespace picket::sched {

struct BlockingPod {
  Ref pod;
  TaskStatus status = TaskStatus::kRunning;
  Serial serial;
};

// The first few pods that hold something, and how many more there are.
struct BlockingPods {
  static constexpr std::size_t kShown = 3;
  std::vector<BlockingPod> first;
  std::int32_t more = 0;

  void add(const Pod& pod);
};

// Whether waiting will help.
enum class EventualFit : std::uint8_t { kWhenPodsEnd, kBehindEndlessPods, kOnlyOnStuckRoom, kNever };
// To go at the end of a message. Empty if waiting will help.
std::string_view eventual_fit_suffix(EventualFit eventual_fit);

struct OverQuota {
  struct Excess {
    ResourceName key;
    Quantity requested;
    Quantity used;
    Quantity releasing;
    Quantity promised;
    Quantity limited;
  };
  ObjectName quota;
  std::vector<Excess> excesses;
  BlockingPods holders;
  EventualFit eventual_fit = EventualFit::kWhenPodsEnd;
};

struct QuotaMustSpecify {
  ObjectName quota;
  std::map<ResourceName, std::vector<std::string>> containers;  // By the quota's key.
};

enum class QueueLimit : std::uint8_t { kCapability, kGuarantees };

struct OverQueue {
  QueueName queue;
  QueueLimit limit = QueueLimit::kCapability;
  ResourceName resource;
  Quantity requested;
  Quantity left;
  Quantity capability;
  Quantity used;                             // Of the capability, which may have been lowered below this.
  BlockingPods holders;                      // Of the capability.
  std::map<QueueName, Quantity> guaranteed;  // To other queues, and not used by them.
  EventualFit eventual_fit = EventualFit::kWhenPodsEnd;
};

struct QueueClosed {
  QueueName queue;
};

// Why a node is out of the question for a pod, whatever is free on it.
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
  // The rest are the doing of other pods, so failed_filter() does not know them.
  kPort,
  kAntiAffinity,          // By the pod's own anti-affinity.
  kExistingAntiAffinity,  // By a neighbour's.
  kSkew,
};

struct FilterFailure {
  NodeFilter filter = NodeFilter::kOtherNode;
  std::string rule;      // The name, labels, taint, image or port, as kubectl writes it.
  BlockingPods holders;  // Of a port or an anti-affinity. None if it is the gang's own members.

  [[nodiscard]] std::string text() const;
};

struct NoRoom {
  struct Shortage {
    NodeName node;
    ResourceName resource;
    Quantity free;
    Quantity allocatable;
    Quantity taken_by_gang;  // By those of its own members that did fit.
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

inline constexpr const char* kConfigError = "CreateContainerConfigError";
inline constexpr const char* kImagePullBackOff = "ImagePullBackOff";

struct NoConfig {
  NamespaceName name_space;
  ConfigUse use;
  bool lacks_key = false;  // It exists.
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
};

struct Reserved {
  Ref holder;
  QueueName queue;
  LimitLevel level = LimitLevel::kCluster;
  std::vector<NodeName> nodes;
  Seconds left{};  // Until its holder's latest start, if that is `certain`, or else until it gives way.
  bool certain = false;
  bool own = false;
};

struct ReclaimDeferred {
  Ref holder;
  QueueName queue;
  Seconds left{};
};

struct PreemptionPaused {
  bool victims_stuck = false;  // Or else it failed to start.
};

struct BehindInQueue {
  QueueName queue;
  Ref first;
};

struct NoReplicas {};

struct AwaitsRole {
  RoleName role;
  RoleName awaited;
};

using PendingReason =
    std::variant<OverQueue, QueueClosed, OverQuota, QuotaMustSpecify, NoRoom, NoCommand, NoGroup, NoConfig,
                 TooFewMembers, MembersLeaving, BackingOff, Promised, Reserved, NoReplicas, AwaitsRole,
                 ReclaimDeferred, PreemptionPaused, BehindInQueue>;

struct Explanation {
  std::string reason;
  std::string message;
};

Explanation render(const PendingReason& reason);

}  // namespace picket::sched
