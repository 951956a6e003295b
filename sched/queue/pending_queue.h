#pragma once

#include <unordered_map>

#include "sched/preempt/throttle.h"
#include "sched/queue/order.h"
#include "sched/queue/wake_condition.h"

namespace picket::sched {

// The gangs that wait for room or quota, grouped by shape. When the first of a shape does not fit, none of
// the others is tried, and the shape waits at its hurdle. Of the shapes there, only the first is tried
// when the hurdle may have lifted. So a step costs by the number of hurdles that it touches.
class PendingQueue {
 public:
  PendingQueue() = default;
  // The copy points into neither the original nor its cluster.
  PendingQueue(const PendingQueue& other);
  PendingQueue& operator=(const PendingQueue&) = delete;

  // Moves a gang to the shape of its need, or out of the line if that is null.
  void set(const Cluster& cluster, Serial gang, const GangRequest* request);
  // Calls up the shapes that these changes could help.
  void activate(const Cluster& cluster, const ChangedAccounts& changed);
  void activate_all();
  // Has this gang's shape tried again, by itself.
  void activate(Serial gang) { activate_shape(shapes_.at(shape_of(gang))); }
  // Calls up the shapes that limit their skew. They alone can be helped by the placing of other pods.
  void activate_spread_constrained();
  // Calls up the shapes that may find victims, if it is time for them to search.
  void activate_preemptors(const Cluster& cluster);
  // It did not fit, so its shape waits to be called up again. If an anti-affinity that matches it has come or
  // gone, it no longer speaks for its shape, and moves to another instead.
  void mark_unschedulable(const Cluster& cluster, Serial gang);
  // Queues keep their order until the next time.
  void rank_queues(const ResourceAccounts& accounts, const FairShares& shares);

  // The first gang of any shape that is called up.
  [[nodiscard]] std::optional<Serial> next();
  // Whether another gang that is called up may get the turn once this one has grown.
  [[nodiscard]] bool has_competitor(Serial gang) const;
  // The first gang of each shape that is before this one in line, and has waited since `since`, in order.
  // It looks at only the first few shapes of each queue, not counting those to skip.
  [[nodiscard]] std::vector<Serial> ahead_of(Serial gang, Instant since,
                                             const std::set<std::string>& skipped) const;
  // Whether it must wait for another gang of its fifo queue.
  [[nodiscard]] bool is_blocked_by_fifo(Serial gang) const;
  [[nodiscard]] std::size_t shape_count() const { return shapes_.size(); }
  [[nodiscard]] bool contains(Serial gang) const { return gangs_.contains(gang); }
  [[nodiscard]] Instant waiting_since(Serial gang) const { return gangs_.at(gang).since; }
  [[nodiscard]] const std::string& shape_of(Serial gang) const { return gangs_.at(gang).shape; }

  PreemptionThrottle preemption_throttle;

 private:
  struct PendingGang {
    std::string shape;
    GangOrder order;
    Instant since;
  };

  // The shapes at one hurdle, each by its first gang. Only the first of each queue is ever called up.
  struct WaitGroup {
    GangRequest request;          // That of any of them.
    std::int32_t pods_short = 0;  // If only more room on the nodes can help: for how many pods.
    std::map<QueueName, std::set<GangOrder>> heads;
  };

  struct Shape {
    GangRequest request;
    std::set<GangOrder> gangs;
    WaitGroup* group = nullptr;  // Null while it has not been refused, and then it is called up.
  };

  // One queue's shapes, each by its first gang.
  struct PerQueue {
    QueueOrder order;
    std::map<GangOrder, Instant> heads;
    std::set<GangOrder> active;
    bool fifo = false;
    Serial first_tried;  // In a fifo queue: the gang that was first when next() last looked.

    // Whether only its first gang may start. Members above a minimum come last, and hold up nobody.
    [[nodiscard]] bool is_strict() const { return fifo && !heads.empty() && !heads.begin()->first.elastic; }
  };

  void add(const PendingGang& pending_gang, const GangRequest& request);
  void remove(Serial gang);
  // A shape is unlisted while its first gang or its crowd changes. The flag is whether it is called up.
  bool unindex_shape(const Shape& shape);
  void index_shape(const Shape& shape, bool active);
  void activate_shape(Shape& shape);
  void activate_group(const WaitGroup& group);
  void deactivate(const WaitGroup& group);
  void deactivate_equivalent(const Cluster& cluster, WaitGroup& group, const GangRequest& refused);
  void credit_unused_resources();
  // The first gang of the lane that is called up and may start, or null.
  const GangOrder* next_in(PerQueue& queue_entry);
  [[nodiscard]] bool may_have_room(const WaitGroup& group) const;
  [[nodiscard]] bool could_wake(const ResourceAccounts& accounts, const ChangedAccounts& changed,
                                WakeCondition::Kind kind, const WaitGroup& group) const;
  [[nodiscard]] const Shape& shape_with(Serial gang) const { return shapes_.at(shape_of(gang)); }

  std::unordered_map<Serial, PendingGang> gangs_;
  std::unordered_map<std::string, Shape> shapes_;
  std::set<std::string> spread_constrained_;
  std::map<WakeCondition, WaitGroup> wait_groups_;
  // The nodes that have gained room since nobody was called up. Nothing if there may be any.
  std::optional<std::vector<const NodeAccount*>> freed_nodes_{std::in_place};
  std::map<QueueName, PerQueue> queues_;
  std::set<Serial> with_share_;  // Those with a share, which changes with the size of the cluster.
};

// False only if these changes cannot have made room for any pod of the need.
bool could_help(const ResourceAccounts& accounts, const ChangedAccounts& changed, const GangRequest& request,
                Horizon horizon);

}  // namespace picket::sched
