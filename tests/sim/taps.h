#pragma once

#include <functional>
#include <string_view>

// The linker sends the agents' log and their failed checks here, so the shipped code needs no hook for
// either. A failed check throws.
namespace picket::sim {

inline const std::function<void(std::string_view)>* log_reader = nullptr;

}  // namespace picket::sim
