#include "agent/cli/common/watch.h"

#include <map>
#include <thread>

#include "agent/api/objects/paths.h"
#include "agent/cli/common/terminal.h"
#include "agent/http/message.h"

namespace picket::agent {
namespace {

constexpr Duration kReconnectAfter{250};

// A change of derived fields bears another revision in a watch than in a list.
bool differ_in_content(sched::Object one, const sched::Object& other) {
  sched::metadata_of(one).revision = sched::metadata_of(other).revision;
  return one != other;
}

class Watcher {
 public:
  Watcher(const WatchTarget& target, const OnWatchEvent& on_event) : target_(target), on_event_(on_event) {}

  Result<> run(Client& client) {
    while (true) {
      unread_.clear();
      listed_.clear();
      Result<> ended = client.stream(path(), std::bind_front(&Watcher::take, this));
      if (!told_) return told_;
      if (ended) continue;
      if (!begun_ || !is_transient(ended.error())) return ended;
      if (!std::exchange(reported_error_, true)) print_error(ended.error().message + "; trying again");
      std::this_thread::sleep_for(kReconnectAfter);
    }
  }

 private:
  static bool is_transient(const Error& error) {
    return error.code == ECONNRESET || error.code == ECONNREFUSED || error.code == ENOENT ||
           error.code == EAGAIN;
  }

  [[nodiscard]] std::string path() const {
    std::string fields = target_.fields;
    if (!target_.ref.name.empty())
      fields += fmt::format("{}metadata.name={}", fields.empty() ? "" : ",", target_.ref.name);
    return fmt::format("{}?watch=true&allowWatchBookmarks=true&labelSelector={}&fieldSelector={}&{}",
                       path_of({target_.ref.kind, target_.ref.name_space}), percent_encode(target_.labels),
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
      if (event.fault) return fail(describe(*event.fault));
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
  return Watcher(target, on_event).run(client);
}

}  // namespace picket::agent
