#pragma once

#include <variant>

#include "sched/objects/object.h"
#include "sched/state/reservation.h"

// Why work waits, as data. It is worked out when someone asks, and never stored.
namespace picket::sched {

struct RoomHolder {
  Ref pod;
  TaskStatus status = TaskStatus::kRunning;
  Serial serial;
};

// The first few pods that hold something, and how many more there are.
struct RoomHolders {
  static constexpr std::size_t kShown = 3;
  std::vector<RoomHolder> first;
  std::int32_t more = 0;

  void add(const Pod& pod);
};

// Whether waiting will help.
enum class Hope : std::uint8_t { kInTime, kBehindEndlessPods, kOnlyOnStuckRoom, kNever };
// To go at the end of a message. Empty if waiting will help.
std::string_view afterword(Hope hope);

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
  RoomHolders holders;
  Hope hope = Hope::kInTime;
};

struct Unspecified {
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
  RoomHolders holders;                       // Of the capability.
  std::map<QueueName, Quantity> guaranteed;  // To other queues, and not used by them.
  Hope hope = Hope::kInTime;
};

struct QueueClosed {
  QueueName queue;
};

// Why a node is out of the question for a pod, whatever is free on it.
enum class Misfit : std::uint8_t {
  kOtherNode,
  kNotReady,
  kCordoned,
  kLabels,
  kAffinity,
  kTaint,
  kImage,
  kListener,
  kRootless,
  // The rest are the doing of other pods, so misfit_of() does not know them.
  kPort,
  kApart,     // By the pod's own anti-affinity.
  kRepelled,  // By a neighbour's.
  kSkew,
};

struct Objection {
  Misfit misfit = Misfit::kOtherNode;
  std::string rule;     // The name, labels, taint, image or port, as kubectl writes it.
  RoomHolders holders;  // Of a port or an anti-affinity. None if it is the gang's own members.

  [[nodiscard]] std::string text() const;
};

struct NoRoom {
  struct Shortage {
    NodeName node;
    ResourceName resource;
    Quantity free;
    Quantity allocatable;
    Quantity taken_by_gang;  // By those of its own members that did fit.
    RoomHolders holders;
  };
  static constexpr std::size_t kShown = 3;

  RoleName role;
  ResourceList request;  // Of each pod.
  std::int32_t needed = 0;
  std::int32_t fitted = 0;
  std::vector<std::pair<Objection, NodeName>> objections;
  std::vector<Shortage> shortages;  // Nodes with stuck pods first.
  std::int32_t more_shortages = 0;
  Hope hope = Hope::kInTime;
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
  Setback setback;
};

struct Promised {
  std::vector<NodeName> nodes;
  RoomHolders releasing;
};

struct Reserved {
  Ref holder;
  QueueName queue;
  Level level = Level::kCluster;
  std::vector<NodeName> nodes;
  Seconds left{};  // Until its holder's latest start, if that is `certain`, or else until it gives way.
  bool certain = false;
  bool own = false;
};

struct InRespite {
  Ref holder;
  QueueName queue;
  Seconds left{};
};

struct EvictedInVain {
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

using Obstacle = std::variant<OverQueue, QueueClosed, OverQuota, Unspecified, NoRoom, NoCommand, NoGroup,
                              NoConfig, TooFewMembers, MembersLeaving, BackingOff, Promised, Reserved,
                              NoReplicas, AwaitsRole, InRespite, EvictedInVain, BehindInQueue>;

struct Explanation {
  std::string reason;
  std::string message;
};

Explanation render(const Obstacle& obstacle);

}  // namespace picket::sched
