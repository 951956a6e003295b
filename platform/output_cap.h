#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "platform/pod.h"
#include "platform/workers.h"

namespace picket::platform {

struct KeptOutput {
  PodId pod;
  std::size_t container = 0;
  std::string prefix;
  bool ended = false;  // Nothing will write to it again.
  OutputRetention retention;
};

// Keeps the output of all of a node's pods under one cap, at the cost of the owners that exceed an equal part
// of it. Measures the files only when enough has been written to pass the cap. Lives on the loop.
class OutputCap {
 public:
  using List = std::function<std::vector<KeptOutput>()>;
  // Called for each output that is cut. The monitor of a running pod must drop the oldest file.
  using Shed = std::function<void(const KeptOutput&)>;

  OutputCap(Bytes cap, Workers& workers, List list, Shed shed)
      : cap_(cap), workers_(workers), list_(std::move(list)), shed_(std::move(shed)) {}

  void note_written(Bytes written);

 private:
  Bytes cap_;
  Workers& workers_;
  List list_;
  Shed shed_;
  Bytes room_;  // At least this much is free.
  bool trimming_ = false;
};

}  // namespace picket::platform
