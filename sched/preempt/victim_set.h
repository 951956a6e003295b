#pragma once

#include <deque>
#include <functional>
#include <span>
#include <variant>

#include "sched/state/cluster.h"

// What could be evicted, and the choice among it. Whose room may be taken is for the caller to say.
namespace picket::sched {

enum class VictimKind : std::uint8_t {
  kPromise,     // ResourceVector that a gang is promised and does not have yet.
  kElasticPod,  // One member above a gang's minimum.
  kWholeGang,   // Every member, since fewer than the minimum are of no use.
};

// Each field outweighs those after it.
struct EvictionCost {
  struct Tier {
    bool stops_pods = false;
    bool in_own_queue = false;  // Or a queue would evict its own, which would then reclaim.
    Priority priority;
    VictimKind kind = VictimKind::kPromise;

    auto operator<=>(const Tier&) const = default;
  };
  Tier tier;
  double pods = 0;  // For each unit of what is gained.
  double size = 0;  // As a fraction of the cluster.
  std::int64_t seniority = 0;

  auto operator<=>(const EvictionCost&) const = default;
};

using QuotaName = std::pair<NamespaceName, ObjectName>;

// What pods free, apart from room on their nodes.
struct FreedResources {
  ResourceVector in_queue;
  std::map<QuotaName, ResourceVector> in_quotas;
  ResourceVector in_service;  // What is on a cordoned node is nobody's gain.

  void add(const FreedResources& other, std::int32_t count);
  [[nodiscard]] Amount in_quota(const QuotaName& quota, Dimension dimension) const;
};

// The pods that go together, and what that frees.
struct Victim {
  struct OnNode {
    std::vector<Serial> pods;
    ResourceVector room;
  };

  Serial gang;
  QueueName queue;
  VictimKind kind = VictimKind::kPromise;
  RoleName role;  // Of a spare member.
  std::vector<Serial> pods;
  EvictionCost cost;
  std::map<NodeName, OnNode> on_nodes;
  FreedResources freed_resources;
  bool restartable = true;  // Each of its pods is, or has done no work.
  bool taken = false;
};

// How much must be freed in one place.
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
  // Whether this one may go, after those that are taken already.
  using MayEvict = std::function<bool(const VictimSet&, const Victim&)>;

  VictimSet(const Cluster& cluster, QueueName own, MayEvict may_evict)
      : cluster_(&cluster), own_(std::move(own)), may_evict_(std::move(may_evict)) {}

  void add_elastic_pods(Serial gang);
  void add_all(Serial gang);

  // False if it may not go, after those that are taken already.
  bool take(Victim& victim);
  // Takes the cheapest that help, until nothing lacks or none is left. Returns them.
  List gather(std::span<const Deficit> deficits, const List& among);
  // Puts back all that `still_enough` can do without, the dearest first. It is asked after each is put back.
  void reprieve(List& taken, const std::function<bool(const Victim&)>& still_enough);
  void put_back(const List& taken);

  [[nodiscard]] bool covers(std::span<const Deficit> deficits) const;
  [[nodiscard]] Amount freed(const Deficit& deficit) const;
  [[nodiscard]] ResourceVector freed_on(const NodeName& node) const;
  // What taking it would add to what is freed in its queue.
  [[nodiscard]] Amount frees(const Victim& victim, Dimension dimension) const;
  [[nodiscard]] const List& all() const { return all_; }
  [[nodiscard]] const std::map<NodeName, List>& by_node() const { return by_node_; }
  [[nodiscard]] const std::map<QueueName, FreedResources>& by_queue() const { return by_queue_; }
  [[nodiscard]] List taken() const;
  [[nodiscard]] std::int64_t pods_examined() const { return pods_examined_; }

 private:
  // What is taken of one gang's members.
  struct TakenFromGang {
    bool whole = false;
    std::int32_t elastic_pods = 0;
    std::map<RoleName, std::int32_t> by_role;
    FreedResources freed_resources;  // By its spare members.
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
  std::int64_t pods_examined_ = 0;
};

// Placed, and neither ended nor told to stop.
bool is_live(const Pod& pod);

}  // namespace picket::sched
