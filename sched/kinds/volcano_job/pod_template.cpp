#include "sched/kinds/volcano_job/pod_template.h"

#include <algorithm>

#include "sched/kinds/volcano_job/volumes.h"
#include "sched/plugins/ports.h"

namespace picket::sched {
namespace {

constexpr std::int32_t kPortRunMax = 1'000;

bool declares(const Role& role, Port port) {
  return std::ranges::any_of(role.pod.spec.containers, [&](const Container& container) {
    return std::ranges::count(container.ports, port, &ContainerPort::port) > 0;
  });
}

// It asks for what the first container does, which adds nothing to the pod's total and satisfies a quota.
Container master_waiter(const Container& first, Seconds wait_timeout) {
  return {
      .name = ContainerName("wait-for-master"),
      .command = {"bash", "-c",
                  fmt::format("until (: <\"/dev/tcp/$MASTER_ADDR/$MASTER_PORT\") 2>/dev/null; do "
                              "[ $SECONDS -lt {0} ] || {{ echo \"no master after {0} s\" >&2; exit 1; }}; "
                              "sleep 2; done",
                              wait_timeout.count())},
      .resources = first.resources,
      .security = {.user = first.security.user,
                   .group = first.security.group,
                   .non_root = first.security.non_root,
                   .escalation = first.security.escalation}};
}

// Port 22 in a manifest says that the pod runs sshd, and not that it wants the node's own sshd out of the
// way.
void move_sshd(PodSpec& spec, const Plugins& plugins) {
  for (Container& container : spec.containers) {
    std::erase_if(container.ports,
                  [](const ContainerPort& each) { return each.port == kUsualSshPort && !each.host_port; });
  }
  if (plugins.ssh->port) declare_port(spec, ssh_port_name(plugins), plugins.ssh->port);
}

}  // namespace

PodSpec template_of(const VolcanoJob& job, const Role& role) {
  PodSpec spec = role.pod.spec;
  mount_job_volumes(job, spec);
  const Plugins plugins = plugins_of(job.spec.plugins);
  if (!plugins.svc) return spec;
  if (plugins.ssh) move_sshd(spec, plugins);
  const std::vector<JobPort> ports = wanted_ports(job.spec, plugins);
  for (const JobPort& port : ports) {
    if (port.role == role.name && port.first) declare_port(spec, port.name, port.first);
  }
  if (Container* container = plugins.ray ? ray_container(*plugins.ray, role.name, spec) : nullptr)
    container->command = {"ray"};  // The rest waits for the ports.
  const std::optional<PytorchPlugin>& torch = plugins.pytorch;
  if (torch && torch->wait_for_master && role.name == torch->worker &&
      std::ranges::count(ports, torch->master, &JobPort::role) > 0) {
    spec.init_containers.push_back(master_waiter(spec.containers.front(), torch->wait_timeout));
  }
  return spec;
}

Container* ray_container(const RayPlugin& ray, const RoleName& role, PodSpec& spec) {
  if (role != ray.head && role != ray.worker) return nullptr;
  const ContainerName& name = role == ray.head ? ray.head_container : ray.worker_container;
  const auto found = std::ranges::find(spec.containers, name, &Container::name);
  return found == spec.containers.end() ? nullptr : &*found;
}

void declare_port(PodSpec& spec, std::string name, Port port) {
  const auto is_it = [&](const ContainerPort& each) {
    return each.port == port && each.protocol == Protocol::kTcp;
  };
  for (const Container& container : spec.containers) {
    if (std::ranges::any_of(container.ports, is_it)) return;
  }
  spec.containers.front().ports.push_back({std::move(name), port});
}

const char* ssh_port_name(const Plugins& plugins) { return plugins.mpi ? "mpijob-port" : "ssh"; }

Metadata replica_metadata(const VolcanoJob& job, const Role& role) {
  Metadata metadata{.name_space = job.metadata.name_space,
                    .labels = role.pod.metadata.labels,
                    .annotations = role.pod.metadata.annotations};
  metadata.labels[kJobNameLabel] = job.metadata.name.text;
  metadata.labels[kJobNamespaceLabel] = metadata.name_space.text;
  metadata.labels[kQueueLabel] = job.spec.queue.text;
  metadata.labels[kRoleLabel] = role.name.text;
  metadata.labels.erase(kIndexLabel);
  return metadata;
}

std::vector<JobPort> wanted_ports(const VolcanoJobSpec& spec, const Plugins& plugins) {
  std::vector<JobPort> ports;
  for (const Role& role : spec.roles) {
    // A manifest that declares Volcano's default may well have it in a script too.
    const auto want = [&](const char* name, Port flag, Port usual, std::int32_t count = 1) {
      const Port fixed = !flag && declares(role, usual) ? usual : flag;
      ports.push_back({name, role.name, fixed, fixed ? 1 : std::clamp(count, 1, kPortRunMax)});
    };
    if (plugins.pytorch && role.name == plugins.pytorch->master)
      want(kPytorchPortName, plugins.pytorch->port, Port(23456));
    if (plugins.ray && role.name == plugins.ray->head) {
      want(kRayPortName, plugins.ray->port, Port(6379));
      want(kRayDashboardPortName, plugins.ray->dashboard_port, Port(8265));
      want(kRayClientPortName, plugins.ray->client_port, Port(10001));
    }
    const auto is_role = [&](const auto& each) { return each.second == role.name; };
    if (plugins.tensorflow && std::ranges::any_of(plugins.tensorflow->roles, is_role))
      want(kTensorflowPortName, plugins.tensorflow->port, Port(2222), role.replicas);
  }
  return ports;
}

JobOutline outline_of(const VolcanoJob& job) {
  JobOutline outline{.uid = job.metadata.uid,
                     .name_space = job.metadata.name_space,
                     .name = job.metadata.name,
                     .plugins = job.spec.plugins,
                     .ports = job.status.ports};
  outline.roles.reserve(job.spec.roles.size());
  for (const Role& role : job.spec.roles) {
    const PodSpec& spec = role.pod.spec;
    outline.roles.push_back({role.name, role.replicas, spec.hostname,
                             spec.subdomain.empty() ? job.metadata.name.text : spec.subdomain,
                             spec.host_aliases});
  }
  return outline;
}

}  // namespace picket::sched
