#pragma once

#include "agent/codec/patch.h"

// The subresource /scale, of autoscaling/v1. A write of it is a patch of its app.
namespace picket::agent {

std::string scale_body(const sched::Object& app);
// From a whole Scale, or a patch of one, to a patch of that type for the app.
sched::Verdict<std::string> patch_for_scale(std::string_view body, PatchType type);

}  // namespace picket::agent
