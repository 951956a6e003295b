#pragma once

#include <fmt/format.h>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "sched/model/values/resource_vector.h"

namespace picket::sched {

// Encodes values as a string, to group and to sort by. Two sequences of the same types get the same key
// exactly if they are equal.
//
// No field can be forgotten. A type with a list of fields (base/schema.h) is encoded by walking that list.
// Any other type has a member `write_key()`, which takes the object apart with a structured binding, and so
// stops compiling when the type gains a field.
class KeyWriter {
 public:
  void add(const auto&... values) { (write(values), ...); }
  // Appends what another KeyWriter has made.
  void add_key(std::string_view key) { key_ += key; }
  [[nodiscard]] std::string take() { return std::move(key_); }

  // For fields().
  void operator()(int /*number*/, std::string_view /*name*/, const auto& value) { write(value); }

 private:
  static constexpr char kEnd = '\0';
  static constexpr char kEscape = '\1';

  void write(const std::string& text) {
    for (const char each : text) {
      if (each == kEnd || each == kEscape) key_ += kEscape;
      key_ += each;
    }
    key_ += kEnd;
  }
  void write(bool flag) { key_ += flag ? '1' : '0'; }
  void write(Amount amount) { write(amount.digits()); }
  void write(std::chrono::seconds time) { write(time.count()); }
  // A dimension's number depends on history, and the order of keys must not. Write its QuotaKey instead.
  void write(Dimension dimension) = delete;

  template <class Tag>
  void write(const Name<Tag>& name) {
    write(name.text);
  }
  template <class Tag, class Value>
  void write(Number<Tag, Value> number) {
    write(number.value);
  }
  template <class T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }
  template <class T>
  void write(const std::vector<T>& items) {
    for (const T& item : items) add(true, item);
    write(false);
  }
  template <class Key, class Value>
  void write(const std::map<Key, Value>& entries) {
    for (const auto& [key, value] : entries) add(true, key, value);
    write(false);
  }
  template <class T>
  void write(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      static_assert(sizeof(T) == 1);
      key_ += static_cast<char>(value);
    } else if constexpr (std::is_integral_v<T>) {
      key_ += fmt::format_int(value).c_str();
      key_ += kEnd;
    } else if constexpr (requires { value.write_key(*this); }) {
      value.write_key(*this);
    } else {
      T::fields(value, *this);
    }
  }

  std::string key_;
};

}  // namespace picket::sched
