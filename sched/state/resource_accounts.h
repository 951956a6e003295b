#pragma once

#include <array>
#include <set>
#include <unordered_map>
#include <utility>

#include "sched/model/object.h"
#include "sched/quota/usage.h"
#include "sched/state/image_index.h"
#include "sched/state/node_pods.h"
#include "sched/state/queue_settings.h"

namespace picket::sched {

struct NodeAccount : Account {
  bool ready = false;
  bool cordoned = false;
  bool rootless = false;
  Labels labels;
  std::vector<Taint> taints;
  bool runs_images = false;
  std::string network_fault;
  std::vector<Image> host_images;
  std::vector<HostPort> ports_in_use;  // By programs that are not pods.
  std::vector<Dimension> offered;
  ResourceVector allocatable;
  ResourceVector stuck;
  std::set<Serial> holders;   // The pods that count in `used`.
  std::set<Serial> promised;  // The pods that count in `pipelined`.
  std::set<Serial> finished;  // The pods that are gone, but still have a record.
  NodePods node_pods;
  std::set<std::pair<ResourceName, DeviceIndex>> devices_held;
  std::array<ResourceVector, 2> listed;  // The amounts in the rankings, by horizon.

  [[nodiscard]] Amount idle(Dimension each) const { return allocatable[each] - used[each]; }
  [[nodiscard]] Amount future_idle(Dimension each) const { return allocatable[each] - used_soon(each); }
  // Even a binding must leave enough for promised pods.
  [[nodiscard]] Amount free(Dimension each, Horizon horizon) const {
    return horizon == Horizon::kSoon ? future_idle(each) : std::min(idle(each), future_idle(each));
  }
};

struct QueueAccount : Account {
  QueueSettings settings;
  ResourceVector waiting;  // The requests of the queue's unbound pods.
};

// The accounts that have changed, which decide which pending gangs to try again.
struct ChangedAccounts {
  std::set<NodeName> nodes;
  std::set<NamespaceName> quotas;
  std::set<QueueName> queues;  // Only queues with a capability.
  bool settings = false;       // The settings of some node, queue or quota.

  [[nodiscard]] bool empty() const { return nodes.empty() && quotas.empty() && queues.empty() && !settings; }
};

// The cluster's capacity and usage, summed by node, namespace and queue.
class ResourceAccounts {
 public:
  // The ready nodes that have some of one dimension free, the fullest first.
  using Ranking = std::set<std::pair<Amount, NodeName>>;
  // A term of required anti-affinity, and how many of the pods on nodes have it.
  struct AntiAffinityTerm {
    PodMatcher pods;
    std::int32_t holders = 0;
  };

  void set_node(const Node& node);
  void remove_node(const NodeName& name);  // The node must have no pods left.
  void add_quota(const ResourceQuota& quota);
  void remove_quota(const ResourceQuota& quota);
  void remove_namespace(const NamespaceName& name) { namespaces_.erase(name); }
  // Either may be null.
  void change_pod(const Pod* before, const Pod* after, const PodRequirements& requirements);
  void set_queue(const QueueName& name, const Queue* queue);  // Null once it is deleted.
  void add_waiting(const QueueName& queue, const ResourceAmounts& requests, std::int32_t count) {
    queues_[queue].waiting.add(requests, count);
  }
  void mark_settings_changed() { changed_.settings = true; }
  ChangedAccounts take_changed_accounts() { return std::exchange(changed_, {}); }

  [[nodiscard]] const std::unordered_map<NodeName, NodeAccount>& nodes() const { return nodes_; }
  [[nodiscard]] const NamespaceAccount& name_space(const NamespaceName& name) const;
  [[nodiscard]] const QueueAccount& queue(const QueueName& name) const;
  [[nodiscard]] const std::map<QueueName, QueueAccount>& queues() const { return queues_; }
  // The dimensions that any queue has a guarantee of, in order of name.
  [[nodiscard]] const std::vector<Dimension>& guaranteed() const { return guaranteed_; }
  // What queues divide: the whole of the schedulable nodes, and the used part of the others.
  [[nodiscard]] Amount in_service(Dimension dimension, Horizon horizon) const;
  [[nodiscard]] const ResourceVector& total() const { return total_; }
  // For kSoon, lists only the nodes that are releasing pods, since the others have no more free than at kNow.
  [[nodiscard]] const Ranking& ranking(Dimension dimension, Horizon horizon) const;
  // An upper bound on what is free on all nodes together.
  [[nodiscard]] Amount free_at_most(Dimension each, Horizon horizon) const {
    return listed_[0][each] + (horizon == Horizon::kSoon ? listed_[1][each] : Amount());
  }
  [[nodiscard]] const std::map<std::string, AntiAffinityTerm>& anti_affinity_terms() const {
    return anti_affinity_terms_;
  }
  [[nodiscard]] const std::set<Serial>& stuck() const { return stuck_; }
  [[nodiscard]] std::int32_t count(TaskStatus status) const {
    return tasks_.at(static_cast<std::size_t>(status));
  }

  // Mutable, since loading a gang again looks up its dimensions.
  mutable Dimensions dimensions;
  ImageIndex images;

 private:
  void charge(const Pod& pod, const Charges& charges, const PodRequirements& requirements,
              std::int32_t count);
  void charge_node_extras(NodeAccount& node, const Pod& pod, ChargeState state,
                          const PodRequirements& requirements, std::int32_t count);
  void rank(const NodeName& name);

  std::unordered_map<NodeName, NodeAccount> nodes_;
  std::unordered_map<NamespaceName, NamespaceAccount> namespaces_;
  std::map<QueueName, QueueAccount> queues_;
  std::vector<Dimension> guaranteed_;
  std::set<NodeName> out_of_service_;
  ResourceVector total_;
  std::array<std::map<Dimension, Ranking>, 2> rankings_;
  std::array<ResourceVector, 2> listed_;  // The sums of the rankings.
  std::map<std::string, AntiAffinityTerm> anti_affinity_terms_;
  std::set<Serial> stuck_;
  std::array<std::int32_t, names(TaskStatus{}).size()> tasks_{};  // Without force-deleted pods.
  ChangedAccounts changed_;
};

// Inserts into a set for a count of 1, and erases for -1.
template <class T>
void tally(std::set<T>& set, const T& member, std::int32_t count) {
  if (count > 0) {
    set.insert(set.end(), member);
  } else {
    set.erase(member);
  }
}

}  // namespace picket::sched
