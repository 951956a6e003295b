#include "agent/cli/commands.h"
#include "agent/cli/terminal.h"
#include "agent/codec/json_bodies.h"

namespace picket::agent {

Result<int> token_command(Client& client) {
  const std::string body = PICKET_TRY(client.get("/token"));
  print(PICKET_TRY(read_token_body(body)) + '\n');
  return kExitDone;
}

}  // namespace picket::agent
