#pragma once

#include <string>

#include "base/result.h"

// Files that hold a token, a credential or a backup, and so must be closed to other users.
namespace picket::agent {

// Call before asking for the secret. If standard output is a file, only its owner may then use it.
Result<> make_output_private();
// A failed write to such a file may show only here.
Result<> sync_output();

// For a file from which the agent has read a join token.
void make_token_file_private(const std::string& path);

}  // namespace picket::agent
