#pragma once

#include <poll.h>

#include <optional>
#include <vector>

#include "platform/linux/event_loop.h"
#include "platform/spec/exec_call.h"

// Standard input, for an exec's command or for a container's own program.
namespace picket::platform {

// The read end blocks, and the write end does not.
Result<Pipe> open_input_pipe();
// Writes as much of `piece` past `written` as fits, and returns whether all is written. Bytes for a reader
// that has gone are dropped. Closes `pipe` after the last piece.
bool pass_input(const ExecWrite& piece, Fd& pipe, Bytes& written);

// The monitor's side of a container's input. The monitor keeps the offset, so that an agent's restart neither
// loses a byte nor repeats one.
class ContainerInput {
 public:
  // For a new run. Returns the end that the container reads.
  Result<Fd> open();
  // The same, for a container that reads a terminal.
  void open_terminal(const Fd& master);
  // The container has ended, and further input is dropped.
  void close();
  // The pipe closed with an earlier monitor, so further input is refused.
  void lose() { lost_ = true; }

  // The monitor answers on `reply` when the container has taken the piece. Replaces a piece that still waits.
  void offer(ExecWrite piece, Fd reply, bool asks_offset = false);
  void renew_lease(Instant now) { lease_ends_at_ = now + kInputLease; }
  void advance();
  // Returns true once, if the container has read all that it was sent, and the sender's lease has run out.
  bool is_newly_abandoned(Instant now);
  // Adds a descriptor to poll, and returns when the lease must be checked.
  Instant watch(std::vector<pollfd>& watched) const;
  // Whether input has begun and not ended. The container would then mistake the monitor's death for the end
  // of its input.
  [[nodiscard]] bool is_part_way() const { return pipe_ && (written_ || lease_ends_at_); }

 private:
  void answer(std::string_view text);
  void answer_taken();
  void begin_run(Fd writable);

  Fd pipe_;
  Bytes written_;
  std::optional<Instant> lease_ends_at_;
  bool opened_ = false;
  bool ended_ = false;
  bool lost_ = false;
  ExecWrite piece_;
  bool asks_offset_ = false;
  Fd reply_;
};

// The agent's side: calls `done` with the monitor's answer, or after a second with none.
void await_input_answer(EventLoop& loop, Fd reply, OnExecAnswer done);

}  // namespace picket::platform
