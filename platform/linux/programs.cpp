#include "platform/linux/programs.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"

namespace picket::platform {

std::string_view own_search_path() {
  const char* own = std::getenv("PATH");
  return own != nullptr ? own : kDefaultPath;
}

std::optional<std::string> find_program(std::string_view name, std::string_view search_path) {
  for (const std::string_view directory : split(search_path, ':')) {
    std::string path = fmt::format("{}/{}", directory, name);
    if (directory.starts_with('/') && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](auto& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

}  // namespace picket::platform
