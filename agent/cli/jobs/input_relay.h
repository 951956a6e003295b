#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "agent/cli/common/client.h"

namespace picket::agent {

// False if standard input is closed, /dev/null, or at its end, as a job's is by default.
bool has_input();

// Passes standard input to a job for as long as this object lives. A child process does it, since a read of
// the input and a member that is slow to take it can each wait for ever.
class InputRelay {
 public:
  struct Options {
    std::string socket;
    std::string target;      // Its query lacks only the offset.
    bool may_rerun = false;  // A member that starts again needs the end of its input again.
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
