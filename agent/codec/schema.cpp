#include "agent/codec/schema.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/codec/patch_forms.h"
#include "base/text.h"
#include "sched/kinds/registry.h"

// Every word here is our own constant, so none needs escaping.
namespace picket::agent {
namespace {

struct Schema {
  std::string members;
  std::vector<std::string_view> properties;  // Of a struct, or of a list's items.
  bool is_list = false;
};

constexpr const char* kTextSchema = R"("type":"string")";
constexpr const char* kAnySchema = R"("x-kubernetes-preserve-unknown-fields":true)";

class SchemaWriter {
 public:
  template <class T>
  static Schema of(const std::optional<T>* /*tag*/) {
    return of<T>();
  }
  template <class T>
  static Schema of(const Boxed<T>* /*tag*/) {
    return of<T>();
  }
  template <class T>
  static Schema of(const std::vector<T>* /*tag*/) {
    Schema item = of<T>();
    return {fmt::format(R"("type":"array","items":{{{}}})", item.members), std::move(item.properties), true};
  }
  template <class Key, class T>
  static Schema of(const std::map<Key, T>* /*tag*/) {
    return {fmt::format(R"("type":"object","additionalProperties":{{{}}})", of<T>().members)};
  }
  template <class Tag, class Value>
  static Schema of(const Number<Tag, Value>* /*tag*/) {
    return std::same_as<Number<Tag, Value>, sched::Revision> ? Schema{kTextSchema} : of<Value>();
  }
  template <class Tag>
  static Schema of(const Name<Tag>* /*tag*/) {
    if (std::same_as<Name<Tag>, sched::FieldSetText>)
      return {fmt::format(R"("type":"object",{})", kAnySchema)};
    if (std::same_as<Name<Tag>, sched::Blob>) return {R"("type":"string","format":"byte")"};
    const bool may_be_number =
        std::same_as<Name<Tag>, sched::PortOrName> || std::same_as<Name<Tag>, sched::CountOrPercent>;
    return may_be_number ? of<sched::Quantity>() : Schema{kTextSchema};
  }
  static Schema of(const sched::Quantity* /*tag*/) {
    return {R"("x-kubernetes-int-or-string":true,"anyOf":[{"type":"integer"},{"type":"string"}])"};
  }
  static Schema of(const std::string* /*tag*/) { return {kTextSchema}; }
  static Schema of(const Duration* /*tag*/) { return {kTextSchema}; }
  static Schema of(const bool* /*tag*/) { return {R"("type":"boolean")"}; }
  static Schema of(const sched::Seconds* /*tag*/) { return of<std::int64_t>(); }
  static Schema of(const WallTime* /*tag*/) { return {R"("type":"string","format":"date-time")"}; }

  template <class T>
  static Schema of(const T* /*tag*/) {
    if constexpr (std::is_integral_v<T>) {
      return {R"("type":"integer")"};
    } else if constexpr (std::is_enum_v<T>) {
      const auto all = names(T{});
      return {fmt::format(R"({},"enum":["{}"])", kTextSchema, join({all.begin(), all.end()}, R"(",")"))};
    } else {
      const T blank{};
      SchemaWriter writer;
      T::fields(blank, writer);
      return writer.finish();
    }
  }

  template <class T>
  void operator()(int /*number*/, std::string_view name, const T& /*value*/) {
    add(name, of<T>());
  }
  void operator()(int /*number*/, std::string_view name, sched::Kind /*kind*/) {
    add("apiVersion", {kTextSchema});
    add(name, {kTextSchema});
  }
  void internal(int /*number*/, const auto& /*value*/) {}
  void skipped(std::initializer_list<std::string_view> names) {
    add_unhonoured(names, "Has no effect in picket, and is left out with a warning.");
  }
  void refused(std::initializer_list<std::string_view> names) {
    add_unhonoured(names, "Not supported by picket: an object that sets it is refused.");
  }

  Schema finish() {
    return {fmt::format(R"("type":"object","properties":{{{}}})", join(members_, ",")), std::move(names_)};
  }

 private:
  template <class T>
  static Schema of() {
    return of(static_cast<const T*>(nullptr));
  }

  // kubectl makes its patches by these.
  static std::string patch_strategy(std::string_view name, const Schema& schema) {
    if (name == "strategy") return R"(,"x-kubernetes-patch-strategy":"retainKeys")";
    const auto has = [&](std::string_view property) {
      return std::ranges::count(schema.properties, property) > 0;
    };
    const std::string_view key = name == "ports" && has("port") ? "port" : merge_key_of(name).value_or("");
    if (!schema.is_list || !has(key)) return "";
    return fmt::format(R"(,"x-kubernetes-patch-merge-key":"{}","x-kubernetes-patch-strategy":"merge{}")", key,
                       name == "volumes" ? ",retainKeys" : "");
  }

  void add(std::string_view name, const Schema& schema) {
    names_.push_back(name);
    members_.push_back(fmt::format(R"("{}":{{{}{}}})", name, schema.members, patch_strategy(name, schema)));
  }

  void add_unhonoured(std::initializer_list<std::string_view> names, std::string_view description) {
    for (const std::string_view name : names)
      add(name, {fmt::format(R"("description":"{}",{})", description, kAnySchema)});
  }

  std::vector<std::string> members_;
  std::vector<std::string_view> names_;
};

}  // namespace

std::string schema_of(sched::Kind kind) {
  SchemaWriter writer;
  writer(0, "kind", kind);
  const sched::Object blank = sched::blank(kind);
  sched::visit_object([&]<class T>(const T& each) { T::fields(each, writer); }, blank);
  const sched::KindInfo& info = sched::info(kind);
  return fmt::format(
      R"({{"description":"Each field works as in {}, unless its description says otherwise.",{},)"
      R"("x-kubernetes-group-version-kind":[{{"group":"{}","version":"{}","kind":"{}"}}]}})",
      info.group().ends_with("volcano.sh") ? "Volcano" : "Kubernetes", writer.finish().members, info.group(),
      split(info.api_version, '/').back(), info.name);
}

}  // namespace picket::agent
