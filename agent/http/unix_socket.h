#pragma once

#include <string>

#include "base/result.h"

// Each returns a descriptor that the caller must close.
namespace picket::agent {

// Connecting, and each later send, gives up after `timeout_seconds`.
Result<int> connect_unix(const std::string& path, int timeout_seconds);
// Makes the directory, and a socket that every user may connect to.
Result<int> listen_unix(const std::string& path);

}  // namespace picket::agent
