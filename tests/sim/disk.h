#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/sim/scene.h"

namespace picket::sim {

// All that SQLite keeps under one directory, in memory, with a page cache that a power cut empties.
class Disk {
 public:
  struct File;

  Disk(Scene& scene, std::string directory);
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;
  ~Disk();

  [[nodiscard]] const std::string& directory() const { return directory_; }
  // Each write since its file's last sync is kept, lost or torn.
  void lose_power();
  // How long the syncs since the last call would have taken.
  Duration take_time_spent();

  // For SQLite. These three return its codes.
  int write(File& file, std::string_view bytes, std::size_t offset);
  int sync(File& file);
  int truncate(File& file, std::size_t size);
  std::map<std::string, std::shared_ptr<File>> files;

  Duration sync_takes{1};
  Duration stalled_until{0};
  bool full = false;
  bool was_ever_full = false;
  bool lies = false;
  int fuse = 0;       // If positive, it is dead from that write or sync on.
  bool dead = false;  // Nothing more reaches it from this process.

 private:
  bool fails_now();

  Scene& scene_;
  const std::string directory_;
  int syncs_ = 0;
};

}  // namespace picket::sim
