#pragma once

#include "sched/model/values/metadata.h"
#include "sched/model/values/resources.h"
#include "sched/model/values/selector.h"

// Namespace, ResourceQuota and LimitRange.
namespace picket::sched {

struct NamespaceSpec {
  std::vector<std::string> finalizers;  // Admission validates these, and then drops them.
  Unread unread;

  bool operator==(const NamespaceSpec&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "finalizers", self.finalizers); }
};

enum class NamespacePhase : std::uint8_t { kActive, kTerminating };
constexpr auto names(NamespacePhase) { return spellings("Active", "Terminating"); }

struct NamespaceStatus {
  NamespacePhase phase = NamespacePhase::kActive;
  Unread unread;

  bool operator==(const NamespaceStatus&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "phase", self.phase); }
};

using Namespace = Resource<NamespaceSpec, NamespaceStatus>;

enum class QuotaScope : std::uint8_t {
  kTerminating,
  kNotTerminating,
  kBestEffort,
  kNotBestEffort,
  kPriorityClass,
  kCrossNamespacePodAffinity
};
constexpr auto names(QuotaScope) {
  return spellings("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass",
                   "CrossNamespacePodAffinity");
}

struct ScopeRequirement {
  QuotaScope scope = QuotaScope::kTerminating;
  Operator test = Operator::kExists;
  std::vector<std::string> values;
  Unread unread;

  bool operator==(const ScopeRequirement&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "scopeName", self.scope);
    visit(2, "operator", self.test);
    visit(3, "values", self.values);
  }
};

struct ScopeSelector {
  std::vector<ScopeRequirement> expressions;
  Unread unread;

  bool operator==(const ScopeSelector&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "matchExpressions", self.expressions); }
};

struct QuotaSpec {
  ResourceList hard;
  std::vector<QuotaScope> scopes;
  ScopeSelector scope_selector;
  Unread unread;

  bool operator==(const QuotaSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "hard", self.hard);
    visit(2, "scopes", self.scopes);
    visit(3, "scopeSelector", self.scope_selector);
  }
};

// Derived from the pods when it is read, so that it cannot drift from them.
struct QuotaStatus {
  ResourceList hard;
  ResourceList used;
  Unread unread;

  bool operator==(const QuotaStatus&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "hard", self.hard);
    visit(2, "used", self.used);
  }
};

using ResourceQuota = Resource<QuotaSpec, QuotaStatus>;

enum class LimitType : std::uint8_t { kContainer, kPod, kPersistentVolumeClaim };
constexpr auto names(LimitType) { return spellings("Container", "Pod", "PersistentVolumeClaim"); }

struct Limit {
  LimitType type = LimitType::kContainer;
  ResourceList min;
  ResourceList max;
  ResourceList default_limits;
  ResourceList default_requests;
  ResourceList max_ratio;
  Unread unread;

  bool operator==(const Limit&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "type", self.type);
    visit(2, "min", self.min);
    visit(3, "max", self.max);
    visit(4, "default", self.default_limits);
    visit(5, "defaultRequest", self.default_requests);
    visit(6, "maxLimitRequestRatio", self.max_ratio);
  }
};

struct LimitRangeSpec {
  std::vector<Limit> limits;
  Unread unread;

  bool operator==(const LimitRangeSpec&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "limits", self.limits); }
};

struct LimitRange {
  Metadata metadata;
  LimitRangeSpec spec;
  Unread unread;

  bool operator==(const LimitRange&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "metadata", self.metadata);
    visit(2, "spec", self.spec);
  }
};

}  // namespace picket::sched
