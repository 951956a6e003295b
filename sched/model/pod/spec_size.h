#pragma once

#include "base/byte_count.h"
#include "sched/model/pod/pod_spec.h"

// The memory that a pod's spec takes.
namespace picket::sched {

ByteCount footprint_of(const PodSpec& spec);

// Drops what only starting a container needs, which is most of a large spec. Names, images, resources and
// volumes stay.
void drop_start_details(PodSpec& spec);

}  // namespace picket::sched
