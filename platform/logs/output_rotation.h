#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "platform/linux/file.h"
#include "platform/spec/pod.h"

// A container's output, in rotating files named <prefix>.<number>. A new file begins when the last is full,
// and under each new monitor. The oldest are deleted so that together they hold at most twice kMaxOutputFile.
namespace picket::platform {

constexpr std::size_t kMaxOutputFile = 10 << 20;
constexpr std::size_t kMaxOutputChunk = 16 << 10;

class OutputWriter {
 public:
  explicit OutputWriter(std::string prefix, bool losing = false)
      : prefix_(std::move(prefix)), losing_(losing) {}

  // Drops output that the disk refuses, since a pod must not stall on a full disk, and marks the next chunk
  // as following a loss.
  void append(Stream stream, WallTime at, std::string_view bytes);
  [[nodiscard]] bool is_losing() const { return losing_; }
  // Where the next output will be read from.
  [[nodiscard]] OutputCursor end() const;

  // These leave a gap, which a reader is told of.
  void drop_oldest_file();
  void drop_all();

  // Takes or renews a reader's lease. A lease with no reader id reserves the output for the first reader to
  // come.
  void hold(OutputHold hold, Instant now);
  // Set while more output would soon rotate away what a reader has a lease on: when the first such lease
  // expires.
  [[nodiscard]] std::optional<Instant> held_until(Instant now) const;

 private:
  struct Lease {
    OutputCursor from;
    Instant until;
  };

  Result<> begin_file();
  void drop_down_to(std::size_t size);

  std::string prefix_;
  bool losing_;
  Fd file_;
  std::size_t size_ = 0;
  std::size_t older_size_ = 0;  // The total size of the earlier files.
  OutputCursor file_start_;
  std::map<ReaderId, Lease> leases_;
};

struct OutputSize {
  Bytes all;
  Bytes oldest;  // What `drop_oldest_file` would free.
  WallTime written_at;
};
OutputSize measure_output(const std::string& prefix);

// No chunks means that all has been read. Leaves `ended` to the caller.
Result<Output> read_output_files(const std::string& prefix, OutputCursor from);

}  // namespace picket::platform
