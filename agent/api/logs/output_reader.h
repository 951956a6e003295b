#pragma once

#include <deque>
#include <optional>

#include "agent/protocol/node_requests.h"

namespace picket::agent {

ReaderId new_reader_id();

// Of a container or an init container. Null if the pod has none for it.
const sched::ContainerStatus* status_of_container(const sched::PodStatus& pod,
                                                  const sched::ContainerName& name);

enum class Runs : std::uint8_t { kAll, kLatest, kPrevious };

// Narrows `read` to those runs of its container, as kubectl means them. False if there is no such run.
bool choose_runs(Runs runs, const sched::PodStatus& status, ReadOutput& read);

// A cursor in one container's output. For a tail it first reads to the end, remembering only where each piece
// began, and then goes back, so a tail of any length needs the memory of one piece.
class OutputReader {
 public:
  OutputReader(ReadOutput start, std::optional<std::uint64_t> tail_lines, bool follows)
      : request_(std::move(start)), follows_(follows), tail_lines_(tail_lines) {}

  [[nodiscard]] ReadOutput request() const;
  // Takes the response to request(), and returns the part to show. A gap or a loss is reported only if it
  // falls within what the reader asked for.
  Output take(Output output);

  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] bool caught_up() const { return caught_up_; }

 private:
  struct Piece {
    OutputCursor start;
    std::uint64_t newlines = 0;
    std::optional<WallTime> resumes_at;  // If a gap comes before the piece: the time of its first chunk.
  };

  // Returns true once the tail is known to begin in this piece.
  bool seek_tail(const Output& output);

  ReadOutput request_;
  bool follows_;
  // The end of the output at the first read. A pod may write faster than it is read.
  OutputCursor first_end_;
  bool ended_ = false;
  bool caught_up_ = false;

  std::optional<std::uint64_t> tail_lines_;  // Until the tail is found.
  std::deque<Piece> pieces_;
  std::uint64_t newlines_ = 0;  // In `pieces_`.
  bool mid_line_ = false;
  std::uint64_t lines_to_skip_ = 0;
  std::optional<WallTime> known_gap_;  // `resumes_at` of the piece in which the tail begins.
};

}  // namespace picket::agent
