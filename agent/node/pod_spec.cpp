#include "agent/node/pod_spec.h"

#include "agent/node/devices.h"
#include "sched/pod_amounts.h"
#include "sched/state/rules.h"

namespace picket::agent {
namespace {

std::vector<const sched::Container*> in_starting_order(const sched::PodSpec& spec) {
  std::vector<const sched::Container*> containers;
  for (const auto* list : {&spec.init_containers, &spec.containers}) {
    for (const sched::Container& container : *list) containers.push_back(&container);
  }
  return containers;
}

sched::Quantity amount_in(const sched::ResourceList& amounts, const char* name) {
  const auto found = amounts.find(sched::ResourceName(name));
  return found == amounts.end() ? sched::Quantity() : found->second;
}

// The containers share one cgroup, so one without a limit leaves the pod without.
sched::Quantity limit_of(const sched::PodSpec& spec, const char* name, std::vector<std::string>& warnings) {
  const sched::Quantity limit = amount_in(sched::limits_of(spec), name);
  if (limit == sched::Quantity()) return limit;
  for (const sched::Container* container : in_starting_order(spec)) {
    if (amount_in(container->resources.limits, name) > sched::Quantity()) continue;
    warnings.push_back(
        fmt::format("the {} limit is not enforced, since container {} has none", name, container->name));
    return {};
  }
  return limit;
}

platform::Limits cgroup_limits(const sched::PodSpec& spec, std::vector<std::string>& warnings) {
  return {.cpu_request = platform::MilliCpus(amount_in(sched::requests_of(spec), "cpu").milli()),
          .cpu = platform::MilliCpus(limit_of(spec, "cpu", warnings).milli()),
          .memory = platform::Bytes(limit_of(spec, "memory", warnings).units())};
}

platform::ContainerSpec container_spec(const sched::Assignment& assignment,
                                       const sched::Container& container) {
  platform::ContainerSpec spec{.name = container.name.text, .argv = container.command};
  spec.argv.insert(spec.argv.end(), container.args.begin(), container.args.end());
  spec.env = {fmt::format("PICKET_NODE={}", assignment.node), fmt::format("PICKET_POD={}", assignment.name),
              fmt::format("PICKET_NAMESPACE={}", assignment.name_space)};
  for (const sched::EnvVar& variable : container.env)
    spec.env.push_back(variable.name + "=" + variable.value);
  spec.working_dir = container.working_dir;
  for (const sched::SecurityContext* security : {&assignment.spec.security, &container.security}) {
    if (security->user) spec.user = platform::UserId(security->user->value);
    if (security->group) spec.group = platform::GroupId(security->group->value);
  }
  return spec;
}

// These win over the manifest's own. In Kubernetes its device 0 is the pod's first, and here another pod's.
void add_devices(platform::ContainerSpec& spec, const sched::Container& container, const Variables& devices,
                 std::vector<std::string>& warnings) {
  for (const auto& [name, value] : devices) spec.env.push_back(fmt::format("{}={}", name, value));
  for (const sched::EnvVar& own : container.env) {
    const auto set = devices.find(own.name);
    if (set == devices.end() || set->second == own.value) continue;
    warnings.push_back(fmt::format("container {} gets {}=\"{}\", for the devices that it was given",
                                   container.name, own.name, set->second));
  }
}

platform::Restart restart_of(sched::RestartPolicy policy) {
  if (policy == sched::RestartPolicy::kAlways) return platform::Restart::kAlways;
  return policy == sched::RestartPolicy::kOnFailure ? platform::Restart::kOnFailure
                                                    : platform::Restart::kNever;
}

std::vector<platform::HostPort> ports_to_check(const sched::PodSpec& spec) {
  std::vector<platform::HostPort> ports;
  for (const sched::HostPort& port : sched::rules_of({}, spec).ports) {
    if (port.protocol == sched::Protocol::kSctp) continue;
    ports.push_back(
        {platform::PortNumber(static_cast<std::uint16_t>(port.number.value)),
         port.protocol == sched::Protocol::kTcp ? platform::Transport::kTcp : platform::Transport::kUdp});
  }
  return ports;
}

}  // namespace

platform::PodId pod_id_of(const sched::TaskId& task) {
  return platform::PodId(task.attempt.value == 1 ? task.pod.text
                                                 : fmt::format("{}-{}", task.pod, task.attempt));
}

platform::PodSpec spec_of(const sched::Assignment& assignment, const sched::ResourceList& offered) {
  const sched::PodSpec& pod = assignment.spec;
  platform::PodSpec spec{.id = pod_id_of(assignment.task),
                         .restart = restart_of(pod.restart_policy),
                         .grace = pod.grace,
                         .attached = assignment.attached,
                         .run_limit = pod.run_limit,
                         .ports = ports_to_check(pod)};
  spec.limits = cgroup_limits(pod, spec.warnings);
  const std::vector<Variables> devices = device_variables(assignment, offered);
  for (const sched::Container* container : in_starting_order(pod)) {
    const std::size_t index = spec.containers.size();
    platform::ContainerSpec& each = spec.containers.emplace_back(container_spec(assignment, *container));
    add_devices(each, *container, devices[index], spec.warnings);
    if (index < pod.init_containers.size())
      each.role =
          sched::is_sidecar(*container) ? platform::ContainerRole::kSidecar : platform::ContainerRole::kInit;
  }
  return spec;
}

}  // namespace picket::agent
