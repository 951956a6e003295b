// The part of the agent that gives up the lead, or its place in the mesh.
#include "agent/daemon/agent.h"
#include "base/log.h"

namespace picket::agent {
namespace {

constexpr Duration kSuccessionWithin{2'000};

}  // namespace

void Agent::hand_over(Work done) {
  if (!leader_ || !leader_->hand_over()) return loop_.post(std::move(done));
  on_succeeded_ = std::move(done);
  succession_ = loop_.timer([this] { finish_handing_over(); });
  succession_->set(loop_.now() + kSuccessionWithin);
}

// Not as soon as it is deposed: its successor may need its vote.
void Agent::finish_handing_over() {
  if (on_succeeded_) std::exchange(on_succeeded_, nullptr)();
}

bool Agent::is_own_removal(const Request& request) const {
  const Delete* removal = as_node_removal(request);
  return removal != nullptr && !removal->dry_run && removal->ref.name.text == setup_.facts.name.text;
}

// A leader does not answer a member that it has removed, so the dismissal may be the only answer.
void Agent::leave(Request request, OnReply done) {
  const auto caller = std::make_shared<OnReply>(std::move(done));
  leavers_.push_back(caller);
  forwarder_.ask(std::move(request), [this, caller](Reply reply) {
    if (reply.refusal && reply.refusal->reason != sched::Reason::kTimeout) std::erase(leavers_, caller);
    if (*caller) std::exchange(*caller, nullptr)(std::move(reply));
  });
}

void Agent::take_removal_notice() {
  departure_ = leavers_.empty() ? Departure::kRemoved : Departure::kLeft;
  log::warning("{}; stopping its pods", departure_text());
  leader_.reset();
  runner_.take(leader_session_.term(), {.complete = true});
  for (const std::shared_ptr<OnReply>& caller : std::exchange(leavers_, {})) {
    if (*caller) std::exchange(*caller, nullptr)({});
  }
  if (on_departure_) on_departure_();
}

std::string Agent::departure_text() const {
  return fmt::format("node {} {} the mesh", setup_.facts.name,
                     departure_ == Departure::kLeft ? "has left" : "was removed from");
}

}  // namespace picket::agent
