#include "agent/cli/common/watch.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <map>
#include <mutex>
#include <thread>

#include "agent/api/objects/paths.h"
#include "agent/cli/common/terminal.h"
#include "agent/http/message.h"
#include "platform/linux/file.h"

namespace picket::agent {
namespace {

constexpr Duration kReconnectAfter{250};
constexpr Duration kAskForNewKindAfter{5'000};

// A change of derived fields bears another revision in a watch than in a list.
bool differ_in_content(sched::Object one, const sched::Object& other) {
  sched::metadata_of(one).revision = sched::metadata_of(other).revision;
  return one != other;
}

// Follows one of a target's kinds.
class Watcher {
 public:
  Watcher(const WatchTarget& target, sched::Kind kind, const OnWatchEvent& on_event)
      : target_(target), kind_(kind), on_event_(on_event) {}

  // Returns once it fails, or `stop_fd` is readable.
  Result<> run(Client& client, int stop_fd) {
    const bool is_first = kind_ == target_.objects.first_kind();
    while (true) {
      unread_.clear();
      listed_.clear();
      Result<> ended = client.stream(path(), std::bind_front(&Watcher::take, this), stop_fd);
      if (!told_) return told_;
      if (ended) continue;
      // A mesh that is being upgraded may not serve the newer kind yet.
      const bool unserved = !is_first && ended.error().code == ENODATA;
      if (unserved && !std::exchange(begun_, true)) PICKET_TRY(tell({.type = WatchType::kBookmark}));
      if (!unserved && (!begun_ || !is_transient(ended.error()))) return ended;
      if (is_first && !std::exchange(reported_error_, true))
        print_error(ended.error().message + "; trying again");
      pollfd stop{stop_fd, POLLIN};
      const Duration pause = unserved ? kAskForNewKindAfter : kReconnectAfter;
      if (poll(&stop, 1, static_cast<int>(pause.count())) > 0) return ended;
    }
  }

 private:
  static bool is_transient(const Error& error) {
    return error.code == ECONNRESET || error.code == ECONNREFUSED || error.code == ENOENT ||
           error.code == EAGAIN;
  }

  [[nodiscard]] std::string path() const {
    std::string fields = target_.fields;
    if (!target_.objects.name.empty())
      fields += fmt::format("{}metadata.name={}", fields.empty() ? "" : ",", target_.objects.name);
    return fmt::format("{}?watch=true&allowWatchBookmarks=true&labelSelector={}&fieldSelector={}&{}",
                       path_of({kind_, target_.objects.name_space}), percent_encode(target_.labels),
                       percent_encode(fields),
                       at_ ? fmt::format("resourceVersion={}", at_)
                           : "sendInitialEvents=true&resourceVersionMatch=NotOlderThan");
  }

  Result<> take(std::string_view bytes) {
    reported_error_ = false;
    unread_ += bytes;
    std::size_t start = 0;
    for (std::size_t end = unread_.find('\n', unread_.size() - bytes.size()); end != std::string::npos;
         end = unread_.find('\n', start)) {
      PICKET_TRY(
          take_event(PICKET_TRY(read_watch_line(std::string_view(unread_).substr(start, end - start)))));
      start = end + 1;
    }
    unread_.erase(0, start);
    return {};
  }

  Result<> take_event(WatchEvent event) {
    if (event.type == WatchType::kError) {
      if (event.fault) return fail(stream_error(*event.fault));
      at_ = {};
      return {};
    }
    if (!at_ && event.type != WatchType::kBookmark) {
      listed_.push_back(std::move(event));
      return {};
    }
    const bool ends_list = !std::exchange(at_, sched::metadata_of(event.object).revision);
    if (ends_list) PICKET_TRY(catch_up());
    if (event.type != WatchType::kBookmark) return tell(std::move(event));
    return std::exchange(begun_, true) ? Result<>() : tell(std::move(event));
  }

  Result<> catch_up() {
    std::map<sched::Uid, WatchEvent> gone = known_;
    for (const WatchEvent& event : listed_) gone.erase(sched::metadata_of(event.object).uid);
    for (auto& [uid, event] : gone) {
      event.type = WatchType::kDeleted;
      PICKET_TRY(tell(std::move(event)));
    }
    for (WatchEvent& event : std::exchange(listed_, {})) {
      if (const auto old = known_.find(sched::metadata_of(event.object).uid); old != known_.end()) {
        if (!differ_in_content(old->second.object, event.object)) continue;
        event.type = WatchType::kModified;
      }
      PICKET_TRY(tell(std::move(event)));
    }
    return {};
  }

  Result<> tell(WatchEvent event) {
    told_ = on_event_(event);
    if (!told_) return told_;
    const sched::Uid uid = sched::metadata_of(event.object).uid;
    if (event.type == WatchType::kDeleted) {
      known_.erase(uid);
    } else if (event.type != WatchType::kBookmark) {
      known_[uid] = std::move(event);
    }
    return {};
  }

  const WatchTarget& target_;
  const sched::Kind kind_;
  const OnWatchEvent& on_event_;
  sched::Revision at_;  // None while the objects are being listed.
  std::map<sched::Uid, WatchEvent> known_;
  std::vector<WatchEvent> listed_;
  std::string unread_;
  Result<> told_;  // A failure here is the listener's, and no reason to try again.
  bool begun_ = false;
  bool reported_error_ = false;
};

}  // namespace

Result<> watch_objects(Client& client, const WatchTarget& target, const OnWatchEvent& on_event) {
  const platform::Fd stop(eventfd(0, EFD_CLOEXEC));
  if (!stop) return fail(Error::from_errno("cannot start a watch"));
  const std::vector<sched::Kind>& kinds = target.objects.kinds;
  std::mutex turn;
  std::size_t lists_awaited = kinds.size();
  Result<> outcome;  // The first failure, which stops the other watchers.
  const OnWatchEvent in_turn = [&](const WatchEvent& event) -> Result<> {
    const std::scoped_lock lock(turn);
    return event.type == WatchType::kBookmark && --lists_awaited > 0 ? Result<>() : on_event(event);
  };
  const auto follow = [&](Client& own, sched::Kind kind) {
    const Result<> ended = Watcher(target, kind, in_turn).run(own, stop.get());
    const std::scoped_lock lock(turn);
    if (outcome) outcome = ended;
    eventfd_write(stop.get(), 1);
  };
  std::vector<std::thread> others;
  for (std::size_t i = 1; i < kinds.size(); ++i) {
    others.emplace_back([&follow, socket = client.socket(), kind = kinds[i]] {
      Client own(socket);
      follow(own, kind);
    });
  }
  follow(client, kinds.front());
  for (std::thread& other : others) other.join();
  return outcome;
}

}  // namespace picket::agent
