#pragma once

#include <deque>
#include <optional>

#include "agent/protocol/node_requests.h"

namespace picket::agent {

enum class Runs : std::uint8_t { kAll, kLatest, kPrevious };

// Narrows `read` to those runs of its container, as kubectl means them. False if there is no such run.
bool choose_runs(Runs runs, const sched::PodStatus& status, ReadOutput& read);

// Keeps one's place in one container's output. For a tail it first reads to the end, remembering only where
// each piece began, and then goes back: so no size of tail takes more memory than a piece.
class OutputReader {
 public:
  OutputReader(ReadOutput start, std::optional<std::uint64_t> tail_lines, bool follows)
      : request_(std::move(start)), follows_(follows), tail_lines_(tail_lines) {}

  [[nodiscard]] ReadOutput request() const;
  // Takes the answer to request(), and returns what of it is to be shown. A gap or a loss is left in only if
  // the reader asked for what is missing.
  Output take(Output output);

  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] bool caught_up() const { return caught_up_; }

 private:
  struct Piece {
    OutputCursor start;
    std::uint64_t newlines = 0;
    std::optional<WallTime> resumes_at;  // If a gap comes before the piece: the time of its first chunk.
  };

  // True once the tail is found to begin in this very piece.
  bool seek_tail(const Output& output);

  ReadOutput request_;
  bool follows_;
  OutputCursor first_end_;  // As first seen. A pod may write faster than it is read.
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
