#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/text.h"

namespace picket::log {
namespace {

// The variable alone is not enough: it is inherited by programs whose standard error goes elsewhere.
bool goes_to_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat file{};
  return stream != nullptr && fstat(STDERR_FILENO, &file) == 0 &&
         fmt::format("{}:{}", file.st_dev, file.st_ino) == stream;
}

int syslog_priority(Level level) {
  if (level == Level::kError) return 3;
  return level == Level::kWarning ? 4 : 6;
}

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
  // The journal keeps the time itself, and takes the level from a prefix.
  if (static const bool journal = goes_to_journal(); journal) {
    std::fputs(fmt::format("<{}>{}\n", syslog_priority(level), printable(line)).c_str(), stderr);
    return;
  }
  static spdlog::logger logger = make_logger();
  logger.log(to_spdlog(level), printable(line));
}

}  // namespace picket::log
