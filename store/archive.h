#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "store/records.h"

// Records in a file outside the database: a backup, or the mirror of a node's identity.
namespace picket::store {

std::string pack(const std::vector<Record>& records);
// An error's message completes a sentence that starts with the file's name.
Result<std::vector<Record>> unpack(std::string_view archive);

// Writes atomically, with mode 0600. On success the file is synced.
Result<> write_archive(const std::string& path, std::string_view archive);
Result<std::vector<Record>> read_archive(const std::string& path);

}  // namespace picket::store
