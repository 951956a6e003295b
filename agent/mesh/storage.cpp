#include "agent/mesh/storage.h"

namespace picket::agent {
namespace {

// Behind a stalled disk, further Raft messages are dropped as a network might drop them.
constexpr std::size_t kQueuedMax = 256;

}  // namespace

Storage::Storage(World& world, store::Database& database, MemberId self, SendFrame send, Work on_new_view)
    : world_(world),
      send_(std::move(send)),
      on_new_view_(std::move(on_new_view)),
      alarm_(world.alarm([this] { tick(); })),
      database_(database),
      replica_(database, {.self = self, .seed = static_cast<std::uint32_t>(world.random())}, world.now()) {
  tick();
}

void Storage::run(std::function<Work()> work) {
  ++queued_;
  world_.on_writer([this, work = std::move(work)] {
    Work then = work();
    world_.on_loop([this, then = std::move(then), view = replica_.view(), wake_at = replica_.wake_at(),
                    messages = replica_.take_messages()]() mutable {
      --queued_;
      for (store::Message& message : messages) send_(message.to, RaftFrame{std::move(message.bytes)});
      alarm_->set(wake_at);
      const bool changed = view != std::exchange(view_, view);
      if (then) then();
      if (changed) on_new_view_();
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
  if (queued_ >= kQueuedMax) return;
  run([this, from, frame = std::move(frame)] {
    replica_.receive(from, frame.bytes, world_.now());
    return Work();
  });
}

void Storage::propose(Term term, store::Batch batch, std::function<void(Result<store::Index>)> done) {
  run([this, term, batch = std::move(batch), done = std::move(done)] {
    return Work(std::bind_front(done, replica_.propose(term, batch, world_.now())));
  });
}

void Storage::assign(MemberId member, std::optional<store::Role> role) {
  run([this, member, role] {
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

void Storage::write_local(store::Batch batch, std::function<void(Result<>)> done) {
  run([this, batch = std::move(batch), done = std::move(done)] {
    return Work(std::bind_front(done, database_.write_local(batch)));
  });
}

}  // namespace picket::agent
