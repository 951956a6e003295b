#include "base/text.h"
#include "sched/admission/update_rules.h"
#include "sched/kinds/controller_revision/controller_revision.h"

namespace picket::sched {
namespace {

class ControllerRevisionKind final : public Descriptor {
 public:
  constexpr ControllerRevisionKind()
      : Descriptor({.kind = kKindOf<ControllerRevision>,
                    .name = "ControllerRevision",
                    .api_version = "apps/v1",
                    .plural = "controllerrevisions",
                    .tenants = TenantAccess::kWrite,
                    .made_by_picket_only = true,
                    .since = StoreFormat(2)}) {}

  // Pods are made from a revision with no further check of its author, so no caller may write one.
  Verdict<> prepare(const Cluster& /*cluster*/, Object& given, const Object* /*stored*/) const override {
    return forbid(given, "only a DaemonSet or a StatefulSet writes its revisions");
  }

  Verdict<> normalize(Object& /*object*/) const override { return {}; }
  Verdict<> update(Object& kept, Object& /*given*/) const override { return refuse_change(kept, "data"); }

  std::optional<Submission> submission(Object& object) const override {
    PodSpec& spec = object_cast<ControllerRevision>(object).data.spec.pod.spec;
    return Submission{.templates = {{&spec, {"data.spec.template.spec"}}}, .deferred = true};
  }

  std::vector<std::string*> messages(Object& /*object*/) const override { return {}; }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const std::optional<Ref> owner = owner_ref_of(object);
    return {{"CONTROLLER",
             owner ? fmt::format("{}/{}", sched::info(owner->kind).qualified(lower(name_of(owner->kind))),
                                 owner->name)
                   : ""},
            {"REVISION", std::to_string(object_cast<ControllerRevision>(object).revision.value)}};
  }
};

}  // namespace

const Descriptor& Registration<kKindOf<ControllerRevision>>::descriptor() {
  static constexpr ControllerRevisionKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
