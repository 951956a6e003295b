#include "agent/cli/status_screen.h"

#include <fmt/core.h>

#include "agent/api/pod_news.h"
#include "agent/cli/terminal.h"
#include "base/text.h"

namespace picket::agent {
namespace {

// A dash is easier to pass over than a 0.
std::string amount_text(const sched::ResourceList& amounts, const sched::ResourceName& name) {
  const auto found = amounts.find(name);
  if (found == amounts.end() || found->second == sched::Quantity()) return "-";
  return rounded(name, found->second);
}

std::string room_row(std::string_view label, const Row& cells) {
  constexpr std::size_t kLabelWidth = 20;
  std::string line = fmt::format("{:<{}}", label, kLabelWidth);
  if (line.size() > kLabelWidth) line = wrap(label, 2) + std::string(kLabelWidth, ' ');
  for (const std::string& cell : cells) line += fmt::format(" {:>9}", cell);
  return line + '\n';
}

std::string node_section(const sched::NodeRoom& node, const sched::NodeName& leader) {
  std::string text = wrap(fmt::format("{} ({}{}{})", node.name, node.role,
                                      node.name == leader ? ", leader" : "", node.ready ? "" : ", NOT READY"),
                          0);
  for (const auto& [name, total] : node.allocatable) {
    Row cells;
    for (const sched::ResourceList* amounts :
         {&node.allocatable, &node.used, &node.releasing, &node.stuck, &node.pipelined, &node.idle}) {
      cells.push_back(amount_text(*amounts, name));
    }
    text += room_row("  " + printable(name.text), cells);
  }
  for (const std::string& shortfall : node.shortfalls) text += wrap("! " + shortfall, 2);
  return text;
}

std::string pod_counts(const sched::Overview& overview) {
  std::vector<std::string> counts;
  for (const std::string_view status : names(sched::TaskStatus{})) {
    const auto found = overview.tasks.find(std::string(status));
    if (found != overview.tasks.end() && found->second > 0) {
      counts.push_back(fmt::format("{} {}", found->second, status));
    }
  }
  return wrap("Pods: " + (counts.empty() ? "none" : join(counts, ", ")), 0);
}

}  // namespace

std::string status_screen(const sched::Overview& overview) {
  std::string text;
  if (overview.stale && overview.nodes.empty()) {
    const std::string head =
        fmt::format("NO LEADER, and {} is a worker, which knows only its own pods. Ask a voter for the rest.",
                    overview.node);
    return wrap(head, 0) + '\n' + pod_counts(overview);
  }
  if (overview.stale || overview.leader.empty()) {
    text +=
        wrap(fmt::format("NO LEADER: this is what {} last knew. Bring back most of the voters or, if they "
                         "are lost for good, see `picket recover --dry-run`.",
                         overview.node),
             0) +
        '\n';
  }
  text += room_row("NODE", {"TOTAL", "USED", "RELEASING", "STUCK", "PROMISED", "IDLE"});
  for (const sched::NodeRoom& node : overview.nodes) text += node_section(node, overview.leader);
  text += '\n' + pod_counts(overview);
  for (const std::string& warning : overview.warnings) text += '\n' + wrap("! " + warning + '.', 0);

  if (!overview.waiting.empty()) text += "\nWAITING\n";
  for (const sched::WaitingGang& gang : overview.waiting) {
    text += wrap(fmt::format("{} {}/{}", name_of(gang.kind), gang.name_space, gang.name), 2);
    text += wrap(gang.message.empty() ? gang.reason : gang.message, 4);
  }
  if (const auto unlisted = overview.waiting_count - std::ssize(overview.waiting); unlisted > 0) {
    text += fmt::format("  and {} more\n", unlisted);
  }

  if (!overview.stuck.empty()) text += "\nSTUCK\n";
  for (const sched::StuckPod& pod : overview.stuck) {
    text += wrap(fmt::format("Pod {}/{} on {}{}", pod.name_space, pod.name, pod.node,
                             pod.force_deleted ? " (deleted by force)" : ""),
                 2);
    text += wrap(culprit_of(pod.teardown), 4);
    if (const std::string holdings = holdings_of(pod.teardown.held); !holdings.empty())
      text += wrap(holdings, 4);
    text += wrap(pod.teardown.remedy, 4);
  }
  return text;
}

}  // namespace picket::agent
