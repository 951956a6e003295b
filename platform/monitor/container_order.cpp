#include "platform/monitor/container_order.h"

namespace picket::platform {

void start_in_order(std::span<Container> containers) {
  Container* ahead = nullptr;
  for (Container& container : containers) {
    if (container.awaits_predecessor() && ahead != nullptr && !ahead->lets_next_start()) return;
    if (!container.has_ever_started() && ahead != nullptr && ahead->is_in_post_start()) return;
    container.start_if_due();
    ahead = &container;
  }
}

// As in Kubernetes, only each container's main process is told, so that it can wind down its own children.
void stop_in_order(std::span<Container> containers) {
  Container* last_sidecar = nullptr;
  bool others_run = false;
  for (Container& container : containers) {
    container.cancel_restart();
    if (!container.has_process()) continue;
    if (container.role() == ContainerRole::kSidecar) {
      last_sidecar = &container;
    } else {
      others_run = true;
      container.stop();
    }
  }
  if (last_sidecar != nullptr && !others_run) last_sidecar->stop();
}

}  // namespace picket::platform
