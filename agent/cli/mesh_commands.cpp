#include "agent/cli/commands.h"
#include "agent/cli/status_screen.h"
#include "agent/cli/terminal.h"
#include "agent/codec/json_bodies.h"

namespace picket::agent {

Result<int> status_command(Client& client, Format format) {
  const std::string body = PICKET_TRY(client.get("/status"));
  if (format == Format::kTable) {
    print(status_screen(PICKET_TRY(read_overview_body(body))));
  } else {
    print(PICKET_TRY(
        reprint({body}, format == Format::kYaml ? Syntax::kYaml : Syntax::kJson, /*as_list=*/false)));
  }
  return kExitDone;
}

Result<int> token_command(Client& client) {
  const std::string body = PICKET_TRY(client.get("/token"));
  print(PICKET_TRY(read_token_body(body)) + '\n');
  return kExitDone;
}

}  // namespace picket::agent
