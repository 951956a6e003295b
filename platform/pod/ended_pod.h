#pragma once

#include <set>
#include <string>
#include <vector>

#include "platform/pod/pod_worker_context.h"

namespace picket::platform {

// What takes a PodWorker's place once its pod is gone, for as long as the pod's output is wanted. A node may
// have thousands, and this takes a tenth of the memory.
struct EndedPod {
  PodState state;  // As last published.
  OutputRetention retention;
  std::set<std::string> losing_output;  // As for OutputReader::set_losing().
  bool forgotten = false;

  void read_output(PodWorkerContext& context, const PodDirectory& directory, const std::string& container,
                   OutputCursor from, std::function<void(Result<Output>)> done) const;
  void list_output(const PodDirectory& directory, std::vector<StoredOutput>& outputs) const;
  void note_output_capped(PodWorkerContext& context);
  void forget(PodWorkerContext& context, const PodDirectory& directory);
};

}  // namespace picket::platform
