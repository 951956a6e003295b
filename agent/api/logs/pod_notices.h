#pragma once

#include <span>
#include <string>
#include <vector>

#include "agent/api/logs/log_frames.h"
#include "sched/model/object.h"

// What pods' statuses mean to the person who waits for them.
namespace picket::agent {

// In the order in which they start.
std::vector<sched::ContainerName> container_names(const sched::PodSpec& spec);
// The main containers, and those that share in the pod's outcome (kInit) or in its readiness (kSidecars).
enum class Besides : std::uint8_t { kInit, kSidecars };
std::vector<sched::ContainerStatus> statuses_of(const sched::Pod& pod, Besides besides);

std::string source_of(const sched::Pod& pod, const sched::ContainerName& container);

// Warnings, evictions, failed starts, deaths by a signal and a stuck teardown.
std::vector<LogFrame> notices_of(const sched::Pod& pod);
// The members that have exited non-zero, if others still run, and may be waiting for them.
std::vector<LogFrame> early_failures(std::span<const sched::Object> pods);

// That it restarts, is suspended or was cut short, and why. Empty for a job that takes its plain course.
std::string turn_taken_by(const sched::VolcanoJob& job);
// For a job that is over.
int exit_status_of(const sched::VolcanoJob& job, std::span<const sched::Object> pods);

// "Traced: pid 71 (train), state Z, held by pid 60 (gdb)"
std::string culprit_of(const sched::Teardown& teardown);
// "Still holds 2 tasks; 32Mi of memory; room for cpu=1.", or nothing.
std::string holdings_of(const sched::Held& held);
std::string explain_stuck(const sched::Teardown& teardown);

}  // namespace picket::agent
