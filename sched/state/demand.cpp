#include "sched/state/demand.h"

#include <iterator>

namespace picket::sched {
namespace {

using Measure = QuotaKey::Measure;

// Adds up the containers' requests, or their limits.
void add_amounts(Demand& demand, const PodSpec& spec, Measure measure, Dimensions& dimensions) {
  std::map<ResourceName, Amount> sums;
  for (const Container& container : spec.containers) {
    const Requirements& resources = container.resources;
    const ResourceList& amounts = measure == Measure::kLimits ? resources.limits : resources.requests;
    for (const auto& [name, quantity] : amounts) sums[name] += quantity.amount();
    for (const ResourceName& name : {ResourceName("cpu"), ResourceName("memory")}) {
      if (amounts.contains(name)) continue;
      demand.unspecified[dimensions.of({measure, name})].push_back(container.name.text);
      demand.key += fmt::format("{} lacks {},", container.name, name);
    }
  }
  for (const auto& [name, sum] : sums) {
    if (sum.is_zero()) continue;
    demand.charge.push_back({dimensions.of({measure, name}), sum});
    demand.key += fmt::format("{}={},", name, sum.digits());
  }
  demand.key += ';';
}

}  // namespace

Image::Image(const ImageName& name) : written(name) {
  std::string_view text = name.text;
  for (const std::string_view prefix : {"index.docker.io/", "docker.io/", "library/"}) {
    if (text.starts_with(prefix)) text.remove_prefix(prefix.size());
  }
  // A colon before the last slash belongs to a registry's port.
  const std::size_t slash = text.rfind('/');
  repository = text.substr(0, text.find_first_of(":@", slash == std::string_view::npos ? 0 : slash));
  version = text.substr(repository.size());
}

bool Image::covers(const Image& wanted) const {
  if (repository != wanted.repository) return false;
  return version.empty() || version == wanted.version || (version == ":latest" && wanted.version.empty());
}

std::shared_ptr<const Demand> demand_of(const Metadata& metadata, const PodSpec& spec, bool pinned,
                                        Dimensions& dimensions) {
  Demand demand{.node = pinned ? spec.node : NodeName(), .node_selector = spec.node_selector};
  add_amounts(demand, spec, Measure::kRequests, dimensions);
  demand.charge.push_back({kPods, kOneUnit});
  demand.request = demand.charge;
  add_amounts(demand, spec, Measure::kLimits, dimensions);
  demand.charge.push_back({kPodRecords, kOneUnit});

  for (const Container& container : spec.containers) {
    if (container.command.empty() && demand.lacks_command.empty()) demand.lacks_command = container.name;
    if (container.image.empty()) continue;
    demand.images.emplace_back(container.image);
    demand.key += container.image.text + ' ';
  }
  demand.key += fmt::format(";{};{};", demand.lacks_command, demand.node);
  for (const auto& [label, value] : demand.node_selector) demand.key += fmt::format("{}={},", label, value);
  demand.rules = rules_of(metadata, spec);
  demand.identity = identity_of(metadata);
  demand.key += ';' + demand.rules.key();
  return std::make_shared<const Demand>(std::move(demand));
}

}  // namespace picket::sched
