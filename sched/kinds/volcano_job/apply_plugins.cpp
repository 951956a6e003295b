#include "sched/kinds/volcano_job/apply_plugins.h"

#include "sched/kinds/volcano_job/pod_template.h"
#include "sched/model/objects/peer_list.h"
#include "sched/plugins/ports.h"

namespace picket::sched {
namespace {

void add_ports_taken(std::set<Port>& taken, const Cluster& cluster, const NodeName& name) {
  const NodeAccount& node = cluster.accounts().nodes().at(name);
  for (const HostPort& port : node.ports_in_use) taken.insert(port.number);
  for (const std::set<Serial>* pods : {&node.holders, &node.promised}) {
    for (const Serial pod : *pods) {
      for (const HostPort& port : cluster.requirements(pod).rules.ports) taken.insert(port.number);
    }
  }
}

void add_ports_taken(std::set<Port>& taken, const JobPort& run) {
  for (std::int32_t i = 0; i < run.count; ++i) taken.insert(run.of(i));
}

// After the manifest's own, so that these win, as in Volcano.
void give_variable(PodSpec& spec, const char* name, const auto& value) {
  for (std::vector<Container>* containers : {&spec.init_containers, &spec.containers}) {
    for (Container& container : *containers) container.env.push_back({name, fmt::format("{}", value)});
  }
}

void equip_for_pytorch(Pod& pod, const JobOutline& job, const PytorchPlugin& torch) {
  const RoleOutline* master = job.role(torch.master);
  if (master == nullptr) return;
  const RoleOutline* worker = job.role(torch.worker);
  const Replica& replica = *pod.status.replica;
  give_variable(pod.spec, "MASTER_ADDR", job.address(*master, 0));
  give_variable(pod.spec, "MASTER_PORT", port_of(job.ports, kPytorchPortName, torch.master));
  give_variable(pod.spec, "WORLD_SIZE",
                master->replicas + (worker != nullptr && worker != master ? worker->replicas : 0));
  if (replica.role == torch.master) {
    give_variable(pod.spec, "RANK", replica.index);
  } else if (replica.role == torch.worker) {
    give_variable(pod.spec, "RANK", master->replicas + replica.index);
  }
}

void equip_for_ray(Pod& pod, const JobOutline& job, const RayPlugin& ray) {
  const RoleName& role = pod.status.replica->role;
  Container* container = ray_container(ray, role, pod.spec);
  if (container == nullptr) return;
  const Port port = port_of(job.ports, kRayPortName, ray.head);
  // The dashboard runs any job that it is sent.
  const char* dashboard_host = pod.status.address ? "0.0.0.0" : "127.0.0.1";
  container->command = {
      "sh", "-c",
      role == ray.head
          ? fmt::format("ray start --head --block --dashboard-host={} --port={} --dashboard-port={} "
                        "--ray-client-server-port={}",
                        dashboard_host, port, port_of(job.ports, kRayDashboardPortName, role),
                        port_of(job.ports, kRayClientPortName, role))
          : fmt::format("ray start --block --address={}:{}", job.address(*job.role(ray.head), 0), port)};
}

// Each pod's sshd has a port of its own, so that two members can share a node.
void equip_for_ssh(Cluster& cluster, Pod& pod, const JobOutline& job, const Plugins& plugins) {
  Port& port = pod.status.replica->ssh_port;
  port = plugins.ssh->port;
  if (!port) {
    std::set<Port> taken;
    add_ports_taken(taken, cluster, pod.spec.node);
    for (const JobPort& run : job.ports) add_ports_taken(taken, run);
    for (const HostPort& own : rules_of({}, pod.spec).ports) taken.insert(own.number);
    port = pick_ports(taken, 1, cluster.random());
    declare_port(pod.spec, ssh_port_name(plugins), port);
  }
  // Or mpiexec takes a member on its own node for itself, and runs that member's ranks in its own cgroup.
  for (Container& container : pod.spec.containers)
    container.env.insert(container.env.begin(), {"OMPI_MCA_if_base_do_not_resolve", "1"});
}

}  // namespace

void choose_ports(Cluster& cluster, Serial gang, const Plan& plan) {
  const VolcanoJob* stored = object_cast<VolcanoJob>(&cluster.records().at(gang));
  if (stored == nullptr || stored->spec.plugins.empty() || !cluster.gang(gang).held[kPods].is_zero()) return;
  std::vector<JobPort> ports = wanted_ports(stored->spec, plugins_of(stored->spec.plugins));
  if (ports.empty()) return;
  std::set<Port> taken;
  for (const PodsPerNode& per_node : plan) {
    for (const auto& [node, count] : per_node) add_ports_taken(taken, cluster, node);
  }
  for (const auto& [key, part] : cluster.gang(gang).parts) {
    for (const HostPort& port : part.requirements->rules.ports) taken.insert(port.number);
  }
  for (JobPort& port : ports) {
    if (!port.first) port.first = pick_ports(taken, port.count, cluster.random());
    add_ports_taken(taken, port);
  }
  VolcanoJob job = *stored;
  job.status.ports = std::move(ports);
  cluster.update(std::move(job));
}

void apply_plugins(Cluster& cluster, Pod& pod) {
  Replica& replica = *pod.status.replica;
  const VolcanoJob& owner = object_cast<VolcanoJob>(cluster.records().at(replica.job));
  const Plugins plugins = plugins_of(owner.spec.plugins);
  if (plugins.env) {
    for (const char* name : {"VK_TASK_INDEX", "VC_TASK_INDEX"}) give_variable(pod.spec, name, replica.index);
  }
  if (!plugins.svc) return;
  replica.has_peer_list = true;
  const JobOutline job = outline_of(owner);
  const RoleOutline& role = *job.role(replica.role);
  pod.spec.hostname = job.hostname(role, replica.index);
  pod.spec.subdomain = role.subdomain;
  for (const JobPort& port : job.ports) {
    if (port.role == role.name && replica.index < port.count)
      declare_port(pod.spec, port.name, port.of(replica.index));
  }
  if (plugins.pytorch) equip_for_pytorch(pod, job, *plugins.pytorch);
  if (plugins.ray) equip_for_ray(pod, job, *plugins.ray);
  if (plugins.ssh) equip_for_ssh(cluster, pod, job, plugins);
}

}  // namespace picket::sched
