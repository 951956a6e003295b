#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace picket::agent {

std::string to_base64(std::string_view bytes);
// White space is skipped, since base64(1) wraps its lines.
std::optional<std::string> from_base64(std::string text);

}  // namespace picket::agent
