#pragma once

#include <cstdint>
#include <string>

namespace picket::store {

// A file that reserves disk space, so that the database can still record deletions once the disk is full. It
// is released a slice at a time, because whatever filled the disk takes all the space that the database does
// not.
class DiskReserve {
 public:
  explicit DiskReserve(std::string data_dir);

  // False if the reserve is used up.
  bool release_slice();
  // Checks the disk, and refills the reserve if there is enough free space.
  void review();

  // True from when space runs short until there is clearly enough again.
  [[nodiscard]] bool disk_full() const { return disk_full_; }
  // How much must be free for disk_full() to turn false.
  [[nodiscard]] std::uint64_t bytes_wanted() const { return missing() + whole_ / 2; }

 private:
  [[nodiscard]] std::uint64_t missing() const { return held_ < whole_ ? whole_ - held_ : 0; }
  bool refill();

  std::string data_dir_;
  std::string path_;
  std::uint64_t whole_ = 0;
  std::uint64_t held_ = 0;
  bool disk_full_ = false;
};

}  // namespace picket::store
