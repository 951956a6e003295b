#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "base/result.h"
#include "base/time.h"

namespace picket::platform {

// Shared between the thread that pulls or imports an image and whoever waits for the image.
class PullProgress {
 public:
  void cancel() { cancelled_ = true; }
  [[nodiscard]] bool cancelled() const { return cancelled_; }
  [[nodiscard]] Result<> check_wanted() const {
    return cancelled_ ? fail(Error{"it was cancelled", ECANCELED}) : Result<>();
  }
  // Sleeps for a short time, and shows why.
  Result<> pause(std::string progress, Duration length) {
    set_progress(std::move(progress));
    std::this_thread::sleep_for(length);
    return check_wanted();
  }

  void set_progress(std::string progress) {
    const std::scoped_lock lock(mutex_);
    progress_ = std::move(progress);
  }
  // Empty until a slow step begins.
  [[nodiscard]] std::string progress() const {
    const std::scoped_lock lock(mutex_);
    return progress_;
  }

 private:
  std::atomic<bool> cancelled_ = false;
  mutable std::mutex mutex_;
  std::string progress_;
};

}  // namespace picket::platform
