// How fast the scheduler decides, with no disk, network or processes. See docs/reference/performance.md.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <ctime>
#include <random>

#include "base/check.h"
#include "sched/kinds/registry.h"
#include "sched/scheduler.h"

namespace picket::sched {
namespace {

constexpr int kNodes = 5'000;
constexpr int kPodsToPlace = 100'000;
constexpr int kGangSize = 8;
constexpr int kJobsWaiting = 100'000;
constexpr int kExits = 1'000;
constexpr int kQueues = 8;
constexpr int kTeams = 40;

bool missed_a_target = false;

void hold_to_target(benchmark::State& state, double figure, double target) {
  state.SetLabel(figure <= target ? "on target" : "MISSES ITS TARGET");
  missed_a_target |= figure > target;
}

// Processor time, since other programs may share the core.
double seconds_for(auto work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

ResourceList amounts(std::int64_t cpus, std::int64_t gibibytes, std::int64_t gpus) {
  ResourceList list = {{ResourceName("cpu"), Quantity::from_units(cpus)},
                       {ResourceName("memory"), Quantity::from_bytes(gibibytes << 30)}};
  if (gpus > 0) list[ResourceName("nvidia.com/gpu")] = Quantity::from_units(gpus);
  return list;
}

VolcanoJob job_of(int number, std::int32_t replicas, const ResourceList& each) {
  const Container main{.name = ContainerName("main"), .command = {"work"}, .resources = {each, each}};
  const PodSpec spec{.containers = {main}, .restart_policy = RestartPolicy::kNever};
  return {{ObjectName(fmt::format("job-{}", number))}, {{{RoleName("w"), replicas, {}, {.spec = spec}}}}};
}

// A scheduler, and nodes that do at once what they are told.
class Rig {
 public:
  Rig() {
    for (int i = 0; i < kNodes; ++i) {
      const ResourceList room = amounts(32, 128, i % 5 == 0 ? 8 : 0);
      scheduler.node_heard({NodeName(fmt::format("node-{}", i)), {}, room, room}, now);
    }
    scheduler.step(now);
  }

  void create(Object object) { PICKET_CHECK(scheduler.create(std::move(object), now).has_value()); }

  void obey(std::vector<Change> changes) {
    for (; !changes.empty(); changes = scheduler.step(now)) {
      for (const Change& change : changes) {
        const Pod* pod = object_cast<Pod>(change.after.get());
        if (pod == nullptr) continue;
        if (pod->status.task == TaskStatus::kReleasing) report(*pod, Stage::kGone);
        if (pod->status.task == TaskStatus::kBound)
          report(*pod, waits_at_barrier(*pod) ? Stage::kPrepared : Stage::kRunning);
        if (pod->status.task == TaskStatus::kRunning) started_.push_back(change.after);
      }
    }
  }

  void report(const Pod& pod, Stage stage, std::vector<ContainerStatus> containers = {}) {
    scheduler.observe(pod.spec.node, {{pod.metadata.uid, pod.status.attempt}, stage, std::move(containers)},
                      now);
  }

  Pod take_running_pod() {
    while (true) {
      std::swap(started_.at(below(started_.size())), started_.back());
      const Ref ref = ref_of(*started_.back());
      started_.pop_back();
      const Verdict<Object> pod = scheduler.get(ref);
      if (pod && object_cast<Pod>(*pod).status.task == TaskStatus::kRunning) return object_cast<Pod>(*pod);
    }
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }
  int one_of(std::initializer_list<int> choices) { return std::data(choices)[below(choices.size())]; }

  Now now;
  Scheduler scheduler{{}, Revision(), Seed{}, now};

 private:
  std::mt19937 random_;
  std::vector<std::shared_ptr<const Object>> started_;
};

// Its argument is how many jobs arrive between two steps.
void place_pods(benchmark::State& state) {
  Rig rig;
  for ([[maybe_unused]] const auto iteration : state) {
    const double seconds = seconds_for([&] {
      for (int i = 1; i <= kPodsToPlace / kGangSize; ++i) {
        rig.create(job_of(i, kGangSize, amounts(1, 4, 0)));
        if (i % state.range() == 0) rig.scheduler.step(rig.now);
      }
    });
    state.SetIterationTime(seconds);
    hold_to_target(state, seconds, 2);
  }
  PICKET_CHECK(rig.scheduler.overview().tasks.at("Bound") == kPodsToPlace);
}

enum class Backlog : std::uint8_t { kAlike, kMixed, kManyTeams };

VolcanoJob mixed_job(Rig& rig, int number) {
  const int cpus = rig.one_of({1, 2, 4, 8, 16});
  const std::int32_t replicas = rig.one_of({1, 1, 1, 2, 4, 8, 16, 32});
  const int gibibytes = cpus * rig.one_of({2, 4});
  VolcanoJob job = job_of(number, replicas, amounts(cpus, gibibytes, rig.one_of({0, 0, 0, 1})));
  if (rig.below(2) == 0) job.spec.roles.front().pod.spec.run_limit = Seconds(rig.one_of({600, 3'600}));
  return job;
}

// Several teams have quotas, and share weighted queues. Jobs arrive until the nodes are full and enough of
// them wait.
void fill_with_waiting_jobs(Rig& rig, Backlog backlog) {
  const std::size_t teams = backlog == Backlog::kManyTeams ? kTeams : 1;
  const auto queue_name = [](std::size_t team) { return fmt::format("queue-{}", team % kQueues); };
  const auto team_name = [](std::size_t team) { return fmt::format("team-{}", team); };
  for (std::size_t i = 0; i < kQueues; ++i)
    rig.create(Queue{{ObjectName(queue_name(i))}, {.weight = rig.one_of({1, 2, 4})}});
  for (std::size_t i = 0; i < teams; ++i) {
    rig.create(Namespace{{ObjectName(team_name(i))}});
    if (teams == 1) break;
    const ResourceList hard = {
        {ResourceName("cpu"), Quantity::from_units(rig.one_of({2'000, 8'000, 16'000}))}};
    rig.create(
        ResourceQuota{{.name = ObjectName("quota"), .name_space = NamespaceName(team_name(i))}, {hard}});
  }
  for (int made = 0, lacking = kJobsWaiting; lacking > 0;) {
    for (int i = 0; i < lacking; ++i) {
      ++made;
      VolcanoJob job =
          backlog == Backlog::kAlike ? job_of(made, kGangSize, amounts(4, 16, 0)) : mixed_job(rig, made);
      const std::size_t team = rig.below(teams);
      job.metadata.name_space = NamespaceName(team_name(team));
      job.spec.queue = QueueName(queue_name(team));
      rig.create(std::move(job));
    }
    rig.obey(rig.scheduler.step(rig.now));
    lacking = kJobsWaiting - rig.scheduler.overview().waiting_count;
  }
}

Rig& busy_rig(Backlog backlog) {
  static std::optional<Rig> rig;
  static std::optional<Backlog> filled_with;
  if (std::exchange(filled_with, backlog) != backlog) fill_with_waiting_jobs(rig.emplace(), backlog);
  return *rig;
}

void step_for_one_exit(benchmark::State& state, Backlog backlog) {
  constexpr Duration kBetweenExits{500};
  Rig& rig = busy_rig(backlog);
  std::vector<double> millis;
  std::vector<double> timers_millis;
  for ([[maybe_unused]] const auto iteration : state) {
    rig.now = {rig.now.boot + kBetweenExits, rig.now.wall + kBetweenExits};
    // Searches for victims are put off to the timers' step, so that is timed too.
    std::vector<Change> changes;
    timers_millis.push_back(1e3 * seconds_for([&] { changes = rig.scheduler.step(rig.now); }));
    rig.obey(std::exchange(changes, {}));
    const Pod pod = rig.take_running_pod();
    const double seconds = seconds_for([&] {
      rig.report(pod, Stage::kGone, {{ContainerName("main"), {.terminated = ContainerTerminated()}}});
      changes = rig.scheduler.step(rig.now);
    });
    state.SetIterationTime(seconds);
    millis.push_back(seconds * 1e3);
    rig.obey(std::exchange(changes, {}));
  }
  std::ranges::sort(millis);
  state.counters["median_ms"] = millis[millis.size() / 2];
  state.counters["p99_ms"] = millis[millis.size() * 99 / 100];
  state.counters["worst_ms"] = millis.back();
  state.counters["timers_worst_ms"] = std::ranges::max(timers_millis);
  if (backlog == Backlog::kAlike) hold_to_target(state, state.counters["p99_ms"], 1);
}

void why_one_job_waits(benchmark::State& state) {
  const Scheduler& scheduler = busy_rig(Backlog::kManyTeams).scheduler;
  const WaitingGang gang = scheduler.overview().waiting.back();
  for ([[maybe_unused]] const auto iteration : state)
    benchmark::DoNotOptimize(scheduler.why({gang.kind, gang.name_space, gang.name}, NodesListed::kFew));
}

void forecast_one_job(benchmark::State& state) {
  const Scheduler& scheduler = busy_rig(Backlog::kManyTeams).scheduler;
  for ([[maybe_unused]] const auto iteration : state)
    benchmark::DoNotOptimize(Scheduler(scheduler).dry_run({Object(job_of(0, kGangSize, amounts(8, 32, 0)))}));
}

BENCHMARK(place_pods)
    ->Arg(1)
    ->Arg(kPodsToPlace / kGangSize)
    ->Iterations(1)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);
void over_exits(benchmark::internal::Benchmark* each) {
  each->Iterations(kExits)->UseManualTime()->Unit(benchmark::kMillisecond);
}
BENCHMARK_CAPTURE(step_for_one_exit, alike, Backlog::kAlike)->Apply(over_exits);
BENCHMARK_CAPTURE(step_for_one_exit, mixed, Backlog::kMixed)->Apply(over_exits);
BENCHMARK_CAPTURE(step_for_one_exit, many_teams, Backlog::kManyTeams)->Apply(over_exits);
BENCHMARK(why_one_job_waits)->Iterations(3)->Unit(benchmark::kMillisecond);
BENCHMARK(forecast_one_job)->Iterations(3)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace picket::sched

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  return picket::sched::missed_a_target ? 1 : 0;
}
