#pragma once

#include <optional>

#include "sched/model/objects/job_ports.h"
#include "sched/model/values/refusal.h"

// A Job's plugins, with Volcano's flags and defaults. A port is zero if no flag sets it.
namespace picket::sched {

struct SvcPlugin {
  bool hosts_in_env = true;
  bool unfenced = false;  // Pods of other jobs may connect to this one's.
};

struct SshPlugin {
  std::string directory = "/root/.ssh";
  Port port;
  std::string private_key;  // Both keys are set, or neither.
  std::string public_key;
};

struct MpiPlugin {
  RoleName master{"master"};
  RoleName worker{"worker"};
  Port port;
};

struct PytorchPlugin {
  RoleName master{"master"};
  RoleName worker{"worker"};
  Port port;
  bool wait_for_master = false;
  Seconds wait_timeout{300};
};

struct TensorflowPlugin {
  // The job's roles, by their names in TF_CONFIG.
  std::map<std::string, RoleName> roles{{"chief", RoleName("chief")},
                                        {"evaluator", RoleName("evaluator")},
                                        {"ps", RoleName("ps")},
                                        {"worker", RoleName("worker")}};
  Port port;
};

struct RayPlugin {
  RoleName head{"head"};
  RoleName worker{"worker"};
  ContainerName head_container{"head"};
  ContainerName worker_container{"worker"};
  Port port;
  Port dashboard_port;
  Port client_port;
};

// The plugins that a job names, and those that they imply.
struct Plugins {
  bool env = false;
  std::optional<SvcPlugin> svc;
  std::optional<SshPlugin> ssh;
  std::optional<MpiPlugin> mpi;
  std::optional<PytorchPlugin> pytorch;
  std::optional<TensorflowPlugin> tensorflow;
  std::optional<RayPlugin> ray;
};

inline constexpr Port kUsualSshPort{22};

// A refusal never quotes a key.
Verdict<Plugins> parse_plugins(const PluginFlags& flags);
// For flags that admission has passed. Returns no plugins if only a newer release can read the flags.
Plugins plugins_of(const PluginFlags& flags);

}  // namespace picket::sched
