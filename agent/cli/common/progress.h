#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "base/time.h"

namespace picket::agent {

// One line on standard error that says what a long wait is for, and is erased afterwards. Nothing is written
// unless standard error is a terminal with this process in the foreground. Other output replaces the line.
class Progress {
 public:
  // Call show() this often, to keep the clock on the line going. A shorter wait shows nothing.
  static constexpr Duration kRefreshInterval{500};

  Progress() = default;
  Progress(const Progress&) = delete;
  ~Progress() { hide(); }

  // "[12s] ACTIVITY: REASON". A reason that does not fit is printed above the line, whole and once.
  void show(std::string_view activity, std::string_view reason = {});
  void hide();

 private:
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::string told_;
  bool shown_ = false;
};

}  // namespace picket::agent
