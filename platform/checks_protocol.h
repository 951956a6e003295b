#pragma once

#include "platform/checks.h"
#include "platform/monitor.pb.h"

namespace picket::platform {

void put_checks(const Checks& checks, monitor::Checks& out);
Checks take_checks(const monitor::Checks& in);

}  // namespace picket::platform
