#include "agent/data_dir.h"

#include <algorithm>
#include <filesystem>

#include "agent/departure.h"
#include "agent/enrol.h"
#include "agent/mesh/salvage.h"
#include "base/log.h"
#include "store/archive.h"

namespace picket::agent {
namespace {

Result<std::unique_ptr<store::Database>> open_with_precautions(const std::string& data_dir) {
  return store::Database::open(
      data_dir, {.ballast = true, .spared = {record_of(Identity{}).key.kind, record_of(Roster{}).key.kind}});
}

// Empty if the copy is damaged too.
Local spare_of(const std::string& data_dir) {
  return store::read_spare(data_dir).and_then(read_local).value_or(Local{});
}

bool can_rejoin(const Local& spare) {
  return spare.identity && std::ranges::any_of(spare.roster.replicas, [&](const Contact& contact) {
           return contact.member != spare.identity->id;
         });
}

// The old identity has made promises to Raft that were lost with the database, so it must never vote again.
Result<store::Batch> successor_of(const Local& spare, bool rejoins) {
  const Identity& old = *spare.identity;
  if (rejoins && old.chain.empty()) return store::Batch{{record_of(old), record_of(spare.roster)}};
  Identity identity = PICKET_TRY(make_identity());
  identity.first_id = old.instance();
  identity.name = old.name;
  if (!rejoins) return store::Batch{{record_of(identity)}};
  identity.cluster = old.cluster;
  identity.former_key = old.key;
  return store::Batch{{record_of(identity), record_of(spare.roster)}};
}

}  // namespace

Result<std::string> make_data_dir(const std::string& path) {
  std::error_code fault;
  std::filesystem::create_directories(path, fault);
  const std::filesystem::path absolute = fault ? "" : std::filesystem::canonical(path, fault);
  if (fault) return fail(fmt::format("cannot use {} as --data-dir: {}", path, fault.message()));
  return absolute.string();
}

Result<std::unique_ptr<store::Database>> open_database(const std::string& data_dir,
                                                       const std::optional<Error>& damage) {
  Result<std::unique_ptr<store::Database>> database =
      damage ? fail(*damage) : open_with_precautions(data_dir);
  if (!database && database.error().code != EUCLEAN) return database;
  const Local spare = spare_of(data_dir);
  if (!database) {
    if (!can_rejoin(spare)) {
      return fail(fmt::format(
          "{0}. It is left as it is, and this node knows of no other that has a copy. Either go on from a "
          "backup, with `picket restore FILE --data-dir {1}`, or move {1}/picket.db elsewhere to start empty",
          database.error().message, data_dir));
    }
    const std::string folder = PICKET_TRY(store::Database::set_aside(data_dir));
    log::error("{}; it is set aside in {}, and this node will rejoin", database.error().message, folder);
    database = PICKET_TRY(open_with_precautions(data_dir));
  }
  if (spare.identity && PICKET_TRY((*database)->local_records()).empty()) {
    const store::Batch successor = PICKET_TRY(successor_of(spare, can_rejoin(spare)));
    PICKET_TRY((*database)->write_local(successor));
  }
  return database;
}

Result<std::string> restore_backup(const std::string& file, const std::string& path) {
  std::vector<store::Record> records = PICKET_TRY(store::read_archive(file));
  const Replicated state = PICKET_TRY(read_replicated(records));
  if (state.objects.empty()) return fail(file + " is not a file that `picket backup` wrote");
  records.push_back(record_of(past_lost_writes(state.counters)));

  const std::string data_dir = PICKET_TRY(make_data_dir(path));
  PICKET_TRY(check_not_removed(data_dir));
  const Local spare = spare_of(data_dir);
  const std::string folder = PICKET_TRY(store::Database::set_aside(data_dir).map_error([](Error error) {
    if (error.code == EWOULDBLOCK) error.message += ": stop it first";
    return error;
  }));
  const auto database = PICKET_TRY(open_with_precautions(data_dir));
  if (spare.identity) {
    const store::Batch successor = PICKET_TRY(successor_of(spare, /*rejoins=*/false));
    PICKET_TRY(database->write_local(successor));
  }
  PICKET_TRY(database->seed(records));
  return fmt::format(
      "Restored {} objects, as of resourceVersion {}, into {}.\n{}"
      "An agent started there, without --join, founds a new mesh with them. Other nodes join that with a\n"
      "new token, once their picket.db is deleted. No old token or credential holds. Pods that were running\n"
      "start again from the beginning.\n",
      state.objects.size(), state.counters.revision, data_dir,
      folder.empty() ? "" : fmt::format("The database that was there is set aside in {}.\n", folder));
}

}  // namespace picket::agent
