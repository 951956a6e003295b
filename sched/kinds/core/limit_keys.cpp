#include "sched/kinds/core/limit_keys.h"

#include <algorithm>

#include "base/text.h"
#include "sched/quota/scopes.h"
#include "sched/state/quota_status.h"
#include "sched/validation/field.h"
#include "sched/validation/validate.h"

namespace picket::sched {
namespace {

using KeyFaults = std::map<std::string, std::string>;  // By field.

// What follows a prefix such as `requests.`, also where that is misspelt. Nothing if the name has none.
std::optional<std::string> after_quota_prefix(const std::string& name) {
  for (const std::string_view prefix : {"requests.", "request.", "limits.", "limit."}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return std::nullopt;
}

// By any name that the command line knows it by.
bool is_called(const KindInfo& kind, const std::string& word) {
  return word == kind.plural || word == lower(kind.name) ||
         std::ranges::any_of(split(kind.short_names, ','), [&](std::string_view name) {
           return !name.empty() && (word == name || word == fmt::format("{}s", name));
         });
}

std::string fault_of_count(const std::string& counted, bool scoped) {
  const std::string word = lower(counted.substr(0, counted.find('.')));
  std::vector<std::string> meant;
  for (const KindInfo& kind : all_kinds()) {
    if (!is_called(kind, word)) continue;
    if (!kind.namespaced || kind.kind == Kind::kEvent)
      return fmt::format("a quota cannot count {}", kind.plural);
    meant.push_back("count/" + kind.qualified(kind.plural));
  }
  if (meant.empty()) return {};  // picket has no such objects, so any bound on them holds.
  if (std::ranges::count(meant, "count/" + counted) == 0)
    return "this key would limit nothing: use " + join(meant, " or ");
  return scoped ? "scopes choose among pods, so this key would limit nothing: put it in a quota with none"
                : "";
}

std::string fault_of_quota_key(const ResourceName& name, bool scoped) {
  const Result<QuotaKey> key = parse_quota_key(name);
  if (!key) return {};
  const std::string& resource = key->resource.text;
  if (key->measure == QuotaKey::Measure::kObjects)
    return fault_of_count(is_extended(key->resource) ? "persistentvolumeclaims" : resource, scoped);
  if (resource.starts_with("count/")) return "this key would limit nothing: use " + resource;
  const std::optional<std::string> device = after_quota_prefix(resource);
  return device ? "this key would limit nothing: use requests." + *device : "";
}

// Queues and LimitRanges name resources as containers do.
void add_faults(const ResourceList& amounts, const Field& at, KeyFaults& faults) {
  for (const auto& [name, amount] : amounts) {
    if (const std::optional<std::string> resource = after_quota_prefix(name.text)) {
      faults[at[name.text].path] = "this key would limit nothing: use " + *resource;
    } else if (name.text.starts_with("count/")) {
      faults[at[name.text].path] =
          "this key would limit nothing: use it in a ResourceQuota, or `pods` in a queue's capability";
    }
  }
}

KeyFaults key_faults_in(const Object& object) {
  KeyFaults faults;
  const Field at{"spec"};
  if (const auto* quota = object_cast<ResourceQuota>(&object)) {
    for (const auto& [name, amount] : quota->spec.hard) {
      std::string fault = fault_of_quota_key(name, !scopes_of(quota->spec).empty());
      if (!fault.empty()) faults[(at / "hard")[name.text].path] = std::move(fault);
    }
  } else if (const auto* queue = object_cast<Queue>(&object)) {
    add_faults(queue->spec.capability, at / "capability", faults);
    add_faults(queue->spec.deserved, at / "deserved", faults);
    add_faults(queue->spec.guarantee.amounts, at / "guarantee" / "resource", faults);
  } else if (const auto* range = object_cast<LimitRange>(&object)) {
    for (std::size_t i = 0; i < range->spec.limits.size(); ++i) {
      const Limit& limit = range->spec.limits[i];
      const Field entry = (at / "limits")[i];
      // Defaults are filled in from the bounds, and a refusal must name a field that was written.
      add_faults(limit.max, entry / "max", faults);
      add_faults(limit.min, entry / "min", faults);
      add_faults(limit.max_ratio, entry / "maxLimitRequestRatio", faults);
      ResourceList defaults = limit.default_requests;
      std::erase_if(defaults, [&](const auto& each) {
        return limit.max.contains(each.first) || limit.min.contains(each.first);
      });
      for (const auto& each : defaults)
        add_faults({each}, entry / (limit.default_limits.contains(each.first) ? "default" : "defaultRequest"),
                   faults);
    }
  }
  return faults;
}

}  // namespace

Verdict<> check_limit_keys(const Object& object, const Object* stored) {
  const KeyFaults known = stored != nullptr ? key_faults_in(*stored) : KeyFaults();
  for (const auto& [field, fault] : key_faults_in(object)) {
    if (!known.contains(field)) return invalid(object, field, fault);
  }
  return {};
}

}  // namespace picket::sched
