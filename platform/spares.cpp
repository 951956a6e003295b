#include "platform/spares.h"

#include <algorithm>
#include <tuple>

#include "platform/host.h"

namespace picket::platform {

void Spares::put(std::shared_ptr<Spare> spare) {
  const auto kept = kept_.insert(kept_.begin(), Kept{std::move(spare)});
  kept->expiry = loop_.at(boot_time() + kSpareTime, [this, kept] {
    // What cannot be removed is swept by the next agent.
    workers_.run([cgroup = kept->spare->cgroup] { std::ignore = cgroup.remove(); });
    kept_.erase(kept);
  });
}

std::shared_ptr<Spare> Spares::take(const Limits& limits) {
  const auto amounts = [](const Limits& of) { return std::tuple(of.cpu_request, of.cpu, of.memory); };
  const auto kept = std::ranges::find(kept_, amounts(limits),
                                      [&](const Kept& each) { return amounts(each.spare->limits); });
  if (kept == kept_.end()) return std::make_shared<Spare>(Spare{limits});
  std::shared_ptr<Spare> spare = std::move(kept->spare);
  loop_.cancel(kept->expiry);
  kept_.erase(kept);
  return spare;
}

}  // namespace picket::platform
