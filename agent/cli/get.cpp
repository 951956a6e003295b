#include <fmt/core.h>

#include <algorithm>

#include "agent/api/http.h"
#include "agent/api/paths.h"
#include "agent/api/table.h"
#include "agent/cli/commands.h"
#include "agent/cli/terminal.h"
#include "agent/cli/words.h"
#include "agent/codec/json_bodies.h"
#include "base/text.h"

namespace picket::agent {

std::string table_of(const std::vector<sched::Object>& objects, const GetFlags& flags, bool with_kind) {
  const auto now = std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
  std::vector<std::vector<Cell>> lines;
  for (const sched::Object& object : objects) {
    const sched::Ref ref = sched::ref_of(object);
    std::vector<Cell>& cells = lines.emplace_back(cells_of(object, now));
    const Cell name{"NAME", with_kind ? typed_name(ref) : ref.name.text,
                    ref.kind == sched::Kind::kEvent ? Cell::Shown::kWide : Cell::Shown::kAlways};
    cells.insert(cells.begin(), name);
    if (flags.all_namespaces && sched::info(ref.kind).namespaced) {
      cells.insert(cells.begin(), {"NAMESPACE", ref.name_space.text});
    }
  }

  std::vector<Row> rows(lines.size() + 1);
  for (std::size_t column = 0; column < lines.front().size(); ++column) {
    const Cell& first = lines.front()[column];
    const bool optional = first.shown == Cell::Shown::kIfAny;
    if (first.shown == Cell::Shown::kWide && flags.format != Format::kWide) continue;
    if (optional && std::ranges::all_of(lines, [&](const auto& line) { return line[column].text.empty(); })) {
      continue;
    }
    rows.front().emplace_back(first.column);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const std::string& text = lines[i][column].text;
      rows[i + 1].push_back(text.empty() && !optional ? "<none>" : text);
    }
  }
  if (flags.no_headers) rows.erase(rows.begin());
  return align(rows);
}

namespace {

Result<std::string> listing_of(const std::vector<std::string>& bodies, const GetFlags& flags) {
  std::vector<std::vector<sched::Object>> groups;
  std::string names;
  for (const std::string& body : bodies) {
    std::vector<sched::Object> objects = PICKET_TRY(read_objects_body(body));
    for (sched::Object& object : objects) {
      names += printable(typed_name(sched::ref_of(object))) + '\n';
      if (groups.empty() || groups.back().front().index() != object.index()) groups.emplace_back();
      groups.back().push_back(std::move(object));
    }
  }
  if (flags.format == Format::kName) return names;
  const bool several_kinds = std::ranges::any_of(
      flags.targets, [&](const sched::Ref& target) { return target.kind != flags.targets.front().kind; });
  std::vector<std::string> tables;
  tables.reserve(groups.size());
  for (const auto& group : groups) tables.push_back(table_of(group, flags, several_kinds));
  return join(tables, "\n");
}

}  // namespace

Result<int> get_command(Client& client, const GetFlags& flags) {
  int status = kExitDone;
  std::vector<std::string> bodies;
  for (const sched::Ref& target : flags.targets) {
    std::string path = path_of(target, flags.selector);
    if (!flags.fields.empty())
      path +=
          fmt::format("{}fieldSelector={}", flags.selector.empty() ? '?' : '&', percent_encode(flags.fields));
    HttpAnswer answer = PICKET_TRY(client.call("GET", path));
    if (!answer.refusal) {
      bodies.push_back(std::move(answer.body));
    } else if (!flags.ignore_not_found || !answer.is(sched::Reason::kNotFound)) {
      complain(describe(*answer.refusal));
      status = kExitFailed;
    }
  }
  if (bodies.empty()) return status;

  const sched::Ref& first = flags.targets.front();
  if (flags.format == Format::kJson || flags.format == Format::kYaml) {
    const bool as_list = flags.targets.size() > 1 || first.name.empty();
    print(
        PICKET_TRY(reprint(bodies, flags.format == Format::kJson ? Syntax::kJson : Syntax::kYaml, as_list)));
    return status;
  }
  const std::string listing = PICKET_TRY(listing_of(bodies, flags));
  print(listing);
  if (listing.empty() && flags.format != Format::kName && !flags.ignore_not_found) {
    complain(first.name_space.empty() ? "nothing found"
                                      : "nothing found in namespace " + first.name_space.text);
  }
  return status;
}

}  // namespace picket::agent
