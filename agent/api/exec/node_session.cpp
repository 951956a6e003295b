#include "agent/api/exec/node_session.h"

namespace picket::agent {

void NodeSession::open(const platform::ExecOpen& wanted, Handlers handlers) {
  handlers_ = std::move(handlers);
  call(wanted, &NodeSession::on_opened);
}

// Repeats it for as long as the node would keep the session.
void NodeSession::call(const platform::ExecStep& step, void (NodeSession::*then)(const Answer&)) {
  static constexpr Duration kCallAgainAfter{250};
  if (over_) return;
  calls_->ask(Exec{node_, task_, session_, step}, [self = shared_from_this(), step, then](Reply<Exec> reply) {
    if (!reply) {
      if (!is_retryable(reply.error()) || !self->session_ ||
          Clock::now() - self->heard_at_ > platform::kExecLease)
        return self->end(fail(reply.error()));
      return self->responder_->after(kCallAgainAfter, std::bind_front(&NodeSession::call, self, step, then));
    }
    self->heard_at_ = Clock::now();
    std::invoke(then, *self, reply->answer);
  });
}

void NodeSession::on_opened(const Answer& answer) {
  session_ = answer.session;
  if (over_) return release();
  flush();
  handlers_.on_opened();
}

void NodeSession::start() {
  if (!std::exchange(started_, true)) read_output();
}

void NodeSession::read_output() {
  reading_ = true;
  call(platform::ExecRead{read_}, &NodeSession::on_output);
}

void NodeSession::on_output(const Answer& answer) {
  reading_ = false;
  if (over_) return;
  if (answer.exit_code) return end(*answer.exit_code);
  read_.value += std::ssize(answer.out) + std::ssize(answer.err);
  handlers_.on_output(answer, std::bind_front(&NodeSession::read_output, shared_from_this()));
}

void NodeSession::write(std::string_view bytes) {
  if (!over_ && !input_.last) input_.bytes += bytes;
}

void NodeSession::close_input() { close_unsent_ |= !std::exchange(input_.last, true); }

void NodeSession::flush() {
  if (!session_ || writing_ || (input_.bytes.empty() && !input_.size && !close_unsent_)) return;
  writing_ = true;
  close_unsent_ = false;
  const platform::ExecWrite piece = input_;
  input_.size.reset();
  call(piece, &NodeSession::on_written);
}

// What the node has not taken goes again, and any close with it.
void NodeSession::on_written(const Answer& answer) {
  writing_ = false;
  if (over_) return;
  input_.bytes.erase(0, static_cast<std::size_t>(answer.written.value - input_.at.value));
  input_.at = answer.written;
  flush();
  handlers_.on_written();
}

void NodeSession::renew() {
  if (session_ && !reading_ && !std::exchange(renewing_, true))
    call(platform::ExecRenew(), &NodeSession::on_renewed);
}

void NodeSession::end(const sched::Verdict<std::int32_t>& outcome) {
  if (over_) return;
  release();
  handlers_.on_end(outcome);
}

void NodeSession::release() {
  over_ = true;
  if (session_)
    calls_->ask(Exec{node_, task_, std::exchange(session_, {}), platform::ExecEnd()},
                [](const Reply<Exec>&) {});
}

}  // namespace picket::agent
