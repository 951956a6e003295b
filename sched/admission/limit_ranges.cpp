#include "sched/admission/limit_ranges.h"

#include <algorithm>

#include "sched/model/descriptor.h"
#include "sched/quota/pod_requests.h"
#include "sched/validation/field.h"

namespace picket::sched {
namespace {

template <class T>
using Located = std::vector<std::pair<T*, Field>>;

std::vector<Submission::Template> pod_specs_in(Object& object) {
  return descriptor_of(object).submission(object).value().templates;
}

Located<Requirements> requirements_in(PodSpec& spec, const Field& at) {
  Located<Requirements> all;
  for (const auto& [list, name] :
       {std::pair(&spec.containers, "containers"), std::pair(&spec.init_containers, "initContainers")}) {
    for (std::size_t i = 0; i < list->size(); ++i) {
      all.emplace_back(&(*list)[i].resources, (at / name)[i] / "resources");
    }
  }
  return all;
}

// In order of name.
std::vector<const LimitRange*> ranges_over(const Records& records, const Object& object) {
  std::vector<const LimitRange*> ranges;

  for (const Serial serial : records.list(Kind::kLimitRange, metadata_of(object).name_space)) {
    ranges.push_back(&object_cast<LimitRange>(records.at(serial)));
  }
  return ranges;
}

void fill_in(const ResourceList& defaults, ResourceList& amounts, std::vector<ResourceName>& filled) {
  for (const auto& [name, amount] : defaults) {
    if (amounts.emplace(name, amount).second) filled.push_back(name);
  }
}

void inherit_defaults(const std::vector<Container>& stored, std::vector<Container>& given) {
  for (std::size_t i = 0; i < std::min(stored.size(), given.size()); ++i) {
    const Requirements& from = stored[i].resources;
    Requirements& to = given[i].resources;
    for (const ResourceName& name : from.default_requests) to.requests.emplace(name, from.requests.at(name));
    for (const ResourceName& name : from.default_limits) to.limits.emplace(name, from.limits.at(name));
  }
}

std::optional<Quantity> amount_in(const ResourceList& amounts, const ResourceName& name) {
  const auto found = amounts.find(name);
  return found == amounts.end() ? std::nullopt : std::optional(found->second);
}

std::string stated(std::string_view what, const std::optional<Quantity>& amount) {
  return amount ? fmt::format("{} is {}", what, amount->readable()) : fmt::format("no {} is specified", what);
}

// The first bound that a container or a pod breaks, worded much as Kubernetes words it.
Result<> check_bounds(const Limit& bounds, const Requirements& resources) {
  const std::string_view type = name_of(bounds.type);
  for (const auto& [name, least] : bounds.min) {
    const std::optional<Quantity> request = amount_in(resources.requests, name);
    const std::optional<Quantity> limit = amount_in(resources.limits, name);
    if (request >= least && limit.value_or(least) >= least) continue;
    return fail(fmt::format("minimum {} usage per {} is {}, but {}", name, type, least.readable(),
                            request >= least ? stated("limit", limit) : stated("request", request)));
  }
  for (const auto& [name, most] : bounds.max) {
    const std::optional<Quantity> request = amount_in(resources.requests, name);
    const std::optional<Quantity> limit = amount_in(resources.limits, name);
    const bool capped = limit && limit <= most;
    if (capped && request <= most) continue;
    return fail(fmt::format("maximum {} usage per {} is {}, but {}", name, type, most.readable(),
                            capped ? stated("request", request) : stated("limit", limit)));
  }
  for (const auto& [name, ratio] : bounds.max_ratio) {
    const std::optional<Quantity> request = amount_in(resources.requests, name);
    const std::optional<Quantity> limit = amount_in(resources.limits, name);
    const bool both = request > Quantity() && limit > Quantity();
    if (both && limit->amount().times(1000) <= request->amount().times(ratio.milli())) continue;
    return fail(fmt::format("{} max limit to request ratio per {} is {}, but {} and {}", name, type,
                            ratio.text(), stated("limit", limit), stated("request", request)));
  }
  return {};
}

Verdict<> check_spec_bounds(const LimitRange& range, PodSpec& spec, const Field& at) {
  for (const Limit& bounds : range.spec.limits) {
    const auto check = [&](const Requirements& resources, const Field& field) -> Verdict<> {
      const Result<> kept = check_bounds(bounds, resources);
      if (kept) return {};
      return refuse(
          Reason::kForbidden,
          fmt::format("{} (LimitRange {}, at {})", kept.error().message, range.metadata.name, field.path),
          field.path);
    };
    if (bounds.type == LimitType::kPod) PICKET_TRY(check({requests_of(spec), limits_of(spec)}, at));
    if (bounds.type != LimitType::kContainer) continue;
    for (const auto& [resources, field] : requirements_in(spec, at)) PICKET_TRY(check(*resources, field));
  }
  return {};
}

}  // namespace

Verdict<> assign_default_amounts(const Records& records, Object& object) {
  for (const LimitRange* range : ranges_over(records, object)) {
    const auto defaults = std::ranges::find(range->spec.limits, LimitType::kContainer, &Limit::type);
    if (defaults == range->spec.limits.end()) continue;
    for (const auto& [spec, at] : pod_specs_in(object)) {
      for (const auto& [resources, field] : requirements_in(*spec, at)) {
        fill_in(defaults->default_limits, resources->limits, resources->default_limits);
        fill_in(defaults->default_requests, resources->requests, resources->default_requests);
      }
    }
    if (Verdict<> valid = normalize(object); !valid) {
      valid.error().message += fmt::format(" (with the defaults of LimitRange {})", range->metadata.name);
      return valid;
    }
  }
  return {};
}

void inherit_default_amounts(const PodSpec& stored, PodSpec& given) {
  inherit_defaults(stored.containers, given.containers);
  inherit_defaults(stored.init_containers, given.init_containers);
}

Verdict<> check_limit_ranges(const Records& records, Object& object) {
  for (const LimitRange* range : ranges_over(records, object)) {
    for (const auto& [spec, at] : pod_specs_in(object)) PICKET_TRY(check_spec_bounds(*range, *spec, at));
  }
  return {};
}

Verdict<> check_limit_ranges(const Records& records, const NamespaceName& name_space,
                             const ClaimSpec& claim) {
  const Requirements asked{claim.resources.requests, claim.resources.requests};
  for (const Serial serial : records.list(Kind::kLimitRange, name_space)) {
    const auto& range = object_cast<LimitRange>(records.at(serial));
    for (const Limit& bounds : range.spec.limits) {
      if (bounds.type != LimitType::kPersistentVolumeClaim) continue;
      const Result<> kept = check_bounds({.type = bounds.type, .min = bounds.min, .max = bounds.max}, asked);
      if (!kept)
        return refuse(Reason::kForbidden,
                      fmt::format("{} (LimitRange {})", kept.error().message, range.metadata.name));
    }
  }
  return {};
}

Verdict<> check_pod_totals(Object& object) {
  for (const auto& [spec, at] : pod_specs_in(object)) {
    for (const ResourceList& totals : {requests_of(*spec), limits_of(*spec)}) {
      for (const auto& [name, total] : totals) {
        if (total.amount() <= kRequestMax) continue;
        return refuse(Reason::kForbidden,
                      fmt::format("its containers' {} comes to {}, and the most for one pod is {}", name,
                                  total.text(), kRequestMax.units()),
                      at.path);
      }
    }
  }
  return {};
}

}  // namespace picket::sched
