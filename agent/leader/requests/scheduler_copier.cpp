#include "agent/leader/requests/scheduler_copier.h"

#include "base/check.h"

namespace picket::agent {

void SchedulerCopier::copy(std::function<void(sched::Scheduler)> use) {
  PICKET_CHECK(!deferred_);
  deferred_.emplace();
  auto original = std::make_shared<sched::Scheduler>(std::move(scheduler_));
  Work move_back = lifetime_.guard([this, original] {
    scheduler_ = std::move(*original);
    const std::vector<Work> deferred = *std::exchange(deferred_, std::nullopt);
    for (const Work& each : deferred) each();
  });
  loop_.post_dry_run([&loop = loop_, original = std::move(original), use = std::move(use),
                      move_back = std::move(move_back)]() mutable {
    sched::Scheduler copy(*std::exchange(original, nullptr));
    loop.post(std::move(move_back));
    use(std::move(copy));
  });
}

}  // namespace picket::agent
