#pragma once

#include <stdexcept>

#include "base/check.h"
#include "base/result.h"

namespace picket::sim {

// For what a run cannot go on without. The exception ends it, as a crash.
template <class T, class Fault>
T must(Result<T, Fault> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return detail::value_of(result);
}

}  // namespace picket::sim
