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

void Leadership::become_leader() {
  starting_ = true;
  storage_.load([this](Result<ReplicatedState> state) {
    if (!state) {
      log::error("cannot lead: {}", state.error().message);
      return retry_later();
    }
    // The view is now the one under which the records were read.
    starting_ = false;
    if (!storage_.view().serving) return;
    log::info("leading the mesh in term {}", storage_.view().term);
    leader_ = std::make_unique<Leader>(loop_, network_, storage_, latencies_, std::move(*state), setup_);
  });
}

void Leadership::retry_later() {
  starting_ = true;
  retry_->set(loop_.now() + kRetryLeadingAfter);
}

void Leadership::step_down() {
  log::info("no longer leading the mesh");
  leader_.reset();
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
