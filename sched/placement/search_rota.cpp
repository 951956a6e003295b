#include "sched/placement/search_rota.h"

namespace picket::sched {
namespace {

constexpr Seconds kBetweenRounds{1};
// Effort is counted in pods weighed.
constexpr std::int64_t kEffortOfNoAccount = 1'000;
constexpr std::int64_t kEffortInOneStep = 20'000;

std::int64_t effort_at_worst(const Ledger& ledger, std::size_t shapes) {
  std::int64_t pods = 1;
  for (const TaskStatus each : {TaskStatus::kPipelined, TaskStatus::kBound, TaskStatus::kRunning})
    pods += ledger.count(each);
  return pods * static_cast<std::int64_t>(shapes);
}

}  // namespace

bool SearchRota::begin_round(const Cluster& cluster, std::size_t shapes) {
  if (shapes == 0) {
    due_.reset();
    cut_short_ = false;
    return false;
  }
  const Revision revision = cluster.records().revision();
  if (revision == swept_at_ && !cut_short_ && !due_) return false;
  if (!due_) due_ = cluster.now.boot + kBetweenRounds;
  const bool at_once = !cut_short_ && effort_at_worst(cluster.ledger(), shapes) <= kEffortOfNoAccount;
  if (!at_once && cluster.now.boot < *due_) return false;

  due_.reset();
  if (!effort_left_) effort_left_ = kEffortInOneStep;
  if (!std::exchange(cut_short_, false)) {
    failed_.clear();
    swept_at_ = revision;
  }
  return true;
}

void SearchRota::note_search(const std::string& shape, std::int64_t pods_weighed, bool found) {
  if (!found) failed_.insert(shape);
  effort_left_ = effort_left_.value() - pods_weighed;
  cut_short_ = effort_left_ <= 0;
}

void SearchRota::hasten(Instant now) {
  due_ = now;
  cut_short_ = false;
}

}  // namespace picket::sched
