#include "platform/monitor/storage_watch.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "platform/linux/host.h"
#include "platform/oci/bundle.h"
#include "platform/volumes/claim_directory.h"

namespace picket::platform {
namespace {

using namespace std::chrono_literals;

constexpr Duration kShortestDiskInterval = 20ms;  // While the disk fills.
constexpr Duration kLongestDiskInterval = 1s;
constexpr Duration kMeasurementLifetime = 30s;
constexpr Duration kStepPause = 5ms;  // So that a tree of millions of files does not take a whole CPU.
constexpr int kEntriesPerStep = 500;
constexpr int kRestPerMeasurement = 100;

// A disk that is listed twice only makes a measurement come early.
Bytes free_space(const std::vector<std::string>& paths) {
  Bytes free;
  for (const std::string& path : paths) {
    struct statvfs disk{};
    statvfs(path.c_str(), &disk);
    free.value += static_cast<std::int64_t>(disk.f_bfree * disk.f_frsize);
  }
  return free;
}

std::string over_limit(std::string_view holder, std::string_view field, Bytes limit) {
  return fmt::format("{} held more than its {} of {}", holder, field, disk_size_text(limit));
}

}  // namespace

StorageWatch::StorageWatch(const Launch& launch, const PodDirectory& pod)
    : disks_{pod.space()}, pod_limit_(launch.storage.pod) {
  const auto add = [this](Area area) {
    if ((area.limit || (pod_limit_ && area.ephemeral)) &&
        std::ranges::count(areas_, area.path, &Area::path) == 0)
      areas_.push_back(std::move(area));
  };
  for (const VolumeLimit& volume : launch.storage.volumes) {
    if (const std::string& directory = volume.claim_directory; !directory.empty()) {
      add({directory, volume.size, fmt::format("claim \"{}\"", volume.name), "size", /*ephemeral=*/false,
           allowance_in(directory, volume.size)});
      disks_.push_back(directory);
      continue;
    }
    // Root keeps such a volume in a tmpfs of that size.
    if (volume.in_memory && geteuid() == 0) continue;
    add({pod.volume(volume.name), volume.size, fmt::format("volume \"{}\"", volume.name), "sizeLimit",
         !volume.in_memory});
  }
  for (std::size_t index = 0; pod_limit_ && index < launch.containers.size(); ++index) {
    const ContainerSpec& container = launch.containers[index];
    if (container.image) {
      // The pod's limit is the most that its containers need at one time, and an init container runs alone.
      add({oci::Bundle(pod, index).path, container.storage_limit ? container.storage_limit : pod_limit_,
           fmt::format("container \"{}\"", container.name), "ephemeral-storage limit",
           container.role != ContainerRole::kInit});
    } else {
      add({.path = pod.scratch(launch.containers, index), .holder = "the scratch directory"});
    }
  }
  if (!areas_.empty()) due_at_ = boot_time();
}

std::optional<std::string> StorageWatch::check(const ProcessSelector& selector) {
  if (boot_time() < due_at_) return std::nullopt;
  if (!usage_ && may_be_over()) begin();
  std::optional<std::string> reason = usage_ ? measure(selector) : std::nullopt;
  due_at_ = reason ? Instant::max() : boot_time() + (usage_ ? kStepPause : interval_);
  return reason;
}

std::optional<std::string> StorageWatch::check_all(const ProcessSelector& selector) {
  if (std::exchange(due_at_, Instant::max()) == Instant::max()) return std::nullopt;
  std::optional<std::string> reason;
  for (begin(); usage_ && !reason;) reason = measure(selector);
  return reason;
}

bool StorageWatch::may_be_over() {
  const Bytes before = std::exchange(free_, free_space(disks_));
  const std::int64_t written = std::max<std::int64_t>(before.value - free_.value, 0);
  room_.value -= written;
  // Often enough to see the limit coming, at the rate of the last interval.
  interval_ = written * 4 > room_.value
                  ? kShortestDiskInterval
                  : std::clamp(interval_ * 2, kShortestDiskInterval, kLongestDiskInterval);
  return room_.value < 0 || boot_time() >= stale_at_;
}

void StorageWatch::begin() {
  next_ = 0;
  began_at_ = boot_time();
  total_ = {};
  room_ = Bytes(INT64_MAX);
  usage_.emplace(areas_.front().path);
}

std::optional<std::string> StorageWatch::measure(const ProcessSelector& selector) {
  for (;;) {
    const Area& area = areas_[next_];
    const bool counted = usage_->advance(kEntriesPerStep);
    if (std::optional<std::string> reason = check_limits(area, usage_->so_far()); reason || !counted)
      return reason;
    if (area.ephemeral) total_.value += usage_->so_far().value;
    if (++next_ == areas_.size()) break;
    usage_.emplace(areas_[next_].path);
  }
  usage_.reset();
  // A claim may hold millions of files, and a board should not spend its day counting them.
  stale_at_ =
      boot_time() + std::max<Duration>(kMeasurementLifetime, (boot_time() - began_at_) * kRestPerMeasurement);
  if (!pod_limit_) return std::nullopt;
  return check_limits({},
                      deleted_files_of(list_pod_processes(selector).value_or(ProcessListing()).processes));
}

std::optional<std::string> StorageWatch::check_limits(const Area& area, Bytes used) {
  if (usage_ && usage_->is_too_deep()) {
    return fmt::format("{} has directories over {} levels deep, so its size cannot be measured", area.holder,
                       DiskUsage::kMaxDepth);
  }
  if (area.limit) {
    const Bytes allowed = std::max(area.limit, area.claim_allowance);
    if (used > allowed && area.claim_allowance) mark_overfull(area.path);
    if (used > allowed) return over_limit(area.holder, area.field, area.limit);
    room_ = std::min(room_, Bytes(allowed.value - used.value));
  }
  if (!pod_limit_ || !area.ephemeral) return std::nullopt;
  room_ = std::min(room_, Bytes(pod_limit_.value - total_.value - used.value));
  if (room_.value >= 0) return std::nullopt;
  return over_limit("the pod", "ephemeral-storage limit", pod_limit_);
}

}  // namespace picket::platform
