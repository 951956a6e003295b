#include "agent/api/objects/list_query.h"

#include "agent/api/objects/field_selector.h"

// The token to continue by is REVISION/NAMESPACE/NAME, so any agent can serve the next page and none keeps
// anything. Pages are no snapshot, but all bear the first one's revision: a watch from it misses nothing.
namespace picket::agent {
namespace {

sched::Verdict<> continue_from(std::string_view token, ListQuery& list) {
  if (token.empty()) return {};
  const std::vector<std::string_view> parts = split(token, '/');
  const std::optional<std::uint64_t> revision = parse_integer<std::uint64_t>(parts.front());
  if (!revision || parts.size() != 3 || parts[2].empty())
    return sched::refuse(sched::Reason::kBadRequest, "continue is not the metadata.continue of a list");
  list.first_revision = sched::Revision(*revision);
  list.request.page.after = {list.request.kind, sched::NamespaceName(parts[1]), sched::ObjectName(parts[2])};
  return {};
}

}  // namespace

sched::Verdict<ListQuery> ListQuery::read(const HttpRequest& http, Parameters& query, const sched::Ref& ref) {
  sched::Selector labels = PICKET_TRY(parse_label_selector(query.text("labelSelector")));
  ListQuery list{.request = {ref.kind, ref.name_space, std::move(labels)},
                 .table = table_asked_by(http, query)};
  sched::Page& page = list.request.page;
  page.field_selector = PICKET_TRY(parse_field_selector(query.text("fieldSelector"), ref.kind));
  query.count<std::uint64_t>("resourceVersion");  // The oldest that will do, and the leader has the newest.
  query.one_of("resourceVersionMatch", {"NotOlderThan"});
  const std::uint64_t limit = query.count<std::uint64_t>("limit").value_or(0);
  // Events are in order of time, and few. Kubernetes lets a server ignore the limit.
  if (ref.kind == sched::Kind::kEvent) return list;
  page.bounded = true;
  if (limit < UINT32_MAX) page.limit = static_cast<std::uint32_t>(limit);
  PICKET_TRY(continue_from(query.text("continue"), list));
  return list;
}

std::string continue_token(sched::Revision first_revision, const sched::Ref& last) {
  return fmt::format("{}/{}/{}", first_revision, last.name_space, last.name);
}

}  // namespace picket::agent
