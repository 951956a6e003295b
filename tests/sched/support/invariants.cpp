#include <gtest/gtest.h>

#include <algorithm>

#include "sched/kinds/registry.h"
#include "sched/quota/scopes.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

using enum TaskStatus;

bool is_one_of(const Pod& pod, std::initializer_list<TaskStatus> statuses) {
  return std::ranges::count(statuses, pod.status.task) > 0;
}

bool holds_room(const Pod& pod) {
  return is_one_of(pod, {kBound, kRunning, kReleasing, kReleasingFailed, kUnknown});
}

Amount amount_of(const Pod& pod, std::string key) {
  if (key == "pods" || key == "count/pods") return kOneUnit;
  const bool limits = key.starts_with("limits.");
  if (limits || key.starts_with("requests.")) key.erase(0, key.find('.') + 1);
  const auto amount = [&](const Container& container) {
    ResourceList amounts = limits ? container.resources.limits : container.resources.requests;
    return amounts[ResourceName(key)].amount();
  };
  Amount sum;
  Amount peak;
  for (const Container& init : pod.spec.init_containers) {
    peak = std::max(peak, sum + amount(init));
    if (init.restart_policy) sum += amount(init);
  }
  for (const Container& container : pod.spec.containers) sum += amount(container);
  return std::max(sum, peak);
}

Amount sum_of(const std::vector<Pod>& pods, const ResourceName& key, auto counts) {
  Amount sum;
  for (const Pod& pod : pods) sum += counts(pod) ? amount_of(pod, key.text) : Amount();
  return sum;
}

void expect_amount(const Quantity& shown, Amount recount, std::string_view what) {
  EXPECT_TRUE(shown.amount() == std::max(recount, Amount())) << what << " is " << shown.text();
  EXPECT_TRUE(Quantity::parse(shown.text()).value() == shown) << shown.text();
}

void check_node(const NodeOverview& room, const std::vector<Pod>& pods) {
  SCOPED_TRACE(room.name.text);
  for (const auto& [name, allocatable] : room.allocatable) {
    const auto in = [&](TaskStatus status) {
      return sum_of(pods, name, [&](const Pod& pod) {
        return pod.status.task == status &&
               (status == kPipelined ? pod.status.promised_node : pod.spec.node) == room.name;
      });
    };
    const Amount used =
        sum_of(pods, name, [&](const Pod& pod) { return holds_room(pod) && pod.spec.node == room.name; });
    const Amount future_idle = allocatable.amount() - used + in(kReleasing)-in(kPipelined);
    expect_amount(room.used.at(name), used, "used");
    expect_amount(room.idle.at(name), allocatable.amount() - used, "idle");
    expect_amount(room.releasing.at(name), in(kReleasing), "releasing");
    expect_amount(room.stuck.at(name), in(kReleasingFailed), "stuck");
    expect_amount(room.pipelined.at(name), in(kPipelined), "pipelined");
    expect_amount(room.future_idle.at(name), future_idle, "futureIdle");
    EXPECT_TRUE(used <= allocatable.amount()) << name.text << " is overrun";
    EXPECT_TRUE(future_idle >= Amount()) << name.text << " is promised, and is not coming";
    EXPECT_TRUE(room.ready || in(kPipelined).is_zero()) << "a silent node's room is promised";
  }
}

void check_counts(const Scheduler& scheduler, const Overview& overview, const std::vector<Pod>& pods) {
  for (const auto& [status, count] : overview.tasks) {
    const auto has_it = [&](const Pod& pod) {
      return !pod.status.tombstone && name_of(pod.status.task) == status;
    };
    EXPECT_EQ(count, std::ranges::count_if(pods, has_it)) << status;
  }
  for (const WaitingGang& gang : overview.waiting) {
    EXPECT_NE(gang.message, "") << gang.name.text << " waits, and nothing is in its way";
  }
  for (const Object& object : scheduler.list(Kind::kQueue, {}, {})) {
    Queue queue = object_cast<Queue>(object);
    const auto charged = [&](const Pod& pod) {
      return holds_room(pod) && pod.status.queue.text == queue.metadata.name.text;
    };
    for (const ResourceName& name : {ResourceName("cpu"), ResourceName("pods")}) {
      expect_amount(queue.status.allocated[name], sum_of(pods, name, charged), "allocated");
    }
  }
}

void check_reloaded(const Scheduler& scheduler, const Overview& overview, const Stored& stored, Now now) {
  EXPECT_TRUE(Scheduler(scheduler).step(now).empty()) << "a step with nothing new changed something";
  Scheduler reloaded(objects_in(stored), scheduler.revision(), Seed{}, now);
  // Pulls are not stored: each node tells a new leader of its own.
  for (const Object& each : scheduler.list(Kind::kPod, {}, {})) {
    const Pod& pod = object_cast<Pod>(each);
    if (pod.status.reason != "Pulling") continue;
    reloaded.observe(pod.spec.node,
                     {.task = {pod.metadata.uid, pod.status.attempt}, .pulling = pod.status.message}, now);
  }
  for (const NodeOverview& node : overview.nodes) {
    EXPECT_TRUE(reloaded.assignments(node.name) == scheduler.assignments(node.name));
  }
  // A new leader has no reservations or reclaim protections, so it may start other gangs.
  if (!scheduler.gangs_with_reservations().empty() || scheduler.has_reclaim_protections()) return;

  EXPECT_TRUE(reloaded.overview() == overview);
  for (const KindInfo& kind : all_kinds()) {
    EXPECT_TRUE(reloaded.list(kind.kind, {}, {}) == scheduler.list(kind.kind, {}, {})) << kind.plural;
  }
  // A new leader times each teardown afresh, even one that the old leader knew to be overdue.
  const bool tearing_down = std::ranges::any_of(objects_in(stored), [](const Object& each) {
    const Pod* pod = object_cast<Pod>(&each);
    return pod != nullptr && pod->status.task == TaskStatus::kReleasing;
  });
  if (scheduler.wake_at() || !tearing_down) {
    EXPECT_EQ(reloaded.wake_at().has_value(), scheduler.wake_at().has_value());
  }
  // A reloaded scheduler tries every gang, so this also finds a missed activation.
  EXPECT_TRUE(reloaded.step(now).empty()) << "a reloaded scheduler found something to do";
}

void check_reservations(const Scheduler& scheduler) {
  for (const Ref& gang : scheduler.gangs_with_reservations()) {
    const GangReport gang_report = scheduler.why(gang, NodesListed::kFew).value();
    EXPECT_TRUE(gang_report.line) << gang.name.text << " has a reservation, and is not in line";
    for (const ReportedReason& obstacle : gang_report.obstacles) {
      for (const char* never_fitting : {"; it fits only", "; it would not fit"}) {
        EXPECT_EQ(obstacle.message.find(never_fitting), std::string::npos)
            << gang.name.text << " has a reservation on room that is not coming: " << obstacle.message;
      }
    }
  }
}

// The Job or PodGroup that a pod belongs to.
Ref gang_of(const Pod& pod) {
  const Metadata& metadata = pod.metadata;
  if (!metadata.owners.empty())
    return {kKindOf<VolcanoJob>, metadata.name_space, metadata.owners.front().name};
  const auto group = metadata.annotations.find(kGroupAnnotation);
  return {Kind::kPodGroup, metadata.name_space,
          ObjectName(group == metadata.annotations.end() ? "" : group->second)};
}

// How many pods must be told to run together.
std::int32_t minimum_of(const Object& gang) {
  if (const auto* job = object_cast<VolcanoJob>(&gang))
    return job->spec.min_available - job->status.succeeded - job->status.failed;
  return object_cast<PodGroup>(gang).spec.min_member - object_cast<PodGroup>(gang).status.succeeded;
}

}  // namespace

void check_exclusive(const std::vector<Pod>& pods) {
  std::set<std::string> held;
  const auto hold = [&](const std::string& what) {
    EXPECT_TRUE(held.insert(what).second) << what << " is shared";
  };
  for (const Pod& pod : pods) {
    EXPECT_TRUE(!is_unplaced(pod) || pod.status.devices.empty()) << pod.metadata.name.text;
    if (pod.status.task == kPending || is_gone(pod)) continue;
    const NodeName& node = holds_room(pod) ? pod.spec.node : pod.status.promised_node;
    for (const DeviceGrant& grant : pod.status.devices) {
      EXPECT_EQ(std::ssize(grant.indexes), amount_of(pod, grant.resource.text).units());
      for (const DeviceIndex index : grant.indexes)
        hold(fmt::format("{} {} of {}", grant.resource, index, node));
    }
    for (const ContainerPort& port : pod.spec.containers.front().ports) {
      const std::string what = fmt::format("port {}/{} of {}", port.port, name_of(port.protocol), node);
      if (holds_room(pod)) hold(what);
      if (pod.status.task != kReleasing) hold(what + ", soon,");
    }
  }
}

void Invariants::check(const Scheduler& scheduler, const Stored& stored, Now now) {
  std::vector<Pod> pods;
  for (const auto& [uid, object] : stored) {
    if (const auto* pod = object_cast<Pod>(&object)) pods.push_back(*pod);
  }
  const Overview overview = scheduler.overview();
  for (const NodeOverview& room : overview.nodes) check_node(room, pods);
  check_counts(scheduler, overview, pods);
  check_quotas(scheduler, pods);
  check_starts(scheduler, pods);
  check_evictions(scheduler, pods);
  check_exclusive(pods);
  check_storage(scheduler, pods);
  check_jobs(scheduler, pods);
  check_queues(scheduler);
  check_reservations(scheduler);
  check_reloaded(scheduler, overview, stored, now);
  follow_clock(overview, pods, now);
}

void Invariants::follow_clock(const Overview& overview, const std::vector<Pod>& pods, Now now) {
  const auto is_timed = [](const Pod& pod) { return pod.spec.run_limit && holds_room(pod); };
  const bool has_passed = std::exchange(checked_at_, now.boot) != now.boot;
  const bool was_timing =
      std::exchange(timing_, overview.waiting_count > 0 || std::ranges::any_of(pods, is_timed));
  aged_ = timing_ && (aged_ || (was_timing && has_passed));
}

void Invariants::check_queues(const Scheduler& scheduler) {
  for (const Object& object : scheduler.list(Kind::kQueue, {}, {})) {
    Queue queue = object_cast<Queue>(object);
    for (const ResourceName& name : {ResourceName("cpu"), ResourceName("example.com/gpu")}) {
      const Quantity used = queue.status.allocated[name];
      // A capability may be set below its use, which then must not grow.
      const Quantity before = std::exchange(queue_used_[{queue.metadata.uid, name}], used);
      if (!queue.spec.capability.contains(name)) continue;
      EXPECT_TRUE(used <= std::max(before, queue.spec.capability.at(name)))
          << queue.metadata.name.text << " is overrun";
    }
  }
}

void Invariants::check_quotas(const Scheduler& scheduler, const std::vector<Pod>& pods) {
  for (const Object& object : scheduler.list(Kind::kResourceQuota, {}, {})) {
    const auto& quota = object_cast<ResourceQuota>(object);
    for (const auto& [key, used] : quota.status.used) {
      if (parse_quota_key(key)->measure == QuotaKey::Measure::kObjects) continue;
      const auto charged = [&](const Pod& pod) {
        if (pod.metadata.name_space != quota.metadata.name_space || pod.status.tombstone) return false;
        if (!within(scopes_of(quota.spec), ScopeTraits::of(pod.spec))) return false;
        if (pod.status.task == kPipelined) return pod.metadata.owners.empty();
        if (key.text == "count/pods") return pod.status.task != kReleasingFailed || !is_deleted(pod);
        return is_one_of(pod, {kPending, kBound, kRunning, kReleasing, kUnknown});
      };
      expect_amount(used, sum_of(pods, key, charged), key.text);
      // A quota may be set below its use, which then must not grow.
      Quantity& before = quota_used_.try_emplace({quota.metadata.uid, key}, used).first->second;
      EXPECT_TRUE(used <= std::max(before, quota.spec.hard.at(key))) << key.text << " is overrun";
      before = used;
    }
  }
}

void Invariants::check_starts(const Scheduler& scheduler, const std::vector<Pod>& pods) {
  std::map<Ref, std::int32_t> told_to_run;
  std::set<Ref> starting;
  for (const Pod& pod : pods) {
    const std::optional<Assignment> assignment = assignment_of(pod);
    if (!assignment) continue;
    const Goal before = std::exchange(goals_[assignment->task], assignment->goal);
    EXPECT_TRUE(before <= assignment->goal) << pod.metadata.name.text << "'s goal went backwards";
    if (is_gated(pod) && !waits_at_barrier(pod) && !is_deleted(pod)) ++told_to_run[gang_of(pod)];
    if (assignment->goal != Goal::kRun) continue;
    if (!has_outcome(pod)) ++told_to_run[gang_of(pod)];
    if (before == Goal::kRun) continue;
    starting.insert(gang_of(pod));
    const bool has_partner_elsewhere = std::ranges::any_of(pods, [&](const Pod& other) {
      return other.status.start && other.status.start->id == pod.status.start->id &&
             other.spec.node != pod.spec.node;
    });
    EXPECT_TRUE(!has_partner_elsewhere || prepared_.contains(assignment->task))
        << pod.metadata.name.text << "'s gang runs before it is prepared";
  }
  for (const Ref& ref : starting) {
    if (const Verdict<Object> gang = scheduler.get(ref)) {
      EXPECT_GE(told_to_run[ref], minimum_of(*gang)) << ref.name.text << " starts in part";
    }
  }
}

}  // namespace picket::sched
