#include "base/log.h"
#include "platform/devices/device_access.h"
#include "platform/pod/pod_worker.h"

// A node's devices may appear after its agent has started, as a GPU's CDI spec does at each boot.
namespace picket::platform {

void PodWorker::take_devices(const PodSpec& spec) {
  PodSpec& own = order_.spec;
  if (!spec.device_fault.empty() || spec.containers.size() != own.containers.size()) return;
  const bool recounted = std::exchange(own.counted_devices, spec.counted_devices) != spec.counted_devices;
  if (!std::exchange(own.device_fault, {}).empty()) {
    for (std::size_t index = 0; index < own.containers.size(); ++index) {
      own.containers[index].devices = spec.containers[index].devices;
      own.containers[index].env = spec.containers[index].env;
    }
  }
  if (!recounted || !link_) return;
  context_.files.run([cgroup = record_.cgroup, own] {
    if (const Result<> denied = deny_other_devices(cgroup, own); !denied)
      log::warning("pod {}: {}", own.id, denied.error().message);
  });
}

void PodWorker::await_devices() {
  awaits_devices_ = true;
  for (ContainerRecord& container : record_.containers) {
    if (!container.exit) container.obstacle = order_.spec.device_fault;
  }
  report();
}

}  // namespace picket::platform
