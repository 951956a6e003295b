#pragma once

#include <cstdint>
#include <utility>

#include "base/byte_count.h"
#include "sched/model/step.h"

namespace picket::sched {

// Bounds the time and the memory of one step. Work that can wait asks is_spent() before each piece, and what
// is left over goes on in the next step.
class StepBudget {
 public:
  // With no `time_is_up`, the step has no bounds.
  void begin(TimeIsUp time_is_up) { *this = StepBudget(std::move(time_is_up)); }
  void end() { time_is_up_ = nullptr; }

  // For each change, and for the configs that go to a node with a pod. All of a step's are in memory
  // together.
  void note(ByteCount size) { used_ += std::max(size, kBytesMax / kChangesMax); }

  [[nodiscard]] ByteCount used() const { return used_; }
  // Once true, it stays so for the step. The first answer is false, so that every step makes progress.
  bool is_spent() {
    if (time_is_up_ && !spent_ && std::exchange(asked_, true)) spent_ = used_ >= kBytesMax || time_is_up_();
    return spent_;
  }
  // Whether the current or the latest step has left work undone.
  [[nodiscard]] bool was_spent() const { return spent_; }

  StepBudget() = default;

 private:
  static constexpr ByteCount kBytesMax = mebibytes(4);
  static constexpr std::int64_t kChangesMax = 512;

  explicit StepBudget(TimeIsUp time_is_up) : time_is_up_(std::move(time_is_up)) {}

  TimeIsUp time_is_up_;
  ByteCount used_;
  bool asked_ = false;
  bool spent_ = false;
};

}  // namespace picket::sched
