#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "platform/spec/exec_call.h"

// The JSON on an exec's status and resize channels.
namespace picket::agent {

std::string exit_body(std::int32_t code);
// Fails with the message of a Status that has no exit code.
Result<int> read_exit_body(std::string_view body);

std::string terminal_size_body(platform::TerminalSize size);
Result<platform::TerminalSize> read_terminal_size_body(std::string_view body);

}  // namespace picket::agent
