#include "sched/validation/kinds.h"

namespace picket::sched {

Verdict<> normalize_kind(ResourceQuota& quota) {
  QuotaSpec& spec = quota.spec;
  const Field at{"spec"};
  for (const auto& [name, amount] : spec.hard) {
    const Field field = (at / "hard")[name.text];
    const Result<QuotaKey> key = parse_quota_key(name);
    if (!key) return field.invalid(key.error().message);
    if ((name.text == "pods" || is_extended(name)) && key->measure != QuotaKey::Measure::kNothing &&
        !amount.amount().is_whole()) {
      return field.invalid(amount.text() + " must be a whole number");
    }
  }
  return {};
}

}  // namespace picket::sched
