#include "sched/quota/pod_requests.h"

#include <algorithm>

namespace picket::sched {
namespace {

ResourceList peak_of(const PodSpec& spec, ResourceList Requirements::* amounts) {
  ResourceList lasting;
  ResourceList peak;
  for (const Container& init : spec.init_containers) {
    for (const auto& [name, amount] : init.resources.*amounts) {
      const Quantity meanwhile = lasting[name] + amount;
      peak[name] = std::max(peak[name], meanwhile);
      if (is_sidecar(init)) lasting[name] = meanwhile;
    }
  }
  for (const Container& container : spec.containers) {
    for (const auto& [name, amount] : container.resources.*amounts) lasting[name] = lasting[name] + amount;
  }
  for (const auto& [name, amount] : peak) lasting[name] = std::max(lasting[name], amount);
  return lasting;
}

}  // namespace

ResourceList requests_of(const PodSpec& spec) { return peak_of(spec, &Requirements::requests); }

ResourceList limits_of(const PodSpec& spec) { return peak_of(spec, &Requirements::limits); }

}  // namespace picket::sched
