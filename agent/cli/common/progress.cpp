#include "agent/cli/common/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <utility>

#include "agent/cli/common/terminal.h"
#include "base/text.h"
#include "sched/model/descriptor.h"

namespace picket::agent {

void Progress::show(std::string_view activity, std::string_view reason) {
  const auto waited = std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - began_);
  winsize size{};
  if (waited < kRefreshInterval || ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0) return;
  if (const pid_t front = tcgetpgrp(STDERR_FILENO); front > 0 && front != getpgrp()) return;

  // A serial console has no size. The margin is for an echoed ^C, which must not wrap.
  constexpr std::size_t kMargin = 3;
  const std::size_t width = (size.ws_col > kMargin ? std::size_t{size.ws_col} : 80) - kMargin;
  std::string line = printable(fmt::format("[{}] {}", sched::age_text(waited), activity));
  if (!reason.empty()) {
    const std::string whole = fmt::format("{}: {}", line, printable(reason));
    if (whole.size() <= width) {
      line = whole;
    } else if (std::exchange(told_, reason) != reason) {
      print_error(fmt::format("{}: {}", activity, reason));
    }
  }
  draw_status_line(whole_characters(line, width));
  shown_ = true;
}

void Progress::hide() {
  if (std::exchange(shown_, false)) draw_status_line("");
}

}  // namespace picket::agent
