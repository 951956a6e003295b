#pragma once

namespace picket {

// For std::visit: one lambda for each alternative.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace picket
