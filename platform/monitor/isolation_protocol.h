#pragma once

#include "platform/monitor.pb.h"
#include "platform/spec/pod.h"

namespace picket::platform::oci {

void put_isolation(const ContainerSpec& spec, monitor::Isolation& out);
void take_isolation(const monitor::Isolation& in, ContainerSpec& spec);

}  // namespace picket::platform::oci
