#include "tests/sim/taps.h"

#include <stdexcept>

#include "base/log.h"

namespace picket::sim {

void tap_log(log::Level level, std::string_view line) asm("__wrap_" PICKET_LOG_SYMBOL);
void tap_check(const char* condition, const char* file, int line) asm("__wrap_" PICKET_CHECK_SYMBOL);

void tap_log(log::Level /*level*/, std::string_view line) {
  if (log_reader != nullptr) (*log_reader)(line);
}

void tap_check(const char* condition, const char* file, int line) {
  throw std::logic_error(fmt::format("{}:{}: expected {}", file, line, condition));
}

}  // namespace picket::sim
