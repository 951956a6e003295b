#include <fmt/core.h>

#include <algorithm>

#include "agent/cli/commands.h"
#include "agent/cli/terminal.h"
#include "agent/codec/json_bodies.h"
#include "base/text.h"
#include "platform/checkup.h"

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
  const auto own = std::ranges::find(overview->nodes, overview->node, &sched::NodeRoom::name);
  if (own != overview->nodes.end() && !own->shortfalls.empty()) {
    checks.front().weaker = join(own->shortfalls, " ");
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
  const bool well = check.weaker.empty();
  const std::string line =
      fmt::format("{:<6}{:<19}{}\n", well ? "ok" : "WEAK", check.name, printable(check.found));
  return well ? line : line + wrap(check.weaker, kIndent) + wrap("Fix: " + check.fix, kIndent);
}

}  // namespace

Result<int> doctor_command(Client& client, const std::string& cgroup_parent) {
  const std::vector<Check> machine = PICKET_TRY(platform::check_machine(cgroup_parent));
  // Printed first, since an agent that hangs keeps its answer waiting.
  for (const Check& check : machine) print(check_lines(check));
  for (const Check& check : check_agent(client)) print(check_lines(check));
  return kExitDone;
}

}  // namespace picket::agent
