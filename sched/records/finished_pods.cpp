#include "sched/records/finished_pods.h"

namespace picket::sched {
namespace {

// A node lists all its finished pods when it attaches, so their number is bounded on a large machine too.
constexpr ByteCount kAllowanceMax = mebibytes(256);
// A namespace keeps this much however full the state is.
constexpr ByteCount kKeptByEveryNamespace = mebibytes(4);
// More than one, so that a state that is past its allowance shrinks.
constexpr std::int32_t kTrimmedForEachPod = 2;

}  // namespace

void FinishedPods::follow(const Change& change, ByteCount size_before, ByteCount size_after) {
  count(change.before.get(), size_before, -1);
  count(change.after.get(), size_after, 1);
}

void FinishedPods::count(const Object* object, ByteCount size, std::int32_t sign) {
  const Pod* pod = object_cast<Pod>(object);
  const std::optional<Owner> owner = pod != nullptr && is_gone(*pod) ? owner_of(*pod) : std::nullopt;
  if (!owner) return;
  const Serial job = serial_in(owner->reference->uid);
  OfJob& pods = by_job_[job];
  OfNamespace& name_space = by_namespace_[pod->metadata.name_space];
  name_space.jobs.erase({-pods.count(), job});
  const bool failed = pod->status.phase == PodPhase::kFailed && !pod->status.tombstone;
  absl::btree_set<Serial>& list = failed ? pods.failed : pods.others;
  sign > 0 ? void(list.insert(pod->metadata.created_in)) : void(list.erase(pod->metadata.created_in));
  name_space.size += size * sign;
  size_ += size * sign;
  pods.count() > 0 ? void(name_space.jobs.emplace(-pods.count(), job)) : void(by_job_.erase(job));
  if (name_space.jobs.empty()) by_namespace_.erase(pod->metadata.name_space);
  if (!by_job_.contains(job)) deleted_jobs_.erase(job);
}

void FinishedPods::note_job_deleted(Serial job) {
  if (by_job_.contains(job)) deleted_jobs_.insert(job);
}

void FinishedPods::allow_trimming(const NamespaceName& name_space) {
  may_trim_[name_space] += kTrimmedForEachPod;
}

std::optional<Serial> FinishedPods::take_surplus(const StateSize& state) {
  const bool over = size_ > std::min(state.limit().bytes / 4, kAllowanceMax) ||
                    state.room(StateSize::Bound::kWithHeadroom) < state.headroom() / 2;
  // Pods of deleted jobs are about to go anyway.
  if (!over || !deleted_jobs_.empty()) may_trim_.clear();
  for (; !may_trim_.empty(); may_trim_.erase(may_trim_.begin())) {
    auto& [name, left] = *may_trim_.begin();
    const auto name_space = by_namespace_.find(name);
    if (left-- > 0 && name_space != by_namespace_.end() && name_space->second.size > kKeptByEveryNamespace)
      return by_job_.at(name_space->second.jobs.begin()->second).first_to_go();
  }
  return std::nullopt;
}

std::optional<Serial> FinishedPods::orphan() const {
  if (deleted_jobs_.empty()) return std::nullopt;
  return by_job_.at(*deleted_jobs_.begin()).first_to_go();
}

bool FinishedPods::contains(Serial job, Serial pod) const {
  const auto pods = by_job_.find(job);
  return pods != by_job_.end() && (pods->second.others.contains(pod) || pods->second.failed.contains(pod));
}

std::vector<Serial> FinishedPods::sample(Serial job, std::size_t most) const {
  std::vector<Serial> serials;
  const auto pods = by_job_.find(job);
  if (pods == by_job_.end()) return serials;
  for (const absl::btree_set<Serial>* list : {&pods->second.failed, &pods->second.others})
    std::copy_n(list->begin(), std::min(most, static_cast<std::size_t>(list->size())),
                std::back_inserter(serials));
  return serials;
}

std::vector<Serial> FinishedPods::jobs() const {
  std::vector<Serial> serials;
  serials.reserve(by_job_.size());
  for (const auto& [job, pods] : by_job_) serials.push_back(job);
  return serials;
}

}  // namespace picket::sched
