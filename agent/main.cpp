#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "agent/cli/command_line.h"
#include "agent/protocol/join_token.h"
#include "agent/run_agent.h"
#include "platform/monitor/spawner.h"
#include "platform/pods_unit.h"

namespace {

// /proc shows a process's arguments and environment from this memory, and forks inherit it.
void hide_join_secrets(char** texts) {
  for (; *texts != nullptr; ++texts) {
    for (std::string_view secret; !(secret = picket::agent::find_join_secret(*texts)).empty();)
      std::fill_n(*texts + (secret.data() - *texts), secret.size(), '*');
  }
}

}  // namespace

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
  std::vector<std::string> words(argv + 1, argv + argc);
  hide_join_secrets(argv);
  return picket::agent::run_command_line(std::move(words), [](const picket::agent::Options& options) {
    hide_join_secrets(environ);  // Only an agent's: `run` passes its environment on.
    return picket::agent::run_agent(options);
  });
}
