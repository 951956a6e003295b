#pragma once

#include <string_view>

#include "agent/http/memory_budget.h"

namespace picket::agent {

// What to reserve for a request, from its head alone.
MemoryNeed memory_need_of(std::string_view method, std::string_view target, ByteCount body);

}  // namespace picket::agent
