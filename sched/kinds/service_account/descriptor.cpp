#include "sched/kinds/core/plain_kind.h"
#include "sched/kinds/service_account/service_account.h"
#include "sched/state/cluster.h"

namespace picket::sched {
namespace {

// Keeps an account named `default` in each namespace.
class DefaultAccountController final : public Controller {
 public:
  [[nodiscard]] std::unique_ptr<Controller> clone() const override {
    return std::make_unique<DefaultAccountController>(*this);
  }

  void observe(Cluster& /*cluster*/, const Change& change) override {
    const Metadata& metadata = change.latest().metadata();
    if (holds<Namespace>(change.latest()))
      tally(to_check_, NamespaceName(metadata.name.text), change.after ? 1 : -1);
    if (holds<ServiceAccount>(change.latest()) && !change.after) to_check_.insert(metadata.name_space);
  }

  void reconcile(Cluster& cluster) override {
    if (cluster.controllers.format < info(kKindOf<ServiceAccount>).since) return;
    while (!to_check_.empty() && !cluster.budget.is_spent()) {
      const NamespaceName name = std::move(to_check_.extract(to_check_.begin()).value());
      Object account = ServiceAccount{{.name = ObjectName(kDefaultName), .name_space = name}};
      if (!cluster.terminating().contains(name) && !cluster.records().serial_of(ref_of(account)))
        cluster.add(std::move(account));
    }
  }

 private:
  std::set<NamespaceName> to_check_;
};

class ServiceAccountKind final : public PlainKind {
 public:
  constexpr ServiceAccountKind()
      : PlainKind({.kind = kKindOf<ServiceAccount>,
                   .name = "ServiceAccount",
                   .api_version = "v1",
                   .plural = "serviceaccounts",
                   .short_names = "sa",
                   .tenants = TenantAccess::kWrite,
                   .since = StoreFormat(2)}) {}

  ProtoFields proto_fields() const override {
    using enum ProtoValue;
    using enum ProtoForm;
    static constexpr auto kRows = std::to_array<ProtoField>({
        {"ServiceAccount", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
        {"ServiceAccount", 2, "secrets", kMessage, kList, "ObjectReference"},
        {"ServiceAccount", 3, "imagePullSecrets", kMessage, kList, "LocalObjectReference"},
        {"ServiceAccount", 4, "automountServiceAccountToken", kFlag, kOptional},
    });
    return kRows;
  }

  Verdict<> normalize(Object& object) const override {
    const std::vector<PullSecret>& secrets = object_cast<ServiceAccount>(object).pull_secrets;
    for (std::size_t i = 0; i < secrets.size(); ++i)
      PICKET_TRY((Field{"imagePullSecrets"}[i] / "name").check(check_dns_name(secrets[i].name.text)));
    return {};
  }

  Verdict<> update(Object& stored, Object& object) const override {
    auto& kept = object_cast<ServiceAccount>(stored);
    auto& given = object_cast<ServiceAccount>(object);
    kept.secrets = std::move(given.secrets);
    kept.pull_secrets = std::move(given.pull_secrets);
    kept.mounts_token = given.mounts_token;
    return {};
  }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    return {{"SECRETS", std::to_string(object_cast<ServiceAccount>(object).secrets.size())}};
  }

  std::unique_ptr<Controller> make_controller() const override {
    return std::make_unique<DefaultAccountController>();
  }
};

}  // namespace

const Descriptor& Registration<kKindOf<ServiceAccount>>::descriptor() {
  static constexpr ServiceAccountKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
