#pragma once

#include <optional>

#include "sched/model/objects/job_ports.h"
#include "sched/model/values/refusal.h"

// A Job's plugins, with Volcano's flags and defaults. A port of zero is one that the flags leave open.
namespace picket::sched {

struct SvcPlugin {
  bool hosts_in_env = true;
};

struct SshPlugin {
  std::string directory = "/root/.ssh";
  Port port;
  std::string private_key;  // Both or neither.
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
  Seconds patience{300};
};

struct TensorflowPlugin {
  // By the names that TF_CONFIG knows them by.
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

// With those that the named ones switch on.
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
// For flags that admission has passed. None, if only a newer release can read them.
Plugins plugins_of(const PluginFlags& flags);

}  // namespace picket::sched
