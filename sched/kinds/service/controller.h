#pragma once

#include "sched/kinds/service/allocations.h"
#include "sched/state/controller.h"

namespace picket::sched {

// Keeps each Service's Endpoints and EndpointSlices, and sees that nodes have subnets while the pod network
// is in use.
class ServiceController final : public Controller {
 public:
  [[nodiscard]] std::unique_ptr<Controller> clone() const override;
  void observe(Cluster& cluster, const Change& change) override;
  void reconcile_after_scheduling(Cluster& cluster) override;

  [[nodiscard]] const ServiceAllocations& allocations() const { return allocations_; }

 private:
  using ServiceKey = std::pair<NamespaceName, ObjectName>;
  using LabelKey = std::tuple<NamespaceName, std::string, std::string>;
  struct Selection {
    Labels selector;
    std::set<Serial> pods;
  };

  void observe_service(const Cluster& cluster, const Service* before, const Service* after);
  void observe_pod(const Pod* before, const Pod* after);
  void count_pod(const Pod& pod, std::int32_t count);
  void sync(Cluster& cluster, const ServiceKey& key);

  ServiceAllocations allocations_;
  std::map<ServiceKey, Selection> selections_;
  // Each Service under one label of its selector, so that a pod's change costs by its labels.
  std::map<LabelKey, std::set<ObjectName>> by_label_;
  std::set<ServiceKey> dirty_;
  bool subnets_due_ = false;
};

}  // namespace picket::sched
