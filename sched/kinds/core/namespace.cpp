#include "sched/admission/tenant_grants.h"
#include "sched/kinds/core/plain_kind.h"
#include "sched/kinds/core/protobuf.h"

namespace picket::sched {
namespace {

Verdict<> normalize_kind(Namespace& name_space) {
  PICKET_TRY(Grants::of(name_space));
  // Every namespace is emptied before it goes, which is what the finalizer `kubernetes` asks for.
  for (const std::string& finalizer : std::exchange(name_space.spec.finalizers, {})) {
    if (finalizer == "kubernetes") continue;
    return Field{"spec.finalizers"}.invalid(in_quotes(finalizer) +
                                            " is not supported: nothing would wait for it");
  }
  return {};
}

class NamespaceKind final : public PlainKind {
 public:
  constexpr NamespaceKind()
      : PlainKind({.kind = Kind::kNamespace,
                   .name = "Namespace",
                   .api_version = "v1",
                   .plural = "namespaces",
                   .short_names = "ns",
                   .namespaced = false,
                   .tenants = TenantAccess::kRead}) {}

  ProtoFields proto_fields() const override { return namespace_proto_fields(); }

  Verdict<> normalize(Object& object) const override {
    return normalize_kind(object_cast<Namespace>(object));
  }

  Verdict<> update(Object& kept, Object& given) const override {
    return take_spec(object_cast<Namespace>(kept), object_cast<Namespace>(given));
  }

  void add_selectable(const Object& object, Labels& fields) const override {
    fields["status.phase"] = name_of(object_cast<Namespace>(object).status.phase);
  }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& name_space = object_cast<Namespace>(object);
    return {{"STATUS", cell_text(name_space.status.phase)}};
  }

  Verdict<> check_deletion(const Cluster& /*cluster*/, const Object& stored) const override {
    return metadata_of(stored).name.text == kDefaultName ? refuse_deletion_of_built_in(stored) : Verdict<>();
  }
};

}  // namespace

const Descriptor& Registration<Kind::kNamespace>::descriptor() {
  static constexpr NamespaceKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
