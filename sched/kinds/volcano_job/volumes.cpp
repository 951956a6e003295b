#include "sched/kinds/volcano_job/volumes.h"

#include "sched/admission/admission.h"
#include "sched/admission/claim_limits.h"
#include "sched/admission/update_rules.h"
#include "sched/lifecycle/deletion.h"
#include "sched/validation/pod_spec.h"
#include "sched/validation/storage.h"

namespace picket::sched {
namespace {

constexpr std::size_t kJobVolumesMax = 64;
constexpr std::size_t kUidDigitsInName = 8;

VolumeName job_volume_name(std::size_t index) { return VolumeName(fmt::format("job-volume-{}", index)); }

// With the random end of the job's UID, so that a later job of the same name starts with no data.
ObjectName job_claim_name(const VolcanoJob& job, std::size_t index) {
  const JobVolume& volume = job.spec.volumes[index];
  if (!volume.claim) return volume.claim_name;
  const std::string& uid = job.metadata.uid.text;
  return ObjectName(fmt::format("{}-pvc-{}-{}", job.metadata.name, index,
                                uid.substr(uid.size() - std::min(uid.size(), kUidDigitsInName))));
}

std::vector<PersistentVolumeClaim> claims_made_by(const VolcanoJob& job) {
  std::vector<PersistentVolumeClaim> claims;
  for (std::size_t i = 0; i < job.spec.volumes.size(); ++i) {
    if (!job.spec.volumes[i].claim) continue;
    PersistentVolumeClaim& claim = claims.emplace_back();
    claim.metadata = {.name = job_claim_name(job, i),
                      .name_space = job.metadata.name_space,
                      .owners = {controller_reference(kKindOf<VolcanoJob>, job.metadata)}};
    claim.spec = *job.spec.volumes[i].claim;
    claim.spec.tenant = job.spec.roles.front().pod.spec.tenant;
    assign_default_class(claim.spec);
  }
  return claims;
}

Verdict<> check_no_clash(const VolcanoJobSpec& spec, std::size_t index, const Field& at) {
  const std::string& path = spec.volumes[index].path;
  if (std::ranges::count(std::span(spec.volumes).first(index), path, &JobVolume::path) > 0)
    return (at / "mountPath").invalid("another volume is mounted there");
  for (const Role& role : spec.roles) {
    if (std::ranges::count(role.pod.spec.volumes, job_volume_name(index), &Volume::name) > 0)
      return at.invalid(fmt::format("task {} has a volume named {}", role.name, job_volume_name(index)));
    for (const Container& container : role.pod.spec.containers) {
      if (std::ranges::count(container.mounts, path, &VolumeMount::path) > 0)
        return (at / "mountPath").invalid(fmt::format("task {} mounts another volume there", role.name));
    }
  }
  return {};
}

}  // namespace

Verdict<> normalize_job_volumes(VolcanoJobSpec& spec, const Field& at) {
  if (spec.volumes.size() > kJobVolumesMax)
    return at.invalid(fmt::format("must have at most {} items", kJobVolumesMax));
  for (std::size_t i = 0; i < spec.volumes.size(); ++i) {
    JobVolume& volume = spec.volumes[i];
    PICKET_TRY((at[i] / "mountPath").check(normalize_mount_path(volume.path)));
    PICKET_TRY(check_no_clash(spec, i, at[i]));
    if (volume.claim.has_value() != volume.claim_name.empty())
      return at[i].invalid("must have either volumeClaimName, for an existing claim, or volumeClaim");
    PICKET_TRY(volume.claim ? normalize_claim_spec(*volume.claim, at[i] / "volumeClaim")
                            : (at[i] / "volumeClaimName").check(check_dns_name(volume.claim_name.text)));
  }
  return {};
}

Verdict<> admit_job_claims(const Cluster& cluster, const VolcanoJob& job) {
  std::vector<ClaimSpec> specs;
  for (PersistentVolumeClaim& claim : claims_made_by(job)) specs.push_back(std::move(claim.spec));
  if (specs.empty()) return {};
  return forbid_unless(check_claim_limits(cluster, job.metadata.name_space, specs), job);
}

void mount_job_volumes(const VolcanoJob& job, PodSpec& spec) {
  for (std::size_t i = 0; i < job.spec.volumes.size(); ++i) {
    spec.volumes.push_back({.name = job_volume_name(i)});
    spec.volumes.back().claim.emplace().name = job_claim_name(job, i);
    for (Container& container : spec.containers)
      container.mounts.push_back({job_volume_name(i), job.spec.volumes[i].path});
  }
}

void JobClaims::observe(const Change& change) {
  const Object& object = change.latest();
  const Metadata& metadata = object.metadata();
  if (const auto* job = object_cast<VolcanoJob>(&object); job != nullptr && !job->spec.volumes.empty()) {
    dirty_.insert(metadata.created_in);
    if (change.after) return;
    for (const PersistentVolumeClaim& claim : claims_made_by(*job))
      of_erased_jobs_[metadata.created_in].push_back(claim_ref(metadata.name_space, claim.metadata.name));
  }
  const bool claim_erased = holds<PersistentVolumeClaim>(object) && !change.after;
  if (claim_erased && !metadata.owners.empty()) dirty_.insert(serial_in(metadata.owners.front().uid));
  if (!holds<PersistentVolumeClaim>(object) && !holds<ResourceQuota>(object) && !holds<LimitRange>(object))
    return;
  for (const auto& [job, name_space] : refused_) {
    if (name_space == metadata.name_space) dirty_.insert(job);
  }
}

void JobClaims::reconcile(Cluster& cluster) {
  const Records& records = cluster.records();
  for (const auto& [job, claims] : std::exchange(of_erased_jobs_, {})) {
    // Other jobs' ends pruned this one, and they must not cost its author any data.
    if (records.was_pruned(job)) continue;
    for (const Ref& claim : claims) delete_object(cluster, records.serial_of(claim));
  }
  for (const Serial serial : std::exchange(dirty_, {})) {
    cluster.shrink_caches();
    refused_.erase(serial);
    const auto* job = object_cast<VolcanoJob>(records.find(serial));
    if (job == nullptr || !may_get_pods(job->status.state.phase)) continue;
    for (PersistentVolumeClaim& claim : claims_made_by(*job)) {
      const Ref ref = claim_ref(claim.metadata.name_space, claim.metadata.name);
      if (!records.serial_of(ref) && !create_object(cluster, std::move(claim), {}))
        refused_.emplace(serial, ref.name_space);
    }
  }
}

}  // namespace picket::sched
