#include "tests/sim/pods.h"

#include <algorithm>

#include "base/check.h"
#include "base/overloaded.h"

namespace picket::sim {

using namespace std::chrono_literals;
namespace pod_action = platform::pod_action;
namespace pod_event = platform::pod_event;

class Pods::Supervisor final : public platform::Supervisor {
 public:
  explicit Supervisor(Pods& pods) : pods_(pods) {}
  ~Supervisor() override { pods_.close(); }

  void order(platform::Order order) override { pods_.take(order, platform::Origin::kNew); }
  void forget(const platform::PodId& pod) override { pods_.forget(pod); }
  void read_output(const platform::PodId& /*pod*/, const std::string& /*container*/,
                   platform::OutputCursor /*from*/, Duration /*wait*/,
                   std::function<void(Result<platform::Output>)> done) override {
    done(platform::Output{.ended = true});
  }
  void hold_output(const platform::PodId& /*pod*/, const std::string& /*container*/,
                   platform::OutputHold /*hold*/) override {}
  void exec(const platform::PodId& /*pod*/, platform::ExecId /*session*/, platform::ExecStep /*step*/,
            std::function<void(Result<platform::ExecAnswer>)> done) override {
    done(fail("a simulated pod has no processes"));
  }
  void read_ports(std::function<void(Result<std::vector<platform::HostPort>>)> done) override { done({}); }
  [[nodiscard]] std::vector<std::string> shortfalls() const override { return {}; }

 private:
  Pods& pods_;
};

Pods::Pods(Scene& scene, History& history, const Disk& disk, sched::NodeName node,
           platform::MilliCpus capacity)
    : scene_(scene), history_(history), disk_(disk), node_(std::move(node)), capacity_(capacity) {
  history_.apps.watch_node(node_, [this](const platform::PodId& id) {
    return models_.contains(id) && models_.at(id).has_process();
  });
}

std::unique_ptr<platform::Supervisor> Pods::open(const std::vector<platform::Order>& known,
                                                 platform::Supervisor::Listener listener) {
  listener_ = std::move(listener);
  for (const platform::Order& order : known) take(order, platform::Origin::kEarlierAgent);
  for (const auto& [id, pod] : models_) {
    if (pod.is_running()) scene_.saw(Sight::kAdoption);
    if (workers_.contains(id)) continue;
    take({.spec = {.id = id}, .goal = platform::Goal::kStopped}, platform::Origin::kEarlierAgent);
    workers_.at(id).orphan.emplace();
    forget(id);
  }
  return std::make_unique<Supervisor>(*this);
}

void Pods::close() {
  listener_ = nullptr;
  workers_.clear();
  for (auto& [id, pod] : models_) pod.disconnect();
}

void Pods::take(const platform::Order& order, platform::Origin origin) {
  if (const auto found = workers_.find(order.spec.id); found != workers_.end()) {
    Worker& worker = found->second;
    if (worker.orphan) return worker.orphan->push_back(order);
    return handle(worker, pod_event::Ordered{order.goal, order.grace});
  }
  const platform::PodStateMachine machine(
      order, {.origin = origin, .boot = boot(), .cgroup = {{platform::Cgroup()}}, .stuck_after = 1s},
      Instant(scene_.now()));
  handle(workers_.emplace(order.spec.id, Worker{order.spec, machine}).first->second, pod_event::Created());
}

void Pods::forget(const platform::PodId& id) {
  const auto found = workers_.find(id);
  if (found == workers_.end()) return;
  if (found->second.orphan) found->second.orphan->clear();
  handle(found->second, pod_event::Forgotten());
}

void Pods::handle(Worker& worker, platform::PodEvent event) {
  const Instant now(scene_.now());
  std::vector<platform::PodAction> actions = worker.machine.handle(std::move(event), {now});
  worker.timer = {};
  if (const std::optional<Instant> wake_at = worker.machine.wake_at())
    scene_.after(*wake_at - now,
                 worker.timer.guard([this, &worker] { handle(worker, pod_event::TimerFired()); }));
  for (platform::PodAction& action : actions) perform(worker, std::move(action));
}

void Pods::answer(Worker& worker, Duration delay, std::function<platform::PodEvent()> job) {
  scene_.after(delay,
               worker.lifetime.guard([this, &worker, job = std::move(job)] { handle(worker, job()); }));
}

void Pods::perform(Worker& worker, platform::PodAction action) {
  const auto soon = [&](std::function<platform::PodEvent()> job) {
    answer(worker, scene_.between(1ms, 5ms), std::move(job));
  };
  PodModel* pod = model_of(worker);
  const Overloaded cases{
      [&](pod_action::FindMonitor&) { soon([this, &worker] { return find_monitor(worker); }); },
      [&](pod_action::LaunchMonitor& launch) {
        answer(worker, scene_.between(1ms, scene_.one_in(5) ? 1000ms : 20ms),
               [this, &worker, record = launch.record] { return launch_monitor(worker, record); });
      },
      [&](pod_action::ReplaceMonitor&) { soon([this, &worker] { return replace_monitor(worker); }); },
      [&](pod_action::SendStart&) { pod->start(); },
      [&](pod_action::SendStop& stop) { pod->stop(stop.kill_at); },
      [&](pod_action::RemoveCgroupIfEmpty&) {
        soon([pod] { return pod_event::CgroupChecked{pod == nullptr || !pod->has_process()}; });
      },
      [&](pod_action::CheckTeardown& check) {
        soon([this, &worker, check] { return check_teardown(worker, check); });
      },
      [&](pod_action::ReadFingerprint&) {
        soon([pod] { return pod_event::FingerprintRead{{pod->has_process() ? 1 : 0}}; });
      },
      [&](pod_action::SaveRecord& save) {
        soon([pod, record = save.record] {
          if (pod != nullptr) pod->record = record;
          return pod_event::CleanupStepDone();
        });
      },
      [&](pod_action::Publish& published) { publish(worker, std::move(published.state)); },
      [&](pod_action::RemoveFiles&) {
        scene_.after(1ms, worker.lifetime.guard([this, id = worker.spec.id] { remove(id); }));
      },
      [](pod_action::ReclaimMemory&) {},
      [](auto&) { PICKET_CHECK(!"a simulated pod has no image and no volume"); }};
  std::visit(cases, action);
}

PodModel* Pods::model_of(const Worker& worker) {
  const auto found = models_.find(worker.spec.id);
  return found == models_.end() ? nullptr : &found->second;
}

void Pods::connect(Worker& worker, PodModel& pod) {
  pod.connect(
      worker.lifetime.guard([this, &worker](platform::PodEvent event) { handle(worker, std::move(event)); }));
}

platform::PodEvent Pods::find_monitor(Worker& worker) {
  PodModel* pod = model_of(worker);
  if (pod == nullptr) return pod_event::MonitorAbsent();
  if (!pod->has_monitor())
    return pod_event::MonitorAbsent{std::optional(pod->record), /*cgroup_exists=*/true};
  connect(worker, *pod);
  return pod_event::MonitorConnected();
}

platform::PodEvent Pods::launch_monitor(Worker& worker, const platform::Record& record) {
  const platform::PodId& id = worker.spec.id;
  const std::string name = fmt::format("{} on {}", history_.pod_name(id), node_);
  if (!record.started && !healed_ && scene_.one_in(15)) {
    scene_.note("{} cannot be prepared", name);
    return pod_event::MonitorFailed{"a mount failed"};
  }
  if (record.started) scene_.saw(Sight::kRestartAfterReboot);
  if (!record.started) history_.on_prepared(id);
  PodModel& pod = models_.try_emplace(id, scene_, worker.spec, name, healed_, [this, id] { check_start(id); })
                      .first->second;
  pod.record = record;
  pod.start_monitor();
  connect(worker, pod);
  if (scene_.sabotaged(Sabotage::kEagerNodes)) pod.start();
  return pod_event::MonitorConnected{record};
}

platform::PodEvent Pods::replace_monitor(Worker& worker) {
  scene_.saw(Sight::kMonitorReplaced);
  PodModel& pod = models_.at(worker.spec.id);
  pod.start_monitor();
  connect(worker, pod);
  return pod_event::MonitorConnected();
}

platform::PodEvent Pods::check_teardown(const Worker& worker, const pod_action::CheckTeardown& check) {
  PodModel& pod = models_.at(worker.spec.id);
  if (check.to_save) pod.record = *check.to_save;
  return pod_event::TeardownChecked{pod.check(check.request)};
}

void Pods::publish(const Worker& worker, platform::PodState state) {
  const PodModel* pod = model_of(worker);
  const bool is_over =
      state.stage == platform::Stage::kGone || state.stage == platform::Stage::kPrepareFailed;
  scene_.require(!is_over || pod == nullptr || !pod->has_process(), Rule::kRoom,
                 "{} calls {} gone, and it has a process", node_, history_.pod_name(state.id));
  if (state.stuck && scene_.sabotaged(Sabotage::kCarelessNodes)) state.stage = platform::Stage::kGone;
  if (!worker.orphan) listener_(std::move(state));
}

void Pods::remove(const platform::PodId& id) {
  const std::vector<platform::Order> waiting =
      workers_.at(id).orphan.value_or(std::vector<platform::Order>());
  workers_.erase(id);
  models_.erase(id);
  for (const platform::Order& order : waiting) take(order, platform::Origin::kNew);
}

void Pods::check_start(const platform::PodId& id) {
  history_.on_started(id, node_);
  // A node reports an end that its full disk would not take, and so may forget it.
  if (disk_.was_ever_full) return;
  history_.check_unfinished(id, node_, models_.at(id).spec().restart);
  std::int64_t used = 0;
  for (const auto& [other, pod] : models_)
    used += pod.has_process() ? pod.spec().limits.cpu_request.value : 0;
  scene_.require(used <= capacity_.value, Rule::kRoom, "{} runs {}m of pods", node_, used);
}

void Pods::lose_power() {
  ++boots_;
  for (auto& [id, pod] : models_) pod.lose_power();
  std::erase_if(models_, [this](const auto& /*pod*/) {
    return scene_.one_in(2) || scene_.sabotaged(Sabotage::kForgetfulNodes);
  });
}

void Pods::heal() {
  healed_ = true;
  for (auto& [id, pod] : models_) pod.heal();
}

bool Pods::idle() const {
  const auto is_active = [](const auto& each) {
    return each.second.has_monitor() || each.second.has_process();
  };
  return std::ranges::none_of(models_, is_active) &&
         std::ranges::all_of(workers_, [](const auto& each) { return each.second.machine.has_ended(); });
}

}  // namespace picket::sim
