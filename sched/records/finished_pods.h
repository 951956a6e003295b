#pragma once

#include <absl/container/btree_set.h>

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/byte_count.h"
#include "sched/model/step.h"
#include "sched/records/state_size.h"

namespace picket::sched {

// The pods of jobs that have ended and hold no resources. They are kept for `get pods` and `logs`, within a
// share of the state's limit, so that an array of any length runs in the same memory.
class FinishedPods {
 public:
  // The sizes are what the pod counted for before the change, and counts for now.
  void follow(const Change& change, ByteCount size_before, ByteCount size_after);
  // The job is gone, and its finished pods have yet to follow.
  void note_job_deleted(Serial job);
  // A pod has just finished, so its namespace may give up older ones. No other namespace ever does.
  void allow_trimming(const NamespaceName& name_space);

  // The next pod to delete for want of room: the oldest of the job that has most, and a failed one last.
  std::optional<Serial> take_surplus(const StateSize& state);
  // A pod whose job is gone.
  [[nodiscard]] std::optional<Serial> orphan() const;

  [[nodiscard]] bool contains(Serial job, Serial pod) const;
  // Up to `most` of the job's failed pods and as many of the others, the oldest first.
  [[nodiscard]] std::vector<Serial> sample(Serial job, std::size_t most) const;
  [[nodiscard]] std::vector<Serial> jobs() const;

 private:
  struct OfJob {
    absl::btree_set<Serial> failed;
    absl::btree_set<Serial> others;

    [[nodiscard]] std::int64_t count() const {
      return static_cast<std::int64_t>(failed.size() + others.size());
    }
    [[nodiscard]] Serial first_to_go() const { return *(others.empty() ? failed : others).begin(); }
  };
  struct OfNamespace {
    ByteCount size;
    std::set<std::pair<std::int64_t, Serial>>
        jobs;  // By minus the number of pods, so that the oldest of the largest is first.
  };

  void count(const Object* object, ByteCount size, std::int32_t sign);

  std::map<Serial, OfJob> by_job_;
  std::map<NamespaceName, OfNamespace> by_namespace_;
  ByteCount size_;
  std::set<Serial> deleted_jobs_;
  std::map<NamespaceName, std::int32_t> may_trim_;  // How many pods each namespace may give up now.
};

}  // namespace picket::sched
