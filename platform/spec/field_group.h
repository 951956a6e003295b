#pragma once

#include <tuple>

namespace picket::platform {

// Members of one struct that are encoded as a nested message, in which they are numbered from 1.
template <class... Members>
struct FieldGroup {
  explicit FieldGroup(Members&... each) : members(each...) {}

  static void fields(auto& self, auto& visit) {
    int number = 0;
    std::apply([&](auto&... member) { (visit.internal(++number, member), ...); }, self.members);
  }

  std::tuple<Members&...> members;
};

}  // namespace picket::platform
