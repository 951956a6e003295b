#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "platform/images/pod_images.h"
#include "platform/linux/event_loop.h"
#include "platform/linux/thread_pool.h"
#include "platform/logs/output_cap.h"
#include "platform/monitor/spawner.h"
#include "platform/network/node_network.h"
#include "platform/state/pod_directory.h"

namespace picket::platform {

// What the pod workers of one node share.
struct PodWorkerContext {
  EventLoop& loop;
  ThreadPool& files;
  ThreadPool& scans;     // Separate, so that a read of /proc that hangs delays no start and no clean exit.
  ThreadPool& reclaims;  // Separate too: a stuck task can block a reclaim for ever.
  std::shared_ptr<Spawner> spawner;
  BootId boot;
  Duration stuck_after;
  std::function<void(PodState)> on_change;
  std::function<void(const PodId&)> on_ended;  // From the loop itself, so it may destroy the pod's worker.
  std::function<void(const PodId&)> on_removed;
  std::function<void(Bytes)> on_output_written;
  PodImages* images = nullptr;
  std::shared_ptr<NodeNetwork> network;
  Instant last_pod_gone_at;

  void remove_files(const PodId& id, const PodDirectory& directory) {
    files.run(std::bind_front(&PodDirectory::remove, directory), [this, id](const Result<>& removed) {
      if (!removed) log::warning("pod {}: {}", id, removed.error().message);
      on_removed(id);
    });
  }
};

inline Error no_such_container(const std::string& name) {
  return {fmt::format("the pod has no container named \"{}\"", name), ENOENT};
}

}  // namespace picket::platform
