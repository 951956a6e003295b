#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/schema.h"

// A job's log on the wire: a line, "TYPE SOURCE LENGTH", and then that many bytes.
namespace picket::agent {

inline constexpr const char* kFramesType = "application/vnd.picket.frames";
inline constexpr const char* kNoSource = "-";

enum class FrameType : std::uint8_t {
  kStdout,
  kStderr,
  kWaiting,
  kNotice,
  kExit,
  kError,
  kDelayed,
  kLost,
  kPulling,  // Empty. The next kWaiting frame is the progress of an image pull.
};
constexpr auto names(FrameType) {
  return spellings("stdout", "stderr", "waiting", "notice", "exit", "error", "delayed", "lost", "pulling");
}

struct LogFrame {
  FrameType type = FrameType::kStdout;
  std::string source;
  std::string bytes;

  [[nodiscard]] std::string text() const;
  bool operator==(const LogFrame&) const = default;
};

class FrameReader {
 public:
  void feed(std::string_view bytes);
  // Returns nothing until a whole frame has arrived. Frames of an unknown type are skipped.
  Result<std::optional<LogFrame>> next();

 private:
  std::string pending_;
  std::size_t taken_ = 0;
};

}  // namespace picket::agent
