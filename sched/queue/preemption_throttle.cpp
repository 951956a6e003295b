#include "sched/queue/preemption_throttle.h"

namespace picket::sched {
namespace {

constexpr Seconds kBetweenRounds{1};
// Costs are in pods examined.
constexpr std::int64_t kNegligibleCost = 1'000;
constexpr std::int64_t kBudgetPerStep = 20'000;

std::int64_t worst_case_cost(const ResourceAccounts& accounts, std::size_t shapes) {
  std::int64_t pods = 1;
  for (const TaskStatus each : {TaskStatus::kPipelined, TaskStatus::kBound, TaskStatus::kRunning})
    pods += accounts.count(each);
  return pods * static_cast<std::int64_t>(shapes);
}

}  // namespace

bool PreemptionThrottle::begin_round(const Cluster& cluster, std::size_t shapes) {
  if (shapes == 0) {
    due_.reset();
    cut_short_ = false;
    return false;
  }
  const Revision revision = cluster.records().revision();
  if (revision == swept_at_ && !cut_short_ && !due_) return false;
  if (!due_) due_ = cluster.now.boot + kBetweenRounds;
  const bool at_once = !cut_short_ && worst_case_cost(cluster.accounts(), shapes) <= kNegligibleCost;
  if (!at_once && cluster.now.boot < *due_) return false;

  due_.reset();
  if (!budget_left_) budget_left_ = kBudgetPerStep;
  if (!std::exchange(cut_short_, false)) {
    failed_.clear();
    swept_at_ = revision;
  }
  return true;
}

void PreemptionThrottle::note_search(const std::string& shape, std::int64_t pods_examined, bool found) {
  if (!found) failed_.insert(shape);
  budget_left_ = budget_left_.value() - pods_examined;
  cut_short_ = budget_left_ <= 0;
}

void PreemptionThrottle::search_now(Instant now) {
  due_ = now;
  cut_short_ = false;
}

}  // namespace picket::sched
