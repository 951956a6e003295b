#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/text.h"

namespace picket::log {
namespace {

spdlog::logger make_logger() {
  spdlog::logger logger("picket", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
  return logger;
}

spdlog::level::level_enum to_spdlog(Level level) {
  if (level == Level::kError) return spdlog::level::err;
  return level == Level::kWarning ? spdlog::level::warn : spdlog::level::info;
}

}  // namespace

void write(Level level, std::string_view line) {
  static spdlog::logger logger = make_logger();
  logger.log(to_spdlog(level), printable(line));
}

}  // namespace picket::log
