#pragma once

#include "agent/http/message.h"
#include "agent/protocol/service.h"

namespace picket::agent {

// The caller's end of one command or connection in a pod, on any node. One call for input and one for output
// are under way at a time, and each waits for the side that it feeds.
class NodeSession : public std::enable_shared_from_this<NodeSession> {
 public:
  // None is called after release() or `on_end`.
  struct Handlers {
    std::function<void()> on_opened;
    std::function<void(const platform::ExecAnswer&, std::function<void()> read_more)> on_output;
    std::function<void()> on_written;  // The node has taken input.
    std::function<void(const sched::Verdict<std::int32_t>&)> on_end;
  };

  NodeSession(std::shared_ptr<RequestHandler> calls, sched::NodeName node, sched::PlacementId task,
              std::shared_ptr<Responder> responder)
      : calls_(std::move(calls)),
        node_(std::move(node)),
        task_(std::move(task)),
        responder_(std::move(responder)) {}

  NodeSession(Service& service, sched::NodeName node, sched::PlacementId task,
              std::shared_ptr<Responder> responder)
      : NodeSession({std::shared_ptr<void>(), &service}, std::move(node), std::move(task),
                    std::move(responder)) {}

  void open(const platform::ExecOpen& wanted, Handlers handlers);
  // Starts the command, and reads its output from then on. A second call does nothing.
  void start();
  // These three only gather input, which flush() then sends.
  void write(std::string_view bytes);
  void resize(platform::TerminalSize size) { input_.size = size; }
  void close_input();
  void flush();
  [[nodiscard]] bool is_input_closed() const { return input_.last; }
  [[nodiscard]] bool is_full() const { return !over_ && input_.bytes.size() >= platform::kMaxExecPiece; }
  // Call every second, so that the node keeps the session while its output waits.
  void renew();
  // If this call is lost, the session lapses.
  void release();

 private:
  using Answer = platform::ExecAnswer;
  using Clock = std::chrono::steady_clock;

  void call(const platform::ExecStep& step, void (NodeSession::*then)(const Answer&));
  void on_opened(const Answer& answer);
  void read_output();
  void on_output(const Answer& answer);
  void on_written(const Answer& answer);
  void on_renewed(const Answer& /*none*/) { renewing_ = false; }
  void end(const sched::Verdict<std::int32_t>& outcome);

  const std::shared_ptr<RequestHandler> calls_;
  const sched::NodeName node_;
  const sched::PlacementId task_;
  const std::shared_ptr<Responder> responder_;  // For its timers.
  Handlers handlers_;
  platform::ExecId session_;
  Clock::time_point heard_at_ = Clock::now();
  bool started_ = false;
  bool renewing_ = false;
  bool over_ = false;

  platform::Bytes read_;
  bool reading_ = false;

  platform::ExecWrite input_;  // All that the node has yet to take.
  bool close_unsent_ = false;
  bool writing_ = false;
};

// For a handler that must not keep its owner alive.
template <class Owner, class... Given, class... Bound>
auto while_alive(std::weak_ptr<Owner> owner, void (Owner::*member)(Given...), Bound... bound) {
  return [owner = std::move(owner), member, bound...](auto&&... rest) {
    if (const auto self = owner.lock())
      std::invoke(member, *self, bound..., std::forward<decltype(rest)>(rest)...);
  };
}

}  // namespace picket::agent
