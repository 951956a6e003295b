#pragma once

#include "sched/objects/meta.h"
#include "sched/resources.h"

// A namespace, and what bounds it.
namespace picket::sched {

struct NamespaceSpec {
  Unread unread;

  bool operator==(const NamespaceSpec&) const = default;
  static void fields(auto& /*self*/, auto& visit) { visit.skipped({"finalizers"}); }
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

struct QuotaSpec {
  ResourceList hard;
  Unread unread;

  bool operator==(const QuotaSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "hard", self.hard);
    visit.refused({"scopeSelector", "scopes"});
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

}  // namespace picket::sched
