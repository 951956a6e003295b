#include "tests/sim/pods.h"

#include <algorithm>

namespace picket::sim {

using namespace std::chrono_literals;
using platform::Goal;
using platform::Stage;

class Pods::Supervisor final : public platform::Supervisor {
 public:
  explicit Supervisor(Pods& pods) : pods_(pods) {}
  ~Supervisor() override { pods_.listener_ = nullptr; }

  void order(platform::Order order) override { pods_.take(order); }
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
    : scene_(scene), history_(history), disk_(disk), node_(std::move(node)), capacity_(capacity) {}

std::unique_ptr<platform::Supervisor> Pods::open(const std::vector<platform::Order>& known,
                                                 platform::Supervisor::Listener listener) {
  listener_ = std::move(listener);
  // A pod that could not be prepared leaves nothing behind.
  std::erase_if(pods_, [](const auto& each) { return each.second.state.stage == Stage::kUnprepared; });
  std::set<platform::PodId> strays;
  for (auto& [id, pod] : pods_) {
    strays.insert(id);
    pod.reported.reset();
    pod.stray.reset();
    pod.forgotten = false;
    if (pod.phase == Phase::kRunning) scene_.saw(Sight::kAdoption);
  }
  for (const platform::Order& order : known) {
    strays.erase(order.spec.id);
    take(order);
  }
  for (const platform::PodId& id : strays) {
    Pod& pod = pods_.at(id);
    pod.stray.emplace();
    pod.order.goal = Goal::kStopped;
    pursue_goal(pod);
    forget(id);
  }
  return std::make_unique<Supervisor>(*this);
}

void Pods::take(const platform::Order& order) {
  const auto [place, is_new] = pods_.try_emplace(order.spec.id);
  Pod& pod = place->second;
  if (pod.stray) return pod.stray->push_back(order);
  if (is_new) {
    pod.order = order;
    pod.state = {.id = order.spec.id, .containers = {{.name = order.spec.containers.front().name}}};
    if (!order.started_in.empty() && order.started_in != boot()) {
      pod.phase = Phase::kRebooted;
    } else {
      after(scene_.between(1ms, scene_.one_in(5) ? 1000ms : 20ms), pod, &Pods::prepare);
    }
  }
  pod.order.goal = std::max(pod.order.goal, order.goal);
  pursue_goal(pod);
}

void Pods::forget(const platform::PodId& id) {
  const auto found = pods_.find(id);
  if (found == pods_.end()) return;
  Pod& pod = found->second;
  pod.forgotten = true;
  if (pod.stray) pod.stray->clear();
  if (pod.phase == Phase::kEnded) pods_.erase(found);
}

void Pods::pursue_goal(Pod& pod) {
  const bool stopped = pod.order.goal == Goal::kStopped;
  platform::ContainerState& container = pod.container();
  switch (pod.phase) {
    case Phase::kPreparing:
      return;
    case Phase::kPrepared:
      if (stopped) return end(pod);
      if (pod.order.goal == Goal::kRunning || scene_.sabotaged(Sabotage::kEagerNodes)) return run(pod);
      break;
    case Phase::kRebooted:
      container.last_exit = {.code = 137, .reason = "ContainerStatusUnknown"};
      if (!stopped && pod.order.spec.restart != platform::Restart::kNever) {
        scene_.saw(Sight::kRestartAfterReboot);
        return run(pod);
      }
      container.exit = std::exchange(container.last_exit, std::nullopt);
      return end(pod);
    case Phase::kBackingOff:
      if (!stopped) break;
      container.exit = std::exchange(container.last_exit, std::nullopt);
      return end(pod);
    case Phase::kRunning:
      if (!stopped) break;
      pod.phase = Phase::kStopping;
      pod.state.stage = Stage::kReleasing;
      after(scene_.between(1ms, 500ms), pod, &Pods::tear_down);
      break;
    case Phase::kEnded:
      if (stopped) pod.state.stage = Stage::kGone;
      break;
    case Phase::kStopping:
    case Phase::kStuck:
      break;
  }
  report(pod, pod.state.stage);
}

void Pods::prepare(Pod& pod) {
  if (!healed_ && pod.order.goal != Goal::kStopped && scene_.one_in(15)) {
    scene_.note("{} cannot prepare {}", node_, history_.pod_name(pod.state.id));
    pod.phase = Phase::kEnded;
    pod.state.message = "a mount failed";
    return report(pod, Stage::kUnprepared);
  }
  pod.phase = Phase::kPrepared;
  history_.on_prepared(pod.state.id);
  pursue_goal(pod);
}

void Pods::run(Pod& pod) {
  scene_.note("{} runs {}", node_, history_.pod_name(pod.state.id));
  pod.phase = Phase::kRunning;
  platform::ContainerState& container = pod.container();
  container.pid = platform::Pid(100);
  if (container.last_exit) ++container.restarts;
  after(Duration(std::stoi(pod.word(1))), pod, &Pods::exit_by_itself);
  report(pod, Stage::kRunning);

  history_.on_started(pod.state.id, node_);
  // A node reports an end that its full disk would not take, and so may forget it.
  if (disk_.was_ever_full) return;
  history_.check_unfinished(pod.state.id, node_, pod.order.spec.restart);
  std::int64_t used = 0;
  for (const auto& [id, each] : pods_)
    used += each.has_process() ? each.order.spec.limits.cpu_request.value : 0;
  scene_.require(used <= capacity_.value, Rule::kRoom, "{} runs {}m of pods", node_, used);
}

void Pods::exit_by_itself(Pod& pod) {
  platform::ContainerState& container = pod.container();
  const int code = container.restarts == 0 ? std::stoi(pod.word(2)) : 0;
  scene_.note("{} sees {} exit with {}", node_, history_.pod_name(pod.state.id), code);
  const platform::Exit exit{.code = code, .reason = code == 0 ? "Completed" : "Error"};
  if (code == 0 || pod.order.spec.restart == platform::Restart::kNever) {
    container.exit = exit;
    return tear_down(pod);
  }
  container.pid = {};
  container.last_exit = exit;
  pod.phase = Phase::kBackingOff;
  after(1s, pod, &Pods::run);
  report(pod, Stage::kRunning);
}

void Pods::tear_down(Pod& pod) {
  platform::ContainerState& container = pod.container();
  container.pid = {};
  if (!container.exit) container.exit = {.code = 143, .signal = 15, .reason = "Error"};
  if (healed_ || pod.word(3) != "sticky") return end(pod);
  scene_.note("{} cannot be rid of {}", node_, history_.pod_name(pod.state.id));
  pod.phase = Phase::kStuck;
  pod.state.stuck = {.cause = platform::Cause::kBlocked, .remedy = "Bring the file server back."};
  after(scene_.between(1s, 20s), pod, &Pods::end);
  report(pod, scene_.sabotaged(Sabotage::kCarelessNodes) ? Stage::kGone : Stage::kStuck);
}

void Pods::end(Pod& pod) {
  pod.phase = Phase::kEnded;
  pod.next_step = {};
  pod.state.stuck.reset();
  report(pod, Stage::kGone);
  if (!pod.forgotten) return;
  const std::vector<platform::Order> waiting = pod.stray.value_or(std::vector<platform::Order>());
  pods_.erase(platform::PodId(pod.state.id));
  for (const platform::Order& order : waiting) take(order);
}

void Pods::report(Pod& pod, Stage stage) {
  pod.state.stage = stage;
  if (listener_ && !pod.stray && std::exchange(pod.reported, pod.state) != pod.state) listener_(pod.state);
}

void Pods::after(Duration delay, Pod& pod, void (Pods::*step)(Pod&)) {
  pod.next_step = {};
  scene_.after(delay, pod.next_step.guard([this, &pod, step] { (this->*step)(pod); }));
}

void Pods::lose_power() {
  ++boots_;
  for (auto each = pods_.begin(); each != pods_.end();) {
    Pod& pod = each->second;
    const bool started = pod.phase != Phase::kPreparing && pod.phase != Phase::kPrepared;
    if (!started || scene_.one_in(2) || scene_.sabotaged(Sabotage::kForgetfulNodes)) {
      each = pods_.erase(each);
      continue;
    }
    pod.next_step = {};
    pod.container().pid = {};
    pod.state.stuck.reset();
    if (pod.phase == Phase::kStuck) pod.state.stage = Stage::kGone;
    pod.phase = pod.phase == Phase::kEnded || pod.container().exit ? Phase::kEnded : Phase::kRebooted;
    ++each;
  }
}

void Pods::heal() {
  healed_ = true;
  for (auto& [id, pod] : pods_) {
    if (pod.phase == Phase::kStuck) after(1ms, pod, &Pods::end);
  }
}

bool Pods::idle() const {
  return std::ranges::all_of(pods_, [](const auto& each) { return each.second.phase == Phase::kEnded; });
}

}  // namespace picket::sim
