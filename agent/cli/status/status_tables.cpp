#include "agent/cli/status/status_tables.h"

#include <algorithm>
#include <cctype>

#include "agent/cli/common/terminal.h"
#include "base/text.h"

namespace picket::agent {
namespace {

using sched::Quantity;
using sched::ResourceList;
using sched::ResourceName;

constexpr std::size_t kTableWidth = 80;
constexpr std::size_t kGap = 2;
constexpr std::size_t kRoleWidth = 7;
constexpr std::size_t kBarLeast = 6;
constexpr std::size_t kBarMost = 24;
constexpr std::size_t kNameMost = 28;
constexpr std::size_t kNodesWithoutTotal = 3;
constexpr double kNearlyFull = 0.9;

// Names differ most at their ends, so the middle goes.
std::string cell(std::string_view name, std::size_t width, TextStyle style, const TerminalStyle& terminal) {
  std::string text = in_ascii(name);
  if (text.size() > width)
    text = text.substr(0, width / 2 - 1) + ".." + text.substr(text.size() - (width - 1) / 2);
  return terminal.paint(style, text) + std::string(width - text.size() + kGap, ' ');
}

std::string ended(const std::string& line) { return line.substr(0, line.find_last_not_of(' ') + 1) + '\n'; }

Quantity amount_in(const ResourceList& amounts, const ResourceName& name) {
  return amounts.contains(name) ? amounts.at(name) : Quantity();
}

// Keeps the `most` that are the most pressing, in their order, and says how many others there were.
template <class Line>
std::string keep_pressing(std::vector<Line>& lines, std::size_t most, std::string_view see) {
  if (lines.size() <= most) return "";
  const std::string rest = fmt::format("and {} more: picket get {}\n", lines.size() - most, see);
  std::ranges::stable_sort(lines, std::greater(), &Line::urgency);
  lines.resize(most);
  std::ranges::sort(lines, {}, &Line::name);
  return rest;
}

struct Note {
  TextStyle style = TextStyle::kPlain;
  std::string text;
};

// A node, all nodes together, or a queue.
struct RoomLine {
  std::string name;
  std::string role;
  std::map<ResourceName, Fill> fills;
  std::vector<Note> notes;
  double urgency = 0;
  TextStyle style = TextStyle::kPlain;
};

// "1 cpu, 2Gi memory"
std::string amounts_text(const ResourceList& amounts) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : amounts) {
    if (amount > Quantity() && name.text != "pods")
      parts.push_back(fmt::format("{} {}", short_amount(name, amount), name));
  }
  return join(parts, ", ");
}

RoomLine line_of(const sched::NodeOverview& node) {
  RoomLine line{node.name.text, node.role};
  for (const auto& [name, limit] : node.allocatable) {
    line.fills[name] = {limit, amount_in(node.used, name), amount_in(node.releasing, name),
                        amount_in(node.stuck, name)};
  }
  if (!node.ready) line.notes.push_back({TextStyle::kAlert, "NOT READY"});
  if (node.cordoned) line.notes.push_back({TextStyle::kWarning, "cordoned"});
  for (const auto& [style, state, amounts] : {std::tuple(TextStyle::kAlert, "stuck", &node.stuck),
                                              {TextStyle::kWarning, "releasing", &node.releasing},
                                              {TextStyle::kWarning, "promised", &node.pipelined}}) {
    if (const std::string text = amounts_text(*amounts); !text.empty())
      line.notes.push_back({style, fmt::format("{}: {}", state, text)});
  }
  if (!line.notes.empty()) line.urgency = line.notes.front().style == TextStyle::kAlert ? 2 : 1;
  if (!node.ready) line.style = TextStyle::kAlert;
  return line;
}

RoomLine total_of(const std::vector<RoomLine>& nodes) {
  RoomLine total{.name = "total", .style = TextStyle::kHeading};
  for (const RoomLine& node : nodes) {
    for (const auto& [name, fill] : node.fills) {
      Fill& sum = total.fills[name];
      sum = {sum.limit + fill.limit, sum.used + fill.used, sum.releasing + fill.releasing,
             sum.stuck + fill.stuck};
    }
  }
  return total;
}

// Where a queue has no capability, its limit is all that there is.
RoomLine line_of(const sched::QueueOverview& queue, const RoomLine& total) {
  RoomLine line{queue.name.text, queue.waiting_count > 0 ? std::to_string(queue.waiting_count) : "-"};
  for (const auto& [name, all] : total.fills) {
    line.fills[name] = {queue.capability.contains(name) ? queue.capability.at(name) : all.limit,
                        amount_in(queue.allocated, name), amount_in(queue.releasing, name),
                        amount_in(queue.stuck, name)};
  }
  if (queue.state != sched::QueueState::kOpen)
    line.notes.push_back(
        {TextStyle::kWarning, queue.state == sched::QueueState::kClosed ? "closed" : "closing"});
  line.urgency = queue.waiting_count + (queue.allocated.empty() ? 0 : 0.5);
  return line;
}

// The columns that nodes and queues share: cpu, memory, and the device that the most nodes have.
class RoomGrid {
 public:
  RoomGrid(const std::vector<RoomLine>& nodes, const RoomLine& total, const TerminalStyle& terminal)
      : terminal_(terminal) {
    columns_ = {{ResourceName("cpu")}, {ResourceName("memory")}};
    std::map<ResourceName, std::int32_t> devices;
    for (const RoomLine& node : nodes) {
      for (const auto& [name, fill] : node.fills) {
        if (sched::is_extended(name) && fill.limit > Quantity()) ++devices[name];
      }
    }
    const auto commonest =
        std::ranges::max_element(devices, {}, [](const auto& each) { return each.second; });
    if (commonest != devices.end()) columns_.push_back({commonest->first});
    std::erase_if(columns_, [&](const Column& each) { return !total.fills.contains(each.resource); });
  }

  void make_room_for(const std::vector<RoomLine>& lines) {
    for (const RoomLine& line : lines) {
      longest_name_ = std::max(longest_name_, line.name.size());
      for (Column& column : columns_) {
        if (!line.fills.contains(column.resource)) continue;
        column.figures =
            std::max(column.figures, used_of_limit(column.resource, line.fills.at(column.resource)).size());
      }
    }
    std::size_t width_left = kTableWidth - kGap - kRoleWidth;
    for (const Column& column : columns_) width_left -= kGap + 1 + column.figures;
    name_width_ = std::min({longest_name_, kNameMost, width_left - kBarLeast * columns_.size()});
    bar_width_ = std::min(kBarMost, (width_left - name_width_) / std::max<std::size_t>(1, columns_.size()));
  }

  [[nodiscard]] std::string table(std::string_view first, std::string_view second,
                                  const std::vector<RoomLine>& lines) const {
    std::string head = cell(first, name_width_, TextStyle::kHeading, terminal_) +
                       cell(second, kRoleWidth, TextStyle::kHeading, terminal_);
    for (const Column& column : columns_) {
      std::string title = column.resource.text.substr(column.resource.text.rfind('/') + 1);
      for (char& letter : title) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
      head += cell(title, bar_width_ + 1 + column.figures, TextStyle::kHeading, terminal_);
    }
    std::string text = ended(head);
    for (const RoomLine& line : lines) text += row(line);
    return text;
  }

  [[nodiscard]] std::string legend() const { return "  " + bar_legend(terminal_) + '\n'; }

 private:
  struct Column {
    ResourceName resource;
    std::size_t figures = 0;  // Their width.
  };

  [[nodiscard]] std::string row(const RoomLine& line) const {
    std::string text = cell(line.name, name_width_, line.style, terminal_) +
                       cell(line.role, kRoleWidth, TextStyle::kPlain, terminal_);
    std::map<ResourceName, Fill> others = line.fills;
    for (const Column& column : columns_) {
      const auto fill = others.extract(column.resource);
      text += fmt::format("{} {:<{}}", bar(fill ? fill.mapped() : Fill(), bar_width_, terminal_),
                          fill ? used_of_limit(column.resource, fill.mapped()) : "", column.figures + kGap);
    }
    text = ended(text);
    for (const Note& note : line.notes) text += terminal_.paint(note.style, wrap(in_ascii(note.text), 2));
    // What has no column is named if it is a device in use, or about to run out.
    std::vector<std::string> named;
    for (const auto& [name, fill] : others) {
      if (fill.used > Quantity() && (sched::is_extended(name) || fill.fraction() >= kNearlyFull))
        named.push_back(fmt::format("{} {}", used_of_limit(name, fill), name));
    }
    return text + wrap(in_ascii(join(named, ", ")), 2);
  }

  TerminalStyle terminal_;
  std::vector<Column> columns_;
  std::size_t longest_name_ = std::string_view("QUEUE").size();
  std::size_t name_width_ = 0;
  std::size_t bar_width_ = 0;
};

struct QuotaLine {
  std::pair<std::string, ResourceName> name;
  Fill fill;
  double urgency = 0;
};

std::string quota_table(const std::vector<sched::QuotaOverview>& quotas, std::size_t most,
                        const TerminalStyle& terminal) {
  constexpr std::size_t kKeyMost = 23;  // requests.nvidia.com/gpu
  constexpr std::size_t kFiguresMost = 11;
  std::vector<QuotaLine> lines;
  for (const sched::QuotaOverview& quota : quotas) {
    for (const auto& [key, hard] : quota.hard) {
      const Fill fill{hard, amount_in(quota.used, key)};
      lines.push_back({{fmt::format("{}/{}", quota.name_space, quota.name), key},
                       fill,
                       fill.used > Quantity() ? fill.fraction() : 0});
    }
  }
  if (lines.empty() || most == 0) return "";
  const std::string rest = keep_pressing(lines, most, "quota -A");
  std::size_t name_width = std::string_view("QUOTA").size();
  std::size_t key_width = std::string_view("RESOURCE").size();
  for (const QuotaLine& line : lines) {
    name_width = std::clamp(line.name.first.size(), name_width, kNameMost);
    key_width = std::clamp(line.name.second.text.size(), key_width, kKeyMost);
  }
  const std::size_t width =
      std::min(kBarMost, kTableWidth - name_width - key_width - 2 * kGap - 1 - kFiguresMost);

  std::string text = '\n' + cell("QUOTA", name_width, TextStyle::kHeading, terminal) +
                     cell("RESOURCE", key_width, TextStyle::kHeading, terminal) +
                     terminal.paint(TextStyle::kHeading, "USED") + '\n';
  std::string_view above;
  for (const auto& [name, fill, urgency] : lines) {
    const bool repeated = std::exchange(above, name.first) == name.first;
    text += fmt::format(
        "{}{}{} {}\n", cell(repeated ? "" : name.first, name_width, TextStyle::kPlain, terminal),
        cell(name.second.text, key_width, TextStyle::kPlain, terminal), bar(fill, width, terminal),
        terminal.paint(urgency >= kNearlyFull ? TextStyle::kWarning : TextStyle::kPlain,
                       used_of_limit(name.second, fill)));
  }
  return text + terminal.paint(TextStyle::kFaint, rest);
}

}  // namespace

std::string status_tables(const sched::Overview& overview, const TableRows& most,
                          const TerminalStyle& terminal) {
  if (overview.nodes.empty()) return "";
  std::vector<RoomLine> nodes;
  nodes.reserve(overview.nodes.size());
  for (const sched::NodeOverview& node : overview.nodes) nodes.push_back(line_of(node));
  const RoomLine total = total_of(nodes);
  std::vector<RoomLine> queues;
  queues.reserve(overview.queues.size());
  for (const sched::QueueOverview& queue : overview.queues) queues.push_back(line_of(queue, total));

  RoomGrid grid(nodes, total, terminal);
  const std::string more_nodes = keep_pressing(nodes, most.nodes, "nodes");
  const std::string more_queues = keep_pressing(queues, most.queues, "queues");
  if (overview.nodes.size() > kNodesWithoutTotal) nodes.push_back(total);
  grid.make_room_for(nodes);
  grid.make_room_for(queues);

  std::string text = '\n' + grid.table("NODE", "ROLE", nodes) +
                     terminal.paint(TextStyle::kFaint, more_nodes) + grid.legend();
  if (!queues.empty())
    text += '\n' + grid.table("QUEUE", "WAITING", queues) + terminal.paint(TextStyle::kFaint, more_queues);
  return text + quota_table(overview.quotas, most.quotas, terminal);
}

}  // namespace picket::agent
