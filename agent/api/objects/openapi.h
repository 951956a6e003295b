#pragma once

#include <string>
#include <string_view>

namespace picket::agent {

// The OpenAPI v3 document of one group and version. It is large and seldom asked for, so it is not kept.
std::string openapi_document(std::string_view api_version);

}  // namespace picket::agent
