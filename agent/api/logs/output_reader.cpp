#include "agent/api/logs/output_reader.h"

#include <algorithm>
#include <random>

namespace picket::agent {

ReaderId new_reader_id() {
  std::random_device random;
  return ReaderId(std::uniform_int_distribution<std::uint64_t>(1)(random));
}

const sched::ContainerStatus* status_of_container(const sched::PodStatus& pod,
                                                  const sched::ContainerName& name) {
  for (const auto* list : {&pod.init_containers, &pod.containers}) {
    const auto found = std::ranges::find(*list, name, &sched::ContainerStatus::name);
    if (found != list->end()) return &*found;
  }
  return nullptr;
}

bool choose_runs(Runs runs, const sched::PodStatus& status, ReadOutput& read) {
  if (runs == Runs::kAll) return true;
  const sched::ContainerStatus* found = status_of_container(status, read.container);
  if (found == nullptr) return runs == Runs::kLatest;
  read.from = OutputCursor(found->run_from.value);
  // While it waits for a restart, its latest run is the previous one too.
  if (runs == Runs::kLatest || (found->state.waiting && found->last_state.terminated)) return true;
  read.until = std::exchange(read.from, OutputCursor(found->previous_run_from.value));
  return found->restarts > 0;
}

ReadOutput OutputReader::request() const {
  ReadOutput request = request_;
  request.wait = follows_ && !tail_lines_;
  return request;
}

Output OutputReader::take(Output output) {
  if (request_.until && request_.from >= *request_.until) output.gap = false;
  if (!first_end_) first_end_ = output.end;
  const bool to_show = !tail_lines_ || seek_tail(output);
  if (!tail_lines_ && first_end_ && !follows_ && !request_.until) request_.until = first_end_;
  if (!to_show) return {};
  // A gap that the search for the tail did not see has taken the lines that were counted.
  const std::optional<WallTime> known_gap = std::exchange(known_gap_, std::nullopt);
  if (output.gap && (output.chunks.empty() || output.chunks.front().at != known_gap)) lines_to_skip_ = 0;
  output.gap &= lines_to_skip_ == 0;
  ended_ = output.ended || (request_.until && output.next >= *request_.until);
  caught_up_ = output.chunks.empty() && output.next == request_.from;
  request_.from = output.next;
  for (OutputChunk& chunk : output.chunks) {
    chunk.after_loss &= lines_to_skip_ == 0;
    std::size_t skipped = 0;
    while (lines_to_skip_ > 0 && skipped < chunk.bytes.size()) {
      if (chunk.bytes[skipped++] == '\n') --lines_to_skip_;
    }
    chunk.bytes.erase(0, skipped);
  }
  std::erase_if(output.chunks, [](const OutputChunk& chunk) { return chunk.bytes.empty(); });
  return output;
}

bool OutputReader::seek_tail(const Output& output) {
  Piece piece{request_.from};
  if (output.gap && !output.chunks.empty()) piece.resumes_at = output.chunks.front().at;
  for (const OutputChunk& chunk : output.chunks) {
    piece.newlines += static_cast<std::uint64_t>(std::ranges::count(chunk.bytes, '\n'));
    if (!chunk.bytes.empty()) mid_line_ = chunk.bytes.back() != '\n';
  }
  pieces_.push_back(piece);
  newlines_ += piece.newlines;
  while (newlines_ - pieces_.front().newlines > *tail_lines_) {
    newlines_ -= pieces_.front().newlines;
    pieces_.pop_front();
  }
  request_.from = output.next;
  const bool at_end = output.ended || output.next == piece.start || (first_end_ && output.next >= first_end_);
  if (!at_end) return false;

  first_end_ = std::max(first_end_, output.next);
  if (*tail_lines_ > 0) {
    const std::uint64_t lines = newlines_ + (mid_line_ ? 1 : 0);
    lines_to_skip_ = lines - std::min(lines, *tail_lines_);
    request_.from = pieces_.front().start;
    known_gap_ = pieces_.front().resumes_at;
  }
  tail_lines_.reset();
  // To read this piece again would take a round trip, in which a fast writer could push it out.
  return std::exchange(pieces_, {}).size() == 1 && lines_to_skip_ > 0;
}

}  // namespace picket::agent
