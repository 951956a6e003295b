#include "agent/node/environment.h"

#include <algorithm>

#include "base/text.h"
#include "sched/model/pod/pod_sources.h"
#include "sched/state/configs.h"

namespace picket::agent {
namespace {

// Variables that each double the last would otherwise fill the node's memory.
constexpr std::size_t kCopiedBytesMax = std::size_t{2} << 20;
constexpr std::size_t kHostnameLengthMax = 63;

// Nothing for a key that is missing.
std::optional<std::string> value_from(const sched::Assignment& assignment, const sched::Container& container,
                                      const sched::EnvSource& from, const NodeContext& context) {
  if (from.field) return field_value(assignment, from.field->path, context);
  if (from.resource) return resource_value(assignment.spec, *from.resource, context, &container);
  const std::optional<sched::KeyRef>& ref = from.secret ? from.secret : from.config_map;
  const sched::Config* config =
      ref ? sched::find_config(assignment, from.secret.has_value(), ref->name) : nullptr;
  if (config == nullptr || !config->data.contains(ref->key)) return std::nullopt;
  return config->data.at(ref->key).text;
}

}  // namespace

std::string pod_address(const sched::Assignment& assignment, const NodeContext& context) {
  return assignment.address ? assignment.address->text() : context.address;
}

std::string field_value(const sched::Assignment& assignment, const std::string& path,
                        const NodeContext& context) {
  using sched::PodField;
  const std::optional<PodField> field = named<PodField>(path);
  if (field == PodField::kName) return assignment.name.text;
  if (field == PodField::kNamespace) return assignment.name_space.text;
  if (field == PodField::kUid) return assignment.task.pod.text;
  if (field == PodField::kNode) return assignment.node.text;
  if (field == PodField::kServiceAccount)
    return assignment.spec.service_account.empty() ? "default" : assignment.spec.service_account;
  if (field == PodField::kPodIp || field == PodField::kPodIps) return pod_address(assignment, context);
  if (field) return context.address;
  const auto found = assignment.field_values.find(path);
  return found == assignment.field_values.end() ? "" : found->second;
}

std::string resource_value(const sched::PodSpec& pod, const sched::ResourceFieldRef& ref,
                           const NodeContext& context, const sched::Container* container) {
  for (const auto* list : {&pod.init_containers, &pod.containers}) {
    const auto other = std::ranges::find(*list, ref.container, &sched::Container::name);
    if (!ref.container.empty() && other != list->end()) container = &*other;
  }
  if (container == nullptr) return {};
  const sched::ResourceName name(ref.resource.substr(ref.resource.find('.') + 1));
  const auto count = [&](const sched::Quantity& amount) {
    return name.text == "cpu" ? amount.milli() : amount.units();
  };
  const auto count_in = [&](const sched::ResourceList& amounts) {
    return amounts.contains(name) ? count(amounts.at(name)) : 0;
  };
  const bool is_limit = ref.resource.starts_with("limits.");
  std::int64_t amount = count_in(is_limit ? container->resources.limits : container->resources.requests);
  if (is_limit && amount == 0) amount = count_in(context.offered);
  std::int64_t divisor = count(ref.divisor.value_or(sched::Quantity()));
  if (divisor <= 0) divisor = count(sched::Quantity::from_units(1));
  return std::to_string(amount / divisor + (amount % divisor != 0 ? 1 : 0));
}

std::string hostname_of(const sched::Assignment& assignment, bool in_image) {
  const sched::PodSpec& pod = assignment.spec;
  std::string name = pod.hostname;
  if (name.empty() && in_image && !pod.host_network.value_or(false)) {
    name = assignment.name.text.substr(0, kHostnameLengthMax);
    name.resize(name.find_last_not_of("-.") + 1);
  }
  if (name.empty() || pod.subdomain.empty() || !pod.hostname_as_fqdn.value_or(false)) return name;
  return fmt::format("{}.{}.{}.svc.cluster.local", name, pod.subdomain, assignment.name_space);
}

Environment::Environment(const sched::Assignment& assignment, const sched::Container& container,
                         const NodeContext& context)
    : values_{{"PICKET_NODE", assignment.node.text},
              {"PICKET_POD", assignment.name.text},
              {"PICKET_NAMESPACE", assignment.name_space.text}} {
  if (!assignment.spec.hostname.empty()) values_["HOSTNAME"] = hostname_of(assignment, /*in_image=*/false);
  if (container.terminal.value_or(false)) values_["TERM"] = "xterm";
  if (assignment.spec.exported) {
    for (const std::string_view line : split(assignment.spec.exported->environment.text, '\0')) {
      if (const std::size_t sign = line.find('='); sign != 0 && sign != line.npos)
        values_.emplace(line.substr(0, sign), line.substr(sign + 1));
    }
  }
  for (const sched::EnvFrom& from : container.env_from) {
    const std::optional<sched::ConfigRef>& ref = from.secret ? from.secret : from.config_map;
    const sched::Config* config =
        ref ? sched::find_config(assignment, from.secret.has_value(), ref->name) : nullptr;
    if (config == nullptr) continue;
    for (const auto& [key, value] : config->data) {
      if (overflowed()) return;
      values_[std::string(charge(from.prefix + key))] = charge(value.text);
    }
  }
  for (const sched::EnvVar& variable : container.env) {
    if (overflowed()) return;
    if (!variable.from) {
      values_.insert_or_assign(variable.name, expand(variable.value));
    } else if (const auto value = value_from(assignment, container, *variable.from, context)) {
      values_[variable.name] = charge(*value);
    }
  }
}

std::string Environment::expand(std::string_view text) {
  std::string expanded;
  const std::size_t last_close = text.rfind(')');
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("$(") && last_close != text.npos && last_close > at) {
      const std::string_view reference = rest.substr(0, rest.find(')') + 1);
      const auto found = values_.find(reference.substr(2, reference.size() - 3));
      expanded += found == values_.end() ? reference : charge(found->second);
      at += reference.size();
    } else {
      expanded += rest.front();
      at += rest.starts_with("$$") ? 2U : 1U;
    }
  }
  return expanded;
}

std::vector<std::string> Environment::lines() const {
  std::vector<std::string> lines;
  lines.reserve(values_.size());
  for (const auto& [name, value] : values_) lines.push_back(fmt::format("{}={}", name, value));
  return lines;
}

bool Environment::overflowed() const { return copied_ > kCopiedBytesMax; }

std::string_view Environment::charge(std::string_view text) {
  if (!overflowed()) copied_ += text.size();
  return overflowed() ? std::string_view() : text;
}

}  // namespace picket::agent
