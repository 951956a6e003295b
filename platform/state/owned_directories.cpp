#include "platform/state/owned_directories.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "platform/linux/file.h"

namespace picket::platform {
namespace {

// In `shape`, '#' stands for a hexadecimal digit.
bool has_shape(std::string_view name, std::string_view shape) {
  return std::ranges::equal(name, shape, [](char given, char wanted) {
    return wanted == '#' ? std::string_view("0123456789abcdef").find(given) != std::string_view::npos
                         : given == wanted;
  });
}

// A UUID of version 8, which the kubelet's are not, and then the attempt unless that is the first.
bool is_pod_id(std::string_view name) {
  constexpr std::string_view kUid = "########-####-8###-####-############";
  if (!has_shape(name.substr(0, kUid.size()), kUid)) return false;
  name.remove_prefix(kUid.size());
  return name.empty() || (name.starts_with('-') && parse_integer<unsigned>(name.substr(1)));
}

}  // namespace

bool is_pod_directory(const std::string& path) {
  std::error_code unreadable;
  return is_pod_id(path.substr(path.rfind('/') + 1)) ||
         std::filesystem::is_fifo(path + "/stdout-0", unreadable);
}

Result<std::vector<std::string>> list_pod_directories(const std::string& parent) {
  std::vector<std::string> names = PICKET_TRY(list_subdirectories(parent));
  std::erase_if(names, [&](const std::string& name) { return !is_pod_directory(parent + "/" + name); });
  return names;
}

bool is_image_directory(std::string_view name) {
  return has_shape(name, std::string(kImageDirectoryPrefix) + std::string(64, '#'));
}

bool is_image_work_directory(std::string_view name) {
  return has_shape(name, std::string(kImageWorkPrefix) + std::string(16, '#'));
}

}  // namespace picket::platform
