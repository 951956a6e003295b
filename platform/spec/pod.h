#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/id.h"
#include "base/time.h"
#include "platform/spec/devices.h"
#include "platform/spec/image.h"
#include "platform/spec/privileges.h"
#include "platform/spec/probes.h"
#include "platform/spec/volumes.h"

// What the supervisor is told about a pod, and what it tells.
namespace picket::platform {

using PodId = Name<struct PodIdTag>;  // One attempt at one pod. Safe as a file name.
using BootId = Name<struct BootIdTag>;
using Pid = Number<struct PidTag, std::int32_t>;
using UserId = Number<struct UserIdTag, std::uint32_t>;
using GroupId = Number<struct GroupIdTag, std::uint32_t>;
using Bytes = Number<struct BytesTag, std::int64_t>;
using MilliCpus = Number<struct MilliCpusTag, std::int64_t>;

// Zero means no limit.
struct Limits {
  MilliCpus cpu_request;  // Sets the weight.
  MilliCpus cpu;
  Bytes memory;
};

enum class Transport : std::uint8_t { kTcp, kUdp };

struct HostPort {
  PortNumber number;
  Transport transport = Transport::kTcp;

  auto operator<=>(const HostPort&) const = default;
};

enum class ContainerRole : std::uint8_t {
  kMain,
  kInit,     // Succeeds before the next container starts.
  kSidecar,  // Starts before the next does, always restarts, and is stopped after the main containers.
};

// With whom a container in an image shares a namespace.
enum class Sharing : std::uint8_t { kNone, kPod, kNode };

constexpr const char* kUsualTerminationPath = "/dev/termination-log";

// Where the message of a container's exit comes from.
struct Termination {
  std::string path = kUsualTerminationPath;  // In an image.
  bool from_output = false;                  // If it fails, and has left nothing there.
};

struct ContainerSpec {
  std::string name;               // A DNS label.
  std::vector<std::string> argv;  // argv[0] is looked up on the PATH that the process gets.
  std::vector<std::string> env;   // K=V, the last winning, over the stated PATH and HOME.
  std::string working_dir;        // Empty for the pod's scratch directory.
  std::optional<UserId> user;     // Nothing for the agent's own.
  std::optional<GroupId> group;   // Nothing for the user's own groups.
  ContainerRole role = ContainerRole::kMain;
  std::vector<GroupId> more_groups;
  bool non_root = false;
  std::vector<Mount> mounts;
  std::string hostname;  // Empty for the node's.
  std::string program;   // What messages call argv[0], if that may hold a Secret's value.
  Checks checks;
  // It has all of `user`'s groups, and neither it nor what is done on its behalf reaches past their rights.
  bool confined = false;
  std::optional<ImageSpec> image;  // Nothing to run the host's programs.
  bool only_args = false;          // The manifest has no command, so `argv` follows the image's entrypoint.
  DeviceEdits devices;             // Applied to a container that has an image.
  Privileges privileges;
  Limits limits;
  Bytes storage_limit;  // On what it writes over its image.
  Sharing pids = Sharing::kNone;
  Sharing ipc = Sharing::kNone;
  bool input = false;  // Its standard input is a pipe that stays open.
  bool terminal = false;
  mode_t umask = 022;
  Termination termination;
  bool has_secrets = false;  // In its pod's variables or volumes.
};

// Takes what follows from a container's variables, whose ConfigMaps and Secrets may change between its runs.
inline void take_variables(ContainerSpec& spec, const ContainerSpec& newer) {
  spec.env = newer.env;
  spec.argv = newer.argv;
  spec.mounts = newer.mounts;
  spec.checks = newer.checks;
}

// Of an emptyDir. Zero means no limit of its own.
struct VolumeLimit {
  std::string name;
  Bytes size;
  bool in_memory = false;
};

struct StorageLimits {
  Bytes pod;  // On its containers' layers, its scratch directories and its emptyDirs on disk together.
  std::vector<VolumeLimit> volumes;
};

struct VolumeSpec {
  std::string name;  // Safe as a file name.
  VolumeKind kind = VolumeKind::kEmpty;
  bool in_memory = false;
  Bytes size;  // In memory. Zero for the kernel's default.
  HostPath host;
  std::vector<VolumeFile> files;
  std::string hosts;
  std::optional<UserId> owner;  // Of the files.
  std::optional<GroupId> group;
  bool linked = false;  // Its files are laid out as Kubernetes has them, behind links.

  bool operator==(const VolumeSpec&) const = default;
};

enum class Restart : std::uint8_t { kNever, kOnFailure, kAlways };

using OutputOwner = Name<struct OutputOwnerTag>;  // A namespace.

// Decides whose output the node's cap drops, and in which order.
struct OutputRetention {
  OutputOwner owner;
  bool has_ttl = false;  // The pod's job states how long it is to be kept.
};

struct PodSpec {
  PodId id;
  Limits limits;                          // Of all its containers together.
  std::vector<ContainerSpec> containers;  // In the order in which they start, so the main ones last.
  Restart restart = Restart::kNever;
  Duration grace{30'000};  // For the teardown that follows a natural exit.
  bool attached = false;   // A reader is on its way, so the output starts out held.
  std::optional<Duration> run_limit;
  std::vector<HostPort> ports;  // It is not prepared if one of them is taken.
  std::vector<std::string> warnings;
  std::vector<VolumeSpec> volumes;          // A later order may change their files.
  std::string fault;                        // If there is one, it is not prepared.
  std::vector<DeviceNode> counted_devices;  // Each is denied to it, unless one of its containers has it.
  PullCredentials pull_credentials;
  StorageLimits storage;
  // Why the node cannot give the pod its devices. A new pod is not prepared, and one that is to run again
  // waits for an order that has them.
  std::string device_fault;
  OutputRetention retention;  // A later order may change it.
};

enum class Goal : std::uint8_t { kPrepared, kRunning, kStopped };

struct Order {
  PodSpec spec;
  Goal goal = Goal::kPrepared;
  Duration grace{0};  // With kStopped. A later order may shorten the grace period, but not lengthen it.
  // The boot in which the pod was first told to run. If that is not this one, its processes are gone, and it
  // follows its restart policy even when a power cut took the supervisor's own files.
  BootId started_in;
};

struct Exit {
  int code = 0;  // 128 + signal after a signal, as Kubernetes has it.
  int signal = 0;
  std::string reason;  // Completed, Error, OOMKilled, StartError, ContainerStatusUnknown or NodeShutdown.
  std::string message;
  WallTime at;

  bool operator==(const Exit&) const = default;
};

using OutputCursor = Number<struct OutputCursorTag>;  // Zero is the oldest output that is kept.

// What a container that is certain to have no process waits for.
enum class Waiting : std::uint8_t { kNothing, kTurn, kRestart };

struct ContainerState {
  std::string name;
  Pid pid;  // While it runs.
  std::optional<WallTime> started_at;
  std::optional<Exit> exit;  // Set when it has ended and will not be restarted.
  std::optional<Exit> last_exit;
  int restarts = 0;
  std::string obstacle;  // What holds up its restart or the next container, and the remedy.
  ContainerRole role = ContainerRole::kMain;
  Waiting waits_for = Waiting::kNothing;
  Health health = Health::kReady;  // While it runs, as is the next.
  std::string complaint;           // Which probe or hook failed, and how.
  Duration backoff{0};             // Its latest wait for a restart.
  OutputCursor run_from;           // Where the output of its latest run begins.
  OutputCursor previous_run_from;

  bool operator==(const ContainerState&) const = default;
};

enum class Cause : std::uint8_t { kZombie, kTraced, kNamespaceInit, kBlocked, kFrozen, kUnknown };

struct Holder {
  Pid pid;
  std::string comm;

  bool operator==(const Holder&) const = default;
};

struct StuckProcess {
  Pid pid;
  std::string comm;
  char state = '?';
  std::string wchan;
  std::optional<Holder> held_by;
  Pid thread;  // Whose state and wchan these are, if not the first thread's.

  bool operator==(const StuckProcess&) const = default;
};

struct Diagnosis {
  Cause cause = Cause::kUnknown;
  std::vector<StuckProcess> processes;
  std::string remedy;
  bool live_threads = true;  // False when only zombies are left, which hold nothing but their PIDs.
  std::int64_t tasks = 0;
  Bytes memory;  // In whole MiB, so that the kernel's bookkeeping is not news.

  bool operator==(const Diagnosis&) const = default;
};

enum class Stage : std::uint8_t {
  kPrepared,
  kUnprepared,  // It cannot run here, and `message` says why. Nothing ran and nothing is held.
  kRunning,
  kReleasing,  // Told to stop, or its containers ended and left processes behind.
  kStuck,
  kGone,  // The kernel knows no task of it, zombies included.
};

struct PodState {
  PodId id;
  Stage stage = Stage::kPrepared;
  std::vector<ContainerState> containers;
  std::string message;
  std::vector<std::string> warnings;
  std::optional<Diagnosis> stuck;
  bool out_of_time = false;    // It was stopped at its run limit.
  std::string pulling;         // If set, it is not prepared yet, and this is all the news.
  bool output_capped = false;  // The node's cap has dropped some of its output.
  std::string evicted;         // The limit on disk that it was stopped for passing.

  bool operator==(const PodState&) const = default;
};

enum class Stream : std::uint8_t { kStdout, kStderr };

using ReaderId = Number<struct ReaderIdTag>;

// A reader's lease on a container's output from `from` on. The pod waits rather than have that dropped.
struct OutputHold {
  ReaderId reader;
  OutputCursor from;
};

// Outlasts an election or an agent's restart, and is all that a dead reader can cost a pod.
constexpr Duration kOutputLease{10'000};

struct OutputChunk {
  Stream stream = Stream::kStdout;
  WallTime at;
  std::string bytes;
  OutputCursor from;
  bool after_loss = false;  // The disk refused what came just before it.
};

struct Output {
  std::vector<OutputChunk> chunks;  // At most about 64 KiB in all.
  OutputCursor next;
  bool ended = false;   // All was read, and the pod is gone or stuck, or this init container has ended.
  bool gap = false;     // What came just before these chunks was dropped.
  bool losing = false;  // The disk has refused the container's newest output.
  OutputCursor end;     // Of all that had been written.
};

}  // namespace picket::platform
