#include "sched/model/values/resources.h"

#include <algorithm>

#include "sched/model/values/names.h"

namespace picket::sched {

bool is_extended(const ResourceName& name) { return name.text.find('/') != std::string::npos; }

bool is_bytes(const ResourceName& name) {
  return name.text == "memory" || name.text == "ephemeral-storage" || name.text.starts_with("hugepages-");
}

Quantity quantity_of(const ResourceName& name, Amount amount) {
  amount = std::max(amount, Amount());
  return is_bytes(name) ? Quantity::from_bytes(amount) : Quantity(amount);
}

Result<QuotaKey> parse_quota_key(const ResourceName& key) {
  using enum QuotaKey::Measure;
  PICKET_TRY(check_label_key(key.text));
  if (key.text == "pods") return QuotaKey{kLivePods};
  if (key.text == "count/pods") return QuotaKey{kAllPods};

  const bool limits = key.text.starts_with("limits.");
  const bool requests = key.text.starts_with("requests.");
  const ResourceName resource(limits || requests ? key.text.substr(key.text.find('.') + 1) : key.text);
  if (limits && resource.text.starts_with("hugepages-"))
    return fail("huge pages are bounded by their requests");
  if (resource.text == "cpu" || is_bytes(resource)) return QuotaKey{limits ? kLimits : kRequests, resource};
  if (key.text.starts_with("count/"))
    return QuotaKey{kObjects, ResourceName(key.text.substr(key.text.find('/') + 1))};
  if (key.text.ends_with(".storageclass.storage.k8s.io/requests.storage") ||
      key.text.ends_with(".storageclass.storage.k8s.io/persistentvolumeclaims"))
    return QuotaKey{kObjects, key};
  // A device's request equals its limit, so all three spellings bound the same.
  if (is_extended(resource)) return QuotaKey{kRequests, resource};
  for (const char* objects :
       {"configmaps", "persistentvolumeclaims", "replicationcontrollers", "requests.storage",
        "resourcequotas", "secrets", "services", "services.loadbalancers", "services.nodeports"}) {
    if (key.text == objects) return QuotaKey{kObjects, key};
  }
  return fail(in_quotes(key.text) +
              " is not something that a quota bounds: use pods, or a key such as requests.cpu, limits.memory "
              "or requests.nvidia.com/gpu");
}

}  // namespace picket::sched
