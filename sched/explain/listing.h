#pragma once

#include "sched/explain/view.h"
#include "sched/model/page.h"
#include "sched/state/cluster.h"

namespace picket::sched {

struct ListRequest {
  Kind kind;
  const NamespaceName& name_space;  // Empty for all.
  const Selector& labels;
  const Page& page;
};

// A selector of one name or one owner costs by what it selects. Any other decodes every object that it
// passes.
Listing list_page(const Cluster& cluster, View& view, const ListRequest& request, const TimeIsUp& time_is_up);

}  // namespace picket::sched
