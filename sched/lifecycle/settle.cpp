#include "sched/lifecycle/settle.h"

#include "sched/lifecycle/binding.h"
#include "sched/lifecycle/eviction.h"
#include "sched/lifecycle/jobs.h"
#include "sched/lifecycle/nodes.h"
#include "sched/lifecycle/pods.h"
#include "sched/lifecycle/policies.h"
#include "sched/lifecycle/reserving.h"
#include "sched/lifecycle/respite.h"

namespace picket::sched {
namespace {

void run_timers(Cluster& cluster) {
  while (const std::optional<Serial> due = cluster.take_due()) {
    const Pod* pod = std::get_if<Pod>(cluster.records().find(*due));
    if (pod == nullptr || !(is_deleted(*pod) || has_outcome(*pod))) {
      end_backoff(cluster, *due);
    } else if (pod->status.task == TaskStatus::kUnknown) {
      give_up_on(cluster, *due);
    }
  }
}

std::set<Serial> tend_and_take_stirred(Cluster& cluster) {
  tend_jobs(cluster);
  return cluster.take_stirred();
}

// Brings the phases and the places in line of changed gangs up to date. Returns those that hold a promise.
std::set<Serial> review_gangs(Cluster& cluster, Line& line) {
  std::set<Serial> promised;
  for (std::set<Serial> stirred; !(stirred = tend_and_take_stirred(cluster)).empty();) {
    for (const Serial serial : stirred) {
      const auto gang = cluster.gangs().find(serial);
      const bool exists = gang != cluster.gangs().end();
      if (exists && gang->second.makes_pods) advance_job(cluster, serial);
      if (exists && gang->second.promised > 0) promised.insert(serial);
      const Result<Need, Obstacle> need =
          exists && gang->second.promised == 0 ? need_of(cluster, serial) : Need();
      line.set(cluster, serial, need && !need->batches.empty() ? &*need : nullptr);
    }
  }
  return promised;
}

void add_promises_affected(const Cluster& cluster, const Touched& touched, std::set<Serial>& gangs) {
  for (const NodeName& node : touched.nodes) {
    for (const Serial pod : cluster.ledger().nodes().at(node).promised) gangs.insert(cluster.gang_of(pod));
  }
  if (touched.empty()) return;
  for (const Serial serial : cluster.promised_gangs()) {
    if (gangs.contains(serial)) continue;
    const Need need = promise_to(cluster.gangs().at(serial)).need;
    if (could_help(cluster.ledger(), touched, need, Horizon::kNow)) gangs.insert(serial);
  }
}

// Gangs that hold a promise have first call on new room. What they give up goes to the line.
void review_promises(Cluster& cluster, Line& line) {
  while (true) {
    std::set<Serial> gangs = review_gangs(cluster, line);
    const Touched touched = cluster.take_touched();
    if (gangs.empty() && touched.empty()) return;
    add_promises_affected(cluster, touched, gangs);
    // Where there is no longer enough for all, the youngest lose theirs.
    for (const Serial gang : std::vector(gangs.rbegin(), gangs.rend())) {
      if (!promise_holds(cluster, gang)) withdraw_promise(cluster, gang);
    }
    for (const Serial gang : gangs) {
      if (!cluster.promised_gangs().contains(gang)) continue;
      if (auto decision = improve_promise(cluster, gang)) carry_out(cluster, gang, std::move(*decision));
    }
    line.call_up(cluster, touched);
  }
}

// Gangs that compete for spare room grow a pod at a time, so that the smallest share is always next.
Need next_need(const Cluster& cluster, const Line& line, Serial gang) {
  Need need = need_of(cluster, gang).value();
  if (need.spare && line.has_rival(gang)) {
    for (Batch& batch : need.batches) batch.count = 1;
  }
  return need;
}

void serve_line(Cluster& cluster, Line& line) {
  const FairShares shares(cluster.ledger());
  line.rank_queues(cluster.ledger(), shares);
  while (const std::optional<Serial> gang = line.next()) {
    const Need need = next_need(cluster, line, *gang);
    if (std::optional<Decision> decision = plan_gang(cluster, *gang, need)) {
      if (reserve_ahead_of(cluster, line, *gang)) continue;
      grant_respite_if_due(cluster, shares, *gang, need);
      carry_out(cluster, *gang, std::move(*decision));
      review_gangs(cluster, line);
      renew_reservations(cluster, line);
      line.call_up_skewed();
      line.rank_queues(cluster.ledger(), shares);
    } else if (preempt_for(cluster, line, shares, *gang, need)) {
      return;  // Evicting frees room and moves the shares, so all must be reviewed.
    } else {
      line.dismiss(cluster, *gang);
    }
  }
  // Placing only takes room, so it gives the line no reason to try again. But a promise that stood on idle
  // room may now have to wait for a release, and could do better elsewhere.
  const Touched touched = cluster.take_touched();
  for (const NodeName& node : touched.nodes) {
    for (const Serial pod : cluster.ledger().nodes().at(node).promised) cluster.stir(cluster.gang_of(pod));
  }
}

void finish_namespaces(Cluster& cluster) {
  for (const NamespaceName& name : std::set(cluster.terminating())) {
    if (!cluster.records().list(Kind::kPod, name, 1).empty()) continue;
    cluster.erase(metadata_of(*cluster.records().find(ref_of(name))).created_in);
  }
}

}  // namespace

void settle(Cluster& cluster, Line& line) {
  run_timers(cluster);
  enforce_taints(cluster);
  tend_jobs(cluster);
  release_broken_gangs(cluster);
  shrink_to_limits(cluster);
  give_way_if_due(cluster, line);
  end_respites(cluster, line);
  while (true) {
    review_promises(cluster, line);
    renew_reservations(cluster, line);
    line.call_up_claimants(cluster);
    if (!line.next()) break;
    serve_line(cluster, line);
  }
  line.searches.end_step();
  finish_namespaces(cluster);
}

}  // namespace picket::sched
