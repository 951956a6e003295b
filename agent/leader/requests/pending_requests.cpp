#include "agent/leader/requests/pending_requests.h"

#include <algorithm>

#include "agent/cluster/event_loop.h"
#include "agent/leader/commit/effects.h"
#include "base/check.h"

namespace picket::agent {
namespace {

// A step's replies to reads, and apart from them its replies to watches, pass this by at most one reply.
constexpr ByteCount kReplyBytesPerStep = mebibytes(4);

ByteCount size_of(const sched::Scheduler& scheduler, std::span<const sched::Object> objects) {
  ByteCount size;
  for (const sched::Object& object : objects)
    size += sched::info(object.kind()).holds_values ? scheduler.size_of(sched::ref_of(object))
                                                    : footprint_of(object);
  return size;
}

bool has_changed(const Reply<Follow>& reply, sched::Revision seen) {
  return !reply || reply->rest_has_changed ||
         std::ranges::any_of(reply->objects, [&](const sched::Object& object) {
           return sched::metadata_of(object).revision > seen;
         });
}

std::optional<Instant> first_deadline(const std::vector<PendingRequest>& polls) {
  std::optional<Instant> first;
  for (const PendingRequest& each : polls) first = sooner(first, each.waits_until);
  return first;
}

// Moves the elements that pass the test to the end of `to`.
template <class T>
void move_if(std::vector<T>& from, std::vector<T>& to, auto test) {
  const auto moved = std::ranges::stable_partition(from, std::not_fn(test));
  std::ranges::move(moved, std::back_inserter(to));
  from.erase(moved.begin(), moved.end());
}

}  // namespace

// Watches hear of changes only here, between commits, so never of a step that may yet be lost.
std::vector<PendingRequest> PendingRequests::take_answered(const ReadView& view,
                                                           const std::vector<sched::Change>& changes,
                                                           std::span<const sched::Change> events,
                                                           Instant now) {
  std::vector<PendingRequest> due = std::exchange(next_, {});
  watch_cache_.note(view.scheduler, changes, events, now);
  answer_watches(view.scheduler, due, now);
  if (!following_.empty() && !changes.empty()) {
    const std::set<sched::Ref> touched = touched_by(changes);
    move_if(following_, due,
            [&](const PendingRequest& each) { return touched.contains(std::get<Follow>(each.request).ref); });
  }
  answer_reads(view, due, now);
  return due;
}

void PendingRequests::answer_watches(const sched::Scheduler& scheduler, std::vector<PendingRequest>& due,
                                     Instant now) {
  for (const PendingRequest& each : due) {
    if (const auto* list = std::get_if<List>(&each.request))
      watch_cache_.expect_watch(scheduler, list->kind, now);
  }
  move_if(due, watching_,
          [](const PendingRequest& each) { return std::holds_alternative<Watch>(each.request); });
  reply_bytes_ = {};
  watches_left_over_ = false;
  for (PendingRequest& each : watching_) {
    watches_left_over_ = reply_bytes_ >= kReplyBytesPerStep;
    if (watches_left_over_) break;
    auto& watch = std::get<Watch>(each.request);
    const bool is_new = !each.waits_until;
    if (is_new) each.waits_until = now + std::min(watch.wait, kWatchPollMax);
    if (!is_new && each.waits_until > now && watch_cache_.is_quiet(watch)) continue;
    Reply<Watch> reply = watch_cache_.read(scheduler, watch, now);
    if (reply) {
      watch.after = reply->revision;
      for (const WatchedChange& change : reply->changes)
        reply_bytes_ += byte_count(change.object.size() + change.before.size());
    }
    if (!reply || reply->expired || !reply->changes.empty() || each.waits_until <= now)
      each.reply = erase_type(std::move(reply));
  }
  move_if(watching_, due, [](const PendingRequest& each) { return each.reply.has_value(); });
}

void PendingRequests::answer_reads(const ReadView& view, std::vector<PendingRequest>& due, Instant now) {
  reply_bytes_ = {};
  std::vector<PendingRequest> reads;
  move_if(due, reads, [](const PendingRequest& each) { return !each.reply; });
  for (PendingRequest& each : reads) {
    if (&each != reads.data() &&
        (!next_.empty() || reply_bytes_ >= kReplyBytesPerStep || view.time_is_up())) {
      next_.push_back(std::move(each));
      continue;
    }
    const auto answer = [&]<class R>(const R& request) {
      PICKET_CHECK(ReadRequest<R>);
      if constexpr (ReadRequest<R>) {
        Reply<R> reply = read(view, request);
        if constexpr (std::same_as<R, Follow>) {
          if (each.waits_until > now && !request.after && !has_changed(reply, request.seen)) return;
        }
        if constexpr (OneOf<R, List, Follow>) {
          if (reply) reply_bytes_ += size_of(view.scheduler, reply->objects);
        } else if constexpr (std::same_as<R, Get>) {
          if (reply) reply_bytes_ += size_of(view.scheduler, {&reply->object, 1});
        }
        each.reply = erase_type(std::move(reply));
      }
    };
    std::visit(answer, each.request);
    (each.reply ? due : following_).push_back(std::move(each));
  }
}

void PendingRequests::expire_follows(Instant now) {
  move_if(following_, next_, [&](const PendingRequest& each) { return each.waits_until <= now; });
}

std::optional<Instant> PendingRequests::follows_expire_at() const { return first_deadline(following_); }

std::optional<Instant> PendingRequests::step_needed_at() const {
  return sooner(watch_cache_.wake_at(), first_deadline(watching_));
}

}  // namespace picket::agent
