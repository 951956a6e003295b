#pragma once

#include <string_view>

#include "base/result.h"
#include "platform/file.h"
#include "platform/pod.h"

namespace picket::platform {

// A small single-threaded process that forks the pods' monitors, so that each starts fast and shares its
// pages. It ends with this object or with the agent; the monitors go on.
class Spawner {
 public:
  // Call before the process has threads, a large heap or anything secret in memory.
  static Result<Spawner> start();

  Spawner(Spawner&&) = default;
  Spawner& operator=(Spawner&&) = delete;
  ~Spawner();

  [[nodiscard]] Pid pid() const { return pid_; }
  // Hands an encoded Launch and `listener` to a new monitor. If none can be forked, the listener closes.
  // Safe from any thread.
  [[nodiscard]] Result<> spawn(std::string_view launch, const Fd& listener) const;

 private:
  Spawner(Pid pid, Fd socket) : pid_(pid), socket_(std::move(socket)) {}

  Pid pid_;
  Fd socket_;
};

}  // namespace picket::platform
