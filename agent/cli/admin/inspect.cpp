#include "platform/teardown/inspect.h"

#include <fmt/core.h>

#include "agent/cli/admin/verbs.h"
#include "agent/cli/common/commands.h"
#include "agent/cli/common/terminal.h"
#include "agent/codec/inspect_report.h"
#include "agent/config/options.h"
#include "agent/node/reports.h"
#include "base/text.h"

namespace picket::agent {
namespace {

struct InspectFlags {
  platform::Scope scope;
  Duration stuck_after = Options().stuck_after;
  Format format = Format::kTable;
};

InspectReport report_from(const platform::Inspection& inspection) {
  InspectReport report{.scanned = inspection.scanned, .notes = inspection.notes};
  for (const auto& [workload, diagnosis] : inspection.stuck) {
    report.stuck.push_back({workload, teardown_of(diagnosis)});
  }
  for (const platform::CgroupOwner& workload : inspection.paused) report.paused.push_back({workload});
  return report;
}

// Ids and paths are not wrapped, so that they can be copied.
std::string workload_heading(std::string_view verdict, const platform::CgroupOwner& workload) {
  constexpr std::size_t kShortId = 12;  // As Docker and Podman print it.
  std::vector<std::string> names;
  if (!workload.pod.empty()) names.push_back("pod " + workload.pod.text);
  if (!workload.container.empty())
    names.push_back("container " + workload.container.text.substr(0, kShortId));
  if (!workload.unit.empty()) names.push_back("unit " + workload.unit.text);
  const std::string cgroup = "cgroup " + printable(workload.cgroup);
  if (names.empty()) return fmt::format("{} {}\n", verdict, cgroup);
  return fmt::format("{} {}\n  {}\n", verdict, printable(join(names, ", ")), cgroup);
}

std::string process_table(const std::vector<sched::StuckProcess>& processes) {
  std::vector<Row> rows = {{"    PID", "COMMAND", "STATE", "WCHAN", "HELD BY"}};
  for (const sched::StuckProcess& process : processes) {
    const auto& holder = process.held_by;
    rows.push_back(
        {fmt::format("    {}", process.pid), process.comm,
         process.thread ? fmt::format("{} (thread {})", process.state, *process.thread) : process.state,
         process.wchan.empty() ? "-" : process.wchan,
         holder ? fmt::format("{} (pid {})", holder->comm, holder->pid) : "-"});
  }
  return align(rows);
}

std::string inspect_screen(const InspectReport& report, const std::string& scope) {
  std::string text;
  for (const auto& [workload, teardown] : report.stuck) {
    text += workload_heading("STUCK", workload);
    text += wrap(fmt::format("{}: {}", name_of(teardown->cause), teardown->remedy), 2);
    text += process_table(teardown->processes) + '\n';
  }
  for (const InspectedGroup& group : report.paused) {
    text += workload_heading("PAUSED", group.workload);
    text += wrap("It is frozen, but nothing has told it to end.", 2) + '\n';
  }
  for (const std::string& note : report.notes) text += wrap("Note: " + note, 0) + '\n';
  const std::size_t count = report.stuck.size();
  const std::string what =
      count == 0 ? "Nothing is" : fmt::format("{} {}", count, count == 1 ? "group is" : "groups are");
  if (!scope.empty()) return text + fmt::format("{} stuck in {}.\n", what, printable(scope));
  return text + fmt::format("{} stuck among {} processes.\n", what, report.scanned);
}

Result<int> inspect_command(const InspectFlags& flags) {
  const Result<platform::Inspection> inspection = platform::inspect(flags.scope, flags.stuck_after);
  const std::string& scope = flags.scope.text();
  // Not 0, or a slip of the hand would pass for good health; and not 1, which means stuck.
  if (!inspection || !inspection->scope_found) {
    print_error(inspection
                    ? fmt::format("found no cgroup, pod, container or unit \"{}\" on this machine", scope)
                    : inspection.error().message);
    return kExitUsage;
  }
  const InspectReport report = report_from(*inspection);
  print(flags.format == Format::kJson ? print_report(report) : inspect_screen(report, scope));
  return report.stuck.empty() ? kExitDone : kExitFailed;
}

}  // namespace

void add_inspect_verb(const AddVerb& add_verb) {
  const auto flags = std::make_shared<InspectFlags>();
  CLI::App& verb = add_verb("inspect", "Find what is stuck on this machine; needs no agent",
                            "picket inspect\npicket inspect /sys/fs/cgroup/kubepods.slice -o json\n"
                            "picket inspect \"$(kubectl get pod web -o jsonpath={.metadata.uid})\"",
                            [flags](Client&) { return inspect_command(*flags); });
  option(verb, "CGROUP", "", "Only this cgroup, unit, pod UID or container id",
         parsed_into(flags->scope, platform::Scope::parse))
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  format_option(verb, flags->format, {Format::kJson});
  option(verb, "--stuck-after", "DURATION", "How long an exit may stand still (2s)",
         parsed_into(flags->stuck_after, positive_duration));
}

}  // namespace picket::agent
