#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "store/database.h"

// The data directory, before an agent serves from it.
namespace picket::agent {

// Returns its absolute path. It refuses that of a removed node, and a new one with a user's files where the
// agent's would go.
Result<std::string> make_data_dir(const std::string& path);

// A damaged database is set aside for a new one, whose identity is to take the old one's place in the mesh.
// A node with no peer to get the records from fails instead, and says what to do. `damage` is what the last
// run found, if anything.
Result<std::unique_ptr<store::Database>> open_database(const std::string& data_dir,
                                                       const std::optional<Error>& damage);

// Makes it a directory in which an agent founds a new mesh with the backup's objects. Returns a report.
Result<std::string> restore_backup(const std::string& file, const std::string& path);

}  // namespace picket::agent
