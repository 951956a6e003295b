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
  bool previous = false;  // Of a pod, its container's run before the last restart; of a job, its pods.
  bool attach = false;    // The pods wait for this reader rather than drop what it has not read.
  Permissions reader;
  std::optional<WallTime> since;
  std::optional<std::uint64_t> bytes_left;
  bool in_frames = false;  // A pod's text comes in `stdout` frames, and a `lost` frame follows each mark.
};

void stream_log(Service& service, LogOptions options, std::shared_ptr<Responder> responder);

}  // namespace picket::agent
