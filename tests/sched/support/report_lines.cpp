#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

std::string names_of(const PodSummaries& occupants) {
  std::string text;
  for (const PodSummary& pod : occupants.first) text += ", held by " + pod.name.text;
  return text;
}

}  // namespace

Lines lines_of(const GangReport& gang_report) {
  Lines lines = {fmt::format("{} {}", gang_report.name, gang_report.summary)};
  if (gang_report.line)
    lines.push_back(fmt::format("  {} of {} in line", gang_report.line->position, gang_report.line->length));
  for (const ReportedReason& obstacle : gang_report.obstacles) {
    lines.push_back(fmt::format("  {}: {}{}", obstacle.reason, obstacle.message, names_of(obstacle.holders)));
    for (const auto& [resource, needed, used, limit] : obstacle.exceeded_limits)
      lines.push_back(
          fmt::format("    {}: {} + {} > {}", resource, used.text(), needed.text(), limit.text()));
  }
  for (const std::string& rerun : gang_report.reruns) lines.push_back("  " + rerun);
  for (const PodSetFit& need : gang_report.needs) {
    lines.push_back(fmt::format("  room for {} of {}", need.room_for, need.pods));
    for (const NodeFit& node : need.nodes) {
      lines.push_back(fmt::format("    {}: {}{}{}{}", node.name, node.room_for,
                                  node.obstacle.empty() ? "" : ", ", node.obstacle, names_of(node.holders)));
    }
    for (const auto& [obstacle, count] : need.other_nodes)
      lines.push_back(fmt::format("    {} more: {}", count, obstacle));
  }
  return lines;
}

}  // namespace picket::sched
