#include "sched/model/descriptor.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {
namespace {

Verdict<> normalize_metadata(Kind kind, Metadata& metadata) {
  const Field at{"metadata"};
  if (!info(kind).namespaced) {
    metadata.name_space = {};
  } else {
    if (metadata.name_space.empty()) metadata.name_space = NamespaceName(kDefaultName);
    PICKET_TRY((at / "namespace").check(check_dns_label(metadata.name_space.text)));
  }
  if (metadata.name.empty() && metadata.generate_name.empty()) {
    return (at / "name").invalid("a name or generateName is required");
  }
  PICKET_TRY((at / "generateName").check(check_no_nul(metadata.generate_name)));
  PICKET_TRY((at / (metadata.name.empty() ? "generateName" : "name"))
                 .check(check_name(kind, likely_name(metadata))));
  return check_labels_and_annotations(metadata, at);
}

Verdict<> normalize_fields(Object& object) {
  PICKET_TRY(normalize_metadata(kind_of(object), metadata_of(object)));
  return descriptor_of(object).normalize(object);
}

}  // namespace

Verdict<> normalize(Object& object) {
  const Verdict<> verdict = normalize_fields(object);
  if (verdict) return {};
  return invalid(object, verdict.error().field, verdict.error().message);
}

tl::unexpected<Refusal> invalid(const Object& object, const std::string& field, std::string_view why) {
  const Metadata& metadata = metadata_of(object);
  const std::string name = in_quotes(metadata.name.empty() ? metadata.generate_name : metadata.name.text);
  return refuse(Reason::kInvalid,
                fmt::format("{} {} is invalid: {}: {}", name_of(kind_of(object)), name, field, why), field);
}

Result<> check_node_name(std::string_view name) { return check_name(Kind::kNode, name); }

Result<> check_label(std::string_view key, std::string_view value) {
  PICKET_TRY(check_label_key(key));
  return check_label_value(value);
}

Result<> check_resource(const ResourceName& name, const Quantity& amount) {
  PICKET_TRY(check_label_key(name.text));
  const bool counted = is_extended(name) || name.text == "pods";
  if (!counted && name.text != "cpu" && !is_bytes(name)) {
    return fail(in_quotes(name.text) +
                " is not a resource: use cpu, memory, ephemeral-storage, or a device such as nvidia.com/gpu");
  }
  if (amount.amount() > kRequestMax) {
    return fail(fmt::format("{} is too large: the most is {}", amount.text(), kRequestMax.units()));
  }
  if (counted && !amount.amount().is_whole()) return fail(amount.text() + " must be a whole number");
  return {};
}

}  // namespace picket::sched
