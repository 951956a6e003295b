#include "agent/daemon/leadership.h"

#include "base/log.h"

namespace picket::agent {
namespace {

constexpr Duration kRetryLeadingAfter{250};
constexpr Duration kSuccessorWithin{2'000};

}  // namespace

Leadership::Leadership(EventLoop& loop, Network& network, Storage& storage, Leader::Setup setup,
                       Work on_stepped_down)
    : loop_(loop),
      network_(network),
      storage_(storage),
      setup_(std::move(setup)),
      on_stepped_down_(std::move(on_stepped_down)),
      retry_(loop.timer([this] {
        starting_ = false;
        on_new_view();
      })) {
  setup_.on_failed = [this] {
    step_down();
    retry_later();
  };
}

void Leadership::on_new_view() {
  const store::View& view = storage_.view();
  if (view.leader && view.leader != setup_.self) finish_hand_over();
  if (leader_ && (!view.serving || view.term != leader_->term())) step_down();
  if (leader_) {
    leader_->on_new_view();
  } else if (view.serving && !starting_) {
    become_leader();
  }
}

// Not on the writer's thread, where a long load would keep Raft from sending heartbeats. No record changes in
// this term before there is a Leader.
void Leadership::become_leader() {
  starting_ = true;
  awaiting_load_.emplace();
  loop_.post_read([this, term = storage_.view().term, data_dir = storage_.data_dir(),
                   seed = sched::Seed{loop_.random(), loop_.random()}] {
    loop_.post([this, term, state = load_state(data_dir, seed, {loop_.now(), loop_.wall_time()})] {
      on_loaded(term, state);
    });
  });
}

void Leadership::on_loaded(Term term, const Result<std::shared_ptr<LoadedState>>& state) {
  for (Work& each : std::exchange(*awaiting_load_, {})) loop_.post(std::move(each));
  awaiting_load_.reset();
  if (!state) {
    log::error("cannot lead: {}", state.error().message);
    // The writer reads the same records, and so finds any damage.
    storage_.verify();
    return retry_later();
  }
  starting_ = false;
  if (!storage_.view().serving || storage_.view().term != term) return loop_.post([this] { on_new_view(); });
  log::info("leading the mesh in term {}", term);
  leader_ = std::make_unique<Leader>(loop_, network_, storage_, latencies_, std::move(**state), setup_);
}

bool Leadership::after_loading(const Work& then) {
  if (awaiting_load_) awaiting_load_->push_back(then);
  return awaiting_load_.has_value();
}

void Leadership::retry_later() {
  starting_ = true;
  retry_->set(loop_.now() + kRetryLeadingAfter);
}

void Leadership::step_down() {
  log::info("no longer leading the mesh");
  leader_.reset();
  loop_.trim_heap();
  on_stepped_down_();
}

void Leadership::hand_over(Work done) {
  if (!leader_ || !leader_->hand_over()) return loop_.post(std::move(done));
  on_handed_over_ = std::move(done);
  hand_over_deadline_ = loop_.timer([this] { finish_hand_over(); });
  hand_over_deadline_->set(loop_.now() + kSuccessorWithin);
}

// Not as soon as this member is deposed, since its successor may need its vote.
void Leadership::finish_hand_over() {
  if (on_handed_over_) std::exchange(on_handed_over_, nullptr)();
}

}  // namespace picket::agent
