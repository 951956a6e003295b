#include "agent/cli/command_line.h"
#include "agent/run_agent.h"
#include "platform/pods_unit.h"
#include "platform/spawner.h"

int main(int argc, char** argv) {
  if (argc == 0) return 2;
  picket::platform::Spawner::serve_if_named(argv[0]);
  if (argv[0] == picket::platform::kPodsUnitName) return picket::platform::run_pods_unit();
  return picket::agent::run_command_line({argv + 1, argv + argc}, picket::agent::run_agent);
}
