#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "platform/spec/pod.h"

// Calls runc or crun.
namespace picket::platform::oci {

bool has_only_cgroup_v2();
// The path of runc, or else of crun, which needs cgroup v2 alone.
Result<std::string> find_runtime();

struct RuntimeCall {
  std::string program;
  std::string state;  // The runtime's --root.
  std::string log;
  std::vector<std::string> words;
};

// These two wait for one child, with a timeout. The caller must block SIGCHLD.
std::optional<int> await_exit(pid_t child);
Result<> call_runtime(const RuntimeCall& call);
// Executes the runtime, and returns only if that fails.
Error become_runtime(const RuntimeCall& call);

}  // namespace picket::platform::oci
