#pragma once

#include "agent/protocol/credential.h"

// Join tokens and credentials, as the API gives them.
namespace picket::agent {

// The only response that ever contains a credential's secret.
std::string issued_body(const Credential& credential, const JoinSecret& secret, const ApiEndpoint& endpoint);
std::string credentials_body(const std::vector<Credential>& credentials);

struct Issued {
  CredentialId id;
  std::string token;
  std::string server;
  std::string authority;                       // In base64.
  std::map<std::string, std::string> servers;  // Of each replica, by node.
};
Result<Issued> read_issued_body(std::string_view body);
// In the result, `lifetime` is the time that the credential has left.
Result<std::vector<Credential>> read_credentials_body(std::string_view body);

}  // namespace picket::agent
