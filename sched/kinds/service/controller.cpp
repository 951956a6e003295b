#include "sched/kinds/service/controller.h"

#include <algorithm>

#include "base/text.h"
#include "sched/kinds/service/endpoint_lists.h"
#include "sched/lifecycle/addresses.h"

namespace picket::sched {
namespace {

const Labels& selector_of(const Service* service) {
  static const Labels none;
  return service == nullptr || service->spec.type == ServiceType::kExternalName ? none
                                                                                : service->spec.selector;
}

bool is_endpoint_of(const Labels& selector, const Pod& pod) {
  return serving_of(pod) != Serving::kAbsent && std::ranges::includes(pod.metadata.labels, selector);
}

void add_or_update(Cluster& cluster, Object wanted) {
  const Object* stored = cluster.records().find(ref_of(wanted));
  if (stored == nullptr) return void(cluster.add(std::move(wanted)));
  Metadata metadata = stored->metadata();
  metadata.labels = std::move(wanted.metadata().labels);
  metadata.annotations = std::move(wanted.metadata().annotations);
  metadata.owners = std::move(wanted.metadata().owners);
  wanted.metadata() = std::move(metadata);
  cluster.update(std::move(wanted));
}

}  // namespace

std::unique_ptr<Controller> ServiceController::clone() const {
  return std::make_unique<ServiceController>(*this);
}

void ServiceController::observe(Cluster& cluster, const Change& change) {
  const Object* before = change.before.get();
  const Object* after = change.after.get();
  const Object& object = change.latest();
  const Metadata& metadata = object.metadata();
  if (holds<Pod>(object)) return observe_pod(object_cast<Pod>(before), object_cast<Pod>(after));
  if (holds<Service>(object))
    return observe_service(cluster, object_cast<Service>(before), object_cast<Service>(after));
  if (holds<Node>(object)) {
    subnets_due_ = true;
    if (before == nullptr || after == nullptr ||
        address_of(object_cast<Node>(*before)) == address_of(object_cast<Node>(*after)))
      return;
    for (const auto& [key, selection] : selections_) dirty_.insert(key);
  } else if ((holds<Endpoints>(object) || holds<EndpointSlice>(object)) &&
             (before == nullptr || after == nullptr)) {
    dirty_.emplace(metadata.name_space, metadata.name.text.substr(0, metadata.name.text.find('.')));
  }
}

void ServiceController::observe_service(const Cluster& cluster, const Service* before, const Service* after) {
  const Metadata& metadata = (after != nullptr ? after : before)->metadata;
  const ServiceKey key{metadata.name_space, metadata.name};
  const Records& records = cluster.records();
  dirty_.insert(key);
  subnets_due_ |= before == nullptr;
  for (const Serial rival : allocations_.follow(before, after)) {
    if (const Object* other = records.find(rival))
      dirty_.emplace(other->metadata().name_space, other->metadata().name);
  }
  const Labels& was = selector_of(before);
  const Labels& is = selector_of(after);
  if (was == is) return;
  const auto label_of = [&](const Labels& selector) {
    return LabelKey{key.first, selector.rbegin()->first, selector.rbegin()->second};
  };
  if (!was.empty()) {
    selections_.erase(key);
    if (by_label_.at(label_of(was)).erase(key.second); by_label_.at(label_of(was)).empty())
      by_label_.erase(label_of(was));
  }
  if (is.empty()) return;
  by_label_[label_of(is)].insert(key.second);
  Selection& selection = selections_[key] = {is, {}};
  for (const Serial serial : records.list(Kind::kPod, key.first)) {
    const Pod* pod = records.resident_pod(serial);
    if (pod != nullptr && is_endpoint_of(is, *pod)) selection.pods.insert(serial);
  }
}

void ServiceController::observe_pod(const Pod* before, const Pod* after) {
  const auto has_address = [](const Pod* pod) {
    return pod != nullptr && pod->status.address && !is_gone(*pod);
  };
  subnets_due_ |= has_address(before) != has_address(after);
  if (by_label_.empty()) return;
  if (before != nullptr && after != nullptr && serving_of(*before) == serving_of(*after) &&
      before->status.attempt == after->status.attempt && before->metadata.labels == after->metadata.labels)
    return;
  if (before != nullptr) count_pod(*before, -1);
  if (after != nullptr) count_pod(*after, 1);
}

void ServiceController::count_pod(const Pod& pod, std::int32_t count) {
  for (const auto& [label, value] : pod.metadata.labels) {
    const auto services = by_label_.find({pod.metadata.name_space, label, value});
    if (services == by_label_.end()) continue;
    for (const ObjectName& name : services->second) {
      auto& [key, selection] = *selections_.find({pod.metadata.name_space, name});
      if (!is_endpoint_of(selection.selector, pod)) continue;
      tally(selection.pods, pod.metadata.created_in, count);
      dirty_.insert(key);
    }
  }
}

void ServiceController::reconcile_after_scheduling(Cluster& cluster) {
  if (std::exchange(subnets_due_, false) &&
      (cluster.addresses().has_pods() || !cluster.records().list(kKindOf<Service>, {}, 1).empty()))
    review_node_subnets(cluster);
  while (!dirty_.empty() && !cluster.budget.is_spent()) {
    cluster.shrink_caches();
    const ServiceKey key = *dirty_.begin();
    sync(cluster, key);
    dirty_.erase(key);
  }
}

void ServiceController::sync(Cluster& cluster, const ServiceKey& key) {
  const auto& [name_space, name] = key;
  const Records& records = cluster.records();
  const auto* stored = object_cast<Service>(records.find({kKindOf<Service>, name_space, name}));
  std::vector<EndpointSlice> slices;
  if (stored != nullptr && selections_.contains(key) && !cluster.terminating().contains(name_space)) {
    Endpoints endpoints = endpoints_of(records, *stored, selections_.at(key).pods);
    slices = slices_of(*stored, endpoints);
    add_or_update(cluster, std::move(endpoints));
  } else if (const Serial endpoints = records.serial_of({kKindOf<Endpoints>, name_space, name})) {
    cluster.erase(endpoints);
  }
  const std::string prefix = name.text + '.';
  std::vector<Serial> surplus;
  records.walk(kKindOf<EndpointSlice>, name_space, {kKindOf<EndpointSlice>, name_space, ObjectName(prefix)},
               [&](const NamespaceName& /*same*/, const ObjectName& slice, Serial serial) {
                 if (!slice.text.starts_with(prefix)) return false;
                 if (parse_integer<std::size_t>(slice.text.substr(prefix.size())) >= slices.size())
                   surplus.push_back(serial);
                 return true;
               });
  for (const Serial serial : surplus) cluster.erase(serial);
  for (EndpointSlice& slice : slices) add_or_update(cluster, std::move(slice));

  if (stored == nullptr) return;
  Service service = *stored;
  service.status.on_nodes = wants_ports_on_nodes(service.spec) && !allocations_.rival_of(service);
  cluster.update(std::move(service));
}

}  // namespace picket::sched
