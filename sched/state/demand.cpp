#include "sched/state/demand.h"

#include <algorithm>
#include <iterator>

#include "sched/pod_amounts.h"
#include "sched/pod_sources.h"

namespace picket::sched {
namespace {

using Measure = QuotaKey::Measure;

void add_amounts(Demand& demand, const PodSpec& spec, Measure measure, Dimensions& dimensions) {
  const bool limits = measure == Measure::kLimits;
  for (const ResourceName& name : {ResourceName("cpu"), ResourceName("memory")}) {
    std::vector<std::string> lacking;
    for (const std::vector<Container>* containers : {&spec.init_containers, &spec.containers}) {
      for (const Container& each : *containers) {
        if ((limits ? each.resources.limits : each.resources.requests).contains(name)) continue;
        lacking.push_back(each.name.text);
        demand.key += fmt::format("{} lacks {},", each.name, name);
      }
    }
    std::ranges::sort(lacking);
    if (!lacking.empty()) demand.unspecified[dimensions.of({measure, name})] = std::move(lacking);
  }
  for (const auto& [name, sum] : limits ? limits_of(spec) : requests_of(spec)) {
    if (sum.amount().is_zero()) continue;
    const Dimension dimension = dimensions.of({measure, name});
    demand.charge.push_back({dimension, sum.amount()});
    if (sum.notation() != Quantity::Notation::kDecimal) demand.notations[dimension] = sum.notation();
    demand.key += fmt::format("{}={},", name, sum.amount().digits());
  }
  demand.key += ';';
}

void add_traits(Demand& demand, const PodSpec& spec) {
  demand.traits = ScopeTraits::of(spec);
  const auto& [terminating, best_effort, crosses_namespaces, priority_class] = demand.traits;
  demand.key += fmt::format("{:d}{:d}{:d}{};", terminating, best_effort, crosses_namespaces, priority_class);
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

Image::Image(const Container& container) : Image(container.image) {
  needs_entrypoint = container.command.empty();
}

bool Image::is_among(const std::vector<Image>& host_images) const {
  return !needs_entrypoint &&
         std::ranges::any_of(host_images, [&](const Image& host) { return host.covers(*this); });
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
  add_traits(demand, spec);
  if (spec.run_limit) {
    demand.lifetime = *spec.run_limit + spec.grace;
    demand.key += fmt::format("{}s;", demand.lifetime->count());
  }

  for (const auto* list : {&spec.init_containers, &spec.containers}) {
    for (const Container& container : *list) {
      if (container.command.empty() && demand.lacks_command.empty()) demand.lacks_command = container.name;
      if (container.image.empty()) continue;
      demand.images.emplace_back(container);
      demand.key += fmt::format("{} {:d} ", container.image, container.command.empty());
    }
  }
  demand.key += fmt::format(";{};{};", demand.lacks_command, demand.node);
  for (const auto& [label, value] : demand.node_selector) demand.key += fmt::format("{}={},", label, value);
  demand.of_tenant = static_cast<bool>(spec.tenant);
  if (demand.of_tenant) demand.key += ";tenant";
  demand.rules = rules_of(metadata, spec);
  demand.configs = config_uses(spec);
  demand.identity = identity_of(metadata);
  demand.key += ';' + demand.rules.key();
  return std::make_shared<const Demand>(std::move(demand));
}

}  // namespace picket::sched
