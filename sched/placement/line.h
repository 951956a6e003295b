#pragma once

#include <unordered_map>

#include "sched/placement/hurdle.h"
#include "sched/placement/order.h"
#include "sched/placement/search_rota.h"

namespace picket::sched {

// The gangs that wait for room or quota, grouped by shape. When the first of a shape does not fit, none of
// the others is tried, and the shape waits at its hurdle. Of the shapes there, only the first is tried
// when the hurdle may have lifted. So a step costs by the number of hurdles that it touches.
class Line {
 public:
  Line() = default;
  // The copy points into neither the original nor its cluster.
  Line(const Line& other);
  Line& operator=(const Line&) = delete;

  // Moves a gang to the shape of its need, or out of the line if that is null.
  void set(const Cluster& cluster, Serial gang, const Need* need);
  // Calls up the shapes that these changes could help.
  void call_up(const Cluster& cluster, const Touched& touched);
  void call_up_all();
  // Has this gang's shape tried again, by itself.
  void call_up(Serial gang) { release(shapes_.at(shape_of(gang))); }
  // Calls up the shapes that limit their skew. They alone can be helped by the placing of other pods.
  void call_up_skewed();
  // Calls up the shapes that may find victims, if it is time for them to search.
  void call_up_claimants(const Cluster& cluster);
  // It did not fit, so its shape waits to be called up again. If an anti-affinity that matches it has come or
  // gone, it no longer speaks for its shape, and moves to another instead.
  void dismiss(const Cluster& cluster, Serial gang);
  // Queues keep their order until the next time.
  void rank_queues(const Ledger& ledger, const FairShares& shares);

  // The first gang of any shape that is called up.
  [[nodiscard]] std::optional<Serial> next();
  // Whether another gang that is called up may get the turn once this one has grown.
  [[nodiscard]] bool has_rival(Serial gang) const;
  // The first gang of each shape that is before this one in line, and has waited since `since`, in order.
  // It looks at only the first few shapes of each queue, not counting those to skip.
  [[nodiscard]] std::vector<Serial> ahead_of(Serial gang, Instant since,
                                             const std::set<std::string>& skipped) const;
  // Whether it must wait for another gang of its fifo queue.
  [[nodiscard]] bool is_held_up(Serial gang) const;
  [[nodiscard]] std::size_t shape_count() const { return shapes_.size(); }
  [[nodiscard]] bool contains(Serial gang) const { return waiters_.contains(gang); }
  [[nodiscard]] Instant waiting_since(Serial gang) const { return waiters_.at(gang).since; }
  [[nodiscard]] const std::string& shape_of(Serial gang) const { return waiters_.at(gang).shape; }

  SearchRota searches;

 private:
  struct Waiter {
    std::string shape;
    Turn turn;
    Instant since;
  };

  // The shapes at one hurdle, each by its first gang. Only the first of each queue is ever called up.
  struct Crowd {
    Need need;                    // That of any of them.
    std::int32_t pods_short = 0;  // If only more room on the nodes can help: for how many pods.
    std::map<QueueName, std::set<Turn>> heads;
  };

  struct Shape {
    Need need;
    std::set<Turn> gangs;
    Crowd* crowd = nullptr;  // Null while it has not been refused, and then it is called up.
  };

  // One queue's shapes, each by its first gang.
  struct Lane {
    QueueTurn turn;
    std::map<Turn, Instant> heads;
    std::set<Turn> called;
    bool fifo = false;
    Serial first_tried;  // In a fifo queue: the gang that was first when next() last looked.

    // Whether only its first gang may start. Members above a minimum come last, and hold up nobody.
    [[nodiscard]] bool is_strict() const { return fifo && !heads.empty() && !heads.begin()->first.spare; }
  };

  void add(const Waiter& waiter, const Need& need);
  void remove(Serial gang);
  // A shape is unlisted while its first gang or its crowd changes. The flag is whether it is called up.
  bool unlist(const Shape& shape);
  void list(const Shape& shape, bool called);
  void release(Shape& shape);
  void call(const Crowd& crowd);
  void send_home(const Crowd& crowd);
  void share_refusal(const Cluster& cluster, Crowd& crowd, const Need& refused);
  void credit_leftovers();
  // The first gang of the lane that is called up and may start, or null.
  const Turn* next_in(Lane& lane);
  [[nodiscard]] bool may_have_room(const Crowd& crowd) const;
  [[nodiscard]] bool could_lift(const Ledger& ledger, const Touched& touched, Hurdle::Kind kind,
                                const Crowd& crowd) const;
  [[nodiscard]] const Shape& shape_with(Serial gang) const { return shapes_.at(shape_of(gang)); }

  std::unordered_map<Serial, Waiter> waiters_;
  std::unordered_map<std::string, Shape> shapes_;
  std::set<std::string> skewed_;
  std::map<Hurdle, Crowd> crowds_;
  // The nodes that have gained room since nobody was called up. Nothing if there may be any.
  std::optional<std::vector<const NodeAccount*>> gained_{std::in_place};
  std::map<QueueName, Lane> lanes_;
  std::set<Serial> holders_;  // Those with a share, which changes with the size of the cluster.
};

// False only if these changes cannot have made room for any pod of the need.
bool could_help(const Ledger& ledger, const Touched& touched, const Need& need, Horizon horizon);

}  // namespace picket::sched
