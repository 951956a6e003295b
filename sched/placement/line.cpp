#include "sched/placement/line.h"

#include <algorithm>

#include "sched/placement/entitlement.h"
#include "sched/placement/fit.h"

namespace picket::sched {
namespace {

// With more nodes than this, looking at each would cost more than trying to place the gang.
constexpr std::size_t kNodesWorthChecking = 64;
// The gangs behind so many shapes come to the front in their turn.
constexpr int kFrontOfQueue = 8;

bool limits_skew(const Need& need) {
  return std::ranges::any_of(need.batches,
                             [](const Batch& batch) { return batch.demand->rules.limits_skew(); });
}

bool has_room_for_some(const NodeAccount& node, const Need& need, Horizon horizon) {
  const auto fits = [&](const Share& share) { return share.amount <= node.free(share.dimension, horizon); };
  return std::ranges::any_of(
      need.batches, [&](const Batch& batch) { return std::ranges::all_of(batch.demand->request, fits); });
}

// No fewer than fit there, up to `most`.
std::int32_t pods_fitting(const std::vector<const NodeAccount*>& nodes, const Need& need, std::int32_t most) {
  std::int32_t sum = 0;
  for (const NodeAccount* node : nodes) {
    if (!has_room_for_some(*node, need, Horizon::kSoon)) continue;
    std::int32_t count = most - sum;
    for (const auto& [dimension, amount] : need.batches.front().demand->request) {
      if (need.batches.size() == 1 && count > 1) count = node->future_idle(dimension).holds(amount, count);
    }
    sum += count;
  }
  return sum;
}

}  // namespace

bool could_help(const Ledger& ledger, const Touched& touched, const Need& need, Horizon horizon) {
  if (touched.terms || touched.queues.contains(need.queue)) return true;
  // What any queue gives back on any node may lift what guarantees withhold.
  if (!ledger.guaranteed().empty()) return true;
  if (need.charges_quota && touched.quotas.contains(need.name_space)) return true;
  if (touched.nodes.size() > kNodesWorthChecking || limits_skew(need)) return true;
  return std::ranges::any_of(touched.nodes, [&](const NodeName& name) {
    return has_room_for_some(ledger.nodes().at(name), need, horizon);
  });
}

Line::Line(const Line& other)
    : searches(other.searches),
      waiters_(other.waiters_),
      shapes_(other.shapes_),
      skewed_(other.skewed_),
      crowds_(other.crowds_),
      lanes_(other.lanes_),
      holders_(other.holders_) {
  if (!other.gained_ || !other.gained_->empty()) gained_.reset();
  std::map<const Crowd*, Crowd*> copies;
  for (const auto& [hurdle, crowd] : other.crowds_) copies[&crowd] = &crowds_.at(hurdle);
  for (auto& [key, shape] : shapes_) shape.crowd = copies[shape.crowd];
}

void Line::set(const Cluster& cluster, Serial gang, const Need* need) {
  const auto old = waiters_.find(gang);
  const bool waited = old != waiters_.end() && !old->second.turn.spare;
  const Instant since = waited ? old->second.since : cluster.now.boot;
  remove(gang);
  if (need == nullptr) return;
  add({need->shape(), turn_of(cluster, gang, *need), since}, *need);
  lanes_.at(need->queue).fifo = cluster.ledger().queue(need->queue).terms.fifo;
}

void Line::add(const Waiter& waiter, const Need& need) {
  waiters_.emplace(waiter.turn.gang, waiter);
  if (waiter.turn.share > 0) holders_.insert(waiter.turn.gang);
  Shape& shape = shapes_[waiter.shape];
  if (shape.gangs.empty()) {
    shape.need = need;
    if (limits_skew(need)) skewed_.insert(waiter.shape);
  } else {
    unlist(shape);
  }
  shape.gangs.insert(waiter.turn);
  shape.crowd = nullptr;
  list(shape, true);
}

void Line::remove(Serial gang) {
  const auto waiter = waiters_.extract(gang);
  if (!waiter) return;
  holders_.erase(gang);
  const auto entry = shapes_.find(waiter.mapped().shape);
  Shape& shape = entry->second;
  const bool called = unlist(shape);
  shape.gangs.erase(waiter.mapped().turn);
  if (!shape.gangs.empty()) return list(shape, called);
  if (lanes_.at(shape.need.queue).heads.empty()) lanes_.erase(shape.need.queue);
  skewed_.erase(entry->first);
  shapes_.erase(entry);
}

bool Line::unlist(const Shape& shape) {
  const Turn& head = *shape.gangs.begin();
  Lane& lane = lanes_.at(shape.need.queue);
  lane.heads.erase(head);
  const bool called = lane.called.erase(head) > 0;
  if (shape.crowd == nullptr) return called;
  std::set<Turn>& others = shape.crowd->heads.at(shape.need.queue);
  others.erase(head);
  if (others.empty()) {
    shape.crowd->heads.erase(shape.need.queue);
  } else if (called) {
    lane.called.insert(*others.begin());
  }
  return called;
}

void Line::list(const Shape& shape, bool called) {
  const Turn& head = *shape.gangs.begin();
  Lane& lane = lanes_[shape.need.queue];
  lane.heads.emplace(head, waiting_since(head.gang));
  if (shape.crowd == nullptr) return void(lane.called.insert(head));
  std::set<Turn>& heads = shape.crowd->heads[shape.need.queue];
  if (!heads.empty() && lane.called.erase(*heads.begin()) > 0) called = true;
  heads.insert(head);
  if (called) lane.called.insert(*heads.begin());
}

void Line::release(Shape& shape) {
  unlist(shape);
  shape.crowd = nullptr;
  list(shape, true);
}

void Line::call(const Crowd& crowd) {
  for (const auto& [queue, heads] : crowd.heads) lanes_.at(queue).called.insert(*heads.begin());
}

void Line::send_home(const Crowd& crowd) {
  for (const auto& [queue, heads] : crowd.heads) lanes_.at(queue).called.erase(*heads.begin());
}

bool Line::may_have_room(const Crowd& crowd) const {
  return !gained_ || pods_fitting(*gained_, crowd.need, crowd.pods_short) == crowd.pods_short;
}

// Room that nobody took brings those that need more a little nearer.
void Line::credit_leftovers() {
  for (auto& [hurdle, crowd] : crowds_) {
    if (!gained_ || gained_->empty() || hurdle.kind != Hurdle::Kind::kNodes) break;
    if (crowd.pods_short > 1) crowd.pods_short -= pods_fitting(*gained_, crowd.need, crowd.pods_short - 1);
  }
  gained_.emplace();
}

bool Line::could_lift(const Ledger& ledger, const Touched& touched, Hurdle::Kind kind,
                      const Crowd& crowd) const {
  if (crowd.pods_short > 0) return may_have_room(crowd);
  if (kind != Hurdle::Kind::kQueue) return could_help(ledger, touched, crowd.need, Horizon::kSoon);
  return touched.queues.contains(crowd.need.queue) || !ledger.guaranteed().empty();
}

void Line::call_up(const Cluster& cluster, const Touched& touched) {
  if (touched.empty()) return;
  if (touched.terms) {
    for (auto& [queue, lane] : lanes_) lane.fifo = cluster.ledger().queue(queue).terms.fifo;
    for (const Serial gang : std::set(holders_)) {
      const Need need = shape_with(gang).need;
      set(cluster, gang, &need);
    }
    return call_up_all();
  }
  const Ledger& ledger = cluster.ledger();
  if (gained_ && gained_->size() + touched.nodes.size() > kNodesWorthChecking) gained_.reset();
  for (const NodeName& name : touched.nodes) {
    if (gained_) gained_->push_back(&ledger.nodes().at(name));
  }
  const auto call_while = [&](auto each, const auto& is_concerned, const auto& may_have_lifted) {
    while (each != crowds_.end() && is_concerned(each->first)) {
      if (may_have_lifted(each->first, each->second)) call(each->second);
      each = each->second.heads.empty() ? crowds_.erase(each) : std::next(each);
    }
  };
  call_while(
      crowds_.begin(), [](const Hurdle& at) { return at.kind != Hurdle::Kind::kQuota; },
      [&](const Hurdle& at, const Crowd& crowd) { return could_lift(ledger, touched, at.kind, crowd); });
  for (const NamespaceName& name : touched.quotas) {
    call_while(
        crowds_.lower_bound({Hurdle::Kind::kQuota, name}),
        [&](const Hurdle& at) { return at.name_space == name; },
        [](const Hurdle&, const Crowd&) { return true; });
  }
}

void Line::call_up_all() {
  gained_.reset();
  std::erase_if(crowds_, [](const auto& each) { return each.second.heads.empty(); });
  for (const auto& [hurdle, crowd] : crowds_) call(crowd);
}

void Line::call_up_skewed() {
  for (const std::string& key : skewed_) release(shapes_.at(key));
}

void Line::call_up_claimants(const Cluster& cluster) {
  if (!searches.begin_round(cluster, shapes_.size())) return;
  const FairShares shares(cluster.ledger());
  for (auto& [key, shape] : shapes_) {
    if (searches.has_turn(key) && !Entitlement::all_of(cluster, shares, shape.need).empty()) release(shape);
  }
}

void Line::dismiss(const Cluster& cluster, Serial gang) {
  Shape& shape = shapes_.at(shape_of(gang));
  if (!shape.need.relations.empty() || !cluster.ledger().terms_in_force().empty()) {
    const Need need = need_of(cluster, gang).value();
    if (need.relations != shape.need.relations) return set(cluster, gang, &need);
  }
  const Hurdle hurdle = hurdle_of(cluster, shape.need);
  const auto [entry, is_new] = crowds_.try_emplace(hurdle);
  Crowd& crowd = entry->second;
  if (is_new) crowd.need = shape.need;
  unlist(shape);
  shape.crowd = &crowd;
  list(shape, false);
  if (hurdle.kind == Hurdle::Kind::kNodes && !limits_skew(shape.need))
    crowd.pods_short = pods_short(cluster, shape.need);
  share_refusal(cluster, crowd, shape.need);
}

void Line::share_refusal(const Cluster& cluster, Crowd& crowd, const Need& refused) {
  std::optional<std::vector<const Reservation*>> reserved;
  for (const auto& [queue, heads] : crowd.heads) {
    if (queue != refused.queue && !reserved) reserved = nodes_reserved_against(cluster, refused);
    if (queue == refused.queue ||
        nodes_reserved_against(cluster, shape_with(heads.begin()->gang).need) == *reserved) {
      lanes_.at(queue).called.erase(*heads.begin());
    } else {
      crowd.pods_short = std::min(crowd.pods_short, 1);
    }
  }
}

void Line::rank_queues(const Ledger& ledger, const FairShares& shares) {
  for (auto& [queue, lane] : lanes_) lane.turn = turn_of(ledger, shares, queue);
}

const Turn* Line::next_in(Lane& lane) {
  // A shape that was held up has let calls go by, so what it last lacked says nothing.
  if (lane.is_strict()) {
    const Serial first = lane.heads.begin()->first.gang;
    if (std::exchange(lane.first_tried, first) != first) call_up(first);
    return !lane.called.empty() && lane.called.begin()->gang == first ? &*lane.called.begin() : nullptr;
  }
  if (std::exchange(lane.first_tried, {})) {
    for (const auto& [head, since] : std::map(lane.heads)) call_up(head.gang);
  }
  return lane.called.empty() ? nullptr : &*lane.called.begin();
}

bool Line::is_held_up(Serial gang) const {
  const Lane& lane = lanes_.at(shape_with(gang).need.queue);
  return lane.is_strict() && lane.heads.begin()->first.gang != gang;
}

std::optional<Serial> Line::next() {
  while (true) {
    std::optional<Place> first;
    for (auto& [queue, lane] : lanes_) {
      const Turn* turn = next_in(lane);
      if (turn == nullptr) continue;
      const Place place{lane.turn, *turn};
      if (!first || place < *first) first = place;
    }
    if (!first) {
      credit_leftovers();
      return std::nullopt;
    }
    // Those before it have usually taken the room that it was called up for.
    const Crowd* crowd = shape_with(first->turn.gang).crowd;
    if (crowd == nullptr || may_have_room(*crowd)) return first->turn.gang;
    send_home(*crowd);
  }
}

bool Line::has_rival(Serial gang) const {
  std::size_t called = 0;
  for (const auto& [queue, lane] : lanes_) called += lane.called.size();
  return called > 1 || shape_with(gang).gangs.size() > 1;
}

std::vector<Serial> Line::ahead_of(Serial gang, Instant since, const std::set<std::string>& skipped) const {
  const Place own{lanes_.at(shape_with(gang).need.queue).turn, waiters_.at(gang).turn};
  std::vector<Place> places;
  for (const auto& [queue, lane] : lanes_) {
    int seen = 0;
    for (const auto& [head, waiting] : lane.heads) {
      const Place place{lane.turn, head};
      if (head.spare || !(place < own) || is_held_up(head.gang)) break;
      if (skipped.contains(shape_of(head.gang))) continue;
      if (waiting <= since) places.push_back(place);
      if (++seen == kFrontOfQueue) break;
    }
  }
  return in_order(std::move(places));
}

}  // namespace picket::sched
