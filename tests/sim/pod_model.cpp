#include "tests/sim/pod_model.h"

namespace picket::sim {

using namespace std::chrono_literals;

PodModel::PodModel(Scene& scene, platform::PodSpec spec, std::string name, const bool& healed,
                   Work on_process_start)
    : scene_(scene),
      spec_(std::move(spec)),
      name_(std::move(name)),
      healed_(healed),
      on_process_start_(std::move(on_process_start)) {}

void PodModel::start_monitor() {
  has_monitor_ = true;
  if (unreaped_) return reap();
  if (record.started && !has_process()) start_process();
}

void PodModel::connect(Socket agent) {
  agent_ = std::move(agent);
  report();
  if (!has_monitor_) finish();
}

// The next agent prepares a pod afresh that has yet to start.
void PodModel::disconnect() {
  agent_ = nullptr;
  if (!record.started) has_monitor_ = false;
}

void PodModel::start() {
  if (has_monitor_ && !record.kill_at && !std::exchange(record.started, true)) start_process();
}

void PodModel::start_process() {
  scene_.note("{} runs", name_);
  process_ = Process::kRunning;
  container().pid = platform::Pid(100);
  container().waits_for = platform::Waiting::kNothing;
  if (container().last_exit) ++container().restarts;
  const Duration lasts(std::stoi(word(1)));
  after(lasts, &PodModel::exit_by_itself);
  if (scene_.one_in(10))
    scene_.after(scene_.between(0ms, lasts), this_run_.guard([this] { kill_monitor(); }));
  report();
  on_process_start_();
}

void PodModel::kill_monitor() {
  if (healed_ || !is_running()) return;
  scene_.note("{} has its monitor killed", name_);
  has_monitor_ = false;
  send(platform::pod_event::MonitorHungUp());
  agent_ = nullptr;
}

void PodModel::stop(Instant kill_at) {
  if (!has_monitor_) return;
  record.kill_at = std::min(kill_at, record.kill_at.value_or(kill_at));
  if (!has_process()) {
    if (container().last_exit) container().exit = container().last_exit;
    return finish();
  }
  if (is_running()) {
    process_ = Process::kStopping;
    after(scene_.between(1ms, 500ms), &PodModel::exit_on_signal);
  }
  report();
}

platform::TeardownCheck PodModel::check(const platform::TeardownRequest& request) {
  if (request.signal != 0 && is_running()) exit_on_signal();
  if (!has_process()) return {};
  platform::TeardownCheck found{.listing = {.tasks = 1}};
  if (request.depth == platform::CheckDepth::kDiagnose)
    found.diagnosis = {.cause = platform::Cause::kBlocked, .remedy = "Bring the file server back."};
  return found;
}

void PodModel::exit_by_itself() {
  const int code = container().restarts == 0 || word(3) == "broken" ? std::stoi(word(2)) : 0;
  scene_.note("{} exits with {}", name_, code);
  end_process({.code = code, .reason = code == 0 ? "Completed" : "Error"});
}

void PodModel::exit_on_signal() {
  process_ = Process::kStopping;
  end_process({.code = 143, .signal = 15, .reason = "Error"});
}

void PodModel::end_process(const platform::Exit& exit) {
  const bool restarts = is_running() && exit.code != 0 && spec_.restart != platform::Restart::kNever;
  next_step_ = {};
  this_run_ = {};
  process_ = Process::kNone;
  if (!restarts && !healed_ && word(3) == "sticky") {
    scene_.note("{} will not go", name_);
    process_ = Process::kStuck;
    after(scene_.between(1s, 20s), &PodModel::release_stuck_process);
  }
  unreaped_ = exit;
  if (has_monitor_) reap();
}

void PodModel::reap() {
  const platform::Exit exit = std::exchange(unreaped_, std::nullopt).value();
  container().pid = {};
  if (!record.kill_at && !has_process() && exit.code != 0 && spec_.restart != platform::Restart::kNever) {
    container().last_exit = exit;
    container().waits_for = platform::Waiting::kRestart;
    after(1s, &PodModel::start_process);
    return report();
  }
  container().exit = exit;
  if (!has_process()) return finish();
  if (!record.kill_at) record.kill_at = Instant(scene_.now()) + spec_.grace;
  report();
}

void PodModel::release_stuck_process() {
  process_ = Process::kNone;
  if (has_monitor_) finish();
}

void PodModel::finish() {
  next_step_ = {};
  record.finished = true;
  has_monitor_ = false;
  report();
  send(platform::pod_event::MonitorHungUp());
  agent_ = nullptr;
}

void PodModel::send(platform::PodEvent event) {
  if (agent_) scene_.after(1ms, std::bind_front(agent_, std::move(event)));
}

void PodModel::after(Duration delay, void (PodModel::*step)()) {
  next_step_ = {};
  scene_.after(delay, next_step_.guard([this, step] { (this->*step)(); }));
}

void PodModel::lose_power() {
  next_step_ = {};
  this_run_ = {};
  has_monitor_ = false;
  process_ = Process::kNone;
  unreaped_.reset();
}

void PodModel::heal() {
  if (process_ == Process::kStuck) after(1ms, &PodModel::release_stuck_process);
}

}  // namespace picket::sim
