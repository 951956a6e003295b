#pragma once

#include <map>
#include <string>

// What kubectl reads before it does anything: the version, the kinds and their names, and OpenAPI.
namespace picket::agent {

struct DiscoveryDocument {
  std::string body;
  std::string content_type = "application/json";
  std::string_view openapi_of;  // Set in place of the body: the group and version whose OpenAPI this is.
};

// By path. The documents are the same for every caller.
const std::map<std::string, DiscoveryDocument>& discovery_documents();

}  // namespace picket::agent
