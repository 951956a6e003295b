#pragma once

#include "sched/model/values/reference.h"

namespace picket::sched {

enum class EventType : std::uint8_t { kNormal, kWarning };
constexpr auto names(EventType) { return spellings("Normal", "Warning"); }

struct EventSource {
  std::string component;
  NodeName host;
  Unread unread;

  bool operator==(const EventSource&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "component", self.component);
    visit(2, "host", self.host);
  }
};

// Events are made and kept by an EventLog, outside the scheduler's records.
struct Event {
  Metadata metadata;
  ObjectReference subject;
  EventType type = EventType::kNormal;
  std::string reason;
  std::string message;
  std::int32_t count = 1;
  WallTime first_at;
  WallTime last_at;
  EventSource source;
  Serial order;  // Sorts events by their latest occurrence, since clocks cannot be trusted to.
  Unread unread;

  bool operator==(const Event&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "metadata", self.metadata);
    visit(2, "involvedObject", self.subject);
    visit(3, "type", self.type);
    visit(4, "reason", self.reason);
    visit(5, "message", self.message);
    visit(6, "count", self.count);
    visit(7, "firstTimestamp", self.first_at);
    visit(8, "lastTimestamp", self.last_at);
    visit(9, "source", self.source);
    visit.internal(10, self.order);
  }
};

}  // namespace picket::sched
