#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "store/database.h"

// Prepares the data directory, before an agent serves from it.
namespace picket::agent {

// Returns the absolute path. Refuses the directory of a removed node, and a new directory that has a user's
// files where the agent's would go.
Result<std::string> make_data_dir(const std::string& path);

// A damaged database is set aside and replaced by a new one, with a new identity that will replace the old
// one in the mesh. A node with no peer to get the records from fails instead, and says what to do. `damage`
// is what the agent's last run found, if anything.
Result<std::unique_ptr<store::Database>> open_database(const std::string& data_dir,
                                                       const std::optional<Error>& damage);

// Prepares the directory so that an agent started there founds a new mesh with the backup's objects. Returns
// a report for the operator.
Result<std::string> restore_backup(const std::string& file, const std::string& path);

}  // namespace picket::agent
