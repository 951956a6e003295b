#include "platform/doctor.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "agent/cli/admin/verbs.h"
#include "agent/cli/common/commands.h"
#include "agent/cli/common/terminal.h"
#include "agent/codec/json_bodies.h"
#include "base/text.h"

namespace picket::agent {
namespace {

using platform::Check;

// The agent's own word counts for more than the checks here: it may have another user, cgroup or sandbox.
std::vector<Check> check_agent(Client& client) {
  const Result<sched::Overview> overview = client.get("/status").and_then(read_overview_body);
  if (!overview) {
    const Error& error = overview.error();
    if (error.code == ENOENT || error.code == ECONNREFUSED)
      return {{"agent", "none is running on the socket"}};
    return {{"agent", "no answer", fmt::format("What it enforces is not known: {}.", error.message),
             "Check --socket, and read the agent's log."}};
  }
  std::vector<Check> checks = {{"agent", "node " + overview->node.text}};
  const auto own = std::ranges::find(overview->nodes, overview->node, &sched::NodeOverview::name);
  if (own != overview->nodes.end() && !own->shortfalls.empty()) {
    checks.front().consequence = join(own->shortfalls, " ");
    checks.front().fix =
        "Run `picket doctor` as the agent's user, with its --cgroup-parent, and apply the fixes. "
        "Then restart the agent.";
  }
  if (overview->stale || overview->leader.empty()) {
    checks.push_back(
        {"mesh", "no leader", "Pods keep running, but nothing can be submitted, placed or deleted.",
         "Bring back a majority of the voters that `picket status` lists. If their addresses have "
         "changed, give the agents --peer. If they are lost for good, see `picket recover --dry-run`."});
  } else {
    checks.push_back({"mesh", "led by " + overview->leader.text});
  }
  if (const auto stuck = std::ranges::count(overview->stuck, overview->node, &sched::StuckPod::node);
      stuck > 0) {
    checks.push_back({"stuck pods", fmt::format("{} on this node", stuck), "Their room goes to no other pod.",
                      "`picket status` names each culprit and its remedy."});
  }
  return checks;
}

std::string check_lines(const Check& check) {
  constexpr std::size_t kIndent = 6;
  const bool well = check.consequence.empty();
  const std::string line =
      fmt::format("{:<6}{:<19}{}\n", well ? "ok" : "WEAK", check.name, printable(check.found));
  return well ? line : line + wrap(check.consequence, kIndent) + wrap("Fix: " + check.fix, kIndent);
}

std::string checks_as_json(const std::vector<Check>& checks) {
  Json list = Json::array();
  for (const Check& check : checks) {
    Json item = object_of({{"name", check.name}, {"ok", check.consequence.empty()}, {"found", check.found}});
    if (!check.consequence.empty())
      item.update(object_of({{"consequence", check.consequence}, {"fix", check.fix}}));
    list.push_back(std::move(item));
  }
  Json report = Json::object();
  report["ok"] = std::ranges::all_of(checks, [](const Check& check) { return check.consequence.empty(); });
  report["checks"] = std::move(list);
  return print_json(report, /*indented=*/true) + '\n';
}

struct DoctorFlags {
  std::string cgroup_parent;
  Format format = Format::kTable;
};

Result<int> doctor_command(Client& client, const DoctorFlags& flags) {
  std::vector<Check> checks = PICKET_TRY(platform::check_machine(flags.cgroup_parent));
  if (flags.format == Format::kJson) {
    std::ranges::move(check_agent(client), std::back_inserter(checks));
    print(checks_as_json(checks));
    return kExitDone;
  }
  // Printed first, since an agent that hangs keeps its answer waiting.
  for (const Check& check : checks) print(check_lines(check));
  for (const Check& check : check_agent(client)) print(check_lines(check));
  return kExitDone;
}

}  // namespace

void add_doctor_verb(const AddVerb& add_verb) {
  const auto flags = std::make_shared<DoctorFlags>();
  CLI::App& verb = add_verb("doctor", "Say what picket cannot guarantee on this machine, and the fix",
                            "sudo picket doctor\nsudo picket doctor -o json",
                            [flags](Client& client) { return doctor_command(client, *flags); });
  option(verb, "--cgroup-parent", "PATH", "The agent's (the service's, or else its own)",
         parsed_into(flags->cgroup_parent, path));
  format_option(verb, flags->format, {Format::kJson});
}

}  // namespace picket::agent
