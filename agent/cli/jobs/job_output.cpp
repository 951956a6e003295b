#include "agent/cli/jobs/job_output.h"

#include <fmt/core.h>

#include "agent/cli/common/terminal.h"
#include "base/text.h"

namespace picket::agent {
namespace {

// A longer line is broken, so that output with no newlines takes bounded memory.
constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20;

}  // namespace

Result<> JobOutput::feed(std::string_view bytes) {
  frames_.feed(bytes);
  while (std::optional<LogFrame> frame = PICKET_TRY(frames_.next())) PICKET_TRY(take(std::move(*frame)));
  if (waits_for_.empty()) {
    progress_.hide();
  } else if (waits_for_pull_) {
    progress_.show(waits_for_);  // As a reason, each new count that did not fit would get a line.
  } else {
    progress_.show("waiting", waits_for_);
  }
  return {};
}

Result<> JobOutput::finish() {
  for (const auto& [channel, rest] : std::exchange(unfinished_, {})) {
    if (!rest.empty()) PICKET_TRY(write_lines(channel, rest + '\n'));
  }
  return {};
}

Result<> JobOutput::take(LogFrame frame) {
  switch (frame.type) {
    case FrameType::kStdout:
    case FrameType::kStderr:
      break;
    case FrameType::kPulling:
      pull_announced_ = true;
      return {};
    case FrameType::kWaiting:
      waits_for_ = std::move(frame.bytes);
      waits_for_pull_ = std::exchange(pull_announced_, false);
      return {};
    case FrameType::kDelayed:
      if (isatty(err_) == 0) remark("waiting: " + frame.bytes);
      return {};
    case FrameType::kLost:
      incomplete_ = true;
      [[fallthrough]];
    case FrameType::kNotice:
      remark(frame.source == kNoSource ? frame.bytes : fmt::format("{}: {}", frame.source, frame.bytes));
      return {};
    case FrameType::kExit:
      exit_status_ = parse_integer<std::uint8_t>(frame.bytes).value_or(1);
      return {};
    case FrameType::kError:
      return fail(std::move(frame.bytes));
  }

  const Channel channel{std::move(frame.source), frame.type};
  if (style_ == Style::kExact) return write_lines(channel, frame.bytes);
  std::string& text = unfinished_[channel];
  const std::size_t last = frame.bytes.rfind('\n');
  if (last != std::string::npos) {
    PICKET_TRY(write_lines(channel, text + frame.bytes.substr(0, last + 1)));
    text = frame.bytes.substr(last + 1);
  } else {
    text += frame.bytes;
  }
  return text.size() > kMaxLineBytes ? write_lines(channel, std::exchange(text, {}) + '\n') : Result<>();
}

Result<> JobOutput::write_lines(const Channel& channel, std::string_view lines) const {
  std::string labelled;
  if (style_ == Style::kLabelled) {
    const std::string label = fmt::format("[{}] ", printable(channel.first));
    for (const char byte : lines) {
      if (labelled.empty() || labelled.back() == '\n') labelled += label;
      labelled += byte;
    }
    lines = labelled;
  }
  const bool apart = channel.second == FrameType::kStderr && style_ != Style::kLabelled;
  if (!write_all(apart ? err_ : out_, lines)) return fail(Error::from_errno("cannot write the output"));
  return {};
}

void JobOutput::remark(const std::string& text) const {
  write_all(err_, "picket: " + printable(text) + '\n');
}

}  // namespace picket::agent
