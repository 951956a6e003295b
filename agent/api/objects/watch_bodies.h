#pragma once

#include <string>
#include <string_view>

#include "agent/protocol/watch.h"
#include "sched/model/values/refusal.h"

// A watch's body: one {"type", "object"} on each line.
namespace picket::agent {

inline constexpr const char* kInitialEventsEnd = "k8s.io/initial-events-end";

// `object` is JSON on one line.
std::string watch_line(WatchType type, std::string_view object);
std::string bookmark_body(sched::Kind kind, sched::Revision revision, bool ends_initial_events);
// The Status by which Kubernetes' clients know to list again.
std::string expired_body(std::string_view message);

struct WatchEvent {
  WatchType type = WatchType::kAdded;
  sched::Object object;  // Only metadata for a bookmark, and nothing for an error.
  // For an ERROR event. None if the error only says that the watch has expired.
  std::optional<sched::Refusal> fault;
};
Result<WatchEvent> read_watch_line(std::string_view line);

}  // namespace picket::agent
