#pragma once

#include <array>
#include <set>
#include <unordered_map>
#include <utility>

#include "sched/model/object.h"
#include "sched/quota/pod_charges.h"
#include "sched/state/node_pods.h"
#include "sched/state/queue_settings.h"

namespace picket::sched {

// What a pod may be given: room that is free now, or also room that is being released.
enum class Horizon : std::uint8_t { kNow, kSoon };

struct Account {
  ResourceVector used;
  ResourceVector releasing;
  ResourceVector pipelined;

  void add(const ResourceAmount& item, ChargeState weight, std::int32_t count);
  [[nodiscard]] Amount used_soon(Dimension each) const {
    return used[each] - releasing[each] + pipelined[each];
  }
};

struct NodeAccount : Account {
  bool ready = false;
  bool cordoned = false;
  bool rootless = false;
  Labels labels;
  std::vector<Taint> taints;
  bool runs_images = false;
  std::vector<Image> host_images;
  std::vector<HostPort> ports_in_use;  // By programs that are not pods.
  std::vector<Dimension> offered;
  ResourceVector allocatable;
  ResourceVector stuck;
  std::set<Serial> holders;
  std::set<Serial> promised;
  std::set<Serial> finished;
  NodePods node_pods;
  std::set<std::pair<ResourceName, DeviceIndex>> devices_held;
  std::array<ResourceVector, 2> listed;  // As the ledger's index has it, by horizon.

  [[nodiscard]] Amount idle(Dimension each) const { return allocatable[each] - used[each]; }
  [[nodiscard]] Amount future_idle(Dimension each) const { return allocatable[each] - used_soon(each); }
  // Even a binding must leave enough for the promises.
  [[nodiscard]] Amount free(Dimension each, Horizon horizon) const {
    return horizon == Horizon::kSoon ? future_idle(each) : std::min(idle(each), future_idle(each));
  }
};

struct QuotaLimit {
  ResourceName key;
  Dimension dimension;
  Quantity hard;
};

// What some of a namespace's pods are charged.
struct QuotaUsage : Account {
  std::map<Quantity::Notation, ResourceVector>
      used_in;  // The parts of `used` that were not written in decimal.

  void charge(const PodRequirements& requirements, const Charges& charges, std::int32_t count);
  void add_usage(const QuotaUsage& other);
  // Written as its pods wrote it, if they agree, and otherwise as suits the resource.
  [[nodiscard]] Quantity written(Dimension dimension, const ResourceName& resource) const;
};

struct QuotaAccount : QuotaUsage {
  Scopes scopes;
  std::vector<QuotaLimit> bounds;  // Those on pods.

  [[nodiscard]] bool covers(const PodRequirements& requirements) const {
    return within(scopes, requirements.traits);
  }
};

struct NamespaceAccount {
  std::map<ObjectName, QuotaAccount> quotas;
  std::map<ScopeTraits, QuotaUsage> by_traits;  // So that a new quota need not visit the pods.
};

struct QueueAccount : Account {
  QueueSettings settings;
  ResourceVector waiting;  // What its gangs' members ask for that have no node yet.
};

// Where room or limits have changed, and so where waiting work needs another look.
struct ChangedAccounts {
  std::set<NodeName> nodes;
  std::set<NamespaceName> quotas;
  std::set<QueueName> queues;  // Those with a capability.
  bool settings = false;       // The settings of some node, queue or quota.

  [[nodiscard]] bool empty() const { return nodes.empty() && quotas.empty() && queues.empty() && !settings; }
};

// What there is and who holds it, summed by node, namespace and queue.
class ResourceAccounts {
 public:
  // The nodes that are ready and have some of one dimension free, the fullest first.
  using Ranking = std::set<std::pair<Amount, NodeName>>;
  // A term of required anti-affinity, and how many of the pods on nodes have it.
  struct AntiAffinityTerm {
    PodMatcher pods;
    std::int32_t holders = 0;
  };

  void set_node(const Node& node);
  void remove_node(const NodeName& name);  // It must have no pods left.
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
  // What some queue has a guarantee of, in order of name.
  [[nodiscard]] const std::vector<Dimension>& guaranteed() const { return guaranteed_; }
  // What queues share: all of the nodes that take pods, and what is in use on the others.
  [[nodiscard]] Amount in_service(Dimension dimension, Horizon horizon) const;
  [[nodiscard]] const ResourceVector& total() const { return total_; }
  // For kSoon it lists only nodes that are releasing something: the others have no more soon than now.
  [[nodiscard]] const Ranking& ranking(Dimension dimension, Horizon horizon) const;
  // No less than is free on all nodes together.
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

  Dimensions dimensions;

 private:
  void charge(const Pod& pod, const Charges& charges, const PodRequirements& requirements,
              std::int32_t count);
  void charge_node_extras(NodeAccount& node, const Pod& pod, ChargeState weight,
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
  std::array<std::int32_t, names(TaskStatus{}).size()> tasks_{};  // Without tombstones.
  ChangedAccounts changed_;
};

// Adds to a set for a count of 1, and takes out again for -1.
template <class T>
void tally(std::set<T>& set, const T& member, std::int32_t count) {
  if (count > 0) {
    set.insert(set.end(), member);
  } else {
    set.erase(member);
  }
}

}  // namespace picket::sched
