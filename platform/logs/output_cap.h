#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "platform/linux/thread_pool.h"
#include "platform/spec/pod.h"

namespace picket::platform {

struct StoredOutput {
  PodId pod;
  std::size_t container = 0;
  std::string prefix;
  bool ended = false;  // The pod has ended, so the files will not grow.
  OutputRetention retention;
};

// Keeps the output of all of a node's pods under --output-cap, by trimming the namespaces that use more than
// an equal share. Measures the files only when enough has been written to pass the cap. Runs on the event
// loop.
class OutputCap {
 public:
  using List = std::function<std::vector<StoredOutput>()>;
  // Called for each output that is cut. The monitor of a running pod must drop the oldest file.
  using OnTrimmed = std::function<void(const StoredOutput&)>;

  OutputCap(Bytes cap, ThreadPool& pool, List list, OnTrimmed shed)
      : cap_(cap), pool_(pool), list_(std::move(list)), on_trimmed_(std::move(shed)) {}

  void note_written(Bytes written);

 private:
  Bytes cap_;
  ThreadPool& pool_;
  List list_;
  OnTrimmed on_trimmed_;
  Bytes room_;  // At least this much is free.
  bool trimming_ = false;
};

}  // namespace picket::platform
