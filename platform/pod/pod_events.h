#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"
#include "platform/state/record.h"
#include "platform/teardown/teardown_check.h"

// What goes into a PodStateMachine, and what comes out.
namespace picket::platform {

namespace pod_event {

struct Created {};  // Always the first.
struct Ordered {
  Goal goal = Goal::kPrepared;
  Duration grace{0};
  std::string device_fault;
};
struct Forgotten {};
struct OutputCapped {};
struct TimerFired {
  // These two matter only while a CheckTeardown is outstanding. Its start may wait for a free thread.
  Instant check_began_at;
  Instant last_pod_gone_at;  // Of any pod on the node.
};

struct MonitorReported {
  Record record;
};
struct MonitorHungUp {};

// The rest answer an action.
struct ImagesResolved {};
struct MonitorConnected {
  std::optional<Record> prepared;  // After LaunchMonitor: the record that the monitor starts from.
};
struct MonitorAbsent {
  Result<std::optional<Record>> saved;
  bool cgroup_exists = false;
};
struct MonitorFailed {
  std::string message;
};
struct CgroupChecked {
  bool removed = false;
};
struct TeardownChecked {
  Result<TeardownCheck> result;
};
struct FingerprintRead {
  StuckFingerprint fingerprint;
};
struct CleanupStepDone {};

}  // namespace pod_event

using PodEvent =
    std::variant<pod_event::Created, pod_event::Ordered, pod_event::Forgotten, pod_event::OutputCapped,
                 pod_event::TimerFired, pod_event::MonitorReported, pod_event::MonitorHungUp,
                 pod_event::ImagesResolved, pod_event::MonitorConnected, pod_event::MonitorAbsent,
                 pod_event::MonitorFailed, pod_event::CgroupChecked, pod_event::TeardownChecked,
                 pod_event::FingerprintRead, pod_event::CleanupStepDone>;

namespace pod_action {

// Each of these is answered by the event that is named beside it. At most one is outstanding.
struct ResolveImages {};  // ImagesResolved, also when a pull has failed.
struct FindMonitor {};    // MonitorConnected, MonitorAbsent or MonitorFailed.
struct LaunchMonitor {    // MonitorConnected or MonitorFailed.
  Record record;
};
struct ReplaceMonitor {};     // MonitorConnected or MonitorFailed.
struct RemoveCgroupIfEmpty {  // CgroupChecked.
  PodCgroup cgroup;
};
struct CheckTeardown {  // TeardownChecked.
  TeardownRequest request;
  bool remove_cgroup_if_empty = false;
  std::optional<Record> to_save;
};
struct ReadFingerprint {  // FingerprintRead.
  PodCgroup cgroup;
  std::vector<Process> processes;
};
struct ReleaseVolumes {};  // CleanupStepDone.
struct SaveRecord {        // CleanupStepDone.
  Record record;
};
struct ReleaseImages {};  // CleanupStepDone.

// These have no answer.
struct CancelPull {};  // Hastens the answer to ResolveImages.
struct SendStart {};
struct SendStop {
  Instant kill_at;
};
struct ReclaimMemory {
  std::vector<Process> processes;
};
struct Publish {
  PodState state;
};
struct RemoveFiles {};  // Always the last but for Publish.

}  // namespace pod_action

using PodAction = std::variant<pod_action::ResolveImages, pod_action::FindMonitor, pod_action::LaunchMonitor,
                               pod_action::ReplaceMonitor, pod_action::RemoveCgroupIfEmpty,
                               pod_action::CheckTeardown, pod_action::ReadFingerprint,
                               pod_action::ReleaseVolumes, pod_action::SaveRecord, pod_action::ReleaseImages,
                               pod_action::CancelPull, pod_action::SendStart, pod_action::SendStop,
                               pod_action::ReclaimMemory, pod_action::Publish, pod_action::RemoveFiles>;

}  // namespace picket::platform
