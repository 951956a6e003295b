#include "agent/cli/command_line.h"
#include "agent/run_agent.h"

int main(int argc, char** argv) {
  if (argc == 0) return 2;
  return picket::agent::run_command_line({argv + 1, argv + argc}, picket::agent::run_agent);
}
