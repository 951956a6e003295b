#include "platform/supervisor.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>
#include <unordered_map>

#include "base/check.h"
#include "base/log.h"
#include "platform/exec/exec_sessions.h"
#include "platform/linux/cgroup_tree.h"
#include "platform/linux/host.h"
#include "platform/linux/kernel_features.h"
#include "platform/linux/user_isolation.h"
#include "platform/network/host_ports.h"
#include "platform/pod/pod_worker.h"
#include "platform/state/owned_directories.h"
#include "platform/volumes/claim_directory.h"

namespace picket::platform {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kFileThreads = 4;
constexpr std::size_t kScanThreads = 8;
constexpr std::size_t kReclaimThreads = 2;

bool is_file_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find('/') == name.npos;
}

// Agents may share a scratch directory.
std::string scratch_roots_in(const SupervisorOptions& options) {
  return options.scratch_dir.empty() ? ""
                                     : fmt::format("{}/picket-{}", options.scratch_dir, options.instance);
}

// The pods that have files under `pods`. A newer picket's are refused before anything is touched.
Result<std::vector<PodId>> find_pods(const std::string& pods) {
  const std::vector<std::string> names = PICKET_TRY(list_pod_directories(pods));
  std::vector<PodId> ids;
  for (const std::string& name : names) {
    const PodDirectory directory{fmt::format("{}/{}", pods, name)};
    const auto saved = directory.load();
    if (!saved && saved.error().code == EPROTO) return fail(saved.error().while_doing(directory.path));
    ids.emplace_back(name);
  }
  return ids;
}

// Where there is no cgroup, a pod's processes are known by descent from its monitor.
ProcessSelector selector_for_all_pods(PodCgroup cgroup, const std::string& pods, const BootId& boot) {
  ProcessSelector selector{std::move(cgroup)};
  if (!selector.cgroup.parts.empty()) return selector;
  for (const std::string& name : list_subdirectories(pods).value_or(std::vector<std::string>())) {
    const auto saved = PodDirectory{fmt::format("{}/{}", pods, name)}.load();
    if (saved && *saved && (*saved)->boot == boot) selector.known.push_back((*saved)->monitor);
  }
  return selector;
}

class LinuxSupervisor final : public Supervisor {
 public:
  LinuxSupervisor(Spawner spawner, std::shared_ptr<EventLoop> loop, CgroupTree cgroups, std::string pods,
                  BootId boot, const SupervisorOptions& options, Listener listener)
      : loop_(std::move(loop)),
        cgroups_(std::move(cgroups)),
        pods_(std::move(pods)),
        scratch_roots_(scratch_roots_in(options)),
        listener_(std::move(listener)),
        files_(std::in_place, loop_, kFileThreads),
        scans_(std::in_place, loop_, kScanThreads),
        reclaims_(std::in_place, loop_, kReclaimThreads),
        output_cap_(
            options.output_cap, *files_, [this] { return list_output(); },
            [this](const StoredOutput& output) {
              if (pod_workers_.contains(output.pod))
                pod_workers_.at(output.pod)->trim_output_of(output.container);
              if (ended_pods_.contains(output.pod)) ended_pods_.at(output.pod).note_output_capped(context_);
            }),
        context_{.loop = *loop_,
                 .files = *files_,
                 .scans = *scans_,
                 .reclaims = *reclaims_,
                 .spawner = std::make_shared<Spawner>(std::move(spawner)),
                 .boot = std::move(boot),
                 .stuck_after = options.stuck_after,
                 .on_change =
                     [this](PodState state) {
                       if (!orphans_.contains(state.id)) return listener_(std::move(state));
                       if (state.stuck)
                         log::warning("pod {}, left by an earlier agent, is stuck: {}", state.id,
                                      state.stuck->remedy);
                     },
                 .on_ended = [this](const PodId& id) { on_ended(id); },
                 .on_removed = [this](const PodId& id) { on_removed(id); },
                 .on_output_written = [this](Bytes written) { output_cap_.note_written(written); }} {
    if (options.images) context_.images = &images_.emplace(options.images, loop_);
    NetworkSetup network{fmt::format("{:0>8.8}", options.instance), options.data_dir + "/network",
                         context_.boot.text, std::bind_front(&Spawner::spawn_name_server, context_.spawner)};
    context_.network = std::make_shared<NodeNetwork>(std::move(network), options.on_network_fault);
  }

  ~LinuxSupervisor() override {
    loop_->stop();
    thread_.join();
    const bool may_have_processes = std::ranges::any_of(
        pod_workers_, [](const auto& entry) { return entry.second->may_have_processes(); });
    context_.network->close(may_have_processes);
    images_.reset();
    files_.reset();
    scans_.reset();
    reclaims_.reset();
    loop_->drop_posted();
    pod_workers_.clear();
    context_.spawner.reset();
    if (!may_have_processes) remove_cgroups();
  }

  void start(std::vector<Order> known, std::vector<PodId> found) {
    thread_ = std::thread([this, known = std::move(known), found = std::move(found)]() mutable {
      // Signals are for the agent's own threads. The workers inherit this mask.
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, nullptr);
      for (Order& each : std::exchange(known, {})) dispatch(std::move(each), Origin::kEarlierAgent);
      for (const PodId& id : std::exchange(found, {})) remove_orphan(id);
      loop_->run();
    });
  }

  void order(Order order) override {
    loop_->post([this, order = std::move(order)]() mutable { dispatch(std::move(order), Origin::kNew); });
  }

  void forget(const PodId& pod) override {
    loop_->post([this, pod] {
      if (const auto orphan = orphans_.find(pod); orphan != orphans_.end()) orphan->second.clear();
      if (const auto found = pod_workers_.find(pod); found != pod_workers_.end()) found->second->forget();
      if (ended_pods_.contains(pod)) ended_pods_.at(pod).forget(context_, directory_of(pod));
    });
  }

  void read_output(const PodId& pod, const std::string& container, OutputCursor from, Duration wait,
                   std::function<void(Result<Output>)> done) override {
    loop_->post([this, pod, container, from, wait, done = std::move(done)] {
      if (ended_pods_.contains(pod))
        return ended_pods_.at(pod).read_output(context_, directory_of(pod), container, from, done);
      const auto found = pod_workers_.find(pod);
      if (found == pod_workers_.end())
        return done(fail(Error{"this node has no output of that pod", ENOENT}));
      found->second->read_output(container, from, wait, done);
    });
  }

  void hold_output(const PodId& pod, const std::string& container, OutputHold hold) override {
    loop_->post([this, pod, container, hold] {
      const auto found = pod_workers_.find(pod);
      if (found != pod_workers_.end()) found->second->hold_output(container, hold);
    });
  }

  void exec(const PodId& pod, ExecId session, ExecStep step, OnExecAnswer done) override {
    loop_->post([this, pod, session, step = std::move(step), done = std::move(done)]() mutable {
      const auto* input = std::get_if<InputWrite>(&step);
      if (input == nullptr) return execs_.call(pod, session, std::move(step), std::move(done));
      if (!pod_workers_.contains(pod)) return done(ExecAnswer{.taken = ended_pods_.contains(pod)});
      pod_workers_.at(pod)->write_input(*input, std::move(done));
    });
  }

  void update_network(const NetworkUpdate& update) override { context_.network->update(update); }

  void wipe_claim(const std::string& directory, bool was_made,
                  const std::function<void(Result<>)>& done) override {
    loop_->post([this, directory, was_made, done] {
      files_->run(std::bind_front(wipe_claim_directory, directory, was_made), done);
    });
  }

  void read_ports(std::function<void(Result<std::vector<HostPort>>)> done) override {
    loop_->post([this, done = std::move(done)] {
      on_ports_ = done;
      scan_ports();
    });
  }

  void read_usage(const std::function<void(const Usage&)>& done) override {
    loop_->post([this, done] {
      on_usage_.push_back(done);
      if (on_usage_.size() > 1) return;
      std::map<PodId, PodCgroup> pods;
      for (const auto& [id, worker] : pod_workers_) {
        if (worker->may_have_processes()) pods[id] = cgroups_.pod(id);
      }
      scans_->run(std::bind_front(measure_usage, std::move(pods)), [this](const Usage& usage) {
        for (const auto& each : std::exchange(on_usage_, {})) each(usage);
      });
    });
  }

  [[nodiscard]] std::vector<std::string> shortfalls() const override {
    std::vector<std::string> sentences = cgroups_.shortfalls();
    for (const Feature& feature : probe_features(cgroups_.monitors())) {
      if (!feature.present) sentences.emplace_back(feature.without);
    }
    if (geteuid() == 0 && !can_make_tenant_namespace()) {
      sentences.emplace_back(
          "Without user namespaces, a tenant's pod can look into a container that starts as "
          "root and changes to that tenant's uid.");
    }
    return sentences;
  }

  [[nodiscard]] std::vector<std::string> enforced() const override { return cgroups_.controllers(); }

 private:
  void dispatch(Order order, Origin origin) {
    const PodId id = order.spec.id;
    PICKET_CHECK(is_file_name(id.text));
    if (const auto orphan = orphans_.find(id); orphan != orphans_.end())
      return orphan->second.push_back(std::move(order));
    if (ended_pods_.contains(id)) return void(ended_pods_.at(id).retention = order.spec.retention);
    std::unique_ptr<PodWorker>& worker = pod_workers_[id];
    if (worker) return worker->order(order);
    worker =
        std::make_unique<PodWorker>(context_, std::move(order), directory_of(id), cgroups_.pod(id), origin);
  }

  [[nodiscard]] PodDirectory directory_of(const PodId& id) const {
    return {fmt::format("{}/{}", pods_, id),
            scratch_roots_.empty() ? "" : fmt::format("{}/{}", scratch_roots_, id)};
  }

  Result<> start_exec(const PodId& pod, const ExecOpen& wanted, const ExecFds& ends) {
    if (!pod_workers_.contains(pod)) return fail("the pod is not running");
    return pod_workers_.at(pod)->exec(wanted, ends);
  }

  Result<Fd> connect(const PodId& pod, PortNumber port) {
    if (!pod_workers_.contains(pod)) return fail("the pod is not running");
    return pod_workers_.at(pod)->connect(port);
  }

  [[nodiscard]] std::vector<StoredOutput> list_output() const {
    std::vector<StoredOutput> outputs;
    for (const auto& [id, worker] : pod_workers_) worker->list_output(outputs);
    for (const auto& [id, pod] : ended_pods_) pod.list_output(directory_of(id), outputs);
    return outputs;
  }

  // One scan at a time, so that answers come in order and a /proc that hangs costs one thread.
  void scan_ports() {
    if (!on_ports_ || std::exchange(scanning_ports_, true)) return;
    const auto scan = [cgroup = cgroups_.all_pods(), pods = pods_, boot = context_.boot] {
      return read_ports_in_use(selector_for_all_pods(cgroup, pods, boot));
    };
    scans_->run(scan, [this, done = std::exchange(on_ports_, nullptr)](Result<std::vector<HostPort>> ports) {
      scanning_ports_ = false;
      done(std::move(ports));
      scan_ports();
    });
  }

  void remove_orphan(const PodId& id) {
    if (pod_workers_.contains(id)) return;
    dispatch({.spec = {.id = id}, .goal = Goal::kStopped}, Origin::kEarlierAgent);
    orphans_.try_emplace(id);
    pod_workers_.at(id)->forget();
  }

  void on_ended(const PodId& id) {
    const auto worker = pod_workers_.find(id);
    std::optional<EndedPod> ended = worker != pod_workers_.end() ? worker->second->as_ended() : std::nullopt;
    if (!ended) return;
    ended_pods_.emplace(id, std::move(*ended));
    pod_workers_.erase(worker);
  }

  void on_removed(const PodId& id) {
    pod_workers_.erase(id);
    ended_pods_.erase(id);
    if (const auto orphan = orphans_.extract(id)) {
      for (const Order& order : orphan.mapped()) dispatch(order, Origin::kNew);
    }
  }

  // The last monitors have hung up or been hung up on, but may take a moment more to leave their cgroup.
  void remove_cgroups() const {
    const Instant deadline = boot_time() + 2s;
    Result<> removed;
    while (!(removed = cgroups_.remove()) && removed.error().code == EBUSY && boot_time() < deadline) {
      std::this_thread::sleep_for(2ms);
    }
    if (!removed) log::warning("removing the agent's cgroups: {}", removed.error().message);
  }

  const std::shared_ptr<EventLoop> loop_;
  const CgroupTree cgroups_;
  const std::string pods_;
  const std::string scratch_roots_;
  const Listener listener_;
  std::optional<ThreadPool> files_;
  std::optional<ThreadPool> scans_;
  std::optional<ThreadPool> reclaims_;
  std::optional<PodImages> images_;
  OutputCap output_cap_;
  PodWorkerContext context_;
  std::unordered_map<PodId, std::unique_ptr<PodWorker>> pod_workers_;
  std::unordered_map<PodId, EndedPod> ended_pods_;
  ExecSessions execs_{*loop_, std::bind_front(&LinuxSupervisor::start_exec, this),
                      std::bind_front(&LinuxSupervisor::connect, this)};
  // Pods that an earlier agent left and this one does not know. A pod that was only prepared is likely to be
  // ordered again, and such orders wait here until the old pod has been removed.
  std::unordered_map<PodId, std::vector<Order>> orphans_;
  std::function<void(Result<std::vector<HostPort>>)> on_ports_;  // For the next scan.
  bool scanning_ports_ = false;
  std::vector<std::function<void(const Usage&)>> on_usage_;
  std::thread thread_;
};

}  // namespace

Result<std::unique_ptr<Supervisor>> Supervisor::open(Spawner spawner, const SupervisorOptions& options,
                                                     std::vector<Order> known, Listener listener) {
  PICKET_CHECK(options.data_dir.starts_with('/') && is_file_name(options.instance));
  std::string pods = options.data_dir + "/pods";
  PICKET_TRY(make_directory(pods, 0711));
  BootId boot = PICKET_TRY(read_boot_id());
  std::shared_ptr<EventLoop> loop = PICKET_TRY(EventLoop::open());
  std::vector<PodId> found = PICKET_TRY(find_pods(pods));
  if (!options.scratch_dir.empty()) {
    PICKET_TRY(make_directory(scratch_roots_in(options), 0711));
    for (const std::string& name : PICKET_TRY(list_pod_directories(scratch_roots_in(options))))
      found.emplace_back(name);
  }
  CgroupTree cgroups = PICKET_TRY(CgroupTree::create(options.cgroup_parent, options.instance, spawner.pid()));
  spawner.set_cgroups(cgroups.monitors());
  for (PodId& id : cgroups.pods()) found.push_back(std::move(id));

  auto supervisor =
      std::make_unique<LinuxSupervisor>(std::move(spawner), std::move(loop), std::move(cgroups),
                                        std::move(pods), std::move(boot), options, std::move(listener));
  supervisor->start(std::move(known), std::move(found));
  return supervisor;
}

}  // namespace picket::platform
