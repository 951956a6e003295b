#pragma once

#include <istream>
#include <map>
#include <string>
#include <typeinfo>
#include <vector>

#include "base/wire.h"
#include "sched/kinds/registry.h"

namespace picket::agent {

template <std::uint8_t... kNumbers>
std::variant<sched::TypeOfKind<kNumbers>...> variant_of_kinds(
    std::integer_sequence<std::uint8_t, kNumbers...>);
// A sched::Object is encoded as this is.
using ObjectAsVariant =
    decltype(variant_of_kinds(std::make_integer_sequence<std::uint8_t, sched::kKindCount>()));

// Without its namespaces.
std::string short_type_name(const std::string& mangled);
template <class T>
std::string short_type_name() {
  return short_type_name(typeid(T).name());
}

// The numbers that the wire codec gives to the fields of types, to the choices of variants, and to the values
// of those enums that have names().
class WireSchema {
 public:
  struct Field {
    std::string name;
    bool repeated = false;
    std::string type;  // A key of `messages`, or else how the value is encoded.
    bool is_message = false;
  };

  // Adds the message under a label of the list, with every type that it holds.
  template <class T>
  void add_root(const std::string& label, const T& message) {
    roots[label] = add_message(message);
  }
  // The same for a type whose fields depend on its value.
  template <class T>
  void add_root_value(const std::string& label, const T& message) {
    add_members(roots[label] = label, message);
  }
  void add_field(const std::string& message, int number, Field field);

  std::map<std::string, std::map<int, Field>> messages;
  std::map<std::string, std::string> roots;
  std::vector<std::string> duplicates;

 private:
  // An internal field has no name but that of its member, which this reads from the call in fields().
  static std::string member_at(const char* file, int line);

  struct Visitor {
    WireSchema& schema;
    const std::string& message;

    template <class T>
    void operator()(int number, std::string_view name, const T& /*member*/) {
      schema.add<T>(message, number, std::string(name));
    }
    template <class T>
    void internal(int number, const T& member, const char* file = __builtin_FILE(),
                  int line = __builtin_LINE()) {
      if constexpr (std::is_default_constructible_v<T>) {
        schema.add<T>(message, number, member_at(file, line));
      } else {
        schema.add_field(message, number, {member_at(file, line), false, schema.add_message(member), true});
      }
    }
    void skipped(std::initializer_list<std::string_view> /*names*/) {}
    void refused(std::initializer_list<std::string_view> /*names*/) {}
  };

  template <class T>
  void add(const std::string& message, int number, const std::string& name) {
    Field field = field_of<T>();
    field.name = name;
    add_field(message, number, std::move(field));
  }

  template <class T>
  Field field_of() {
    using wire::kIs;
    if constexpr (std::is_same_v<T, sched::Object> || std::is_same_v<T, sched::EncodedObject>) {
      return field_of<ObjectAsVariant>();
    } else if constexpr (std::is_same_v<T, std::string> || kIs<T, Name> || wire::HasOwnBytes<T>) {
      return {.type = "bytes"};
    } else if constexpr (std::is_enum_v<T>) {
      if constexpr (requires { names(T()); }) return {.type = add_message(T()), .is_message = true};
      return {.type = "varint"};
    } else if constexpr (wire::kIsNumber<T>) {
      return {.type = "varint"};
    } else if constexpr (kIs<T, std::chrono::duration> || kIs<T, std::chrono::time_point>) {
      return {.type = fmt::format("{}/{}s", T::period::num, T::period::den)};
    } else if constexpr (kIs<T, std::optional> || kIs<T, Boxed>) {
      return field_of<std::remove_cvref_t<decltype(*std::declval<T>())>>();
    } else if constexpr (kIs<T, std::vector> || kIs<T, std::map>) {
      Field field = field_of<typename T::value_type>();
      field.repeated = true;
      return field;
    } else {
      return {.type = add_message(T()), .is_message = true};
    }
  }

  template <class T>
  std::string add_message(const T& message) {
    const std::string key = typeid(T).name();
    if (messages.try_emplace(key).second) add_members(key, message);
    return key;
  }

  template <class T>
  void add_members(const std::string& key, const T& message) {
    if constexpr (std::is_enum_v<T>) {
      int number = 0;
      for (const std::string_view name : names(message))
        add_field(key, number++, {std::string(name), false, "value"});
    } else if constexpr (wire::kIs<T, std::pair>) {
      add<std::remove_const_t<typename T::first_type>>(key, 1, "key");
      add<typename T::second_type>(key, 2, "value");
    } else if constexpr (wire::kIs<T, std::variant>) {
      add_choices(key, message);
    } else {
      Visitor visitor{*this, key};
      T::fields(message, visitor);
    }
  }

  // New choices go before Unrecognized, so that one has no number.
  template <class... Choices>
  void add_choices(const std::string& key, const std::variant<Choices...>& /*variant*/) {
    int number = 0;
    ((std::is_same_v<Choices, Unrecognized>
          ? void()
          : add<Choices>(key, ++number, short_type_name(field_of<Choices>().type))),
     ...);
  }
};

struct SchemaChanges {
  std::vector<std::string> broken;
  std::vector<std::string> unlisted;  // The lines that the list lacks.
};

// Follows the fields from each root in the code and in the list together, so their names for a type may
// differ.
SchemaChanges compare(const WireSchema& schema, std::istream& list);

}  // namespace picket::agent
