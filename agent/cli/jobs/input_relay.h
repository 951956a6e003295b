#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "agent/cli/common/client.h"

namespace picket::agent {

// False if standard input is closed, /dev/null or already at its end. A job's default input is the same.
bool has_input();

// Passes standard input to a job for as long as this object lives. A child process does the work, since
// reading the input and waiting for a slow pod can each block for ever.
class InputRelay {
 public:
  struct Options {
    std::string socket;
    std::string target;      // The path and query to post to, without the offset.
    bool may_rerun = false;  // A pod that runs again needs to be sent the end of the input again.
    // Called in the child if the input cannot all be passed, so that the job does not wait for the rest.
    std::function<void(Client&, const Error&)> on_failure;
  };

  InputRelay() = default;
  InputRelay(const InputRelay&) = delete;
  ~InputRelay();

  Result<> start(const Options& options);

 private:
  pid_t child_ = 0;
};

}  // namespace picket::agent
