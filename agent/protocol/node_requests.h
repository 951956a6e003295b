#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/spec/exec_call.h"
#include "sched/model/pod/assignment.h"

// Requests that one particular node answers. They travel by way of the leader, which every node can reach.
namespace picket::agent {

using OutputCursor = Number<struct OutputCursorTag>;
using ReaderId = Number<struct ReaderIdTag>;

enum class Stream : std::uint8_t { kStdout, kStderr };
constexpr auto names(Stream) { return spellings("stdout", "stderr"); }

struct OutputChunk {
  Stream stream = Stream::kStdout;
  WallTime at;
  std::string bytes;
  bool after_loss = false;  // The output just before this chunk was lost, because a write to the disk failed.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.stream);
    visit.internal(2, self.at);
    visit.internal(3, self.bytes);
    visit.internal(4, self.after_loss);
  }
};

struct Output {
  std::vector<OutputChunk> chunks;
  OutputCursor next;
  bool ended = false;     // Nothing more will ever come.
  bool gap = false;       // What came just before these chunks was dropped.
  bool losing = false;    // The container's newest output is being lost, because writes to the disk fail.
  OutputCursor end;       // The end of all that had been written at the time of the read.
  bool unsynced = false;  // The node lost power before the end of the output had reached the disk.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.chunks);
    visit.internal(2, self.next);
    visit.internal(3, self.ended);
    visit.internal(4, self.gap);
    visit.internal(5, self.losing);
    visit.internal(6, self.end);
    visit.internal(80, self.unsynced);
  }
};

struct OutputResponse {
  Output output;

  static void fields(auto& self, auto& visit) { visit.internal(6, self.output); }
};

// Gets the next piece of a placed pod's output. With `wait`, the node waits up to kLongPoll for some.
struct ReadOutput {
  using Response = OutputResponse;

  sched::NodeName node;
  sched::PlacementId task;
  sched::ContainerName container;
  OutputCursor from;
  bool wait = false;
  ReaderId holder;         // If set, takes or renews a lease on the output from `from` on.
  bool hold_only = false;  // Nothing is read.
  std::optional<OutputCursor> until;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.node);
    visit.internal(2, self.task);
    visit.internal(3, self.container);
    visit.internal(4, self.from);
    visit.internal(5, self.wait);
    visit.internal(6, self.holder);
    visit.internal(7, self.hold_only);
    visit.internal(8, self.until);
  }
};

struct ExecResponse {
  platform::ExecAnswer answer;

  static void fields(auto& self, auto& visit) { visit.internal(50, self.answer); }
};

// One step of running a command in a placed pod.
struct Exec {
  using Response = ExecResponse;

  sched::NodeName node;
  sched::PlacementId task;
  platform::ExecId session;
  platform::ExecStep step;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.node);
    visit.internal(2, self.task);
    visit.internal(3, self.session);
    visit.internal(4, self.step);
  }
};

struct PodUsage {
  sched::PlacementId task;
  sched::ResourceList amounts;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.task);
    visit.internal(2, self.amounts);
  }
};

struct NodeUsage {
  WallTime at;
  Duration window{0};
  sched::ResourceList amounts;  // Of the whole machine.
  std::vector<PodUsage> pods;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.at);
    visit.internal(2, self.window);
    visit.internal(3, self.amounts);
    visit.internal(4, self.pods);
  }
};

struct UsageResponse {
  NodeUsage usage;

  static void fields(auto& self, auto& visit) { visit.internal(55, self.usage); }
};

// The CPU and memory that a node and its pods use. The node samples its counters for a moment first.
struct ReadUsage {
  using Response = UsageResponse;

  sched::NodeName node;

  static void fields(auto& self, auto& visit) { visit.internal(1, self.node); }
};

}  // namespace picket::agent
