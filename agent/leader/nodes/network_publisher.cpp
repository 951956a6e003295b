#include "agent/leader/nodes/network_publisher.h"

#include <algorithm>

namespace picket::agent {
namespace {

sched::ServiceRoutes routes_of(sched::Ref service, const sched::Scheduler& scheduler) {
  sched::ServiceRoutes routes{service.name_space, service.name};
  sched::Verdict<sched::Object> found = scheduler.get(service);
  if (!found) return routes;
  auto& stored = object_cast<sched::Service>(*found);
  routes.spec = std::move(stored.spec);
  routes.spec->selector.clear();
  routes.on_nodes = stored.status.on_nodes;
  service.kind = sched::kKindOf<sched::Endpoints>;
  found = scheduler.get(service);
  if (found) routes.subsets = std::move(object_cast<sched::Endpoints>(*found).subsets);
  // Each change costs every node a write, so what takes no traffic is left out.
  for (sched::EndpointSubset& subset : routes.subsets)
    std::erase_if(subset.unready, [](const sched::EndpointAddress& each) { return !each.last_resort; });
  std::erase_if(routes.subsets,
                [](const auto& subset) { return subset.ready.empty() && subset.unready.empty(); });
  return routes;
}

}  // namespace

void NetworkPublisher::note(const std::vector<sched::Change>& changes, const sched::Scheduler& scheduler,
                            std::map<sched::NodeName, AssignmentUpdate>& updates) {
  std::set<sched::Ref> services;
  bool nodes_changed = false;
  for (const sched::Change& change : changes) {
    const sched::Object& object = change.latest();
    nodes_changed |= holds<sched::Node>(object);
    if (holds<sched::Service>(object) || holds<sched::Endpoints>(object))
      services.insert({sched::kKindOf<sched::Service>, object.metadata().name_space, object.metadata().name});
  }
  NetworkNews news;
  std::optional<sched::MeshNetwork> old_mesh;
  if (sched::MeshNetwork mesh = nodes_changed ? scheduler.network() : sched::MeshNetwork();
      nodes_changed && mesh != mesh_) {
    news.mesh = mesh;
    old_mesh = std::exchange(mesh_, std::move(mesh));
  }
  if (std::exchange(has_pods_, scheduler.has_addressed_pods()) != scheduler.has_addressed_pods())
    news.has_pods = has_pods_;
  for (const sched::Ref& service : services) news.services.push_back(routes_of(service, scheduler));
  if (news.empty()) return;
  for (const auto& [node, route] : mesh_.nodes)
    updates[node].network = old_mesh && !old_mesh->nodes.contains(node) ? whole(node, scheduler) : news;
}

NetworkNews NetworkPublisher::whole(const sched::NodeName& node, const sched::Scheduler& scheduler) const {
  if (!mesh_.nodes.contains(node)) return {};
  NetworkNews all{mesh_, has_pods_};
  for (const sched::Ref& service : scheduler.refs(sched::kKindOf<sched::Service>, {}))
    all.services.push_back(routes_of(service, scheduler));
  return all;
}

}  // namespace picket::agent
