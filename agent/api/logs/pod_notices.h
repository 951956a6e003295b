#pragma once

#include <span>
#include <string>
#include <vector>

#include "agent/api/logs/log_frames.h"
#include "sched/model/object.h"

// Messages about pods' statuses, for a person who follows a job.
namespace picket::agent {

// In the order in which the containers start.
std::vector<sched::ContainerName> container_names(const sched::PodSpec& spec);
// Which init containers to list with the main containers: those that decide the pod's outcome (kInit), or
// those that count towards its readiness (kSidecars).
enum class InitContainers : std::uint8_t { kInit, kSidecars };
std::vector<sched::ContainerStatus> statuses_of(const sched::Pod& pod, InitContainers which);

std::string source_of(const sched::Pod& pod, const sched::ContainerName& container);

// Warnings, evictions, failed starts, deaths by a signal and a stuck teardown.
std::vector<LogFrame> notices_of(const sched::Pod& pod);
// A notice for each pod that exited non-zero while others still run, since those may be waiting for it.
std::vector<LogFrame> early_failures(std::span<const sched::Object> pods);

// Says that the job restarts, is suspended or was cut short, and why. Empty for a job that runs normally.
std::string interruption_of(const sched::VolcanoJob& job);
// The exit status of `picket run` for a finished job.
int exit_status_of(const sched::VolcanoJob& job, std::span<const sched::Object> pods);

// "Traced: pid 71 (train), state Z, held by pid 60 (gdb)"
std::string culprit_of(const sched::Teardown& teardown);
// "Still holds 2 tasks; 32Mi of memory; room for cpu=1.", or nothing.
std::string holdings_of(const sched::Held& held);
std::string explain_stuck(const sched::Teardown& teardown);

}  // namespace picket::agent
