#include "agent/cli/objects/get.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/cli/common/arguments.h"
#include "agent/cli/common/targets.h"
#include "agent/cli/common/terminal.h"
#include "agent/cli/objects/get_watch.h"
#include "agent/cli/objects/verbs.h"
#include "agent/codec/json_bodies.h"
#include "base/text.h"
#include "sched/model/descriptor.h"

namespace picket::agent {
namespace {

std::vector<sched::Cell> line_of_cells(const sched::Object& object, const GetFlags& flags, bool with_kind,
                                       WallTime now) {
  const sched::Ref ref = sched::ref_of(object);
  std::vector<sched::Cell> cells = cells_of(object, now);
  const sched::Cell name{
      "NAME", with_kind ? typed_name(ref) : ref.name.text,
      ref.kind == sched::Kind::kEvent ? sched::Cell::Shown::kWide : sched::Cell::Shown::kAlways};
  cells.insert(cells.begin(), name);
  if (flags.all_namespaces && sched::info(ref.kind).namespaced) {
    cells.insert(cells.begin(), {"NAMESPACE", ref.name_space.text});
  }
  if (flags.show_labels) {
    std::vector<std::string> labels;
    for (const auto& [key, value] : sched::metadata_of(object).labels)
      labels.push_back(fmt::format("{}={}", key, value));
    cells.push_back({"LABELS", join(labels, ",")});
  }
  return cells;
}

// With the headings first.
std::vector<Row> table_rows(const std::vector<sched::Object>& objects, const GetFlags& flags,
                            bool with_kind) {
  const auto now = std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
  std::vector<std::vector<sched::Cell>> lines;
  lines.reserve(objects.size());
  for (const sched::Object& object : objects) lines.push_back(line_of_cells(object, flags, with_kind, now));

  std::vector<Row> rows(lines.size() + 1);
  for (std::size_t column = 0; column < lines.front().size(); ++column) {
    const sched::Cell& first = lines.front()[column];
    const bool optional = first.shown == sched::Cell::Shown::kIfAny;
    if (first.shown == sched::Cell::Shown::kWide && flags.format != Format::kWide) continue;
    // In a watch, a later row may have a value for it.
    if (optional && !flags.watch &&
        std::ranges::all_of(lines, [&](const auto& line) { return line[column].text.empty(); })) {
      continue;
    }
    rows.front().emplace_back(first.column);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const std::string& text = lines[i][column].text;
      rows[i + 1].push_back(text.empty() && !optional ? "<none>" : text);
    }
  }
  return rows;
}

Result<int> get_command(Client& client, const GetFlags& flags) {
  int status = kExitDone;
  std::vector<std::string> bodies;
  for (const ObjectTarget& target : flags.targets) {
    auto read = PICKET_TRY(read_bodies(client, target, flags.selector, flags.fields));
    if (read) {
      std::ranges::move(*read, std::back_inserter(bodies));
    } else if (!flags.ignore_not_found || read.error().reason != sched::Reason::kNotFound) {
      print_error(describe(read.error()));
      status = kExitFailed;
    }
  }
  if (bodies.empty()) return status;

  const ObjectTarget& first = flags.targets.front();
  if (is_document(flags.format)) {
    const bool as_list = flags.targets.size() > 1 || first.name.empty();
    print(PICKET_TRY(reprint(bodies, syntax_for(flags.format), as_list)));
    return status;
  }
  const std::vector<sched::Object> objects = PICKET_TRY(objects_in_bodies(bodies));
  PICKET_TRY(ObjectPrinter(flags).print(objects));
  if (objects.empty() && flags.format != Format::kName && !flags.ignore_not_found) {
    print_error(first.name_space.empty() ? "nothing found"
                                         : "nothing found in namespace " + first.name_space.text);
  }
  return status;
}

}  // namespace

std::string table_of(const std::vector<sched::Object>& objects, const GetFlags& flags, bool with_kind) {
  return align(table_rows(objects, flags, with_kind));
}

Result<> ObjectPrinter::print(const std::vector<sched::Object>& objects) {
  with_kind_ |= std::ranges::any_of(objects, [&](const sched::Object& object) {
    return object.kind() != last_kind_.value_or(objects.front().kind());
  });
  std::vector<sched::Object> run;
  for (const sched::Object& object : objects) {
    if (flags_.format == Format::kName) {
      agent::print(printable(typed_name(sched::ref_of(object))) + '\n');
    } else if (is_document(flags_.format)) {
      if (std::exchange(last_kind_, sched::kind_of(object)) && flags_.format == Format::kYaml)
        agent::print("---\n");
      agent::print(PICKET_TRY(reprint({object_body(object)}, syntax_for(flags_.format), /*as_list=*/false)));
    } else {
      if (!run.empty() && run.front().kind() != object.kind()) print_rows(std::exchange(run, {}));
      run.push_back(object);
    }
  }
  if (!run.empty()) print_rows(run);
  if (print_failed()) return fail("cannot write to standard output");
  return {};
}

void ObjectPrinter::print_rows(const std::vector<sched::Object>& of_one_kind) {
  const sched::Kind kind = sched::kind_of(of_one_kind.front());
  std::vector<Row> rows = table_rows(of_one_kind, flags_, with_kind_);
  if (flags_.no_headers || last_kind_ == kind) rows.erase(rows.begin());
  if (last_kind_ && last_kind_ != kind) {
    widths_.clear();
    agent::print("\n");
  }
  last_kind_ = kind;
  agent::print(align(rows, widths_));
}

void add_get_verb(const AddVerb& add_verb, sched::NamespaceName& name_space) {
  const auto words = std::make_shared<TargetWords>();
  const auto flags = std::make_shared<GetFlags>();
  CLI::App& verb = add_verb("get", "List objects, or show some",
                            "picket get pods -A -o wide\npicket get jobs,quota -n lab\n"
                            "picket get job/train -o yaml\npicket get pods -l app=web -w",
                            [words, flags, &name_space](Client& client) -> Result<int> {
                              flags->targets = PICKET_TRY(words->targets(name_space));
                              flags->selector = words->selector;
                              flags->fields = words->fields;
                              flags->all_namespaces = words->all_namespaces;
                              if (flags->watch) return get_and_watch(client, *flags);
                              return get_command(client, *flags);
                            });
  words->declare(verb, name_space);
  format_option(verb, flags->format, {Format::kWide, Format::kJson, Format::kYaml, Format::kName});
  verb.add_flag("-w,--watch", flags->watch, "Go on, and print each object again when it changes");
  verb.add_flag("--show-labels", flags->show_labels, "Add a column with the labels");
  verb.add_flag("--no-headers", flags->no_headers, "Leave out the columns' names");
  verb.add_flag("--ignore-not-found", flags->ignore_not_found, "An absent object is no failure");
}

}  // namespace picket::agent
