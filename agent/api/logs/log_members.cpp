#include "agent/api/logs/log_members.h"

namespace picket::agent {

std::set<sched::Uid> left_out_of_log(const sched::JobSummary& job, std::span<const sched::Object> pods,
                                     bool previous) {
  const auto has_successor = [&](std::size_t at, std::size_t steps) {
    if (at + steps >= pods.size()) return false;
    const std::optional<sched::Replica>& own = object_cast<sched::Pod>(pods[at]).status.replica;
    const std::optional<sched::Replica>& later = object_cast<sched::Pod>(pods[at + steps]).status.replica;
    return own && later && own->role == later->role && own->index == later->index;
  };
  std::set<sched::Uid> left_out;
  for (std::size_t i = 0; i < pods.size(); ++i) {
    const auto& pod = object_cast<sched::Pod>(pods[i]);
    // While a replica waits for its next pod, its latest is the previous one too.
    const bool is_previous =
        has_successor(i, 1) ? !has_successor(i, 2) : sched::is_retained(pod) && job.replaces_pods();
    if (previous ? !is_previous : sched::is_retained(pod) && has_successor(i, 1))
      left_out.insert(pod.metadata.uid);
  }
  return left_out;
}

std::vector<std::string> missing_from_log(const sched::JobSummary& job, std::span<const sched::Object> pods) {
  std::vector<std::string> sentences;
  if (job.deleted_results == nullptr) {
    const std::int64_t count =
        job.succeeded - std::ranges::count_if(pods, [](const sched::Object& pod) {
          return object_cast<sched::Pod>(pod).status.phase == sched::PodPhase::kSucceeded;
        });
    if (count > 0)
      sentences.push_back(fmt::format("the output of {} finished {} was deleted with the pod or its node",
                                      count, count == 1 ? "pod" : "pods"));
    return sentences;
  }
  for (const auto& [role, results] : *job.deleted_results) {
    sched::RoleResults missing = results;
    for (const sched::Object& object : pods) {
      const auto& pod = object_cast<sched::Pod>(object);
      if (!pod.status.replica || pod.status.replica->role != role || sched::is_retained(pod)) continue;
      missing.succeeded.erase(pod.status.replica->index);
      missing.failed.erase(pod.status.replica->index);
    }
    const std::int32_t count = missing.succeeded.size() + missing.failed.size();
    if (count == 0) continue;
    sentences.push_back(
        fmt::format("the output of {} finished {} of task {} was deleted with the pod or its node", count,
                    count == 1 ? "pod" : "pods", role));
  }
  return sentences;
}

}  // namespace picket::agent
