#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/cli/client.h"
#include "agent/codec/json.h"
#include "platform/scope.h"
#include "sched/objects/object.h"

// Every verb but `agent`. Each gets flags that are already checked, and returns the exit
// status or a fault for its caller to print.
namespace picket::agent {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

inline sched::NamespaceName or_default(const sched::NamespaceName& name_space) {
  return name_space.empty() ? sched::NamespaceName("default") : name_space;
}

enum class Format : std::uint8_t { kTable, kWide, kJson, kYaml, kName };

struct ApplyFlags {
  std::vector<std::string> files;
  sched::NamespaceName name_space;
  Validation validation = Validation::kStrict;
  bool dry_run = false;
  bool replace = false;
};
Result<int> apply_command(Client& client, const ApplyFlags& flags);

struct GetFlags {
  std::vector<sched::Ref> targets;  // One with no name stands for all that `selector` matches.
  std::string selector;
  Format format = Format::kTable;
  bool all_namespaces = false;
  bool no_headers = false;
  bool ignore_not_found = false;
  std::string fields;  // A field selector.
};
Result<int> get_command(Client& client, const GetFlags& flags);
Result<int> describe_command(Client& client, const GetFlags& flags);
// Of one or more objects of one kind.
std::string table_of(const std::vector<sched::Object>& objects, const GetFlags& flags, bool with_kind);

struct DeleteFlags {
  std::vector<sched::Ref> targets;  // As in GetFlags.
  std::string selector;
  std::vector<std::string> files;
  sched::NamespaceName name_space;  // For the files.
  std::optional<sched::Seconds> grace;
  bool ignore_not_found = false;
  bool wait = true;
};
Result<int> delete_command(Client& client, const DeleteFlags& flags);

struct LogsFlags {
  sched::Ref target;
  bool or_job = false;  // The kind was not given, so a job will do if there is no such pod.
  sched::ContainerName container;
  std::optional<std::uint64_t> tail_lines;
  bool follow = false;
  bool timestamps = false;
  bool previous = false;
};
Result<int> logs_command(Client& client, const LogsFlags& flags);

struct RunFlags {
  std::vector<std::string> command;
  sched::ObjectName name;
  sched::NamespaceName name_space;
  sched::QueueName queue;
  sched::PriorityClassName priority_class;
  std::optional<Duration> run_limit;
  sched::NodeName node;
  sched::ImageName image;
  std::int32_t replicas = 1;
  sched::Quantity cpu = sched::Quantity::from_units(1);
  std::optional<sched::Quantity> memory;
  std::int32_t gpus = 0;
  std::vector<sched::EnvVar> env;
  std::string workdir;
  bool spread = false;
  bool detach = false;
};
Result<int> run_command(Client& client, const RunFlags& flags);

struct WhyFlags {
  sched::Ref target;
  bool any_kind = false;  // The kind was not given: a job, or else a podgroup, or else a pod.
  Format format = Format::kTable;
};
Result<int> why_command(Client& client, const WhyFlags& flags);
// The end of a dry run: whether the work among these objects would start.
Result<int> print_forecast(Client& client, const std::vector<sched::Object>& objects);

Result<int> token_command(Client& client);

struct InspectFlags {
  platform::Scope scope;
  Duration stuck_after;
  Format format = Format::kTable;
};
Result<int> inspect_command(const InspectFlags& flags);

Result<int> doctor_command(Client& client, const std::string& cgroup_parent);

}  // namespace picket::agent
