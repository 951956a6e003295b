#include "sched/why/outlook.h"

#include <algorithm>

#include "base/overloaded.h"
#include "base/text.h"
#include "sched/endings.h"
#include "sched/placement/diagnose.h"
#include "sched/placement/order.h"
#include "sched/pulls.h"
#include "sched/silent_nodes.h"
#include "sched/why/offers.h"

namespace picket::sched {
namespace {

constexpr std::size_t kNeedsListed = 4;
constexpr std::size_t kAheadListed = 3;

std::string pods_text(std::int32_t count) { return fmt::format("{} pod{}", count, count == 1 ? "" : "s"); }

std::string title_at(const Cluster& cluster, Serial gang) {
  const Ref ref = ref_of(cluster.records().at(gang));
  return fmt::format("{} {}/{}", name_of(ref.kind), ref.name_space, ref.name);
}

Occupants occupants_in(const Cluster& cluster, const RoomHolders& holders) {
  Occupants occupants{.count = static_cast<std::int32_t>(holders.first.size()) + holders.more};
  for (const RoomHolder& holder : holders.first)
    occupants.first.push_back(occupant_of(cluster, holder.serial));
  return occupants;
}

// Where an obstacle has figures, they go into a table, and its message need not repeat them.
Hindrance hindrance_of(const Cluster& cluster, const Obstacle& obstacle) {
  Explanation explanation = render(obstacle);
  Hindrance hindrance{std::move(explanation.reason), std::move(explanation.message)};
  const auto over_quota = [&](const OverQuota& over) {
    hindrance.message = fmt::format("quota {} has too little left{}", over.quota, afterword(over.hope));
    for (const OverQuota::Excess& each : over.excesses) {
      const Amount used = each.used.amount() - each.releasing.amount() + each.promised.amount();
      hindrance.overruns.push_back(
          {each.key, each.requested, used == each.used.amount() ? each.used : Quantity(used), each.limited});
    }
    hindrance.holders = occupants_in(cluster, over.holders);
  };
  const auto over_queue = [&](const OverQueue& over) {
    if (over.limit != QueueLimit::kCapability) return;
    hindrance.message =
        fmt::format("queue {} has too little of its capability left{}", over.queue, afterword(over.hope));
    hindrance.overruns.push_back({over.resource, over.requested, over.used, over.capability});
    hindrance.holders = occupants_in(cluster, over.holders);
  };
  const auto no_room = [&](const NoRoom& room) {
    const std::string of_task = room.role.empty() ? "" : " of task " + room.role.text;
    hindrance.message = room.needed == 1
                            ? fmt::format("no node has room for the pod{} that it needs", of_task)
                            : fmt::format("the nodes have room for {} of the {}{} that it needs", room.fitted,
                                          pods_text(room.needed), of_task);
    hindrance.message += afterword(room.hope);
  };
  const auto promised = [&](const Promised& promise) {
    hindrance.message = "the room that it is promised is still being released";
    hindrance.holders = occupants_in(cluster, promise.releasing);
  };
  std::visit(Overloaded{over_quota, over_queue, no_room, promised, [](const auto&) {}}, obstacle);
  return hindrance;
}

void add_stuck_pods(const Cluster& cluster, Outlook& outlook) {
  std::set<std::pair<NamespaceName, ObjectName>> listed;
  for (const TaskNeed& need : outlook.needs) {
    if (need.room_for == need.pods) continue;
    for (const NodeOffer& offer : need.nodes) {
      for (const Occupant& pod : offer.holders.first) listed.emplace(pod.name_space, pod.name);
    }
  }
  std::size_t added = 0;
  for (const Serial serial : cluster.ledger().stuck()) {
    const Pod& pod = cluster.records().pod(serial);
    if (!listed.contains({pod.metadata.name_space, pod.metadata.name})) continue;
    const Teardown& teardown = *pod.status.teardown;
    outlook.obstacles.push_back(
        {.reason = "StuckPod",
         .message = fmt::format("a pod that will not die ({}) keeps room that is promised to nobody. {}",
                                name_of(teardown.cause), teardown.remedy),
         .holders = {{occupant_of(cluster, serial)}, 1}});
    if (++added == RoomHolders::kShown) return;
  }
}

PlaceInLine place_in_line(const Cluster& cluster, Serial own) {
  const std::vector<Serial> line = gangs_in_line(cluster);
  const auto ahead = static_cast<std::size_t>(std::ranges::find(line, own) - line.begin());
  PlaceInLine place{static_cast<std::int32_t>(ahead + 1), static_cast<std::int32_t>(line.size())};
  for (std::size_t i = 0; i < std::min(ahead, kAheadListed); ++i)
    place.ahead.push_back(title_at(cluster, line[i]));
  return place;
}

// Returns how many more members it would run if it could, beyond its minimum.
std::int32_t add_needs(const Cluster& cluster, Serial gang, NodesListed listed, Outlook& outlook) {
  for (const Obstacle& obstacle : obstacles_to(cluster, gang))
    outlook.obstacles.push_back(hindrance_of(cluster, obstacle));
  const Result<Need, Obstacle> need = need_of(cluster, gang);
  if (!need || need->batches.empty() || cluster.gangs().at(gang).promised > 0) return 0;
  for (const Batch& batch : need->batches) {
    if (outlook.needs.size() == kNeedsListed) {
      ++outlook.unlisted_needs;
    } else {
      outlook.needs.push_back(survey_nodes(cluster, batch, listed));
    }
  }
  add_stuck_pods(cluster, outlook);
  outlook.line = place_in_line(cluster, gang);
  return need->spare ? need->size() : 0;
}

Whereabouts whereabouts_of(const Cluster& cluster, const std::set<Serial>& pods, NodesListed listed) {
  Whereabouts placed;
  for (const Serial serial : pods) {
    const Pod& pod = cluster.records().pod(serial);
    if (pod.status.task == TaskStatus::kPending || has_outcome(pod) || is_deleted(pod)) continue;
    ++placed.pods_by_node[charges_of(pod).node];
    ++placed.pods;
  }
  placed.nodes = static_cast<std::int32_t>(placed.pods_by_node.size());
  if (listed == NodesListed::kFew && placed.pods_by_node.size() > kNodesListed)
    placed.pods_by_node.erase(std::next(placed.pods_by_node.begin(), kNodesListed),
                              placed.pods_by_node.end());
  return placed;
}

// One pod stands for all, since the members of a gang mostly go wrong alike.
void add_first_fault(const Cluster& cluster, const std::set<Serial>& pods, Outlook& outlook) {
  const bool failed = outlook.state == Prospect::kFailed;
  for (const Serial serial : pods) {
    const Pod& pod = cluster.records().pod(serial);
    if (is_deleted(pod) || (failed ? pod.status.phase != PodPhase::kFailed : has_outcome(pod))) continue;
    const std::string cause = failed ? cause_of_failure(pod.status) : cause_of_backoff(pod.status);
    if (cause.empty()) continue;
    outlook.obstacles.push_back({failed ? "ContainerFailed" : "CrashLoopBackOff",
                                 fmt::format("pod {}: {}", pod.metadata.name, cause)});
    return;
  }
}

// One pod stands for all here too.
std::vector<std::string> reruns_in(const Cluster& cluster, const Object& owner, const Gang& gang) {
  const Job* job = std::get_if<Job>(&owner);
  std::vector<std::string> reruns = job != nullptr ? reruns_of(job->status) : std::vector<std::string>();
  for (const Serial serial : gang.pods) {
    const Pod& pod = cluster.records().pod(serial);
    const std::vector<std::string> restarts = container_restarts_of(pod.status);
    for (const std::string& restart : restarts)
      reruns.push_back(fmt::format("pod {}: {}", pod.metadata.name, restart));
    if (!restarts.empty()) break;
  }
  return reruns;
}

Prospect prospect_of(const Pod& pod) {
  if (has_outcome(pod))
    return pod.status.phase == PodPhase::kFailed ? Prospect::kFailed : Prospect::kCompleted;
  if (is_deleted(pod)) return Prospect::kStopping;
  if (pod.status.task == TaskStatus::kPipelined) return Prospect::kPromised;
  if (pod.status.task == TaskStatus::kPending) return Prospect::kWaiting;
  return has_started(pod) ? Prospect::kRunning : Prospect::kStarting;
}

Prospect prospect_of(const Object& owner, const Gang& gang) {
  const Headcount& members = gang.members;
  const std::int32_t live = members.pending + members.running + members.unknown;
  if (const auto* job = std::get_if<Job>(&owner)) {
    const JobPhase phase = job->status.state.phase;
    if (phase == JobPhase::kTerminated) return Prospect::kTerminated;
    if (is_over(phase)) return phase == JobPhase::kCompleted ? Prospect::kCompleted : Prospect::kFailed;
    if (is_suspended(phase)) return Prospect::kSuspended;
    if (!is_active(phase)) return phase == JobPhase::kRestarting ? Prospect::kWaiting : Prospect::kStopping;
  } else if (live == 0 && members.begun >= std::max(gang.minimum, 1)) {
    return members.failed > 0 ? Prospect::kFailed : Prospect::kCompleted;
  }
  if (gang.promised > 0) return Prospect::kPromised;
  if (gang.starting > 0) return Prospect::kStarting;
  const bool whole = members.ready + members.failed >= gang.minimum && members.ready > members.succeeded;
  if (!whole) return Prospect::kWaiting;
  return members.running + members.unknown > 0 ? Prospect::kRunning : Prospect::kStarting;
}

std::string placed_text(const Whereabouts& placed) {
  std::vector<std::string> nodes;
  nodes.reserve(placed.pods_by_node.size());
  for (const auto& [node, count] : placed.pods_by_node)
    nodes.push_back(placed.pods == placed.nodes || placed.nodes == 1 ? node.text
                                                                     : fmt::format("{} ({})", node, count));
  const std::int64_t more = placed.nodes - std::ssize(nodes);
  return fmt::format("{} on {}{}", pods_text(placed.pods), join(nodes, ", "),
                     more > 0 ? fmt::format(" and {} more nodes", more) : "");
}

std::string summary_of(const Outlook& outlook, const Headcount& members, std::int32_t spares) {
  const std::string results =
      fmt::format("{} succeeded, {} failed", pods_text(members.succeeded), members.failed);
  const std::string more = spares > 0 ? fmt::format("; {} more must wait", spares) : "";
  switch (outlook.state) {
    case Prospect::kWaiting:
      if (outlook.obstacles.empty()) return "is about to be placed";
      return "is waiting: " + outlook.obstacles.front().message;
    case Prospect::kPromised:
      return "is promised room: " + placed_text(outlook.placed);
    case Prospect::kStarting:
      return "is starting: " + placed_text(outlook.placed) + more;
    case Prospect::kRunning:
      return "is running: " + placed_text(outlook.placed) + more;
    case Prospect::kStopping:
      return "has been told to stop";
    case Prospect::kCompleted:
      return "has completed: " + results;
    case Prospect::kSuspended:
      return "is suspended, until `picket resume`";
    case Prospect::kTerminated:
      return "was terminated: " + results;
    case Prospect::kFailed:
      break;
  }
  return "has failed: " + results;
}

}  // namespace

Outlook outlook_of(const Cluster& cluster, Serial serial, NodesListed listed) {
  const Object& object = cluster.records().at(serial);
  const Ref ref = ref_of(object);
  Outlook outlook{ref.kind, ref.name_space, ref.name};
  const Pod* pod = std::get_if<Pod>(&object);
  const auto gang = cluster.gangs().find(pod != nullptr ? cluster.gang_of(serial) : serial);
  if (gang != cluster.gangs().end()) {
    outlook.queue = gang->second.queue;
    outlook.priority = gang->second.rank.priority;
  }

  Headcount members;
  if (pod != nullptr) {
    members.add(*pod, 1);
    outlook.state = prospect_of(*pod);
    outlook.placed = whereabouts_of(cluster, {serial}, listed);
  } else {
    members = gang->second.members;
    outlook.state = prospect_of(object, gang->second);
    outlook.placed = whereabouts_of(cluster, gang->second.pods, listed);
  }
  const bool may_wait = pod != nullptr ? is_unplaced(*pod) : outlook.state < Prospect::kStopping;
  const std::int32_t spares = may_wait ? add_needs(cluster, gang->first, listed, outlook) : 0;
  if (pod != nullptr && pod->status.teardown) {
    const Teardown& teardown = *pod->status.teardown;
    outlook.obstacles.push_back(
        {"StuckPod", fmt::format("it will not die ({}). {}", name_of(teardown.cause), teardown.remedy)});
  }
  const Job* job = std::get_if<Job>(&object);
  if (job != nullptr && gang->second.halted && outlook.state != Prospect::kCompleted)
    outlook.obstacles.push_back({job->status.state.reason, job->status.state.message});
  outlook.summary = summary_of(outlook, members, spares);
  if (std::string pull = gang != cluster.gangs().end() ? pull_in(cluster, gang->first) : ""; !pull.empty())
    outlook.obstacles.push_back({kPulling, std::move(pull)});
  const std::set<Serial> itself{serial};
  const std::set<Serial>& pods = pod != nullptr ? itself : gang->second.pods;
  if (std::string silence = silent_node_of(cluster, pods); !silence.empty())
    outlook.obstacles.push_back({kNodeSilent, std::move(silence)});
  add_first_fault(cluster, pods, outlook);
  outlook.reruns = pod != nullptr ? reruns_of(pod->status) : reruns_in(cluster, object, gang->second);
  return outlook;
}

}  // namespace picket::sched
