#pragma once

#include "platform/monitor.pb.h"
#include "platform/spec/probes.h"

namespace picket::platform {

void put_checks(const Checks& checks, monitor::Checks& out);
Checks take_checks(const monitor::Checks& in);

}  // namespace picket::platform
