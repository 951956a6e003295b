#pragma once

#include "sched/kinds/volcano_job/job.h"
#include "sched/state/cluster.h"

// A Job's `volumes`.
namespace picket::sched {

// Call it once the tasks are normalized.
Verdict<> normalize_job_volumes(VolcanoJobSpec& spec, const Field& at);
// Refuses a new job whose own claims its namespace does not allow.
Verdict<> admit_job_claims(const Cluster& cluster, const VolcanoJob& job);
// Adds the job's volumes to one of its pods.
void mount_job_volumes(const VolcanoJob& job, PodSpec& spec);

// Makes the claims of `volumeClaim` entries while their job may get pods, and deletes them with the job.
class JobClaims {
 public:
  void observe(const Change& change);
  void reconcile(Cluster& cluster);

 private:
  std::map<Serial, NamespaceName> refused_;  // The jobs that a quota or a LimitRange has denied a claim.
  std::set<Serial> dirty_;
  std::map<Serial, std::vector<Ref>> of_erased_jobs_;
};

}  // namespace picket::sched
