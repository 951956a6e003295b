#include "agent/leader/requests/pending_requests.h"

#include <algorithm>

#include "agent/cluster/event_loop.h"
#include "agent/leader/commit/effects.h"
#include "base/check.h"

namespace picket::agent {
namespace {

bool has_changed(const Reply<Follow>& reply, sched::Revision seen) {
  return !reply || std::ranges::any_of(reply->objects, [&](const sched::Object& object) {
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
  for (PendingRequest& each : watching_) {
    auto& watch = std::get<Watch>(each.request);
    const bool is_new = !each.waits_until;
    if (is_new) each.waits_until = now + std::min(watch.wait, kWatchPollMax);
    if (!is_new && each.waits_until > now && watch_cache_.is_quiet(watch)) continue;
    Reply<Watch> reply = watch_cache_.read(scheduler, watch, now);
    if (reply) watch.after = reply->revision;
    if (!reply || reply->expired || !reply->changes.empty() || each.waits_until <= now)
      each.reply = erase_type(std::move(reply));
  }
  move_if(watching_, due, [](const PendingRequest& each) { return each.reply.has_value(); });
}

void PendingRequests::answer_reads(const ReadView& view, std::vector<PendingRequest>& due, Instant now) {
  for (PendingRequest& each : due) {
    if (each.reply) continue;
    const auto answer = [&]<class R>(const R& request) {
      PICKET_CHECK(ReadRequest<R>);
      if constexpr (ReadRequest<R>) {
        Reply<R> reply = read(view, request);
        if constexpr (std::same_as<R, Follow>) {
          if (each.waits_until > now && !has_changed(reply, request.seen)) return;
        }
        each.reply = erase_type(std::move(reply));
      }
    };
    std::visit(answer, each.request);
  }
  move_if(due, following_, [](const PendingRequest& each) { return !each.reply; });
}

void PendingRequests::expire_follows(Instant now) {
  move_if(following_, next_, [&](const PendingRequest& each) { return each.waits_until <= now; });
}

std::optional<Instant> PendingRequests::follows_expire_at() const { return first_deadline(following_); }

std::optional<Instant> PendingRequests::step_needed_at() const {
  return sooner(watch_cache_.wake_at(), first_deadline(watching_));
}

}  // namespace picket::agent
