#pragma once

#include <cstdint>
#include <string>

namespace picket::store {

// A file that holds room on the disk, so that the database can still record deletions once the disk is full.
// It gives way a slice at a time, because whatever filled the disk takes all that the database does not.
class DiskReserve {
 public:
  explicit DiskReserve(std::string data_dir);

  // False if there is nothing left to give.
  bool release_slice();
  // Looks at the disk, and takes back what it gave if there is room to spare.
  void review();

  // From when room runs short until there is clearly enough again.
  [[nodiscard]] bool disk_full() const { return disk_full_; }
  // How much must be free for that to end.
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
