#include "agent/api/objects/watch_stream.h"

#include <algorithm>

#include "agent/api/auth/redaction.h"
#include "agent/api/objects/field_selector.h"
#include "agent/api/objects/table_body.h"
#include "agent/api/objects/watch_bodies.h"
#include "agent/codec/json_bodies.h"
#include "base/wire.h"

namespace picket::agent {
namespace {

using sched::Reason;
using WatchClock = std::chrono::steady_clock;

constexpr Duration kInitialStallMax{30'000};  // As for any list.
constexpr Duration kWatchRetryAfter{250};
// Even with nothing new, since only a write finds out that a client over TCP has vanished.
constexpr Duration kBookmarkEvery{60'000};

struct WatchOptions {
  sched::Ref scope;
  sched::Selector labels;
  sched::Selector fields;
  sched::Revision from;
  bool initial_events = false;
  bool mark_initial_end = false;
  bool bookmarks = false;
  std::optional<WatchClock::time_point> ends_at;
  std::optional<RowObject> table;
  Permissions watcher;
};

sched::Verdict<> read_start(Parameters& query, WatchOptions& options) {
  options.from = sched::Revision(query.count<std::uint64_t>("resourceVersion").value_or(0));
  const std::string match = query.text("resourceVersionMatch");
  const std::string send = query.one_of("sendInitialEvents", {"true", "false"});
  options.initial_events = send.empty() ? !options.from : send == "true";
  options.mark_initial_end = send == "true" && options.bookmarks;
  PICKET_TRY(query.finish());
  if (match == (send.empty() ? "" : "NotOlderThan")) return {};
  return sched::refuse(Reason::kInvalid,
                       "a watch takes sendInitialEvents and resourceVersionMatch=NotOlderThan together, "
                       "or neither",
                       "resourceVersionMatch");
}

sched::Verdict<WatchOptions> watch_options(const HttpRequest& request, const sched::Ref& collection,
                                           Parameters& query) {
  sched::Selector labels = PICKET_TRY(parse_label_selector(query.text("labelSelector")));
  WatchOptions options{.scope = collection, .labels = std::move(labels)};
  options.fields = PICKET_TRY(parse_field_selector(query.text("fieldSelector"), collection.kind));
  // The leader can then leave a watch of one object asleep while others change.
  for (const sched::LabelRequirement& each : options.fields) {
    if (each.key == "metadata.name" && each.test == sched::Operator::kIn)
      options.scope.name = sched::ObjectName(each.values.at(0));
  }
  options.bookmarks = query.flag("allowWatchBookmarks");
  if (const std::int32_t seconds = query.count<std::int32_t>("timeoutSeconds").value_or(0); seconds > 0)
    options.ends_at = WatchClock::now() + std::chrono::seconds(seconds);
  query.count<std::int64_t>("limit");  // kubectl leaves it in from the list.
  options.table = table_asked_by(request, query);
  options.watcher = request.principal.permissions;
  PICKET_TRY(read_start(query, options));
  return options;
}

class WatchStream : public std::enable_shared_from_this<WatchStream> {
 public:
  WatchStream(Service& service, WatchOptions options, std::shared_ptr<Responder> responder)
      : service_(service),
        options_(std::move(options)),
        responder_(std::move(responder)),
        at_(options_.from) {}

  void start() { options_.initial_events ? list_page() : follow_changes(); }

 private:
  void list_page() {
    if (stalled_) return expire();
    const sched::Ref after = listed_at_.empty() ? sched::Ref() : listed_at_.rbegin()->first;
    service_.ask(List{options_.scope.kind,
                      options_.scope.name_space,
                      options_.labels,
                      {.after = after, .bounded = true}},
                 std::bind_front(&WatchStream::on_page, shared_from_this()));
  }

  void on_page(Reply<List> reply) {
    redact(options_.watcher, reply);
    if (!reply) return give_up(reply.error());
    if (reply.stale) return give_up({Reason::kServiceUnavailable, "the mesh has no leader to watch"});
    if (reply->revision < at_) return expire();
    if (listed_at_.empty()) at_ = reply->revision;
    std::string lines;
    for (const sched::Object& object : select_objects(reply->objects, options_.fields))
      lines += line_of(WatchType::kAdded, object);
    if (reply->resume_after) {
      listed_at_[*reply->resume_after] = reply->revision;
      send(std::move(lines), &WatchStream::list_page);
      return give_up_memory_if_stalled();
    }
    last_listed_at_ = reply->revision;
    initial_end_unmarked_ = options_.mark_initial_end;
    send(lines + initial_end_if_due(), &WatchStream::follow_changes);
  }

  // A watch has memory reserved for its first objects, and keeps that only while its client reads.
  void give_up_memory_if_stalled() {
    responder_->after(kInitialStallMax, [weak = weak_from_this(), pages = listed_at_.size()] {
      const std::shared_ptr<WatchStream> self = weak.lock();
      if (!self || self->last_listed_at_ || self->listed_at_.size() > pages) return;
      self->stalled_ = true;
      self->responder_->hold({});
    });
  }

  // The pages are of different revisions, so the client's view is whole only once the changes have caught up
  // with the last.
  std::string initial_end_if_due() {
    if (at_ < last_listed_at_) return "";
    listed_at_.clear();
    return std::exchange(initial_end_unmarked_, false) ? bookmark(/*ends_initial_events=*/true) : "";
  }

  [[nodiscard]] bool was_listed_with(const sched::Object& changed) const {
    const auto page = listed_at_.lower_bound(sched::ref_of(changed));
    return changed.metadata().revision <= (page == listed_at_.end() ? last_listed_at_ : page->second);
  }

  void follow_changes() {
    responder_->hold({});
    poll();
  }

  void poll() {
    if (responder_->gone()) return;
    // The first answer comes at once, for the head of the response.
    Duration wait = begun_ && at_ >= last_listed_at_ ? kWatchPollMax : Duration(0);
    if (begun_ && options_.ends_at) {
      wait = std::min(wait, std::chrono::ceil<Duration>(*options_.ends_at - WatchClock::now()));
      if (wait <= Duration(0)) return finish(options_.bookmarks && resume_at_ < at_ ? bookmark() : "");
    }
    const bool selective = !options_.labels.empty() || !options_.fields.empty();
    service_.ask(Watch{options_.scope, at_, wait, selective, options_.watcher.access != Access::kAdmin},
                 std::bind_front(&WatchStream::on_changes, shared_from_this()));
  }

  void on_changes(const Reply<Watch>& reply) {
    if (responder_->gone()) return;
    if (begun_ && !reply && is_retryable(reply.error()))
      return responder_->after(kWatchRetryAfter, std::bind_front(&WatchStream::poll, shared_from_this()));
    if (!reply) return give_up(reply.error());
    if (reply->expired) return expire();

    learn_name_spaces(options_.watcher, reply->name_spaces);
    std::string lines;
    for (const WatchedChange& change : reply->changes) {
      const Result<std::string> line = line_for(change);
      if (!line) return give_up({Reason::kInternalError, "cannot read a change: " + line.error().message});
      lines += *line;
    }
    at_ = reply->revision;
    lines += initial_end_if_due();
    const auto silence = WatchClock::now() - wrote_at_;
    if (options_.bookmarks && lines.empty() && silence >= (resume_at_ < at_ ? kWatchPollMax : kBookmarkEvery))
      lines = bookmark();
    send(std::move(lines), &WatchStream::poll);
  }

  [[nodiscard]] bool selects(const sched::Object& object) const {
    return sched::matches(options_.labels, sched::metadata_of(object).labels) &&
           (options_.fields.empty() || !select_objects({object}, options_.fields).empty());
  }

  // To this watch, an object that comes into its selectors is added, and one that leaves them is deleted.
  Result<std::string> line_for(const WatchedChange& change) {
    sched::Object object = PICKET_TRY(wire::decode<sched::Object>(change.object));
    if (was_listed_with(object)) return std::string();
    std::optional<sched::Object> before;
    if (!change.before.empty()) before = PICKET_TRY(wire::decode<sched::Object>(change.before));
    const bool was_in = change.type != WatchType::kAdded && selects(before ? *before : object);
    const bool is_in = change.type != WatchType::kDeleted && selects(object);
    if (!was_in && !is_in) return std::string();

    resume_at_ = sched::metadata_of(object).revision;
    if (before && !selects(object)) {
      object = std::move(*before);
      sched::metadata_of(object).revision = resume_at_;
    }
    redact(options_.watcher, object);
    if (!is_in) return line_of(WatchType::kDeleted, object);
    return line_of(was_in ? WatchType::kModified : WatchType::kAdded, object);
  }

  [[nodiscard]] std::string line_of(WatchType type, const sched::Object& object) const {
    return watch_line(type, options_.table ? table_body(object, *options_.table) : object_body(object));
  }

  std::string bookmark(bool ends_initial_events = false) {
    resume_at_ = at_;
    const sched::Kind kind = options_.scope.kind;
    return watch_line(WatchType::kBookmark, options_.table && !ends_initial_events
                                                ? table_body(kind, {}, {at_}, *options_.table)
                                                : bookmark_body(kind, at_, ends_initial_events));
  }

  void send(std::string lines, void (WatchStream::*then)()) {
    if (!std::exchange(begun_, true)) responder_->begin({});
    if (!lines.empty()) wrote_at_ = WatchClock::now();
    responder_->write(std::move(lines), std::bind_front(then, shared_from_this()));
  }

  void finish(std::string last_line) {
    if (!std::exchange(begun_, true)) responder_->begin({});
    responder_->write(std::move(last_line), nullptr);
    responder_->end();
  }

  // Within a 200, where Kubernetes puts it and its clients look.
  void expire() {
    finish(watch_line(WatchType::kError, expired_body(fmt::format(
                                             "the changes since resourceVersion {} are not kept: list again, "
                                             "and watch from there",
                                             at_))));
  }

  void give_up(const sched::Refusal& refusal) {
    if (!begun_) return responder_->refuse(refusal);
    finish(watch_line(WatchType::kError, refusal_body(refusal, http_status(refusal.reason))));
  }

  Service& service_;
  WatchOptions options_;
  std::shared_ptr<Responder> responder_;
  sched::Revision at_;                         // Everything up to here has been dealt with.
  sched::Revision resume_at_ = options_.from;  // Where the client would resume.
  WatchClock::time_point wrote_at_ = WatchClock::now();
  // The revision of each page of the first objects, by the page's last object, and that of the last page.
  std::map<sched::Ref, sched::Revision> listed_at_;
  sched::Revision last_listed_at_;
  bool initial_end_unmarked_ = false;
  bool begun_ = false;
  bool stalled_ = false;
};

}  // namespace

sched::Verdict<> stream_watch(Service& service, const HttpRequest& request, const sched::Ref& collection,
                              Parameters& query, std::shared_ptr<Responder> responder) {
  WatchOptions options = PICKET_TRY(watch_options(request, collection, query));
  std::make_shared<WatchStream>(service, std::move(options), std::move(responder))->start();
  return {};
}

}  // namespace picket::agent
