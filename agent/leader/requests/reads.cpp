#include "agent/leader/requests/reads.h"

#include "agent/leader/membership/raft_roles.h"

namespace picket::agent {

sched::Verdict<ObjectResponse> read(const ReadView& view, const Get& request) {
  const sched::Ref& ref = request.ref;
  PICKET_TRY(check_known(ref.kind));
  return ObjectResponse{
      PICKET_TRY(ref.kind == sched::Kind::kEvent ? view.events.get(ref) : view.scheduler.get(ref))};
}

sched::Verdict<ListResponse> read(const ReadView& view, const List& request) {
  PICKET_TRY(check_known(request.kind));
  ListResponse list{.revision = view.scheduler.revision()};
  if (request.kind == sched::Kind::kEvent) {
    list.objects = view.events.list(request.name_space, request.selector);
    std::erase_if(list.objects, [&](const sched::Object& event) { return !request.page.admits(event); });
  } else {
    sched::Listing listing = view.scheduler.list_page(request.kind, request.name_space, request.selector,
                                                      request.page, view.time_is_up);
    list.objects = std::move(listing.objects);
    list.resume_after = std::move(listing.resume_after);
  }
  return list;
}

sched::Verdict<FollowResponse> read(const ReadView& view, const Follow& request) {
  FollowResponse followed{.revision = view.scheduler.revision()};
  followed.objects.push_back(PICKET_TRY(read(view, Get{request.ref})).object);
  if (sched::info(request.ref.kind).is_job) {
    sched::PodPage page = view.scheduler.page_of_pods(
        {request.ref, request.seen, request.skip_seen, request.after, request.paged}, view.time_is_up);
    if (!request.paged) sched::sort_by_rank(page.pods, std::exchange(page.ranks, {}));
    for (sched::Pod& pod : page.pods) followed.objects.emplace_back(std::move(pod));
    followed.ranks = std::move(page.ranks);
    followed.resume_after = page.resume_after;
    followed.rest_has_changed = page.rest_has_changed;
  }
  if (request.for_tenant) followed.name_spaces = name_spaces_in(view.scheduler);
  return followed;
}

sched::Verdict<OverviewResponse> read(const ReadView& view, const GetOverview& /*request*/) {
  sched::Overview overview = view.scheduler.overview(view.time_is_up);
  std::map<sched::NodeName, MemberId> ids;
  for (const auto& [id, member] : view.members) {
    ids[member.name] = id;
    if (id == view.leader) overview.leader = member.name;
  }
  for (sched::NodeOverview& node : overview.nodes) node.role = role_name(view.raft_members, ids[node.name]);
  overview.stale = !view.leader;
  std::ranges::move(redundancy_warnings(view.raft_members, view.members),
                    std::back_inserter(overview.warnings));
  std::ranges::copy(view.warnings, std::back_inserter(overview.warnings));
  return OverviewResponse{std::move(overview)};
}

sched::Verdict<WhyResponse> read(const ReadView& view, const Why& request) {
  return WhyResponse{PICKET_TRY(view.scheduler.why(request.ref, request.listed))};
}

std::vector<sched::NamespaceName> name_spaces_in(const sched::Scheduler& scheduler) {
  const std::vector<sched::Ref> refs = scheduler.refs(sched::Kind::kNamespace, {});
  std::vector<sched::NamespaceName> names;
  names.reserve(refs.size());
  for (const sched::Ref& each : refs) names.emplace_back(each.name.text);
  return names;
}

sched::Verdict<> check_known(sched::Kind kind) {
  if (sched::is_known(kind)) return {};
  return sched::refuse(sched::Reason::kNotFound,
                       "the mesh's leader runs an older picket, which lacks this kind");
}

}  // namespace picket::agent
