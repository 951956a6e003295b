#include "agent/node/translate.h"

#include <limits>

namespace picket::agent {
namespace {

using Amount = std::int64_t (sched::Quantity::*)() const;

// Zero if a container leaves it out and `all_or_none` is set: one container without a limit leaves the pod
// without.
std::int64_t total(const sched::PodSpec& spec, sched::ResourceList sched::Requirements::* list,
                   const char* name, Amount amount, bool all_or_none) {
  std::int64_t sum = 0;
  for (const sched::Container& container : spec.containers) {
    const sched::ResourceList& amounts = container.resources.*list;
    const auto found = amounts.find(sched::ResourceName(name));
    const std::int64_t own = found == amounts.end() ? 0 : (found->second.*amount)();
    if (own == 0 && all_or_none) return 0;
    sum += std::min(own, std::numeric_limits<std::int64_t>::max() - sum);
  }
  return sum;
}

platform::Limits limits_of(const sched::PodSpec& spec) {
  using sched::Quantity;
  using sched::Requirements;
  return {
      .cpu_request =
          platform::MilliCpus(total(spec, &Requirements::requests, "cpu", &Quantity::milli, false)),
      .cpu = platform::MilliCpus(total(spec, &Requirements::limits, "cpu", &Quantity::milli, true)),
      .memory = platform::Bytes(total(spec, &Requirements::limits, "memory", &Quantity::units, true)),
  };
}

platform::ContainerSpec spec_of(const sched::Assignment& assignment, const sched::Container& container) {
  platform::ContainerSpec spec{.name = container.name.text, .argv = container.command};
  spec.argv.insert(spec.argv.end(), container.args.begin(), container.args.end());
  spec.env = {fmt::format("PICKET_NODE={}", assignment.node), fmt::format("PICKET_POD={}", assignment.name),
              fmt::format("PICKET_NAMESPACE={}", assignment.name_space)};
  for (const sched::EnvVar& variable : container.env)
    spec.env.push_back(variable.name + "=" + variable.value);
  spec.working_dir = container.working_dir;
  for (const sched::SecurityContext* security : {&assignment.spec.security, &container.security}) {
    if (security->user) spec.user = platform::UserId(security->user->value);
    if (security->group) spec.group = platform::GroupId(security->group->value);
  }
  return spec;
}

platform::Restart restart_of(sched::RestartPolicy policy) {
  if (policy == sched::RestartPolicy::kAlways) return platform::Restart::kAlways;
  return policy == sched::RestartPolicy::kOnFailure ? platform::Restart::kOnFailure
                                                    : platform::Restart::kNever;
}

sched::Stage stage_of(platform::Stage stage) {
  switch (stage) {
    case platform::Stage::kPrepared:
      return sched::Stage::kPrepared;
    case platform::Stage::kUnprepared:
      return sched::Stage::kUnprepared;
    case platform::Stage::kRunning:
      return sched::Stage::kRunning;
    case platform::Stage::kReleasing:
      return sched::Stage::kReleasing;
    case platform::Stage::kStuck:
      return sched::Stage::kStuck;
    case platform::Stage::kGone:
      break;
  }
  return sched::Stage::kGone;
}

sched::Cause cause_of(platform::Cause cause) {
  switch (cause) {
    case platform::Cause::kZombie:
      return sched::Cause::kZombie;
    case platform::Cause::kTraced:
      return sched::Cause::kTraced;
    case platform::Cause::kNamespaceInit:
      return sched::Cause::kNamespaceInit;
    case platform::Cause::kBlocked:
      return sched::Cause::kBlocked;
    case platform::Cause::kFrozen:
      return sched::Cause::kFrozen;
    case platform::Cause::kUnknown:
      break;
  }
  return sched::Cause::kUnknown;
}

sched::ContainerTerminated terminated(const platform::Exit& exit, std::optional<WallTime> started_at) {
  return {exit.code,   exit.signal != 0 ? std::optional(exit.signal) : std::nullopt,
          exit.reason, exit.message,
          started_at,  exit.at};
}

sched::ContainerStatus status_of(const platform::ContainerState& container) {
  sched::ContainerStatus status{.name = sched::ContainerName(container.name), .restarts = container.restarts};
  if (container.last_exit) status.last_state.terminated = terminated(*container.last_exit, std::nullopt);
  if (container.exit) {
    status.state.terminated = terminated(*container.exit, container.started_at);
  } else if (container.pid) {
    status.state.running = {container.started_at, sched::Pid(container.pid.value)};
    status.ready = true;
  } else {
    status.state.waiting = {container.last_exit ? "CrashLoopBackOff" : "ContainerCreating",
                            container.obstacle};
  }
  return status;
}

}  // namespace

platform::PodId pod_id_of(const sched::TaskId& task) {
  return platform::PodId(task.attempt.value == 1 ? task.pod.text
                                                 : fmt::format("{}-{}", task.pod, task.attempt));
}

platform::PodSpec spec_of(const sched::Assignment& assignment) {
  const sched::PodSpec& pod = assignment.spec;
  platform::PodSpec spec{.id = pod_id_of(assignment.task),
                         .limits = limits_of(pod),
                         .restart = restart_of(pod.restart_policy),
                         .grace = pod.grace,
                         .attached = assignment.attached};
  for (const sched::Container& container : pod.containers)
    spec.containers.push_back(spec_of(assignment, container));
  return spec;
}

sched::Teardown teardown_of(const platform::Diagnosis& diagnosis) {
  sched::Teardown teardown{
      .cause = cause_of(diagnosis.cause), .remedy = diagnosis.remedy, .live_threads = diagnosis.live_threads};
  if (diagnosis.tasks > 0)
    teardown.held = {diagnosis.tasks, sched::Quantity::from_bytes(diagnosis.memory.value)};
  for (const platform::StuckProcess& process : diagnosis.processes) {
    teardown.processes.push_back(
        {sched::Pid(process.pid.value), process.comm, {process.state}, process.wchan});
    if (process.thread) teardown.processes.back().thread = sched::Pid(process.thread.value);
    if (process.held_by) {
      teardown.processes.back().held_by = {sched::Pid(process.held_by->pid.value), process.held_by->comm};
    }
  }
  return teardown;
}

sched::Report report_of(const sched::TaskId& task, const platform::PodState& state) {
  sched::Report report{
      .task = task, .stage = stage_of(state.stage), .message = state.message, .warnings = state.warnings};
  for (const platform::ContainerState& container : state.containers) {
    report.containers.push_back(status_of(container));
    report.containers.back().ready &= state.stage == platform::Stage::kRunning;
  }
  if (state.stuck) report.teardown = teardown_of(*state.stuck);
  return report;
}

Output output_of(platform::Output output) {
  Output translated{.next = OutputCursor(output.next.value), .ended = output.ended, .gap = output.gap};
  for (platform::OutputChunk& chunk : output.chunks) {
    const Stream stream = chunk.stream == platform::Stream::kStderr ? Stream::kStderr : Stream::kStdout;
    translated.chunks.push_back({stream, chunk.at, std::move(chunk.bytes)});
  }
  return translated;
}

}  // namespace picket::agent
