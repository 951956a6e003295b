#pragma once

#include <string>

#include "base/result.h"

// Files that hold a token, a credential or a backup, and so must be closed to other users.
namespace picket::agent {

// If standard output is a file, restricts it to its owner. Call this before asking for the secret.
Result<> make_output_private();
// Syncs standard output if it is a file. A failed write may be reported only here.
Result<> sync_output();

// For a file from which the agent has read a join token.
void make_token_file_private(const std::string& path);

}  // namespace picket::agent
