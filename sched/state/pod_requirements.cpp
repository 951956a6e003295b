#include "sched/state/pod_requirements.h"

#include <algorithm>
#include <iterator>

#include "sched/model/pod/pod_sources.h"
#include "sched/quota/pod_requests.h"

namespace picket::sched {
namespace {

using Measure = QuotaKey::Measure;

void add_amounts(PodRequirements& requirements, const PodSpec& spec, Measure measure,
                 Dimensions& dimensions) {
  const bool limits = measure == Measure::kLimits;
  for (const ResourceName& name : {ResourceName("cpu"), ResourceName("memory")}) {
    std::vector<std::string> lacking;
    for (const std::vector<Container>* containers : {&spec.init_containers, &spec.containers}) {
      for (const Container& each : *containers) {
        if ((limits ? each.resources.limits : each.resources.requests).contains(name)) continue;
        lacking.push_back(each.name.text);
        requirements.key += fmt::format("{} lacks {},", each.name, name);
      }
    }
    std::ranges::sort(lacking);
    if (!lacking.empty()) requirements.unspecified[dimensions.of({measure, name})] = std::move(lacking);
  }
  for (const auto& [name, sum] : limits ? limits_of(spec) : requests_of(spec)) {
    if (sum.amount().is_zero()) continue;
    const Dimension dimension = dimensions.of({measure, name});
    requirements.charge.push_back({dimension, sum.amount()});
    if (sum.notation() != Quantity::Notation::kDecimal) requirements.notations[dimension] = sum.notation();
    requirements.key += fmt::format("{}={},", name, sum.amount().digits());
  }
  requirements.key += ';';
}

void add_traits(PodRequirements& requirements, const PodSpec& spec) {
  requirements.traits = ScopeTraits::of(spec);
  const auto& [terminating, best_effort, crosses_namespaces, priority_class] = requirements.traits;
  requirements.key +=
      fmt::format("{:d}{:d}{:d}{};", terminating, best_effort, crosses_namespaces, priority_class);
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

std::shared_ptr<const PodRequirements> requirements_of(const Metadata& metadata, const PodSpec& spec,
                                                       bool pinned, Dimensions& dimensions) {
  PodRequirements requirements{.node = pinned ? spec.node : NodeName(), .node_selector = spec.node_selector};
  add_amounts(requirements, spec, Measure::kRequests, dimensions);
  requirements.charge.push_back({kPods, kOneUnit});
  requirements.requests = requirements.charge;
  add_amounts(requirements, spec, Measure::kLimits, dimensions);
  requirements.charge.push_back({kPodRecords, kOneUnit});
  add_traits(requirements, spec);
  if (spec.run_limit) {
    requirements.lifetime = *spec.run_limit + spec.grace;
    requirements.key += fmt::format("{}s;", requirements.lifetime->count());
  }

  for (const auto* list : {&spec.init_containers, &spec.containers}) {
    for (const Container& container : *list) {
      if (container.command.empty() && requirements.lacks_command.empty())
        requirements.lacks_command = container.name;
      if (container.image.empty()) continue;
      requirements.images.emplace_back(container);
      requirements.key += fmt::format("{} {:d} ", container.image, container.command.empty());
    }
  }
  requirements.key += fmt::format(";{};{};", requirements.lacks_command, requirements.node);
  for (const auto& [label, value] : requirements.node_selector)
    requirements.key += fmt::format("{}={},", label, value);
  requirements.of_tenant = static_cast<bool>(spec.tenant);
  if (requirements.of_tenant) requirements.key += ";tenant";
  requirements.rules = rules_of(metadata, spec);
  requirements.configs = config_uses(spec);
  requirements.identity = identity_of(metadata);
  requirements.key += ';' + requirements.rules.key();
  return std::make_shared<const PodRequirements>(std::move(requirements));
}

}  // namespace picket::sched
