#include "agent/mesh/storage.h"

#include <algorithm>

#include "agent/mesh/salvage.h"

namespace picket::agent {
namespace {

// Behind a stalled disk, further Raft messages are dropped as a network might drop them.
constexpr std::size_t kQueuedMax = 256;
constexpr std::size_t kQueuedBytesMax = std::size_t{16} << 20;
constexpr Duration kLookForRoomEvery{1'000};

store::ReplicaOptions completed(store::ReplicaOptions options, MemberId self, World& world) {
  options.self = self;
  options.seed = static_cast<std::uint32_t>(world.random());
  return options;
}

auto placing(const store::Seat& seat) { return std::pair(seat.member, seat.role); }

}  // namespace

Storage::Storage(World& world, store::Database& database, MemberId self, SendFrame send, Work on_new_view,
                 store::ReplicaOptions options)
    : world_(world),
      self_(self),
      send_(std::move(send)),
      on_new_view_(std::move(on_new_view)),
      alarm_(world.alarm([this] { tick(); })),
      database_(database),
      replica_(database, completed(options, self, world), world.now()) {
  tick();
}

void Storage::run(std::function<Work()> work) {
  ++queued_;
  world_.on_writer([this, work = std::move(work)] {
    Work then = work();
    world_.on_loop([this, then = std::move(then), view = replica_.view(), wake_at = replica_.wake_at(),
                    messages = replica_.take_messages(), shortage = database_.shortage().value_or(""),
                    failed = database_.fatal_fault().has_value()]() mutable {
      --queued_;
      std::vector<Work> awaiting = std::exchange(awaiting_writer_, {});
      for (store::Message& message : messages) send_(message.to, RaftFrame{std::move(message.bytes)});
      alarm_->set(shortage.empty() ? wake_at : sooner(wake_at, world_.now() + kLookForRoomEvery));
      const bool changed = std::tie(view, shortage, failed) != std::tie(view_, shortage_, failed_);
      std::tie(view_, shortage_, failed_) = std::tie(view, shortage, failed);
      if (then) then();
      if (changed) on_new_view_();
      for (Work& each : awaiting) world_.on_loop(std::move(each));
    });
  });
}

void Storage::tick() {
  run([this] {
    replica_.tick(world_.now());
    return Work();
  });
}

void Storage::receive(MemberId from, RaftFrame frame) {
  if (queued_ >= kQueuedMax || queued_bytes_ >= kQueuedBytesMax) return;
  queued_bytes_ += frame.bytes.size();
  run([this, from, frame = std::move(frame)] {
    replica_.receive(from, frame.bytes, world_.now());
    return Work([this, size = frame.bytes.size()] { queued_bytes_ -= size; });
  });
}

void Storage::propose(Term term, store::Batch batch, std::function<void(Result<store::Index>)> done) {
  run([this, term, batch = std::move(batch), done = std::move(done), had_room = shortage_.empty()] {
    // The step was decided on the belief that there is room, so it must be decided again.
    if (const auto shortage = had_room ? database_.shortage() : std::nullopt)
      return Work(std::bind_front(done, Result<store::Index>(fail(*shortage))));
    return Work(std::bind_front(done, replica_.propose(term, batch, world_.now())));
  });
}

void Storage::assign(MemberId member, std::optional<store::Role> role) {
  run([this, member, role, seen = view_.seats] {
    // The writer runs ahead of the loop. Two changes that are each right for one seating are wrong together.
    if (std::ranges::equal(seen, replica_.view().seats, {}, placing, placing))
      std::ignore = replica_.assign(member, role, world_.now());
    return Work();
  });
}

void Storage::hand_over(MemberId voter) {
  run([this, voter] {
    std::ignore = replica_.hand_over(voter, world_.now());
    return Work();
  });
}

void Storage::load(std::function<void(Result<Replicated>)> done) {
  run([this, done = std::move(done)] {
    return Work(
        [done, state = database_.records().and_then(read_replicated)]() mutable { done(std::move(state)); });
  });
}

void Storage::back_up(std::function<void(Result<std::string>)> done) {
  run([this, done = std::move(done)] {
    return Work([done, archive = database_.records().map(backup_of)]() mutable { done(std::move(archive)); });
  });
}

void Storage::recover(bool dry_run, std::function<void(Result<std::string>)> done) {
  run([this, dry_run, done = std::move(done)] {
    std::string report;
    const auto amend = [&](const auto& records, const auto& seats) -> Result<store::Batch> {
      RecoveryPlan plan = PICKET_TRY(plan_recovery(self_, records, seats));
      report = std::move(plan.report);
      if (dry_run) return fail(Error{"a dry run", ECANCELED});
      return std::move(plan.changes);
    };
    const Result<> outcome = replica_.recover(amend, world_.now());
    const bool reports = outcome || outcome.error().code == ECANCELED;
    return Work(std::bind_front(done, reports ? Result<std::string>(report) : fail(outcome.error())));
  });
}

void Storage::when_free(Work work) {
  if (queued_ == 0) return world_.on_loop(std::move(work));
  awaiting_writer_.push_back(std::move(work));
}

void Storage::write_local(store::Batch batch, std::function<void(Result<>)> done) {
  run([this, batch = std::move(batch), done = std::move(done)] {
    return Work(std::bind_front(done, database_.write_local(batch)));
  });
}

}  // namespace picket::agent
