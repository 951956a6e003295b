#pragma once

#include <string>
#include <vector>

#include "sched/model/object.h"

// Objects as rows for people to read.
namespace picket::agent {

struct Cell {
  enum class Shown : std::uint8_t { kAlways, kIfAny, kWide };  // kIfAny: where some row has a value for it.

  const char* column;
  std::string text;
  Shown shown = Shown::kAlways;
};

// The columns after NAME, which are the same for every object of a kind.
std::vector<Cell> cells_of(const sched::Object& object, WallTime now);

// "45s", "3m20s", "5h", "12d".
std::string age_text(Duration age);

}  // namespace picket::agent
