#pragma once

#include "sched/admission/update_rules.h"
#include "sched/kinds/apps/app_pods.h"
#include "sched/model/descriptor.h"
#include "sched/model/values/count_or_percent.h"

namespace picket::sched {

// The descriptor of a kind of app.
class AppKind : public Descriptor {
 public:
  constexpr explicit AppKind(KindInfo kind) : Descriptor(as_app(kind)) {}

  std::optional<Submission> submission(Object& object) const final;
  std::vector<std::string*> messages(Object& object) const final;
  void complete(Object& object) const final;
  void derive_status(View& view, Object& object) const override;
  void report(const Object& before, const Object& after, Occurrences& found) const override;
  std::vector<std::string> reruns(const Object& object) const final;

 protected:
  ~AppKind() = default;

  // The part of normalize() for the selector, the template and the number of replicas.
  [[nodiscard]] Verdict<> normalize_app(Object& object) const;
  // An update() for a kind whose whole spec may change, but for its selector.
  template <IsKind App>
  [[nodiscard]] Verdict<> update_app(Object& stored, Object& object) const {
    PICKET_TRY(check_app_update(stored, object));
    return take_spec_as_new_generation(object_cast<App>(stored), object_cast<App>(object));
  }
  // `cells` are kubectl's columns. This adds the wide ones, and those that flag trouble.
  [[nodiscard]] static Cells app_columns(const Object& object, Cells cells);
  // Fills in the restarts, and what keeps the app from having all its pods available. The first of `sets` has
  // the pods of the latest template.
  static void derive_from_pods(View& view, AppStatus& status, const std::vector<const AppPods*>& sets);

 private:
  static constexpr KindInfo as_app(KindInfo kind) {
    kind.api_version = "apps/v1";
    kind.tenants = TenantAccess::kWrite;
    kind.is_app = true;
    kind.since = StoreFormat(2);
    return kind;
  }
  [[nodiscard]] static Verdict<> check_app_update(const Object& stored, const Object& given);
};

// How many pods a rolling update may take away, and add.
struct RollingUpdate {
  std::optional<CountOrPercent> max_unavailable;
  std::optional<CountOrPercent> max_surge;
  Unread unread;

  bool operator==(const RollingUpdate&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "maxUnavailable", self.max_unavailable);
    visit(2, "maxSurge", self.max_surge);
  }
};

// Of a DaemonSet or a StatefulSet.
enum class UpdateStrategyType : std::uint8_t { kRollingUpdate, kOnDelete };
constexpr auto names(UpdateStrategyType) { return spellings("RollingUpdate", "OnDelete"); }

// Takes what is missing from `defaults`.
Verdict<> normalize_rolling_update(std::optional<RollingUpdate>& rolling, const RollingUpdate& defaults,
                                   const Field& at);
Verdict<> normalize_history_limit(std::optional<std::int32_t>& limit);

}  // namespace picket::sched
