#include <algorithm>

#include "base/log.h"
#include "platform/linux/host.h"
#include "platform/network/pod_namespace.h"
#include "platform/pod/pod_worker.h"

// Carries out the state machine's actions on Linux. Work for a thread owns copies of all that it uses, since
// a thread that hangs outlives the worker.
namespace picket::platform {
namespace {

using FoundMonitor = std::variant<MonitorConnection, pod_event::MonitorAbsent>;

Result<FoundMonitor> find_monitor_or_record(const PodDirectory& directory, const PodSpec& spec,
                                            const PodCgroup& known_cgroup) {
  if (std::optional<MonitorConnection> monitor = PICKET_TRY(find_monitor(directory, spec)))
    return std::move(*monitor);
  pod_event::MonitorAbsent absent{directory.load()};
  const PodCgroup& cgroup = absent.saved && *absent.saved ? (*absent.saved)->cgroup : known_cgroup;
  absent.cgroup_exists = std::ranges::all_of(cgroup.parts, exists, &Cgroup::directory);
  return absent;
}

// After a reboot a disk may be slow to appear, and a container that needs it restarts until it does.
Result<std::vector<std::string>> prepare_lasting_volumes(PodVolumes* volumes, const PodSpec& spec,
                                                         const Record& record) {
  if (volumes == nullptr || !spec.fault.empty()) return {};
  Result<std::vector<std::string>> warnings = volumes->prepare_lasting();
  if (warnings || !record.started) return warnings;
  log::warning("pod {}: {}", spec.id, warnings.error().message);
  return {};
}

// A pod that has run before starts again even if the node's network has a fault, which may pass.
Result<> prepare_network(NodeNetwork& node, const PodDirectory& directory, const PodNetwork& network,
                         const Record& record) {
  constexpr Mtu kSafeMtu{1280};
  const Result<Mtu> mtu = node.await();
  if (!mtu && !record.started) return fail(mtu.error().while_doing("the node has no pod network"));
  return make_pod_namespace(directory.volume(kNetworkVolume), network, mtu.value_or(kSafeMtu));
}

}  // namespace

void PodWorker::perform(pod_action::ResolveImages /*action*/) {
  const auto on_progress = [this](const std::string& progress) {
    context_.on_change({.id = spec_.id, .pulling = progress});
  };
  const auto on_done = [this](PodSpec resolved) {
    spec_.fault = std::move(resolved.fault);
    spec_.warnings = std::move(resolved.warnings);
    for (std::size_t index = 0; index < resolved.containers.size(); ++index)
      spec_.containers[index].image = std::move(resolved.containers[index].image);
    handle(pod_event::ImagesResolved());
  };
  context_.images->resolve({spec_, machine_.goal()}, directory_.path, {on_progress, on_done});
}

void PodWorker::perform(pod_action::CancelPull /*action*/) { context_.images->give_up(spec_.id); }

void PodWorker::perform(pod_action::FindMonitor /*action*/) {
  context_.files.run(std::bind_front(find_monitor_or_record, directory_, spec_, machine_.record().cgroup),
                     [this](Result<FoundMonitor> found) {
                       if (!found) return on_monitor(fail(found.error()));
                       auto* absent = std::get_if<pod_event::MonitorAbsent>(&*found);
                       if (absent == nullptr)
                         return on_monitor(std::get<MonitorConnection>(std::move(*found)));
                       if (!absent->saved) warn(absent->saved.error());
                       handle(std::move(*absent));
                       if (machine_.record().finished) update_output_reader(machine_.record());
                     });
}

void PodWorker::perform(pod_action::LaunchMonitor action) {
  using Launched = std::pair<Record, MonitorConnection>;
  const auto launch = [spawner = context_.spawner, directory = directory_, spec = spec_,
                       record = std::move(action.record), volumes = volumes_, network = context_.network,
                       stuck_after = context_.stuck_after]() -> Result<Launched> {
    const std::vector<std::string> warnings =
        PICKET_TRY(prepare_lasting_volumes(volumes.get(), spec, record));
    PodSpec warned = spec;
    warned.warnings.insert(warned.warnings.end(), warnings.begin(), warnings.end());
    Record prepared = PICKET_TRY(prepare_pod(directory, warned, volumes.get(), record));
    if (spec.network) PICKET_TRY(prepare_network(*network, directory, *spec.network, record));
    return Launched(std::move(prepared), PICKET_TRY(launch_monitor(*spawner, directory, spec, stuck_after)));
  };
  context_.files.run(launch, [this](Result<Launched> launched) {
    if (!launched) return handle(pod_event::MonitorFailed{launched.error().message});
    const Result<> connected = monitor_.connect(std::move(launched->second));
    send_variables();
    handle(pod_event::MonitorConnected{std::move(launched->first)});
    if (connected) return;
    // The monitor exists, so the launch has not failed.
    warn(connected.error());
    handle(pod_event::MonitorHungUp());
  });
}

void PodWorker::perform(pod_action::ReplaceMonitor /*action*/) {
  log::warning("pod {} lost its monitor, and gets another", spec_.id);
  const auto launch = [spawner = context_.spawner, directory = directory_, spec = spec_, volumes = volumes_,
                       stuck_after = context_.stuck_after] {
    if (volumes) std::ignore = volumes->create();  // An earlier release may have made fewer.
    return launch_monitor(*spawner, directory, spec, stuck_after);
  };
  context_.files.run(launch, [this](Result<MonitorConnection> monitor) { on_monitor(std::move(monitor)); });
}

void PodWorker::on_monitor(Result<MonitorConnection> connection) {
  const Result<> connected = connection ? monitor_.connect(std::move(*connection)) : fail(connection.error());
  if (!connected) {
    warn(connected.error());
    return handle(pod_event::MonitorFailed{connected.error().message});
  }
  send_variables();
  handle(pod_event::MonitorConnected());
}

void PodWorker::perform(pod_action::SendStart /*action*/) { monitor_.send({.start = true}); }

void PodWorker::perform(pod_action::SendStop action) { monitor_.send({.kill_at = action.kill_at}); }

void PodWorker::perform(pod_action::RemoveCgroupIfEmpty action) {
  context_.files.run([cgroup = std::move(action.cgroup)] { return cgroup.tasks() == 0 && cgroup.remove(); },
                     [this](bool removed) {
                       if (removed) context_.last_pod_gone_at = boot_time();
                       handle(pod_event::CgroupChecked{removed});
                     });
}

void PodWorker::perform(pod_action::CheckTeardown action) {
  // The wait for a thread says nothing about this pod, unless every thread hangs.
  check_began_at_ = std::make_shared<std::atomic<Instant>>(boot_time() + kBusyNodeWaitLimit);
  if (action.request.depth != CheckDepth::kLight)
    action.request.selector.scan_since = ProcessTable::Clock::now();
  const auto check = [action = std::move(action), directory = directory_,
                      began_at = check_began_at_]() -> Result<TeardownCheck> {
    *began_at = boot_time();
    TeardownCheck found = PICKET_TRY(check_teardown(action.request));
    if (action.remove_cgroup_if_empty && found.listing.empty())
      PICKET_TRY(action.request.selector.cgroup.remove());
    if (action.to_save) std::ignore = directory.save(*action.to_save);
    return found;
  };
  context_.scans.run(check, [this](Result<TeardownCheck> result) {
    if (result && result->listing.empty() && machine_.is_monitor_gone())
      context_.last_pod_gone_at = boot_time();
    handle(pod_event::TeardownChecked{std::move(result)});
  });
}

void PodWorker::perform(pod_action::ReadFingerprint action) {
  context_.scans.run(std::bind_front(read_fingerprint, std::move(action.cgroup), std::move(action.processes)),
                     [this](StuckFingerprint read) { handle(pod_event::FingerprintRead{std::move(read)}); });
}

void PodWorker::perform(pod_action::ReclaimMemory action) {
  context_.reclaims.run(std::bind_front(reclaim_memory, std::move(action.processes)));
}

void PodWorker::perform(pod_action::ReleaseVolumes /*action*/) {
  context_.files.run([volumes = std::exchange(volumes_, nullptr)] { return volumes->release(); },
                     [this](const Result<>& released) {
                       if (!released) warn(released.error());
                       context_.last_pod_gone_at = boot_time();
                       handle(pod_event::CleanupStepDone());
                     });
}

// A failure is no news: a pod that was never prepared has no directory.
void PodWorker::perform(pod_action::SaveRecord action) {
  context_.files.run(std::bind_front(&PodDirectory::save, directory_, std::move(action.record)),
                     [this](const Result<>& /*saved*/) { handle(pod_event::CleanupStepDone()); });
}

void PodWorker::perform(pod_action::ReleaseImages /*action*/) {
  context_.files.run(std::bind_front(unpin_images, directory_.path, spec_.containers.size()),
                     [this](const Result<>& unpinned) {
                       if (!unpinned) warn(unpinned.error());
                       handle(pod_event::CleanupStepDone());
                     });
}

void PodWorker::perform(pod_action::Publish action) {
  if (action.state.stuck || machine_.has_ended()) output_->end();
  if (machine_.has_ended()) context_.loop.post(std::bind_front(context_.on_ended, spec_.id));
  context_.on_change(std::move(action.state));
}

void PodWorker::perform(pod_action::RemoveFiles /*action*/) { context_.remove_files(spec_.id, directory_); }

}  // namespace picket::platform
