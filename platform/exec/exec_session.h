#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "platform/exec/exec_fds.h"
#include "platform/linux/event_loop.h"
#include "platform/spec/exec_call.h"

namespace picket::platform {

// The agent's side of one exec on this node. It buffers one chunk each way and leaves the rest in the
// kernel's pipes, so a slow reader at either end makes the writer wait.
class ExecSession {
 public:
  struct Owner {
    std::function<Result<>(const ExecFds&)> start;  // Passes the command's descriptors to the pod's monitor.
    std::function<void()> on_expiry;                // May destroy the session.
    std::function<Result<Fd>()> connect;            // Takes the place of `start` for a session with a port.
  };

  static Result<std::unique_ptr<ExecSession>> open(EventLoop& loop, const ExecOpen& wanted, Owner owner);
  ExecSession(EventLoop& loop, Owner owner) : loop_(loop), owner_(std::move(owner)) {}
  ExecSession(const ExecSession&) = delete;
  ~ExecSession() { unwatch_all(); }

  void write(ExecWrite piece, OnExecAnswer done);
  void read(Bytes from, OnExecAnswer done);
  void renew();
  // Answers the waiting calls with empty results.
  void answer_waiting_calls();

 private:
  struct Waiter {
    OnExecAnswer done;
    Instant until;

    explicit operator bool() const { return done != nullptr; }
    void answer(Result<ExecAnswer> answer);
  };

  Result<> open_pipes();
  Result<> open_terminal();
  Result<> open_connection();
  void serve();
  void receive_exit();
  void gather_output();
  [[nodiscard]] bool is_drained() const;
  [[nodiscard]] Bytes held_size() const;
  void await();
  void unwatch_all();

  EventLoop& loop_;
  const Owner owner_;
  ExecFds ours_;
  ExecFds theirs_;  // Until the command starts.
  Fd terminal_;
  Fd connection_;
  Instant expires_at_;
  EventLoop::Timer timer_;

  Waiter writer_;
  ExecWrite input_;
  Bytes written_;

  Waiter reader_;
  ExecAnswer held_;  // Output that is kept until a read from a later offset shows that the caller has it.
  Bytes held_from_;

  std::optional<Result<std::int32_t>> outcome_;
  Instant ended_at_;
  Bytes read_at_end_;
};

}  // namespace picket::platform
