#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace picket::platform {

// Owns a descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Fd();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

struct Pipe {
  Fd read;  // Does not block.
  Fd write;

  static Result<Pipe> open();
};

// A pseudo-terminal. Reads of the master do not block.
struct Terminal {
  Fd master;
  Fd slave;

  static Result<Terminal> open();
  static Result<Terminal> of(Fd master);
};

// Close-on-exec, and private if it is created.
Result<Fd> open_file(const std::string& path, int flags);
// A memfd, for content that must reach no disk and no command line.
Result<Fd> memory_file(std::string_view content = {});
Result<std::string> read_all(const Fd& file);
Result<std::string> read_file(const std::string& path);
// Empty if it cannot be read.
std::string read_link(const std::string& path);
// One write to an existing file, which is how files in /proc and /sys take a setting.
Result<> write_setting(const std::string& path, std::string_view value);
bool exists(const std::string& path);

// Sets the mode whatever the umask, and also if the directory is already there.
Result<> make_directory(const std::string& path, mode_t mode);
Result<std::vector<std::string>> list_subdirectories(const std::string& path);

// For a forked process that will not exec: closes every descriptor but these and the standard three.
void close_all_but(const std::vector<int>& kept);

}  // namespace picket::platform
