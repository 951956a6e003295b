#pragma once

#include <chrono>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/boxed.h"
#include "base/id.h"
#include "base/result.h"
#include "base/schema.h"
#include "base/wire_fields.h"

// Any type with fields() as a protobuf message. A list is a repeated field, a map repeats {1: key, 2: value},
// and a variant is a oneof numbered from 1. A type with to_wire() and from_wire() brings its own bytes.
namespace picket::wire {

template <class T>
std::string encode(const T& message);
template <class T>
bool decode_into(std::string_view bytes, T& message);

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <class... Args, template <class...> class Template>
inline constexpr bool kIs<Template<Args...>, Template> = true;

template <class T>
concept HasOwnBytes = requires(const T& value) { value.to_wire(); };

template <class T>
inline constexpr bool kIsNumber = std::is_integral_v<T> || kIs<T, Number>;

template <class T>
void put(std::string& out, int number, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    append_bytes(out, number, value);
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    append_varint(out, number, static_cast<std::uint64_t>(value));
  } else if constexpr (kIs<T, Name>) {
    put(out, number, value.text);
  } else if constexpr (kIs<T, Number>) {
    put(out, number, value.value);
  } else if constexpr (kIs<T, std::chrono::duration>) {
    put(out, number, value.count());
  } else if constexpr (kIs<T, std::chrono::time_point>) {
    put(out, number, value.time_since_epoch());
  } else if constexpr (kIs<T, std::optional> || kIs<T, Boxed>) {
    if (value) put(out, number, *value);
  } else if constexpr (kIs<T, std::vector> || kIs<T, std::map>) {
    for (const auto& element : value) put(out, number, element);
  } else {
    append_bytes(out, number, encode(value));
  }
}

template <class T>
bool take_integer(const Field& field, T& value) {
  if constexpr (std::is_enum_v<T>) {
    // A value that a newer release added is kept, so that it is written back as it was.
    std::underlying_type_t<T> number{};
    const bool taken = take_integer(field, number);
    value = static_cast<T>(number);
    return taken;
  } else {
    value = static_cast<T>(field.varint);
    return field.form == Form::kVarint && static_cast<std::uint64_t>(value) == field.varint;
  }
}

template <class T>
bool take(const Field& field, T& value);

// Code that protoc generates packs a list of numbers into one field.
template <class T>
bool take_packed(std::string_view bytes, std::vector<T>& list) {
  const std::optional<std::vector<std::uint64_t>> numbers = split_varints(bytes);
  if (!numbers) return false;
  for (const std::uint64_t number : *numbers) {
    if (!take({.form = Form::kVarint, .varint = number}, list.emplace_back())) return false;
  }
  return true;
}

template <class T>
bool take(const Field& field, T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    value = field.bytes;
    return field.form == Form::kBytes;
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return take_integer(field, value);
  } else if constexpr (kIs<T, Name>) {
    return take(field, value.text);
  } else if constexpr (kIs<T, Number>) {
    return take(field, value.value);
  } else if constexpr (kIs<T, std::chrono::duration> || kIs<T, std::chrono::time_point>) {
    value = T(decltype(T() - T())(static_cast<std::int64_t>(field.varint)));
    return field.form == Form::kVarint;
  } else if constexpr (kIs<T, std::optional> || kIs<T, Boxed>) {
    return take(field, value.emplace());
  } else if constexpr (kIs<T, std::vector>) {
    if constexpr (kIsNumber<typename T::value_type>) {
      if (field.form == Form::kBytes) return take_packed(field.bytes, value);
    }
    return take(field, value.emplace_back());
  } else if constexpr (kIs<T, std::map>) {
    std::pair<typename T::key_type, typename T::mapped_type> entry;
    if (!take(field, entry)) return false;
    value.insert_or_assign(value.end(), std::move(entry.first), std::move(entry.second));
    return true;
  } else {
    return field.form == Form::kBytes && decode_into(field.bytes, value);
  }
}

// Reduces a type's list of fields to calls of each(number, member).
template <class Each>
struct Members {
  Each each;

  void operator()(int number, std::string_view /*name*/, auto& member) { each(number, member); }
  void internal(int number, auto& member) { each(number, member); }
  void skipped(std::initializer_list<std::string_view> /*names*/) {}
  void refused(std::initializer_list<std::string_view> /*names*/) {}
};

template <class T, class Each>
void for_each_member(T& message, Each each) {
  if constexpr (kIs<std::remove_const_t<T>, std::pair>) {
    each(1, message.first);
    each(2, message.second);
  } else {
    Members<Each> members{each};
    T::fields(message, members);
  }
}

template <std::size_t kIndex = 0, class... Choices>
bool take_choice(const Field& field, std::variant<Choices...>& value) {
  if constexpr (kIndex == sizeof...(Choices)) {
    if constexpr ((std::is_same_v<Choices, Unrecognized> || ...)) value = Unrecognized();
    return (std::is_same_v<Choices, Unrecognized> || ...);
  } else {
    return field.number == kIndex + 1 ? take(field, value.template emplace<kIndex>())
                                      : take_choice<kIndex + 1>(field, value);
  }
}

template <class T>
std::string encode(const T& message) {
  std::string out;
  if constexpr (HasOwnBytes<T>) {
    out = message.to_wire();
  } else if constexpr (kIs<T, std::variant>) {
    std::visit([&](const auto& choice) { put(out, static_cast<int>(message.index()) + 1, choice); }, message);
  } else {
    // Numbers are written even when zero, so that a missing one can mean the member's own default.
    for_each_member(message, [&](int number, const auto& member) {
      using Member = std::decay_t<decltype(member)>;
      if constexpr (std::is_same_v<Member, std::string> || kIs<Member, Name>) {
        if (member.empty()) return;
      }
      put(out, number, member);
    });
    if constexpr (requires { message.unread; }) out += message.unread.bytes();
  }
  return out;
}

template <class T>
bool decode_fields(std::string_view bytes, T& message) {
  const std::optional<std::vector<Field>> fields = split_fields(bytes);
  if (!fields) return false;
  if constexpr (kIs<T, std::variant>) {
    return fields->size() == 1 && take_choice(fields->front(), message);
  } else {
    for (const Field& field : *fields) {
      std::optional<bool> taken;
      for_each_member(message, [&](int number, auto& member) {
        if (number == field.number) taken = take(field, member);
      });
      if (taken == false) return false;
      if constexpr (requires { message.unread; }) {
        if (!taken) message.unread.append(field.whole);
      }
    }
    return true;
  }
}

template <class T>
bool decode_into(std::string_view bytes, T& message) {
  if constexpr (HasOwnBytes<T>) {
    return message.from_wire(bytes);
  } else {
    return decode_fields(bytes, message);
  }
}

template <class T>
Result<T> decode(std::string_view bytes) {
  T message{};
  if (!decode_into(bytes, message)) return fail("it is damaged, or comes from a newer release of picket");
  return message;
}

}  // namespace picket::wire
