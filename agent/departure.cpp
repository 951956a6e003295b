#include "agent/departure.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "base/log.h"
#include "base/text.h"
#include "platform/file.h"
#include "platform/pod_directory.h"

namespace picket::agent {
namespace {

constexpr Duration kPodsGoWithin{10'000};
constexpr Duration kLookForPodsEvery{50};

std::string removal_mark(const std::string& data_dir) { return data_dir + "/removed"; }

// The first look comes after a pause, in which the last answers reach their callers.
void await_pods(EventLoop& loop, const std::string& data_dir) {
  const Instant deadline = loop.now() + kPodsGoWithin;
  const std::unique_ptr<Alarm> pause = loop.alarm([&] { loop.stop(); });
  while (true) {
    pause->set(loop.now() + kLookForPodsEvery);
    loop.run();
    const Result<std::vector<std::string>> pods = platform::list_subdirectories(data_dir + "/pods");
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

// In an order that is safe to cut short: a spare without its database would pass for damage, and SQLite
// discards a write-ahead log that has lost its database.
Result<> wipe(const std::string& data_dir) {
  std::vector<std::string> names{"picket.db-spare", "picket.db", "picket.db-wal", "picket.db-shm",
                                 "ballast",         "jobs",      "pods"};
  std::error_code fault;
  for (std::filesystem::directory_iterator each(data_dir, fault), end; each != end; each.increment(fault)) {
    std::string name = each->path().filename();
    // The second is what a crash leaves of a spare that was being written.
    if (name.starts_with("set-aside-") || name.starts_with("picket.db-spare."))
      names.push_back(std::move(name));
  }
  if (fault) return fail(Error::from_errno(data_dir, fault.value()));
  for (const std::string& name : names)
    PICKET_TRY(platform::remove_tree(fmt::format("{}/{}", data_dir, name)));
  return sync_directory(data_dir);
}

}  // namespace

Result<> clear_out(EventLoop& loop, const std::string& data_dir, Departure how) {
  await_pods(loop, data_dir);
  loop.join_threads();
  if (how == Departure::kRemoved) {
    PICKET_TRY(platform::open_file(removal_mark(data_dir), O_WRONLY | O_CREAT));
    PICKET_TRY(sync_directory(data_dir));
  }
  PICKET_TRY(wipe(data_dir));
  log::info("deleted this node's keys and its copy of the mesh's state");
  return check_not_removed(data_dir);
}

Result<> check_not_removed(const std::string& data_dir) {
  if (!platform::exists(removal_mark(data_dir))) return {};
  PICKET_TRY(wipe(data_dir));  // The power may have failed before.
  return fail(fmt::format("this node was removed from its mesh. To use the machine as a new node, delete {}",
                          printable(removal_mark(data_dir))));
}

}  // namespace picket::agent
