#include "agent/startup/removed_node.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "agent/config/options.h"
#include "agent/node/peer_lists.h"
#include "base/log.h"
#include "base/text.h"
#include "platform/linux/file.h"
#include "platform/state/owned_directories.h"
#include "platform/state/pod_directory.h"

namespace picket::agent {
namespace {

constexpr Duration kPodsGoWithin{10'000};
constexpr Duration kLookForPodsEvery{50};

std::string removal_file(const std::string& data_dir) { return data_dir + "/removed"; }

Error removal_notice(const std::string& data_dir) {
  return {"this node was removed from its mesh. To use the machine as a new node, delete " +
              printable(removal_file(data_dir)),
          kNotAMember};
}

// The first look comes after a pause, in which the last answers reach their callers.
void await_pods(AsioLoop& loop, const std::string& data_dir) {
  const Instant deadline = loop.now() + kPodsGoWithin;
  const std::unique_ptr<Timer> pause = loop.timer([&] { loop.stop(); });
  while (true) {
    pause->set(loop.now() + kLookForPodsEvery);
    loop.run();
    const Result<std::vector<std::string>> pods = platform::list_pod_directories(data_dir + "/pods");
    if (!pods || pods->empty()) return;
    if (loop.now() >= deadline)
      return log::warning("{} of its pods would not die; `picket inspect` says why", pods->size());
  }
}

Result<> sync_directory(const std::string& path) {
  const platform::Fd directory = PICKET_TRY(platform::open_file(path, O_RDONLY | O_DIRECTORY));
  if (::fsync(directory.get()) != 0) return fail(Error::from_errno("syncing " + printable(path)));
  return {};
}

Result<> remove_files(const std::string& directory, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const std::string path = fmt::format("{}/{}", directory, name);
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) return fail(Error::from_errno(printable(path)));
  }
  return {};
}

// In an order that is safe to cut short: a mirror without its database would pass for damage, and SQLite
// discards a write-ahead log that has lost its database.
Result<> remove_databases(const std::string& data_dir) {
  constexpr std::string_view kSetAside = "set-aside-";
  const std::vector<std::string> database{"picket.db", "picket.db-wal", "picket.db-shm"};
  PICKET_TRY(remove_files(data_dir, {"picket.db-spare"}));
  PICKET_TRY(remove_files(data_dir, database));
  std::error_code fault;
  for (std::filesystem::directory_iterator each(data_dir, fault), end; each != end; each.increment(fault)) {
    const std::string name = each->path().filename();
    if (name.starts_with("picket.db-spare.draft-")) PICKET_TRY(remove_files(data_dir, {name}));
    if (!name.starts_with(kSetAside) || !parse_integer<unsigned>(name.substr(kSetAside.size()))) continue;
    PICKET_TRY(remove_files(each->path(), database));
    ::rmdir(each->path().c_str());
  }
  if (fault) return fail(Error::from_errno(data_dir, fault.value()));
  return remove_files(data_dir, {"ballast"});
}

// A directory that still holds a user's files stays.
Result<> wipe(const std::string& data_dir) {
  PICKET_TRY(remove_databases(data_dir));
  const std::string jobs = data_dir + "/jobs";
  for (const std::string& name : platform::list_subdirectories(jobs).value_or(std::vector<std::string>())) {
    if (parse_integer<std::uint64_t>(name)) PICKET_TRY(remove_job_files(fmt::format("{}/{}", jobs, name)));
  }
  ::rmdir(jobs.c_str());
  const std::string pods = data_dir + "/pods";
  for (const std::string& name : platform::list_pod_directories(pods).value_or(std::vector<std::string>()))
    PICKET_TRY(platform::remove_tree(fmt::format("{}/{}", pods, name)));
  ::rmdir(pods.c_str());
  return sync_directory(data_dir);
}

}  // namespace

Result<> wipe_node(AsioLoop& loop, const std::string& data_dir, Departure how) {
  await_pods(loop, data_dir);
  loop.join_threads();
  if (how == Departure::kRemoved) {
    PICKET_TRY(platform::open_file(removal_file(data_dir), O_WRONLY | O_CREAT));
    PICKET_TRY(sync_directory(data_dir));
  }
  PICKET_TRY(wipe(data_dir));
  log::info("deleted this node's keys and its copy of the mesh's state");
  return how == Departure::kRemoved ? fail(removal_notice(data_dir)) : Result<>();
}

Result<> check_not_removed(const std::string& data_dir) {
  std::error_code absent;
  // The agent's file is empty. Anything else of that name is a user's.
  if (std::filesystem::file_size(removal_file(data_dir), absent) != 0) return {};
  PICKET_TRY(wipe(data_dir));  // The power may have failed before.
  return fail(removal_notice(data_dir));
}

}  // namespace picket::agent
