#pragma once

#include "base/result.h"
#include "sched/model/values/index_set.h"

// Sets of completion indexes, as Kubernetes writes them.
namespace picket::sched {

// As in "0,2-4". A run of only two indexes is written "1,2".
std::string indexes_text(const IndexSet& indexes);

// The indexes must ascend, and be below `end`.
Result<IndexSet> parse_indexes(std::string_view text, std::int32_t end);

}  // namespace picket::sched
