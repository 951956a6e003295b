#pragma once

#include "agent/http/message.h"
#include "agent/protocol/service.h"

namespace picket::agent {

struct LogOptions {
  sched::Ref ref;                  // A Pod, whose log is plain text, or a Job, whose log is frames.
  sched::ContainerName container;  // Empty for a pod's only container, or for all of a job's.
  bool follow = false;
  std::optional<std::uint64_t> tail_lines;  // Of each container.
  bool timestamps = false;
  // For a pod, its container's run before the last restart. For a job, the pods that were replaced.
  bool previous = false;
  bool attach = false;  // The pods wait for this reader rather than drop what it has not read.
  Permissions reader;
  std::optional<WallTime> since;
  std::optional<std::uint64_t> bytes_left;
  // Sends a pod's log in `stdout` frames, with a `lost` frame after each notice of missing output.
  bool in_frames = false;
};

void stream_log(Service& service, LogOptions options, std::shared_ptr<Responder> responder);

}  // namespace picket::agent
