#pragma once

#include <algorithm>
#include <map>

#include "sched/model/pod/pod_spec.h"

namespace picket::sched {

// Lists a value's leaves, each with its path.
class Flattener {
 public:
  template <class T>
  void operator()(int /*number*/, std::string_view name, const T& value) {
    descend(fmt::format(".{}", name), value);
  }
  void internal(int /*number*/, const auto& /*value*/) {}
  void skipped(std::initializer_list<std::string_view> /*names*/) {}
  void refused(std::initializer_list<std::string_view> /*names*/) {}

  std::map<std::string, std::string> leaves;

 private:
  void descend(const std::string& step, const auto& value) {
    path_ += step;
    add(value);
    path_.resize(path_.size() - step.size());
  }

  template <class T>
  void add(const std::optional<T>& value) {
    if (value) add(*value);
  }
  template <class T>
  void add(const Boxed<T>& value) {
    if (value) add(*value);
  }
  template <class T>
  void add(const std::vector<T>& items) {
    for (std::size_t i = 0; i < items.size(); ++i) descend(fmt::format("[{}]", i), items[i]);
  }
  template <class Key, class T>
  void add(const std::map<Key, T>& items) {
    for (const auto& [key, item] : items) {
      const std::string step = fmt::format("[{}]", key);
      leaves[path_ + step];  // The key counts even if its value is an empty list.
      descend(step, item);
    }
  }
  void add(const Quantity& value) { add(value.amount().digits()); }
  void add(Seconds value) { add(value.count()); }
  void add(Duration value) { add(value.count()); }
  void add(WallTime value) { add(value.time_since_epoch().count()); }
  template <class T>
  void add(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      add(name_of(value));
    } else if constexpr (requires { value.unread; }) {
      T::fields(value, *this);
    } else {
      leaves[path_] = fmt::format("{}", value);
    }
  }

  std::string path_;
};

// The path, from "spec", of a field that differs. Internal fields are not compared.
template <class Spec>
std::optional<std::string> difference(const Spec& a, const Spec& b) {
  Flattener left;
  Flattener right;
  Spec::fields(a, left);
  Spec::fields(b, right);
  const auto [in_left, in_right] = std::ranges::mismatch(left.leaves, right.leaves);
  const bool left_has_more = in_left != left.leaves.end();
  if (in_right == right.leaves.end())
    return left_has_more ? std::optional("spec" + in_left->first) : std::nullopt;
  return "spec" + (left_has_more ? std::min(in_left->first, in_right->first) : in_right->first);
}

extern template std::optional<std::string> difference(const PodSpec& a, const PodSpec& b);

}  // namespace picket::sched
