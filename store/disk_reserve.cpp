#include "store/disk_reserve.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace picket::store {
namespace {

constexpr std::uint64_t kReserveMax = std::uint64_t{8} << 20;
constexpr std::uint64_t kSlices = 32;

}  // namespace

DiskReserve::DiskReserve(std::string data_dir)
    : data_dir_(std::move(data_dir)), path_(data_dir_ + "/ballast") {
  if (struct statvfs disk{}; ::statvfs(data_dir_.c_str(), &disk) == 0)
    whole_ = std::min(kReserveMax, std::uint64_t{disk.f_blocks} * disk.f_frsize / 8);
  if (struct stat file{}; ::stat(path_.c_str(), &file) == 0) held_ = static_cast<std::uint64_t>(file.st_size);
}

bool DiskReserve::release_slice() {
  disk_full_ = true;
  const std::uint64_t kept = held_ - std::min(held_, whole_ / kSlices);
  if (kept == held_ || ::truncate(path_.c_str(), static_cast<off_t>(kept)) != 0) return false;
  held_ = kept;
  return true;
}

void DiskReserve::review() {
  struct statvfs disk{};
  if (::statvfs(data_dir_.c_str(), &disk) != 0) return;
  // Root may use the blocks that ext4 keeps from everyone else.
  const std::uint64_t free = std::uint64_t{::geteuid() == 0 ? disk.f_bfree : disk.f_bavail} * disk.f_frsize;
  disk_full_ = disk_full_ || missing() > 0 ? free < bytes_wanted() || !refill() : free < whole_ / 8;
}

bool DiskReserve::refill() {
  if (missing() == 0) return true;
  const int file = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return false;
  if (::posix_fallocate(file, 0, static_cast<off_t>(whole_)) == 0) held_ = whole_;
  ::close(file);
  return missing() == 0;
}

}  // namespace picket::store
