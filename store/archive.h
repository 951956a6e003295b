#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "store/records.h"

// Records outside a database: a backup, or the spare copy of a node's identity.
namespace picket::store {

std::string pack(const std::vector<Record>& records);
// The message completes a sentence that starts with the file's name.
Result<std::vector<Record>> unpack(std::string_view archive);

// Mode 0600. The file is synced when this succeeds, and is whole either way: the old one or the new.
Result<> write_archive(const std::string& path, std::string_view archive);
Result<std::vector<Record>> read_archive(const std::string& path);

}  // namespace picket::store
