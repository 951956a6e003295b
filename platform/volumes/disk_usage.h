#pragma once

#include <dirent.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "platform/linux/proc.h"

namespace picket::platform {

// Adds up the blocks of a directory tree as du does, a few entries at a time. It follows no link, and stays
// on one file system.
class DiskUsage {
 public:
  static constexpr std::size_t kMaxDepth = 512;  // Each level takes a descriptor.

  explicit DiskUsage(const std::string& directory);

  // Returns whether all has been counted.
  bool advance(int entries);
  [[nodiscard]] Bytes so_far() const { return total_; }
  [[nodiscard]] bool is_too_deep() const { return too_deep_; }

 private:
  void enter(int parent, const char* name);

  std::vector<std::unique_ptr<DIR, int (*)(DIR*)>> open_;
  dev_t device_ = 0;
  std::set<ino_t> linked_;  // Files with several names, which count once.
  Bytes total_;
  bool too_deep_ = false;
};

// "2Gi", "300Mi" or "1000 bytes".
std::string disk_size_text(Bytes size);

// The disk space of deleted files that these processes have open for writing, as temporary files often are.
Bytes deleted_files_of(const std::vector<Task>& processes);

}  // namespace picket::platform
