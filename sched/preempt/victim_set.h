#pragma once

#include <deque>
#include <functional>
#include <span>
#include <variant>

#include "sched/state/cluster.h"

// Candidates for eviction, and the greedy choice among them. The caller decides which may be evicted.
namespace picket::sched {

enum class VictimKind : std::uint8_t {
  kPromise,     // A promise to a gang whose pods are not bound yet.
  kElasticPod,  // One pod above a gang's minimum.
  kWholeGang,   // Every pod, since fewer than the minimum are of no use.
};

// Compared field by field, in order.
struct EvictionCost {
  struct Tier {
    bool stops_pods = false;
    bool in_own_queue = false;  // Borrowers go first, or the queue's own victims would then reclaim.
    Priority priority;
    VictimKind kind = VictimKind::kPromise;

    auto operator<=>(const Tier&) const = default;
  };
  Tier tier;
  double pods = 0;  // Pods evicted for each unit of deficit covered.
  double size = 0;  // As a fraction of the cluster.
  std::int64_t seniority = 0;

  auto operator<=>(const EvictionCost&) const = default;
};

using QuotaName = std::pair<NamespaceName, ObjectName>;

// What evicted pods free in queues and quotas.
struct FreedResources {
  ResourceVector in_queue;
  std::map<QuotaName, ResourceVector> in_quotas;
  ResourceVector in_service;  // Omits cordoned nodes, which nobody can use.

  void add(const FreedResources& other, std::int32_t count);
  [[nodiscard]] Amount in_quota(const QuotaName& quota, Dimension dimension) const;
};

// Pods that are evicted together, and what that frees.
struct Victim {
  struct OnNode {
    std::vector<Serial> pods;
    ResourceVector room;
  };

  Serial gang;
  QueueName queue;
  VictimKind kind = VictimKind::kPromise;
  RoleName role;  // With kElasticPod.
  std::vector<Serial> pods;
  EvictionCost cost;
  std::map<NodeName, OnNode> on_nodes;
  FreedResources freed_resources;
  bool restartable = true;      // Every pod is restartable, or has not run yet.
  std::vector<Serial> guarded;  // The pods whose loss a controller may object to.
  bool taken = false;
};

// How much of one resource must be freed on a node, in a queue, in a quota, or anywhere.
struct Deficit {
  struct Anywhere {};
  using Scope = std::variant<NodeName, QueueName, QuotaName, Anywhere>;

  Scope where;
  Dimension dimension;
  Amount amount;
};

class VictimSet {
 public:
  using List = std::vector<Victim*>;
  // Whether a candidate may be evicted, in addition to the victims already taken.
  using MayEvict = std::function<bool(const VictimSet&, const Victim&)>;

  VictimSet(const Cluster& cluster, QueueName own, MayEvict may_evict)
      : cluster_(&cluster), own_(std::move(own)), may_evict_(std::move(may_evict)) {}

  void add_elastic_pods(Serial gang);
  void add_all(Serial gang);

  // False if the candidate may not be evicted in addition to the victims already taken.
  bool take(Victim& victim);
  // Takes the cheapest candidates that help, until the deficits are covered or none is left. Returns them.
  List gather(std::span<const Deficit> deficits, const List& among);
  // Tries putting back each victim, the costliest first, and takes it again unless `still_enough` then holds.
  void reprieve(List& taken, const std::function<bool(const Victim&)>& still_enough);
  void put_back(const List& taken);

  [[nodiscard]] bool covers(std::span<const Deficit> deficits) const;
  [[nodiscard]] Amount freed(const Deficit& deficit) const;
  [[nodiscard]] ResourceVector freed_on(const NodeName& node) const;
  // How much more taking this victim would free in its queue.
  [[nodiscard]] Amount frees(const Victim& victim, Dimension dimension) const;
  // Whether the victim's work may be redone for another queue's fair share, beside that of the victims taken.
  [[nodiscard]] bool is_reclaimable(const Victim& victim) const;

  [[nodiscard]] const List& all() const { return all_; }
  [[nodiscard]] const std::map<NodeName, List>& by_node() const { return by_node_; }
  [[nodiscard]] const std::map<QueueName, FreedResources>& by_queue() const { return by_queue_; }
  [[nodiscard]] List taken() const;
  [[nodiscard]] std::int64_t pods_examined() const { return pods_examined_; }

 private:
  // The victims taken from one gang.
  struct TakenFromGang {
    bool whole = false;
    std::int32_t elastic_pods = 0;
    std::map<RoleName, std::int32_t> by_role;
    FreedResources freed_resources;  // By its elastic pods.
  };

  void add(Serial gang, VictimKind kind, std::vector<Serial> pods);
  void count(Victim& victim, std::int32_t count);
  [[nodiscard]] bool may_take(const Victim& victim) const;
  [[nodiscard]] std::optional<EvictionCost> marginal_cost(const Victim& victim,
                                                          std::span<const Deficit> deficits,
                                                          std::span<const Amount> missing) const;

  const Cluster* cluster_;
  QueueName own_;
  MayEvict may_evict_;
  std::deque<Victim> victims_;
  List all_;
  std::map<NodeName, List> by_node_;
  std::map<Serial, TakenFromGang> taken_by_gang_;
  std::map<QueueName, FreedResources> by_queue_;
  FreedResources in_all_;
  std::multiset<Serial> guarded_taken_;
  std::int64_t pods_examined_ = 0;
};

// Whether the pod is bound, and has neither ended nor been deleted.
bool is_live(const Pod& pod);

}  // namespace picket::sched
