#include "agent/api/logs/log_frames.h"

#include <fmt/core.h>

#include "base/text.h"

namespace picket::agent {

std::string LogFrame::text() const {
  return fmt::format("{} {} {}\n{}", name_of(type), source, bytes.size(), bytes);
}

void FrameReader::feed(std::string_view bytes) {
  pending_.erase(0, std::exchange(taken_, 0));
  pending_ += bytes;
}

Result<std::optional<LogFrame>> FrameReader::next() {
  while (true) {
    const std::string_view rest = std::string_view(pending_).substr(taken_);
    const std::size_t line_end = rest.find('\n');
    if (line_end == std::string_view::npos) return std::nullopt;
    const std::vector<std::string_view> words = split(rest.substr(0, line_end), ' ');
    const auto length = words.size() == 3 ? parse_integer<std::size_t>(words[2]) : std::nullopt;
    if (!length) return fail("the agent sent a malformed frame");
    if (rest.size() - line_end - 1 < *length) return std::nullopt;
    taken_ += line_end + 1 + *length;
    if (const auto type = named<FrameType>(words[0])) {
      return LogFrame{*type, std::string(words[1]), std::string(rest.substr(line_end + 1, *length))};
    }
  }
}

}  // namespace picket::agent
