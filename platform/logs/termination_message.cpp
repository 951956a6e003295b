#include "platform/logs/termination_message.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "platform/linux/file.h"

namespace picket::platform {
namespace {

constexpr std::size_t kMaxMessageBytes = 4096;
constexpr std::size_t kMaxPodMessageBytes = 12 << 10;
constexpr std::size_t kMaxTailBytes = 2048;
constexpr int kMaxTailLines = 80;

std::string_view last_bytes(std::string_view text, std::size_t count) {
  return text.substr(text.size() - std::min(text.size(), count));
}

}  // namespace

std::string read_termination_message(const std::string& path, std::size_t containers) {
  const Result<Fd> file = open_file(path, O_RDONLY);
  if (!file) return "";
  std::string text(std::min(kMaxMessageBytes, kMaxPodMessageBytes / containers), '\0');
  const off_t from = std::max<off_t>(lseek(file->get(), 0, SEEK_END) - std::ssize(text), 0);
  text.resize(
      static_cast<std::size_t>(std::max<ssize_t>(pread(file->get(), text.data(), text.size(), from), 0)));
  return text;
}

void OutputTail::append(std::string_view bytes) {
  bytes_ += last_bytes(bytes, kMaxTailBytes);
  bytes_ = std::string(last_bytes(bytes_, kMaxTailBytes));
}

std::string OutputTail::text(std::size_t containers) const {
  std::string_view tail = last_bytes(bytes_, kMaxPodMessageBytes / containers);
  auto lines = std::ranges::count(tail, '\n') + (tail.ends_with('\n') ? 0 : 1);
  for (; lines > kMaxTailLines; --lines) tail.remove_prefix(tail.find('\n') + 1);
  return std::string(tail);
}

}  // namespace picket::platform
