#include "platform/images/image_cache.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/log.h"
#include "base/text.h"
#include "platform/linux/host.h"
#include "platform/linux/remove_tree.h"
#include "platform/state/owned_directories.h"

namespace picket::platform {
namespace {

constexpr std::string_view kPinPrefix = "image-";
constexpr unsigned kLowBelowPercent = 10;

std::vector<std::string> folders_in(const std::string& directory) {
  return list_subdirectories(directory).value_or(std::vector<std::string>());
}

Result<> sync_directory(const std::string& directory) {
  if (fsync(PICKET_TRY(open_file(directory, O_RDONLY | O_DIRECTORY)).get()) == 0) return {};
  return fail(Error::from_errno("syncing " + directory));
}

}  // namespace

std::string image_pin(const std::string& pod_directory, std::size_t container) {
  return fmt::format("{}/{}{}.pin", pod_directory, kPinPrefix, container);
}

ImageCache::ImageCache(std::string directory, std::string pods)
    : directory_(std::move(directory)), pods_(std::move(pods)) {}

Result<std::vector<std::string>> ImageCache::load() {
  const std::scoped_lock lock(mutex_);
  const std::string catalog = directory_ + "/catalog.json";
  if (exists(catalog)) {
    entries_ = PICKET_TRY(read_file(catalog).and_then(decode_catalog).map_error([&](const Error& error) {
      return error.while_doing("reading " + catalog);
    }));
  }
  std::erase_if(entries_, [&](const ImageEntry& entry) { return !exists(path_of(entry.digest)); });
  std::vector<std::string> leftovers;
  for (const std::string& name : folders_in(directory_)) {
    if (is_image_work_directory(name)) leftovers.push_back(fmt::format("{}/{}", directory_, name));
  }
  return leftovers;
}

Result<std::string> ImageCache::new_staging_path() const {
  PICKET_TRY(make_directory(directory_, 0700));  // Images have setuid files.
  return fmt::format("{}/{}{}", directory_, kImageWorkPrefix, to_hex(random_bytes(8)));
}

std::vector<ImageEntry> ImageCache::entries() const {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

std::set<ImageDigest> ImageCache::in_use() const {
  const std::scoped_lock lock(mutex_);
  return find_users();
}

Result<HeldImage> ImageCache::hold(const ImageDigest& digest) {
  const std::scoped_lock lock(mutex_);
  return take_hold(digest);
}

Result<HeldImage> ImageCache::add(const UnpackedImage& image) {
  const std::scoped_lock lock(mutex_);
  const std::string path = path_of(image.digest);
  if (!exists(path) && rename(image.directory.c_str(), path.c_str()) < 0)
    return fail(Error::from_errno(path));
  PICKET_TRY(sync_directory(directory_));
  return take_hold(image.digest);
}

Result<> ImageCache::name(const std::vector<ImageEntry>& named) {
  const std::scoped_lock lock(mutex_);
  std::vector<ImageEntry> entries = entries_;
  for (const ImageEntry& entry : named) {
    const auto old = std::ranges::find_if(entries, [&](const ImageEntry& each) {
      return each.name == entry.name && each.imported == entry.imported;
    });
    (old == entries.end() ? entries.emplace_back() : *old) = entry;
  }
  return entries == entries_ ? Result<>() : save(std::move(entries));
}

Result<> ImageCache::remove(const ImageName& name) {
  const std::scoped_lock lock(mutex_);
  const std::set<ImageDigest> used = find_users();
  std::vector<ImageEntry> kept;
  for (const ImageEntry& entry : entries_) {
    if (entry.name != name) {
      kept.push_back(entry);
    } else if (used.contains(entry.digest)) {
      return fail(Error{fmt::format("image {} is in use by a pod on this node", name), EBUSY});
    }
  }
  if (kept.size() == entries_.size())
    return fail(Error{fmt::format("this node has no image {}", name), ENOENT});
  return save(std::move(kept));
}

void ImageCache::collect(Duration min_age) {
  while (const std::optional<std::string> path = detach_one_unused(min_age)) {
    if (const Result<> removed = remove_tree(*path); !removed) log::warning("{}", removed.error().message);
  }
}

// The image goes before its name does, since a full disk would refuse the new catalog.
std::optional<std::string> ImageCache::detach_one_unused(Duration min_age) {
  const std::scoped_lock lock(mutex_);
  const bool low = is_low();
  std::vector<std::pair<Instant, ImageDigest>> candidates;
  for (const std::string& folder : folders_in(directory_)) {
    if (!is_image_directory(folder)) continue;
    const ImageDigest digest("sha256:" + folder.substr(kImageDirectoryPrefix.size()));
    const std::optional<Instant> last =
        uses_.contains(digest) ? std::optional(uses_[digest].last) : std::nullopt;
    const bool may_go = low && (!last || boot_time() - *last >= min_age);
    const auto keeps_it = [&](const ImageEntry& each) {
      return each.digest == digest && (each.imported || !may_go);
    };
    if (std::ranges::none_of(entries_, keeps_it)) candidates.emplace_back(last.value_or(Instant()), digest);
  }
  if (candidates.empty()) return std::nullopt;
  const std::set<ImageDigest> used = find_users();
  std::erase_if(candidates, [&](const auto& each) { return used.contains(each.second); });
  const Result<std::string> bin = new_staging_path();
  if (candidates.empty() || !bin) return std::nullopt;
  const ImageDigest oldest = std::ranges::min(candidates).second;
  if (rename(path_of(oldest).c_str(), bin->c_str()) < 0) return std::nullopt;
  std::ignore = sync_directory(directory_);  // Or a power cut could bring it back in part.
  uses_.erase(oldest);
  std::erase_if(entries_, [&](const ImageEntry& entry) {
    if (entry.digest == oldest) log::info("removing the unused image {}, since its disk is low", entry.name);
    return entry.digest == oldest;
  });
  return *bin;
}

std::string ImageCache::path_of(const ImageDigest& digest) const {
  return fmt::format("{}/{}{}", directory_, kImageDirectoryPrefix,
                     digest.text.substr(kImageDirectoryPrefix.size()));
}

std::set<ImageDigest> ImageCache::find_users() const {
  std::set<ImageDigest> used;
  for (const auto& [digest, use] : uses_) {
    if (!use.hold.expired()) used.insert(digest);
  }
  for (const std::string& pod : folders_in(pods_)) {
    std::error_code fault;
    for (std::filesystem::directory_iterator each(fmt::format("{}/{}", pods_, pod), fault), end;
         !fault && each != end; each.increment(fault)) {
      if (each->path().extension() == ".pin") used.emplace(read_link(each->path()));
    }
  }
  return used;
}

bool ImageCache::is_low() const {
  struct statvfs disk{};
  return statvfs(directory_.c_str(), &disk) == 0 && disk.f_bavail < disk.f_blocks / 100 * kLowBelowPercent;
}

Result<HeldImage> ImageCache::take_hold(const ImageDigest& digest) {
  const std::string path = path_of(digest);
  ImageConfig config = PICKET_TRY(read_file(path + "/config.json").and_then(decode_image_config));
  std::shared_ptr<const ImageDigest> held = uses_[digest].hold.lock();
  if (!held) held = std::make_shared<const ImageDigest>(digest);
  uses_[digest] = {held, boot_time()};
  return HeldImage{digest, path + "/rootfs", std::move(config), std::move(held)};
}

Result<> ImageCache::save(std::vector<ImageEntry> entries) {
  const std::string text = encode_catalog(entries);
  const std::string draft = directory_ + "/catalog.new";
  const Fd file = PICKET_TRY(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC));
  errno = ENOSPC;  // A short write sets none.
  if (write(file.get(), text.data(), text.size()) != std::ssize(text) || fsync(file.get()) < 0 ||
      rename(draft.c_str(), (directory_ + "/catalog.json").c_str()) < 0) {
    return fail(Error::from_errno("saving the list of images"));
  }
  entries_ = std::move(entries);
  return sync_directory(directory_);
}

}  // namespace picket::platform
