#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "sched/model/object.h"

// A job's pods, retained pods included, without the details of how to start them.
namespace picket::sched {

struct PodPageRequest {
  Ref job;
  Revision seen;
  // Pods that hold no resources are left out unless they have changed since `seen`, or the job has finished
  // since.
  bool skip_seen = false;
  Serial after;          // The `resume_after` of the page before.
  bool bounded = false;  // The page may end early, so that it takes little time.
};

using ReplicaRank = Number<struct ReplicaRankTag>;  // Orders a job's replicas by role and index.

// Pages go by age, which a change between two pages cannot reorder.
struct PodPage {
  std::vector<Pod> pods;
  std::vector<ReplicaRank> ranks;  // Of each pod.
  Serial resume_after;             // Set if the page has ended early.
  bool rest_has_changed = false;   // Of a first page: a pod of a later one is newer than `seen`.
};

// Puts pods that are in order of age in order of role, index and age.
template <class Pods>
void sort_by_rank(Pods&& pods, const std::vector<ReplicaRank>& ranks) {
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t each) { return ranks[each]; });
  std::vector<std::ranges::range_value_t<Pods>> sorted;
  sorted.reserve(order.size());
  for (const std::size_t each : order) sorted.push_back(std::move(pods[each]));
  std::ranges::move(sorted, pods.begin());
}

}  // namespace picket::sched
