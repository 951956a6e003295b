#include "platform/pod/pod_worker.h"

#include <poll.h>

#include <algorithm>

#include "base/log.h"
#include "platform/exec/standard_input.h"
#include "platform/linux/host.h"
#include "platform/linux/packet_socket.h"
#include "platform/state/record.h"

namespace picket::platform {
namespace {

using namespace std::chrono_literals;

constexpr Duration kRetryInterval = 1s;
constexpr Duration kLongestGrace = 24h * 365;
constexpr Duration kReplacementInterval = 250ms;
constexpr int kMaxSilentReplacements = 3;

struct Found {
  std::optional<MonitorConnection> monitor;
  Result<std::optional<Record>> saved;
};

struct Launched {
  Record record;
  MonitorConnection monitor;
};

Instant end_of_grace(Duration grace) { return boot_time() + std::clamp(grace, 0ms, kLongestGrace); }

}  // namespace

PodWorker::PodWorker(PodWorkerContext& context, Order order, PodDirectory directory, PodCgroup cgroup,
                     Origin origin)
    : context_(context),
      order_(std::move(order)),
      directory_(std::move(directory)),
      cgroup_(std::move(cgroup)),
      output_(std::make_shared<OutputReader>(context.loop, context.files,
                                             [this] {
                                               if (!std::exchange(output_awaited_, true))
                                                 tell({.await_output = true});
                                             })),
      record_{.boot = context.boot, .cgroup = cgroup_, .containers = records_for(order_.spec.containers)} {
  order_.spec.grace = std::clamp(order_.spec.grace, 0ms, kLongestGrace);
  if (order_.goal == Goal::kStopped) shorten_grace(end_of_grace(order_.grace));
  // What a container writes over its image is kept with the volumes, and goes with them.
  if (!order_.spec.volumes.empty() || has_images(order_.spec))
    volumes_ = std::make_shared<PodVolumes>(directory_, std::exchange(order_.spec.volumes, {}));
  // The last agent may have died between hearing of a change and writing it.
  if (volumes_ && order_.goal == Goal::kRunning) refresh_volumes();
  variables_unsent_ = origin == Origin::kEarlierAgent;
  await_images(origin);
}

void PodWorker::order(const Order& order) {
  order_.spec.retention = order.spec.retention;
  if (volumes_ && order.goal != Goal::kStopped && volumes_->want(order.spec.volumes)) refresh_volumes();
  const auto before = std::pair(order_.goal, kill_at_);
  order_.goal = std::max(order_.goal, order.goal);
  if (order.goal == Goal::kStopped) shorten_grace(end_of_grace(order.grace));
  if (order_.goal != Goal::kStopped && !end_) {
    take_devices(order.spec);
    note_variables(order.spec);
  }
  if (awaits_devices_ && (order_.goal == Goal::kStopped || order_.spec.device_fault.empty())) {
    awaits_devices_ = false;
    return on_empty();
  }
  if (before == std::pair(order_.goal, kill_at_)) return;
  if (has_pins_ && order_.goal == Goal::kStopped) context_.images->give_up(order_.spec.id);
  if (end_ && order_.goal == Goal::kStopped) end_ = Stage::kGone;
  if (end_) return report();
  tell_goal();
  plan_survey();
}

void PodWorker::forget() {
  if (!std::exchange(forgotten_, true) && end_) remove_files();
}

void PodWorker::read_output(const std::string& container, OutputCursor from, Duration wait,
                            std::function<void(Result<Output>)> done) {
  const std::vector<ContainerSpec>& containers = order_.spec.containers;
  const auto found = std::ranges::find(containers, container, &ContainerSpec::name);
  if (found == containers.end()) {
    return done(fail(Error{fmt::format("the pod has no container named \"{}\"", container), ENOENT}));
  }
  const auto index = static_cast<std::size_t>(found - containers.begin());
  output_->read({directory_.output_prefix(index), from, end_of_grace(wait), std::move(done)});
}

void PodWorker::hold_output(const std::string& container, OutputHold hold) {
  const std::vector<ContainerSpec>& containers = order_.spec.containers;
  const auto found = std::ranges::find(containers, container, &ContainerSpec::name);
  if (found == containers.end() || !has_room_to_tell()) return;
  tell({.hold = Command::Hold{hold, static_cast<std::uint32_t>(found - containers.begin())}});
}

Result<> PodWorker::exec(const ExecOpen& wanted, const ExecFds& ends) {
  const std::vector<ContainerSpec>& containers = order_.spec.containers;
  const auto found = std::ranges::find(containers, wanted.container, &ContainerSpec::name);
  if (found == containers.end() || end_ || monitor_gone_) return fail("the pod is not running");
  if (!has_room_to_tell()) return fail("the pod's monitor does not answer; try again");
  const Command::Exec exec{static_cast<std::uint32_t>(found - containers.begin()), wanted.argv};
  return send_packet(link_, encode(Command{.exec = exec}), ends.numbers());
}

void PodWorker::write_input(const InputWrite& input, OnExecAnswer done) {
  const std::vector<ContainerSpec>& containers = order_.spec.containers;
  const auto found = std::ranges::find(containers, input.container, &ContainerSpec::name);
  if (found == containers.end() || end_ || record_.finished) return done(ExecAnswer{.taken = true});
  const Command command{.input = Command::Input{static_cast<std::uint32_t>(found - containers.begin()),
                                                input.piece, input.leased}};
  Result<std::pair<Fd, Fd>> ends = open_packet_pair();
  if (!ends || !has_room_to_tell() || !send_packet(link_, encode(command), {ends->second.get()}))
    return done(ExecAnswer());
  await_input_answer(context_.loop, std::move(ends->first), std::move(done));
}

void PodWorker::list_output(std::vector<StoredOutput>& outputs) const {
  for (std::size_t index = 0; !forgotten_ && index < record_.containers.size(); ++index)
    outputs.push_back(
        {order_.spec.id, index, directory_.output_prefix(index), end_.has_value(), order_.spec.retention});
}

// The cap has already emptied the files of a pod that has ended, which has no monitor to tell.
void PodWorker::trim_output_of(std::size_t container) {
  tell({.shed_output_of = static_cast<std::uint32_t>(container)});
  if (std::exchange(output_capped_, true) || !reported_) return;
  reported_->output_capped = true;
  context_.on_change(*reported_);
}

void PodWorker::after(Duration delay, void (PodWorker::*step)()) {
  context_.loop.cancel(timer_);
  timer_ = context_.loop.at(boot_time() + delay, [this, step] { (this->*step)(); });
}

void PodWorker::begin(Origin origin) { origin == Origin::kNew ? go_on_from(std::nullopt) : find(); }

void PodWorker::find() {
  const auto look = [directory = directory_, spec = order_.spec]() -> Result<Found> {
    std::optional<MonitorConnection> monitor = PICKET_TRY(find_monitor(directory, spec));
    if (monitor) return Found{std::move(monitor)};
    return Found{std::nullopt, directory.load()};
  };
  run(context_.files, look, [this](Result<Found> found) {
    if (!found) {
      log::warning("pod {}: {}", order_.spec.id, found.error().message);
      return after(kRetryInterval, &PodWorker::find);  // To guess that it has no monitor could run it twice.
    }
    if (found->monitor) return attach(std::move(*found->monitor));
    go_on_from(std::move(found->saved));
  });
}

void PodWorker::go_on_from(Result<std::optional<Record>> saved) {
  recall(std::move(saved));
  if (!record_.started && runs_again()) return launch();
  if (needs_replacement()) return after(next_replacement_at_ - boot_time(), &PodWorker::launch_replacement);
  on_monitor_gone();
}

void PodWorker::launch() {
  launched_ = true;
  heard_ = monitor_gone_ = leftovers_warned_ = false;
  kill_at_.reset();
  progress_ = {};
  last_seen_.clear();
  descendants_.clear();
  record_.boot = context_.boot;
  record_.cgroup = cgroup_;
  reset_start_order(record_.containers);
  const auto start = [spawner = context_.spawner, directory = directory_, spec = order_.spec,
                      record = record_, volumes = volumes_,
                      stuck_after = context_.stuck_after]() -> Result<Launched> {
    Record prepared = PICKET_TRY(prepare_pod(directory, spec, volumes.get(), record));
    return Launched{std::move(prepared), PICKET_TRY(launch_monitor(*spawner, directory, spec, stuck_after))};
  };
  run(context_.files, start, [this](Result<Launched> launched) {
    if (!launched) {
      fault_ = launched.error().message;
      return on_monitor_gone();
    }
    record_ = std::move(launched->record);
    attach(std::move(launched->monitor));
  });
}

void PodWorker::launch_replacement() {
  log::warning("pod {} lost its monitor, and gets another", order_.spec.id);
  ++silent_replacements_;
  next_replacement_at_ = boot_time() + kReplacementInterval;
  const auto start = [spawner = context_.spawner, directory = directory_, spec = order_.spec,
                      volumes = volumes_, stuck_after = context_.stuck_after] {
    if (volumes) std::ignore = volumes->create();  // An earlier release may have made fewer.
    return launch_monitor(*spawner, directory, spec, stuck_after);
  };
  run(context_.files, start, [this](Result<MonitorConnection> monitor) {
    if (monitor) return attach(std::move(*monitor));
    log::warning("pod {}: {}", order_.spec.id, monitor.error().message);
    find();
  });
}

void PodWorker::attach(MonitorConnection connection) {
  if (const Result<> watched = context_.loop.watch(connection.link, [this] { hear(); }); !watched) {
    log::warning("pod {}: {}", order_.spec.id, watched.error().message);
    return after(kRetryInterval, &PodWorker::find);
  }
  link_ = std::move(connection.link);
  pipes_ = std::move(connection.pipes);
  tell_variables();
  tell_goal();
  if (output_awaited_) tell({.await_output = true});
  plan_survey();
}

// Holds and execs must not fill the socket of a slow monitor, where an order to stop has to fit.
bool PodWorker::has_room_to_tell() const {
  pollfd room{link_.get(), POLLOUT};
  return poll(&room, 1, 0) > 0;
}

// A monitor that cannot be told is gone, which `hear` learns, or hung, which a survey does.
void PodWorker::tell(const Command& command) {
  if (link_) std::ignore = send_packet(link_, encode(command));
}

void PodWorker::tell_goal() {
  if (order_.goal == Goal::kRunning) tell({.start = true});
  if (order_.goal == Goal::kStopped) tell({.kill_at = kill_at_});
}

void PodWorker::note_variables(const PodSpec& spec) {
  std::vector<ContainerSpec>& own = order_.spec.containers;
  if (!spec.fault.empty() || !spec.device_fault.empty() || spec.containers.size() != own.size()) return;
  for (std::size_t index = 0; index < own.size(); ++index) {
    if (own[index].env == spec.containers[index].env) continue;
    take_variables(own[index], spec.containers[index]);
    variables_unsent_ = true;
  }
  tell_variables();
}

void PodWorker::tell_variables() {
  const PodSpec& spec = order_.spec;
  if (!variables_unsent_ || order_.goal == Goal::kStopped || !spec.fault.empty() ||
      !spec.device_fault.empty() || !has_room_to_tell()) {
    return;
  }
  const Result<Fd> file = memory_file(encode(Launch{.containers = spec.containers}));
  variables_unsent_ = !file || !send_packet(link_, encode(Command{.new_variables = true}), {file->get()});
}

void PodWorker::hear() {
  Result<std::optional<std::string>> packet;
  while ((packet = receive_packet(link_)) && *packet) {
    Result<Report> heard = decode_report(**packet);
    if (heard && heard->output) {
      output_awaited_ = false;
      output_->wake();
    }
    if (heard) context_.on_output_written(heard->written);
    if (!heard || !heard->record) continue;
    heard_ = true;
    silent_replacements_ = 0;
    record_ = std::move(*heard->record);
    if (record_.kill_at) shorten_grace(*record_.kill_at);
    update_feed();
    if (!record_.finished) report();
  }
  if (packet) tell_variables();
  if (packet) return plan_survey();
  context_.loop.unwatch(link_);
  link_ = {};
  output_->wake();
  if (record_.finished && !busy_) return on_monitor_gone();
  if (!busy_) find();
}

// Whoever follows an init container's output need not wait for the whole pod.
void PodWorker::update_feed() {
  std::set<std::string> ended;
  std::set<std::string> losing;
  for (std::size_t index = 0; index < record_.containers.size(); ++index) {
    const ContainerRecord& container = record_.containers[index];
    if (container.role == ContainerRole::kInit && container.exit)
      ended.insert(directory_.output_prefix(index));
    if (container.losing_output) losing.insert(directory_.output_prefix(index));
  }
  output_->set_losing(std::move(losing));
  output_->end_only(std::move(ended));
}

// Takes up what is on disk, of a pod that has no monitor.
void PodWorker::recall(Result<std::optional<Record>> saved) {
  if (!record_.finished && saved && *saved) record_ = std::move(**saved);
  if (record_.finished) update_feed();
  if (!record_.started && !order_.started_in.empty() && order_.started_in != context_.boot) {
    record_.started = true;
    record_.boot = order_.started_in;
  }
  if (!saved) {
    log::warning("pod {}: {}", order_.spec.id, saved.error().message);
    record_.started |= order_.goal != Goal::kPrepared;  // It may have run.
  }
  if (record_.boot != context_.boot) {
    record_.cgroup = cgroup_;
    carry_over_reboot(record_, boot_time());
  }
  if (record_.kill_at) shorten_grace(*record_.kill_at);
}

void PodWorker::on_monitor_gone() {
  monitor_gone_ = true;
  pipes_.clear();
  for (const ContainerRecord& container : record_.containers) {
    if (!container.pid) continue;
    last_seen_.push_back(container.process());
    descendants_.push_back(container.process());
  }
  // After a clean exit the cgroup's counter settles it, with no scan of /proc.
  const auto clear = [cgroup = record_.cgroup, clean = record_.finished || last_seen_.empty()] {
    return clean && cgroup.tasks() == 0 && cgroup.remove();
  };
  run(context_.files, clear, [this](bool empty) {
    if (empty) return on_empty();
    if (!kill_at_) shorten_grace(end_of_grace(order_.spec.grace));
    take_survey();
  });
}

void PodWorker::shorten_grace(Instant kill_at) { kill_at_ = std::min(kill_at, kill_at_.value_or(kill_at)); }

void PodWorker::on_empty() {
  context_.last_pod_gone_at = boot_time();
  const bool again = runs_again();
  if (!again && volumes_) return release_volumes();
  mark_containers_lost(record_, loss(), /*for_good=*/!again);
  if (again) return order_.spec.device_fault.empty() ? launch() : await_devices();
  const bool unprepared = !record_.started && !record_.finished && order_.goal != Goal::kStopped;
  if (unprepared && fault_.empty()) fault_ = "the pod's monitor ended before the pod could start";
  if (unprepared) return finish(Stage::kUnprepared);
  if (std::exchange(record_.finished, true)) return finish(Stage::kGone);
  run(
      context_.files, [directory = directory_, record = record_] { return directory.save(record); },
      [this](const Result<>&) {
        finish(Stage::kGone);
      });  // A pod that never had a directory has none to keep.
}

void PodWorker::finish(Stage stage) {
  if (has_pins_) return release_images(stage);
  end_ = stage;
  stuck_.reset();
  output_->end();
  report();
  if (forgotten_) remove_files();
}

void PodWorker::remove_files() {
  run(
      context_.files, [directory = directory_] { return directory.remove(); },
      [this](const Result<>& removed) {
        if (!removed) log::warning("pod {}: {}", order_.spec.id, removed.error().message);
        context_.on_removed(PodId(order_.spec.id));
      });
}

void PodWorker::refresh_volumes() {
  context_.files.run([volumes = volumes_, id = order_.spec.id] {
    if (const Result<> done = volumes->refresh(); !done) log::warning("pod {}: {}", id, done.error().message);
  });
}

// Files in memory outlast every process, so a pod's room is not free until they are gone too.
void PodWorker::release_volumes() {
  run(
      context_.files, [volumes = std::exchange(volumes_, nullptr)] { return volumes->release(); },
      [this](const Result<>& released) {
        if (!released) log::warning("pod {}: {}", order_.spec.id, released.error().message);
        on_empty();
      });
}

const char* PodWorker::loss() const {
  return record_.boot == context_.boot ? "its monitor was lost" : "the node restarted";
}

bool PodWorker::needs_replacement() const {
  // Whoever removed its cgroup ended its processes, and only a launch makes another.
  const auto is_there = [](const Cgroup& part) { return exists(part.directory); };
  return silent_replacements_ < kMaxSilentReplacements &&
         record_.containers.size() == order_.spec.containers.size() && can_be_inherited(record_) &&
         std::ranges::all_of(record_.cgroup.parts, is_there);
}

// Whether a pod with no monitor is to get a new one.
bool PodWorker::runs_again() const {
  if (order_.goal == Goal::kStopped || record_.finished || record_.kill_at || stuck_) return false;
  if (!record_.started) return !launched_;
  return order_.spec.restart != Restart::kNever && (heard_ || !launched_) && !is_done(record_);
}

void PodWorker::report() {
  PodState state{.id = order_.spec.id,
                 .message = fault_,
                 .warnings = record_.warnings,
                 .stuck = stuck_,
                 .out_of_time = record_.out_of_time,
                 .output_capped = output_capped_,
                 .evicted = record_.evicted};
  state.containers.assign(record_.containers.begin(), record_.containers.end());
  for (const ContainerState& container : state.containers) {
    if (!container.obstacle.empty())
      state.warnings.push_back(fmt::format("container {}: {}", container.name, container.obstacle));
    if (container.pid && !container.complaint.empty())
      state.warnings.push_back(fmt::format("container {}: {}", container.name, container.complaint));
  }
  if (end_) {
    state.stage = *end_;
  } else if (stuck_) {
    state.stage = Stage::kStuck;
  } else if (record_.kill_at) {
    // A pod that was stuck under the last agent must not seem to recover while this one checks.
    const Instant now = boot_time();
    if (!reported_ && progress_.stalled_for(now).value_or(now - *record_.kill_at) >= context_.stuck_after)
      return;
    state.stage = Stage::kReleasing;
  } else if (record_.started) {
    state.stage = Stage::kRunning;
  } else if (order_.goal != Goal::kPrepared) {
    return;  // It is already on its way to the next stage.
  }
  if (state == reported_) return;
  reported_ = state;
  context_.on_change(std::move(state));
}

}  // namespace picket::platform
