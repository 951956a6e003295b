#include <algorithm>

#include "sched/kinds/core/plain_kind.h"
#include "sched/kinds/core/protobuf.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {
namespace {

std::size_t size_of(const std::string& text) { return text.size(); }
std::size_t size_of(const Blob& blob) { return blob.text.size(); }

// Adds to `bytes`.
Verdict<> check_entries(const auto& entries, const Field& at, std::size_t& bytes) {
  for (const auto& [key, value] : entries) {
    PICKET_TRY(at[key].check(check_config_key(key)));
    bytes += size_of(value);
  }
  if (bytes <= kConfigBytesMax) return {};
  return at.invalid(fmt::format("must have at most {} bytes in all", kConfigBytesMax));
}

Verdict<> normalize_kind(ConfigMap& map) {
  std::size_t bytes = 0;
  PICKET_TRY(check_entries(map.data, Field{"data"}, bytes));
  for (const auto& [key, value] : map.binary_data) {
    if (map.data.contains(key)) return Field{"binaryData"}[key].invalid("data has this key too");
  }
  return check_entries(map.binary_data, Field{"binaryData"}, bytes);
}

Verdict<> normalize_kind(Secret& secret) {
  if (secret.type.empty()) secret.type = "Opaque";
  PICKET_TRY(Field{"type"}.check(check_no_nul(secret.type)));
  std::size_t bytes = 0;
  PICKET_TRY(check_entries(secret.string_data, Field{"stringData"}, bytes));
  for (const auto& [key, value] : secret.string_data) secret.data[key] = Blob(value);
  secret.string_data.clear();
  bytes = 0;
  return check_entries(secret.data, Field{"data"}, bytes);
}

void clear_entries(auto& entries) {
  for (auto& [key, value] : entries) value = {};
}

template <class T>
Verdict<> take_data(T& kept, T& given) {
  Metadata metadata = std::exchange(given.metadata, kept.metadata);
  given.unread = kept.unread;
  if (kept.immutable.value_or(false) && given != kept)
    return refuse_change(kept, given.immutable == kept.immutable ? "data" : "immutable");
  kept = given;
  given.metadata = std::move(metadata);
  return {};
}

class ConfigMapKind final : public PlainKind {
 public:
  constexpr ConfigMapKind()
      : PlainKind({.kind = Kind::kConfigMap,
                   .name = "ConfigMap",
                   .api_version = "v1",
                   .plural = "configmaps",
                   .short_names = "cm",
                   .tenants = TenantAccess::kWrite,
                   .holds_values = true}) {}

  ProtoFields proto_fields() const override { return config_map_proto_fields(); }

  Verdict<> normalize(Object& object) const override {
    return normalize_kind(object_cast<ConfigMap>(object));
  }

  Verdict<> update(Object& kept, Object& given) const override {
    return take_data(object_cast<ConfigMap>(kept), object_cast<ConfigMap>(given));
  }

  void clear_values(Object& object) const override {
    clear_entries(object_cast<ConfigMap>(object).data);
    clear_entries(object_cast<ConfigMap>(object).binary_data);
  }
  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& map = object_cast<ConfigMap>(object);
    return {{"DATA", std::to_string(map.data.size() + map.binary_data.size())}};
  }
};

class SecretKind final : public PlainKind {
 public:
  constexpr SecretKind()
      : PlainKind({.kind = Kind::kSecret,
                   .name = "Secret",
                   .api_version = "v1",
                   .plural = "secrets",
                   .tenants = TenantAccess::kWrite,
                   .holds_values = true}) {}

  ProtoFields proto_fields() const override { return secret_proto_fields(); }

  Verdict<> normalize(Object& object) const override { return normalize_kind(object_cast<Secret>(object)); }

  Verdict<> update(Object& stored, Object& object) const override {
    auto& kept = object_cast<Secret>(stored);
    auto& given = object_cast<Secret>(object);
    return given.type == kept.type ? take_data(kept, given) : refuse_change(stored, "type");
  }

  void clear_values(Object& object) const override { clear_entries(object_cast<Secret>(object).data); }
  void add_selectable(const Object& object, Labels& fields) const override {
    fields["type"] = object_cast<Secret>(object).type;
  }

  Cells columns(const Object& object, WallTime /*now*/) const override {
    const auto& secret = object_cast<Secret>(object);
    return {{"TYPE", secret.type}, {"DATA", std::to_string(secret.data.size())}};
  }
};

}  // namespace

const Descriptor& Registration<Kind::kConfigMap>::descriptor() {
  static constexpr ConfigMapKind kDescriptor;
  return kDescriptor;
}

const Descriptor& Registration<Kind::kSecret>::descriptor() {
  static constexpr SecretKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
