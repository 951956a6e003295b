#pragma once

#include <span>
#include <string_view>

#include "sched/model/values/metadata.h"
#include "sched/model/values/names.h"

namespace picket::sched {

// The number of a kind is stored and sent, so it never changes. The kinds that the scheduler is built on are
// named here. A kind of workload takes the next free number in its own folder under sched/kinds.
enum class Kind : std::uint8_t {
  kNamespace = 0,
  kNode = 1,
  kPod = 2,
  kResourceQuota = 3,
  kPodGroup = 4,
  kQueue = 5,
  kLimitRange = 7,
  kPriorityClass = 8,
  kConfigMap = 9,
  kSecret = 10,
  kEvent = 12,
  kNone = 255,
};

// By number. Kinds of different API groups may share a name, so a name alone identifies none.
std::span<const std::string_view> names(Kind);

enum class TenantAccess : std::uint8_t { kNone, kRead, kWrite };

// The version of what a mesh stores. A mesh takes on a format once all its members can hold it.
using StoreFormat = Number<struct StoreFormatTag, std::uint32_t>;

struct KindInfo {
  Kind kind = Kind::kNone;
  std::string_view name;
  std::string_view api_version;
  std::string_view plural;
  std::string_view short_names;  // With commas between them.
  bool namespaced = true;
  TenantAccess tenants = TenantAccess::kNone;
  Kind owns = Kind::kNone;   // The kind that its controller makes.
  Kind keeps = Kind::kNone;  // The kind in which its controller keeps the versions of its template.
  bool is_app = false;       // It keeps pods running: see sched/model/objects/app.h.
  bool has_scale = false;
  bool made_by_picket_only = false;  // Callers can neither create nor change one.
  bool is_job = false;               // It runs pods to an end, and so has a log and a JobSummary.
  bool derived_status = false;       // Its status follows other objects, and so changes with no new revision.
  bool status_is_input = false;      // Otherwise a status that a caller sends is dropped.
  bool holds_values =
      false;  // Most of an object is data that no decision reads: see Descriptor::clear_values().
  std::size_t name_length_max = kNameLengthMax;
  StoreFormat since{1};

  [[nodiscard]] bool makes(Kind other) const { return other == owns || other == keeps; }
  // Whether `get all` lists it.
  [[nodiscard]] bool is_in_all() const {
    return kind == Kind::kPod || owns != Kind::kNone || name == "Service";
  }
  // Empty for the core group.
  [[nodiscard]] std::string_view group() const;
  // `word`, and then a dot and the group if there is one: "jobs.batch", "pods".
  [[nodiscard]] std::string qualified(std::string_view word) const;
};

// In order of number.
std::span<const KindInfo> all_kinds();
// False for a kind that only a newer release has.
inline bool is_known(Kind kind) { return static_cast<std::size_t>(kind) < all_kinds().size(); }
const KindInfo& info(Kind kind);
std::optional<Kind> find_kind(std::string_view api_version, std::string_view name);

struct Ref {
  Kind kind = Kind::kNamespace;
  NamespaceName name_space;  // Empty for a kind that has none.
  ObjectName name;

  auto operator<=>(const Ref&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.kind);
    visit.internal(2, self.name_space);
    visit.internal(3, self.name);
  }
};

}  // namespace picket::sched
