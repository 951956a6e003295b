#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "platform/linux/cgroup.h"
#include "platform/linux/proc.h"
#include "platform/spec/exec_call.h"
#include "platform/spec/pod.h"

// The messages of monitor.proto, as plain types.
namespace picket::platform {

// Raised only for a change that an older agent would misread.
constexpr std::uint32_t kProtocolVersion = 1;

// What a new monitor is to run. It never touches the disk, since an environment may hold secrets.
struct Launch {
  std::string directory;
  std::vector<ContainerSpec> containers;
  Restart restart = Restart::kNever;
  Duration grace{0};
  bool attached = false;
  Duration stuck_after{0};
  std::optional<Duration> run_limit;
  std::string scratch_directory;  // Empty for `directory`.
  StorageLimits storage;
};

struct ContainerRecord : ContainerState {
  StartTicks start_ticks;
  bool told_to_stop = false;  // A second SIGTERM, from an heir, could cut its shutdown short.
  bool losing_output = false;
  bool input_part_way = false;  // Its standard input has begun, and not ended.

  [[nodiscard]] Process process() const { return {pid, start_ticks}; }
};

struct RunLimit {
  Instant ends_at;
  Duration left{0};  // When the record was saved, and so what the pod has after a reboot.
};

// All that is known of a pod. Its monitor writes it while there is one, and the agent otherwise.
struct Record {
  BootId boot;
  Process monitor;
  PodCgroup cgroup;
  std::vector<ContainerRecord> containers;
  std::vector<std::string> warnings;
  bool started = false;            // Saved before the first fork, so that a pod is never started twice.
  std::optional<Instant> kill_at;  // The end of the grace period, once teardown has begun.
  bool finished = false;           // Nothing will be started again, and the monitor has no descendant.
  std::optional<RunLimit> run_limit;
  bool out_of_time = false;
  std::string evicted;
};

// Each part but the last two may be repeated without harm.
struct Command {
  struct Hold : OutputHold {
    std::uint32_t container = 0;
  };
  struct Exec {
    std::uint32_t container = 0;
    std::vector<std::string> argv;
  };
  struct Input {
    std::uint32_t container = 0;
    ExecWrite piece;
    bool leased = false;
  };

  bool start = false;
  std::optional<Instant> kill_at;
  bool await_output = false;  // Asks for one report, once there is output that none has announced.
  std::optional<Hold> hold;
  std::optional<Input> input;
  bool new_variables = false;                   // For each container's next run.
  std::optional<std::uint32_t> shed_output_of;  // This container is to drop its oldest file of output.
  std::optional<Exec> exec;
};

struct Report {
  std::optional<Record> record;
  bool output = false;
  Bytes written;  // Of output, since the last report.
};

std::string encode(const Launch& launch);
std::string encode(const Record& record);
std::string encode(const Command& command);
std::string encode(const Report& report);
std::string encode(const Exit& exit);

Result<Launch> decode_launch(const std::string& bytes);
Result<Record> decode_record(const std::string& bytes);  // EPROTO if it is of a newer version.
Result<Command> decode_command(const std::string& bytes);
Result<Report> decode_report(const std::string& bytes);
Result<Exit> decode_exit(const std::string& bytes);

}  // namespace picket::platform
