#include <fcntl.h>
#include <unistd.h>

#include "agent/cli/command_line.h"
#include "agent/run_agent.h"
#include "platform/pods_unit.h"
#include "platform/spawner.h"

int main(int argc, char** argv) {
  if (argc == 0) return 2;
  // A socket that took a closed stream's number would be sent what is meant for the user.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Output that is lost is still a failure.
    const int mode = stream == STDERR_FILENO ? O_WRONLY : O_RDONLY;
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", mode) != stream) return 1;
  }
  picket::platform::Spawner::serve_if_named(argv[0]);
  if (argv[0] == picket::platform::kPodsUnitName) return picket::platform::run_pods_unit();
  return picket::agent::run_command_line({argv + 1, argv + argc}, picket::agent::run_agent);
}
