#include <set>

#include "sched/explain/view.h"
#include "sched/kinds/core/limit_keys.h"
#include "sched/kinds/core/plain_kind.h"
#include "sched/kinds/core/protobuf.h"
#include "sched/state/quota_status.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {
namespace {

// As in Kubernetes, a key with a slash in it goes with any scope.
bool goes_with(QuotaScope scope, const ResourceName& key) {
  if (key.text == "pods" || is_extended(key)) return true;
  const std::string_view resource = std::string_view(key.text).substr(key.text.find('.') + 1);
  return scope != QuotaScope::kBestEffort && (resource == "cpu" || resource == "memory");
}

Verdict<> check_scopes(const std::set<QuotaScope>& scopes, const ResourceList& hard, const Field& at) {
  using enum QuotaScope;
  for (const auto& [one, other] : {std::pair(kBestEffort, kNotBestEffort), {kTerminating, kNotTerminating}}) {
    if (!scopes.contains(one) || !scopes.contains(other)) continue;
    return at.invalid(fmt::format("no pod is both {} and {}", name_of(one), name_of(other)));
  }
  for (const QuotaScope scope : scopes) {
    for (const auto& [key, amount] : hard) {
      if (goes_with(scope, key)) continue;
      return at.invalid(fmt::format("a quota with the scope {} cannot bound {}", name_of(scope), key));
    }
  }
  return {};
}

Verdict<> check_scope_requirement(const ScopeRequirement& requirement, const Field& at) {
  using enum Operator;
  if (requirement.scope != QuotaScope::kPriorityClass && requirement.test != kExists) {
    return (at / "operator").invalid(fmt::format("must be Exists with {}", name_of(requirement.scope)));
  }
  if (requirement.test == kGt || requirement.test == kLt) {
    return (at / "operator").invalid("must be In, NotIn, Exists or DoesNotExist");
  }
  const bool lists = requirement.test == kIn || requirement.test == kNotIn;
  if (lists != requirement.values.empty()) return {};
  return (at / "values")
      .invalid(fmt::format("{} takes {}", name_of(requirement.test), lists ? "at least one" : "none"));
}

Verdict<> normalize_kind(ResourceQuota& quota) {
  const QuotaSpec& spec = quota.spec;
  const Field at{"spec"};
  for (const auto& [name, amount] : spec.hard) {
    const Field field = (at / "hard")[name.text];
    const Result<QuotaKey> key = parse_quota_key(name);
    if (!key) return field.invalid(key.error().message);
    const bool counts = key->measure != QuotaKey::Measure::kLimits &&
                        key->measure != QuotaKey::Measure::kRequests && !name.text.starts_with("requests.");
    if (counts && !amount.amount().is_whole())
      return field.invalid(amount.text() + " must be a whole number");
  }
  PICKET_TRY(check_scopes({spec.scopes.begin(), spec.scopes.end()}, spec.hard, at / "scopes"));

  const Field expressions = at / "scopeSelector" / "matchExpressions";
  std::set<QuotaScope> selected;
  for (std::size_t i = 0; i < spec.scope_selector.expressions.size(); ++i) {
    PICKET_TRY(check_scope_requirement(spec.scope_selector.expressions[i], expressions[i]));
    selected.insert(spec.scope_selector.expressions[i].scope);
  }
  return check_scopes(selected, spec.hard, expressions);
}

class ResourceQuotaKind final : public PlainKind {
 public:
  constexpr ResourceQuotaKind()
      : PlainKind({.kind = Kind::kResourceQuota,
                   .name = "ResourceQuota",
                   .api_version = "v1",
                   .plural = "resourcequotas",
                   .short_names = "quota",
                   .tenants = TenantAccess::kRead,
                   .derived_status = true}) {}

  ProtoFields proto_fields() const override { return resource_quota_proto_fields(); }

  Verdict<> normalize(Object& object) const override {
    return normalize_kind(object_cast<ResourceQuota>(object));
  }

  Verdict<> update(Object& stored, Object& object) const override {
    auto& kept = object_cast<ResourceQuota>(stored);
    auto& given = object_cast<ResourceQuota>(object);
    const auto as_set = [](const std::vector<QuotaScope>& scopes) {
      return std::set(scopes.begin(), scopes.end());
    };
    if (as_set(given.spec.scopes) != as_set(kept.spec.scopes)) return refuse_change(kept, "spec.scopes");
    return take_spec(kept, given);
  }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& quota = object_cast<ResourceQuota>(object);
    std::vector<std::string> parts;
    for (const auto& [name, hard] : quota.spec.hard) {
      const auto used = quota.status.used.find(name);
      parts.push_back(fmt::format("{}: {}/{}", name,
                                  used != quota.status.used.end() ? used->second.text() : "0", hard.text()));
    }
    return {{"USED/HARD", join(parts, ", ")}};
  }

  Verdict<> admit(const Cluster& /*cluster*/, Object& given, const Object* stored) const override {
    return check_limit_keys(given, stored);
  }

  void derive_status(View& view, Object& object) const override {
    auto& quota = object_cast<ResourceQuota>(object);
    quota.status.hard = quota.spec.hard;
    quota.status.used = used_of(view.cluster(), quota);
  }
};

}  // namespace

const Descriptor& Registration<Kind::kResourceQuota>::descriptor() {
  static constexpr ResourceQuotaKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
