#pragma once

#include "sched/model/values/metadata.h"
#include "sched/model/values/resources.h"

namespace picket::sched {

using Pid = Number<struct PidTag, std::int32_t>;

enum class Cause : std::uint8_t {
  kUnknown,
  kZombie,
  kTraced,
  kNamespaceInit,
  kBlocked,
  kFrozen,
  kNodeUnreachable
};
constexpr auto names(Cause) {
  return spellings("Unknown", "Zombie", "Traced", "NamespaceInit", "Blocked", "Frozen", "NodeUnreachable");
}

struct Holder {
  Pid pid;
  std::string comm;
  Unread unread;

  bool operator==(const Holder&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "pid", self.pid);
    visit(2, "comm", self.comm);
  }
};

struct StuckProcess {
  Pid pid;
  std::string comm;
  std::string state;
  std::string wchan;
  std::optional<Holder> held_by;
  std::optional<Pid> thread;  // The thread that `state` and `wchan` describe, if not the main one.
  Unread unread;

  bool operator==(const StuckProcess&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "pid", self.pid);
    visit(2, "comm", self.comm);
    visit(3, "state", self.state);
    visit(4, "wchan", self.wchan);
    visit(5, "heldBy", self.held_by);
    visit(6, "tid", self.thread);
  }
};

// What a stuck pod has yet to give back. Only its node can count the threads and the memory.
struct Held {
  std::optional<std::int64_t> tasks;
  std::optional<Quantity> memory;
  ResourceList room;  // The pod's requests, devices included.
  Unread unread;

  bool operator==(const Held&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "tasks", self.tasks);
    visit(2, "memory", self.memory);
    visit(3, "room", self.room);
  }
};

// Why a pod that should be gone is not.
struct Teardown {
  Cause cause = Cause::kUnknown;
  std::optional<WallTime> since;
  std::string remedy;
  std::vector<StuckProcess> processes;
  bool live_threads = true;  // Zombies alone hold nothing but their PIDs.
  Held held;
  Unread unread;

  bool operator==(const Teardown&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "cause", self.cause);
    visit(2, "since", self.since);
    visit(3, "remedy", self.remedy);
    visit(4, "processes", self.processes);
    visit.internal(5, self.live_threads);
    visit(6, "held", self.held);
  }
};

}  // namespace picket::sched
