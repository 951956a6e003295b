#include "agent/leader/requests/watch_order.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace picket::agent {
namespace {

void assign_unused_revisions(std::vector<OrderedChange>& changes, sched::Revision from, sched::Revision to) {
  std::set<sched::Revision> unused;
  for (sched::Revision each = from.next(); each <= to; each = each.next()) unused.insert(unused.end(), each);
  std::map<sched::Ref, sched::Serial> created;
  std::vector<OrderedChange*> deleted;
  for (OrderedChange& change : changes) {
    unused.erase(change.revision);
    if (change.type == WatchType::kDeleted) deleted.push_back(&change);
    if (change.type == WatchType::kAdded && change.revision)
      created[sched::ref_of(*change.object)] = sched::metadata_of(*change.object).created_in;
  }
  const auto take_below = [&](sched::Revision limit) {
    const auto above = unused.lower_bound(limit);
    return above == unused.begin() ? to : unused.extract(std::prev(above)).value();
  };

  // The scheduler spent a revision on each deletion, so there are enough for these two rounds.
  for (OrderedChange* change : deleted) {
    if (const auto successor = created.find(sched::ref_of(*change->object)); successor != created.end())
      change->revision = take_below(successor->second);
  }
  // Whoever deleted an object may watch from the last revision that it had.
  std::ranges::stable_sort(deleted, std::greater(), [](const OrderedChange* change) {
    return sched::metadata_of(*change->object).revision;
  });
  for (OrderedChange* change : deleted) {
    if (!change->revision) change->revision = take_below(to.next());
  }
  for (OrderedChange& change : std::views::reverse(changes)) {
    if (!change.revision) change.revision = take_below(to.next());
  }
}

}  // namespace

void put_in_order(std::vector<OrderedChange>& changes, sched::Revision from, sched::Revision to) {
  if (std::ranges::count(changes, sched::Revision(), &OrderedChange::revision) > 0)
    assign_unused_revisions(changes, from, to);
  std::ranges::stable_sort(changes, {}, &OrderedChange::revision);
}

}  // namespace picket::agent
