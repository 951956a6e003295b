#include "agent/net/path_watch.h"

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <map>

#include "base/log.h"

namespace picket::agent {
namespace {

constexpr Duration kChangesSettleIn{100};

class InotifyWatch final : public PathWatch {
 public:
  InotifyWatch(AsioLoop& loop, int inotify, std::vector<std::string> prefixes, Work on_change)
      : loop_(loop),
        inotify_(loop.context(), inotify),
        prefixes_(std::move(prefixes)),
        settled_(loop.timer([this, on_change = std::move(on_change)] {
          changed_ = false;
          add_watches();
          on_change();
        })) {
    add_watches();
    wait();
  }

 private:
  void add_watches() {
    const auto earlier = std::exchange(names_, {});
    for (const std::filesystem::path prefix : prefixes_) add_watch(prefix.parent_path(), prefix.filename());
    for (const auto& [watch, names] : earlier) {
      if (!names_.contains(watch)) inotify_rm_watch(inotify_.native_handle(), watch);
    }
  }

  // A directory that does not exist is awaited in its parent.
  void add_watch(const std::filesystem::path& directory, const std::string& name) {
    const std::uint32_t events = IN_ONLYDIR | IN_MASK_ADD | IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF |
                                 IN_MOVE_SELF | (name.empty() ? IN_CLOSE_WRITE : 0);
    const int watch = inotify_add_watch(inotify_.native_handle(), directory.c_str(), events);
    if (watch >= 0) return names_[watch].push_back(name);
    if (errno != ENOENT && errno != ENOTDIR)
      return log::warning("cannot watch {}", Error::from_errno(directory.native()).message);
    add_watch(directory.parent_path(), directory.filename());
    if (std::error_code ignored; is_directory(directory, ignored)) note_change();
  }

  void wait() {
    inotify_.async_read_some(
        asio::buffer(events_), lifetime_.guard([this](std::error_code fault, std::size_t size) {
          if (fault) return log::warning("cannot watch for devices: {}", fault.message());
          inotify_event event{};
          for (std::size_t at = 0; at < size; at += sizeof event + event.len) {
            std::memcpy(&event, &events_.at(at), sizeof event);
            if (concerns_a_prefix(event, event.len > 0 ? &events_.at(at + sizeof event) : "")) note_change();
          }
          wait();
        }));
  }

  // An event with no name is about the watched directory itself.
  [[nodiscard]] bool concerns_a_prefix(const inotify_event& event, std::string_view name) const {
    if ((event.mask & IN_Q_OVERFLOW) != 0) return true;
    const auto found = names_.find(event.wd);
    return found != names_.end() && std::ranges::any_of(found->second, [&](const std::string& start) {
             return name.empty() || name.starts_with(start);
           });
  }

  void note_change() {
    if (!std::exchange(changed_, true)) settled_->set(loop_.now() + kChangesSettleIn);
  }

  AsioLoop& loop_;
  asio::posix::stream_descriptor inotify_;
  const std::vector<std::string> prefixes_;
  std::map<int, std::vector<std::string>> names_;  // By watch: what the names of interest start with.
  std::array<char, 1024> events_{};
  bool changed_ = false;
  const std::unique_ptr<Timer> settled_;
  Lifetime lifetime_;
};

}  // namespace

Result<std::unique_ptr<PathWatch>> PathWatch::open(AsioLoop& loop, std::vector<std::string> prefixes,
                                                   Work on_change) {
  const int inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
  if (inotify < 0) return fail(Error::from_errno("inotify"));
  return std::make_unique<InotifyWatch>(loop, inotify, std::move(prefixes), std::move(on_change));
}

}  // namespace picket::agent
