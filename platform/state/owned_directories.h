#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// Tells the directories that picket made from any that a user keeps beside them. Only these may be deleted.
namespace picket::platform {

// Under pods/, or under the agent's part of --scratch-dir.
bool is_pod_directory(const std::string& path);
Result<std::vector<std::string>> list_pod_directories(const std::string& parent);

// Under images/: an unpacked image, and a directory in which one is being unpacked or deleted.
constexpr std::string_view kImageDirectoryPrefix = "sha256-";
constexpr std::string_view kImageWorkPrefix = "work-";
bool is_image_directory(std::string_view name);
bool is_image_work_directory(std::string_view name);

}  // namespace picket::platform
