#include <set>

#include "sched/kinds/core/limit_keys.h"
#include "sched/kinds/core/plain_kind.h"
#include "sched/kinds/core/protobuf.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {
namespace {

// So that a ratio times any amount is still an Amount.
constexpr Amount kRatioMax = Amount::from_units(1'000'000'000);

using NamedList = std::pair<const ResourceList*, const char*>;

// Each is at most the next, for every resource.
std::array<NamedList, 4> ladder_of(const Limit& limit) {
  return {{{&limit.min, "min"},
           {&limit.default_requests, "defaultRequest"},
           {&limit.default_limits, "default"},
           {&limit.max, "max"}}};
}

Result<> check_limited(LimitType type, const ResourceName& name, const Quantity& amount) {
  if (name.text == "pods")
    return fail("a LimitRange bounds single pods; a ResourceQuota bounds their number");
  if (type == LimitType::kPersistentVolumeClaim) return check_label_key(name.text);
  return check_resource(name, amount);
}

Verdict<> check_ladder(const Limit& limit, const Field& at) {
  std::map<ResourceName, std::pair<Quantity, const char*>> below;
  for (const auto& [amounts, member] : ladder_of(limit)) {
    for (const auto& [name, amount] : *amounts) {
      const auto& [least, rung] = below[name];
      if (amount < least) {
        return (at / rung)[name.text].invalid(
            fmt::format("{} must not be above {}, {}", least.readable(), member, amount.readable()));
      }
      below[name] = {amount, member};
    }
  }
  return {};
}

Verdict<> check_ratios(const Limit& limit, const Field& at) {
  for (const auto& [name, ratio] : limit.max_ratio) {
    const Field field = (at / "maxLimitRequestRatio")[name.text];
    PICKET_TRY(field.check(check_limited(limit.type, name, Quantity())));
    if (ratio.amount() < kOneUnit || ratio.amount() > kRatioMax) {
      return field.invalid(fmt::format("{} must be between 1 and {}", ratio.text(), kRatioMax.units()));
    }
    if (limit.type == LimitType::kPersistentVolumeClaim || !limit.min.contains(name) ||
        !limit.max.contains(name))
      continue;
    if (limit.min.at(name).amount().times(ratio.milli()) > limit.max.at(name).amount().times(1000)) {
      return field.invalid(ratio.text() + " must not be above max divided by min");
    }
  }
  return {};
}

Verdict<> normalize_limit(Limit& limit, const Field& at) {
  for (const auto& [amounts, member] : ladder_of(limit)) {
    for (const auto& [name, amount] : *amounts) {
      PICKET_TRY((at / member)[name.text].check(check_limited(limit.type, name, amount)));
    }
  }
  // Before the defaults below, which keep the order, so that a refusal names a field that was written.
  PICKET_TRY(check_ladder(limit, at));
  PICKET_TRY(check_ratios(limit, at));
  if (limit.type == LimitType::kPod && !(limit.default_limits.empty() && limit.default_requests.empty())) {
    return (at / (limit.default_limits.empty() ? "defaultRequest" : "default"))
        .invalid("only a Container has defaults");
  }
  if (limit.type != LimitType::kContainer) return {};
  limit.default_limits.insert(limit.max.begin(), limit.max.end());
  limit.default_requests.insert(limit.default_limits.begin(), limit.default_limits.end());
  limit.default_requests.insert(limit.min.begin(), limit.min.end());
  for (const auto& [name, amount] : limit.default_limits) {
    if (!is_extended(name) || limit.default_requests.at(name) == amount) continue;
    return (at / "defaultRequest")[name.text].invalid(
        "a device cannot be overcommitted, so it must equal the default");
  }
  return {};
}

Verdict<> normalize_kind(LimitRange& range) {
  std::set<LimitType> seen;
  for (Limit& limit : range.spec.limits) {
    const Field at = Field{"spec.limits"}[seen.size()];
    if (!seen.insert(limit.type).second) {
      return (at / "type").invalid(fmt::format("another entry has the type {}", name_of(limit.type)));
    }
    PICKET_TRY(normalize_limit(limit, at));
  }
  return {};
}

class LimitRangeKind final : public PlainKind {
 public:
  constexpr LimitRangeKind()
      : PlainKind({.kind = Kind::kLimitRange,
                   .name = "LimitRange",
                   .api_version = "v1",
                   .plural = "limitranges",
                   .short_names = "limits",
                   .tenants = TenantAccess::kRead}) {}

  Verdict<> normalize(Object& object) const override {
    return normalize_kind(object_cast<LimitRange>(object));
  }

  Verdict<> update(Object& kept, Object& given) const override {
    return take_spec(object_cast<LimitRange>(kept), object_cast<LimitRange>(given));
  }

  ProtoFields proto_fields() const override { return limit_range_proto_fields(); }

  Cells columns(const Object& /*object*/, WallTime /*now*/) const override { return {}; }

  Verdict<> admit(const Cluster& /*cluster*/, Object& given, const Object* stored) const override {
    return check_limit_keys(given, stored);
  }
};

}  // namespace

const Descriptor& Registration<Kind::kLimitRange>::descriptor() {
  static constexpr LimitRangeKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
