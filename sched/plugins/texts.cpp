#include "sched/plugins/texts.h"

#include <algorithm>

#include "sched/plugins/ports.h"

namespace picket::sched {
namespace {

constexpr std::size_t kVariableBytesMax = 128 * 1024 - 2;  // MAX_ARG_STRLEN, less `=` and the NUL.

std::string underscored(const RoleName& role) {
  std::string text = role.text;
  std::ranges::replace(text, '-', '_');
  return text;
}

std::string role_variable(const RoleName& role, const char* suffix) {
  std::string text = underscored(role);
  for (char& letter : text) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 32) : letter;
  return fmt::format("VC_{}_{}", text, suffix);
}

// Replicas that share a hostname are listed once.
std::int32_t listed_of(const RoleOutline& role) {
  return role.hostname.empty() ? role.replicas : std::min(role.replicas, 1);
}

// It stops once it is longer than `most`.
std::string address_list(const JobOutline& job, const RoleOutline& role, char separator,
                         std::size_t most = SIZE_MAX) {
  std::string text;
  for (std::int32_t i = 0; i < listed_of(role) && text.size() <= most; ++i) {
    if (i > 0) text += separator;
    text += job.address(role, i);
  }
  return text;
}

// Names are DNS names, so nothing needs escaping. Empty where Volcano gives none.
std::string tf_config(const JobOutline& job, const TensorflowPlugin& flow, const ReplicaId& replica) {
  if (job.roles.size() == 1 && job.roles.front().replicas == 1) return {};
  std::string cluster;
  std::string own_type = replica.role.text;
  for (const auto& [type, name] : flow.roles) {
    const RoleOutline* role = job.role(name);
    if (role == nullptr || role->replicas == 0) continue;
    if (name == replica.role) own_type = type;
    cluster += fmt::format(R"({}"{}":[)", cluster.empty() ? "" : ",", type);
    for (std::int32_t i = 0; i < role->replicas && cluster.size() <= kVariableBytesMax; ++i) {
      cluster += fmt::format(R"({}"{}:{}")", i == 0 ? "" : ",", job.address(*role, i),
                             port_of(job.ports, kTensorflowPortName, name, i));
    }
    cluster += ']';
  }
  return fmt::format(R"({{"cluster":{{{}}},"task":{{"type":"{}","index":{}}}}})", cluster, own_type,
                     replica.index);
}

}  // namespace

std::vector<HostAlias> host_entries(const PeerList& peer_list) {
  const JobOutline& job = *peer_list.outline;
  const Plugins plugins = plugins_of(job.plugins);
  const auto in_full = [&](const std::string& name) {
    return fmt::format("{}.{}.svc.cluster.local", name, job.name_space);
  };
  std::vector<HostAlias> entries;
  for (const auto& [replica, where] : peer_list.members) {
    const RoleOutline* role = job.role(replica.role);
    if (role == nullptr) continue;
    const std::string name = job.address(*role, replica.index);
    entries.push_back({where.address.text, {name, job.hostname(*role, replica.index), in_full(name)}});
    if (plugins.ray && replica == ReplicaId{plugins.ray->head, 0}) {
      const std::string service = job.name.text + "-head-svc";
      entries.push_back({where.address.text, {service, in_full(service)}});
    }
  }
  return entries;
}

NamedTexts host_files(const JobOutline& job) {
  NamedTexts files;
  for (const RoleOutline& role : job.roles) {
    files[underscored(role.name) + ".host"] = address_list(job, role, '\n');
    files[role_variable(role.name, "HOSTS")] = address_list(job, role, ',');
    files[role_variable(role.name, "NUM")] = std::to_string(listed_of(role));
  }
  return files;
}

std::string ssh_hosts_text(const PeerList& peer_list) {
  const JobOutline& job = *peer_list.outline;
  std::string text;
  for (const auto& [replica, where] : peer_list.members) {
    const RoleOutline* role = job.role(replica.role);
    if (role == nullptr) continue;
    text += fmt::format("Host {0} {1} {1}.{2}.svc.cluster.local\n  HostName {1}\n  Port {3}\n",
                        job.hostname(*role, replica.index), job.address(*role, replica.index), job.name_space,
                        where.ssh_port);
  }
  return text;
}

ListVariables list_variables(const JobOutline& job, const ReplicaId& replica) {
  const Plugins plugins = plugins_of(job.plugins);
  ListVariables variables;
  const auto give = [&](const std::string& name, std::string value) {
    if (name.size() + value.size() > kVariableBytesMax) return variables.too_long.push_back(name);
    variables.given[name] = std::move(value);
  };
  if (plugins.svc && plugins.svc->hosts_in_env) {
    for (const RoleOutline& role : job.roles) {
      give(role_variable(role.name, "HOSTS"), address_list(job, role, ',', kVariableBytesMax));
      give(role_variable(role.name, "NUM"), std::to_string(listed_of(role)));
    }
  }
  if (plugins.mpi && replica.role == plugins.mpi->master) {
    const RoleOutline* workers = job.role(plugins.mpi->worker);
    give("MPI_HOST", workers == nullptr ? "" : address_list(job, *workers, ',', kVariableBytesMax));
  }
  if (plugins.tensorflow) {
    std::string config = tf_config(job, *plugins.tensorflow, replica);
    if (!config.empty()) give("TF_CONFIG", std::move(config));
  }
  return variables;
}

}  // namespace picket::sched
