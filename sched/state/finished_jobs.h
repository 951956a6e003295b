#pragma once

#include "sched/model/descriptor.h"
#include "sched/state/timers.h"

namespace picket::sched {

// The finished jobs of every kind, and when each is to be deleted.
class FinishedJobs {
 public:
  void follow(const Change& change, Timers<Instant>& timers, Instant now);

  // The job that finished first, while its namespace keeps too many. Never one with a time to live.
  [[nodiscard]] std::optional<Serial> surplus() const;
  // How many finished jobs of the namespace wait for their time to live to pass.
  [[nodiscard]] std::int32_t awaiting_expiry(const NamespaceName& name_space) const;

  std::int32_t kept_max = kFinishedJobsKept;

 private:
  void count(const Metadata& job, const JobSummary& summary, std::int32_t count);

  // Each namespace's jobs with no time to live, the earliest first; and the namespaces by how many they have.
  std::map<NamespaceName, std::set<std::pair<Revision, Serial>>> by_namespace_;
  std::set<std::pair<std::ptrdiff_t, NamespaceName>> by_count_;
  std::map<NamespaceName, std::int32_t> awaiting_expiry_;
};

}  // namespace picket::sched
