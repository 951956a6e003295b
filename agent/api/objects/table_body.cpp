#include "agent/api/objects/table_body.h"

#include <fmt/core.h>

#include "base/text.h"
#include "sched/model/descriptor.h"

namespace picket::agent {
namespace {

// It comes last, so it may be blank without shifting the others for `awk`.
bool is_remark(const sched::Cell& cell) { return std::string_view(cell.column) == "WHY"; }

std::vector<sched::Cell> named_cells(const sched::Object& object) {
  const auto now = std::chrono::time_point_cast<WallTime::duration>(std::chrono::system_clock::now());
  std::vector<sched::Cell> row = cells_of(object, now);
  const std::string& name = sched::metadata_of(object).name.text;
  if (sched::kind_of(object) == sched::Kind::kEvent) {
    row.push_back({"NAME", name, sched::Cell::Shown::kWide});
  } else {
    row.insert(row.begin(), {"NAME", name});
  }
  return row;
}

std::string column_definition(const sched::Cell& cell) {
  const bool wide = cell.shown != sched::Cell::Shown::kAlways && !is_remark(cell);
  return fmt::format(R"({{"name":"{}","type":"string","format":"{}","description":"","priority":{}}})",
                     cell.column, std::string_view(cell.column) == "NAME" ? "name" : "", wide ? 1 : 0);
}

}  // namespace

std::optional<RowObject> table_asked_by(const HttpRequest& request, Parameters& query) {
  const std::string carried = query.one_of("includeObject", {"None", "Metadata", "Object"});
  const auto accept = request.headers.find("accept");
  if (accept == request.headers.end()) return std::nullopt;
  for (const std::string_view type : split(accept->second, ',')) {
    int marks = 0;
    for (const std::string_view part : split(type, ';'))
      marks += trim(part) == "as=Table" || trim(part) == "v=v1" ? 1 : 0;
    if (marks == 2) return named<RowObject>(carried).value_or(RowObject::kMetadata);
  }
  return std::nullopt;
}

std::string table_opening(sched::Kind kind, const ListPlace* place) {
  std::vector<std::string> columns;
  for (const sched::Cell& cell : named_cells(sched::blank(kind))) columns.push_back(column_definition(cell));
  return fmt::format(R"({{"apiVersion":"meta.k8s.io/v1","kind":"Table",{}"columnDefinitions":[{}],"rows":[)",
                     place != nullptr ? fmt::format(R"("metadata":{},)", place->json()) : "",
                     join(columns, ","));
}

std::string table_row(const sched::Object& object, RowObject carried) {
  std::vector<std::string> texts;
  for (const sched::Cell& cell : named_cells(object))
    texts.push_back(json_string(cell.text.empty() && !is_remark(cell) ? "<none>" : printable(cell.text)));
  std::string attached = "null";
  if (carried == RowObject::kMetadata) attached = metadata_body(sched::metadata_of(object));
  if (carried == RowObject::kObject) attached = object_body(object);
  return fmt::format(R"({{"cells":[{}],"object":{}}})", join(texts, ","), trim(attached));
}

std::string table_body(sched::Kind kind, std::span<const sched::Object> objects, const ListPlace& place,
                       RowObject carried) {
  std::string body = table_opening(kind, &place);
  for (const sched::Object& object : objects) {
    if (&object != objects.data()) body += ',';
    body += table_row(object, carried);
  }
  return body + list_closing(nullptr);
}

std::string table_body(const sched::Object& object, RowObject carried) {
  return table_body(sched::kind_of(object), {&object, 1}, {sched::metadata_of(object).revision}, carried);
}

}  // namespace picket::agent
