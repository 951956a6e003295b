#include "agent/leader/requests/reads.h"

#include "agent/leader/membership/raft_roles.h"

namespace picket::agent {
namespace {

sched::Overview overview_of(const sched::Scheduler& scheduler, const MeshView& mesh) {
  sched::Overview overview = scheduler.overview();
  std::map<sched::NodeName, MemberId> ids;
  for (const auto& [id, member] : mesh.members) {
    ids[member.name] = id;
    if (id == mesh.leader) overview.leader = member.name;
  }
  for (sched::NodeOverview& node : overview.nodes) node.role = role_name(mesh.raft_members, ids[node.name]);
  overview.stale = !mesh.leader;
  std::ranges::move(redundancy_warnings(mesh.raft_members, mesh.members),
                    std::back_inserter(overview.warnings));
  return overview;
}

sched::Verdict<std::vector<sched::Object>> objects_for(const sched::Scheduler& scheduler,
                                                       const sched::EventLog& events,
                                                       const Request& request) {
  if (const auto* list = std::get_if<List>(&request)) {
    PICKET_TRY(check_known(list->kind));
    if (list->kind != sched::Kind::kEvent)
      return scheduler.list(list->kind, list->name_space, list->selector, list->page);
    std::vector<sched::Object> found = events.list(list->name_space, list->selector);
    std::erase_if(found, [&](const sched::Object& event) { return !list->page.admits(event); });
    return found;
  }
  const auto* follow = std::get_if<Follow>(&request);
  const sched::Ref& ref = follow != nullptr ? follow->ref : std::get<Get>(request).ref;
  PICKET_TRY(check_known(ref.kind));
  std::vector<sched::Object> objects;
  objects.push_back(PICKET_TRY(ref.kind == sched::Kind::kEvent ? events.get(ref) : scheduler.get(ref)));
  if (follow != nullptr && ref.kind == sched::Kind::kVolcanoJob) {
    for (sched::Pod& pod : scheduler.pods_of(ref)) objects.emplace_back(std::move(pod));
  }
  return objects;
}

}  // namespace

Reply read(const sched::Scheduler& scheduler, const sched::EventLog& events, const MeshView& mesh,
           const Request& request) {
  Reply reply{.revision = scheduler.revision(), .stale = !mesh.leader};
  if (std::holds_alternative<GetOverview>(request)) {
    reply.overview = overview_of(scheduler, mesh);
  } else if (const auto* why = std::get_if<Why>(&request)) {
    sched::Verdict<sched::GangReport> outlook = scheduler.why(why->ref, why->listed);
    outlook ? void(reply.outlook = std::move(*outlook)) : void(reply.refusal = outlook.error());
  } else if (const auto* forecast = std::get_if<GetForecast>(&request)) {
    reply.forecast = scheduler.dry_run(forecast->objects, forecast->author);
  } else if (auto objects = objects_for(scheduler, events, request)) {
    reply.objects = std::move(*objects);
  } else {
    reply.refusal = objects.error();
  }
  if (const auto* follow = std::get_if<Follow>(&request); follow != nullptr && follow->for_tenant)
    reply.name_spaces = name_spaces_in(scheduler);
  return reply;
}

std::vector<sched::NamespaceName> name_spaces_in(const sched::Scheduler& scheduler) {
  const std::vector<sched::Ref> refs = scheduler.refs(sched::Kind::kNamespace, {});
  std::vector<sched::NamespaceName> names;
  names.reserve(refs.size());
  for (const sched::Ref& each : refs) names.emplace_back(each.name.text);
  return names;
}

Reply reply_with(sched::Verdict<sched::Object> object) {
  if (!object) return {.refusal = object.error()};
  Reply reply{.revision = sched::metadata_of(*object).revision};
  reply.objects.push_back(std::move(*object));
  return reply;
}

sched::Verdict<> check_known(sched::Kind kind) {
  if (static_cast<std::size_t>(kind) < sched::kKinds.size()) return {};
  return sched::refuse(sched::Reason::kNotFound,
                       "the mesh's leader runs an older picket, which lacks this kind");
}

}  // namespace picket::agent
