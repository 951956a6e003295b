#pragma once

#include "sched/model/workload.h"

namespace picket::sched {

inline constexpr std::int32_t kFinishedJobsKept = 1'000;  // In each namespace.

enum class JobProgress : std::uint8_t {
  kPending,
  kRunning,
  kRestarting,
  kSuspended,
  kStopping,  // The job's outcome is decided, and its pods are being stopped.
  kCompleted,
  kFailed,
  kTerminated,
};

// How far a job of any kind has got. Its views and pointers last as long as the job.
struct JobSummary {
  JobProgress progress = JobProgress::kPending;
  std::string_view phase;  // As the job's kind spells it.
  std::string_view reason;
  std::string message;
  bool failed_by_pods_only =
      false;  // The job failed only because pods did, so their exit statuses explain it.
  std::optional<WallTime> since;
  Revision finished_in;
  std::optional<Seconds> time_to_live;
  const std::map<RoleName, RoleResults>* deleted_results = nullptr;  // The outcomes of deleted pods.
  // For a job that is no gang itself, whose pods' records may be gone.
  std::int32_t succeeded = 0;
  std::int32_t failed = 0;

  [[nodiscard]] bool is_finished() const { return progress >= JobProgress::kCompleted; }
  // A pod that ends may be replaced without anyone resuming the job.
  [[nodiscard]] bool replaces_pods() const { return progress <= JobProgress::kRestarting; }
};

}  // namespace picket::sched
