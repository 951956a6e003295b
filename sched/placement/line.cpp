#include "sched/placement/line.h"

#include <algorithm>

#include "sched/placement/entitlement.h"
#include "sched/placement/fit.h"

namespace picket::sched {
namespace {

// With more nodes than this, looking at each would cost more than trying to place the gang.
constexpr std::size_t kNodesWorthChecking = 16;
// The gangs behind so many shapes come to the front in their turn.
constexpr int kFrontOfQueue = 8;

bool limits_skew(const Need& need) {
  return std::ranges::any_of(need.batches,
                             [](const Batch& batch) { return batch.demand->rules.limits_skew(); });
}

}  // namespace

bool could_help(const Ledger& ledger, const Touched& touched, const Need& need, Horizon horizon) {
  if (touched.terms || touched.queues.contains(need.queue)) return true;
  // What any queue gives back on any node may lift what guarantees withhold.
  if (!ledger.guaranteed().empty()) return true;
  if (need.charges_quota && touched.quotas.contains(need.name_space)) return true;
  if (touched.nodes.size() > kNodesWorthChecking || limits_skew(need)) return true;
  for (const NodeName& name : touched.nodes) {
    const NodeAccount& node = ledger.nodes().at(name);
    const auto fits = [&](const Share& share) { return share.amount <= node.free(share.dimension, horizon); };
    for (const Batch& batch : need.batches) {
      if (std::ranges::all_of(batch.demand->request, fits)) return true;
    }
  }
  return false;
}

void Line::set(const Cluster& cluster, Serial gang, const Need* need) {
  const auto old = waiters_.find(gang);
  const bool waited = old != waiters_.end() && !old->second.turn.spare;
  const Instant since = waited ? old->second.since : cluster.now.boot;
  remove(gang);
  if (need != nullptr) add({need->shape(), turn_of(cluster, gang, *need), since}, *need);
}

void Line::add(const Waiter& waiter, const Need& need) {
  waiters_.emplace(waiter.turn.gang, waiter);
  if (waiter.turn.share > 0) holders_.insert(waiter.turn.gang);
  Lane& lane = lanes_[need.queue];
  Shape& shape = shapes_[waiter.shape];
  if (shape.gangs.empty()) {
    shape.need = need;
    if (limits_skew(need)) skewed_.insert(waiter.shape);
  } else {
    lane.heads.erase(*shape.gangs.begin());
    lane.called.erase(*shape.gangs.begin());
  }
  shape.gangs.insert(waiter.turn);
  const Turn& head = *shape.gangs.begin();
  lane.heads.emplace(head, waiting_since(head.gang));
  lane.called.insert(head);
}

void Line::remove(Serial gang) {
  const auto waiter = waiters_.extract(gang);
  if (!waiter) return;
  holders_.erase(gang);
  const auto shape = shapes_.find(waiter.mapped().shape);
  std::set<Turn>& gangs = shape->second.gangs;
  const auto entry = lanes_.find(shape->second.need.queue);
  Lane& lane = entry->second;
  lane.heads.erase(*gangs.begin());
  const bool called = lane.called.erase(*gangs.begin()) > 0;
  gangs.erase(waiter.mapped().turn);
  if (gangs.empty()) {
    skewed_.erase(shape->first);
    shapes_.erase(shape);
    if (lane.heads.empty()) lanes_.erase(entry);
    return;
  }
  lane.heads.emplace(*gangs.begin(), waiting_since(gangs.begin()->gang));
  if (called) lane.called.insert(*gangs.begin());
}

void Line::call_up(const Cluster& cluster, const Touched& touched) {
  if (touched.empty()) return;
  if (touched.terms) {
    for (const Serial gang : std::set(holders_)) {
      const Need need = shape_with(gang).need;
      set(cluster, gang, &need);
    }
  }
  for (const auto& [key, shape] : shapes_) {
    if (could_help(cluster.ledger(), touched, shape.need, Horizon::kSoon))
      lanes_.at(shape.need.queue).called.insert(*shape.gangs.begin());
  }
}

void Line::call_up_all() {
  for (auto& [queue, lane] : lanes_) {
    for (const auto& [head, since] : lane.heads) lane.called.insert(lane.called.end(), head);
  }
}

void Line::call_up_skewed() {
  for (const std::string& key : skewed_) {
    const Shape& shape = shapes_.at(key);
    lanes_.at(shape.need.queue).called.insert(*shape.gangs.begin());
  }
}

void Line::call_up_claimants(const Cluster& cluster) {
  if (!searches.begin_round(cluster, shapes_.size())) return;
  const FairShares shares(cluster.ledger());
  for (const auto& [key, shape] : shapes_) {
    if (searches.has_turn(key) && !Entitlement::all_of(cluster, shares, shape.need).empty())
      lanes_.at(shape.need.queue).called.insert(*shape.gangs.begin());
  }
}

void Line::dismiss(const Cluster& cluster, Serial gang) {
  const Shape& shape = shape_with(gang);
  if (!shape.need.relations.empty() || !cluster.ledger().terms_in_force().empty()) {
    const Need need = need_of(cluster, gang).value();
    if (need.relations != shape.need.relations) return set(cluster, gang, &need);
  }
  lanes_.at(shape.need.queue).called.erase(*shape.gangs.begin());
}

void Line::rank_queues(const Ledger& ledger, const FairShares& shares) {
  for (auto& [queue, lane] : lanes_) lane.turn = turn_of(ledger, shares, queue);
}

bool Line::has_called() const {
  return std::ranges::any_of(lanes_, [](const auto& lane) { return !lane.second.called.empty(); });
}

std::optional<Serial> Line::next() const {
  std::optional<Place> first;
  for (const auto& [queue, lane] : lanes_) {
    if (lane.called.empty()) continue;
    const Place place{lane.turn, *lane.called.begin()};
    if (!first || place < *first) first = place;
  }
  return first ? std::optional(first->turn.gang) : std::nullopt;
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
      if (head.spare || !(place < own)) break;
      if (skipped.contains(shape_of(head.gang))) continue;
      if (waiting <= since) places.push_back(place);
      if (++seen == kFrontOfQueue) break;
    }
  }
  return in_order(std::move(places));
}

}  // namespace picket::sched
