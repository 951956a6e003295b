#include "platform/images/image_cache.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/log.h"
#include "base/text.h"
#include "platform/images/image_layout.h"
#include "platform/images/partial_copy.h"
#include "platform/linux/host.h"
#include "platform/linux/remove_tree.h"
#include "platform/state/owned_directories.h"

namespace picket::platform {
namespace {

constexpr std::string_view kPinPrefix = "image-";
constexpr unsigned kLowBelowPercent = 10;
constexpr std::size_t kUncheckedPinsMax = 64;

std::vector<std::string> folders_in(const std::string& directory) {
  return list_subdirectories(directory).value_or(std::vector<std::string>());
}

Result<> sync_directory(const std::string& directory) {
  if (fsync(PICKET_TRY(open_file(directory, O_RDONLY | O_DIRECTORY)).get()) == 0) return {};
  return fail(Error::from_errno("syncing " + directory));
}

std::map<std::string, ImageDigest> pins_under(const std::string& pods) {
  std::map<std::string, ImageDigest> pins;
  for (const std::string& pod : folders_in(pods)) {
    std::error_code fault;
    for (std::filesystem::directory_iterator each(fmt::format("{}/{}", pods, pod), fault), end;
         !fault && each != end; each.increment(fault)) {
      if (each->path().extension() == ".pin") pins.emplace(each->path(), read_link(each->path()));
    }
  }
  return pins;
}

// An image that names no architecture is taken to be for the node that it was brought to.
Architecture architecture_or_own(const Result<std::string>& config) {
  const Architecture named = config.and_then(architecture_in).value_or(Architecture());
  return named.empty() ? Architecture(own_architecture()) : named;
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
  for (ImageEntry& entry : entries_) describe(entry);
  std::vector<std::string> leftovers = work_directories();
  std::erase_if(leftovers, is_partial_copy);
  return leftovers;
}

void ImageCache::on_change(std::function<void(const std::vector<ImageEntry>&)> listener) {
  const std::scoped_lock lock(mutex_);
  on_change_ = std::move(listener);
}

std::vector<std::string> ImageCache::work_directories() const {
  std::vector<std::string> paths;
  for (const std::string& name : folders_in(directory_)) {
    if (is_image_work_directory(name)) paths.push_back(fmt::format("{}/{}", directory_, name));
  }
  return paths;
}

void ImageCache::describe(ImageEntry& entry) const {
  entry.architecture = architecture_or_own(read_file(path_of(entry.digest) + "/config.json"));
  entry.manifest = manifest_in_layout(layout_of(entry.digest)).value_or(ImageDigest());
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

Result<> ImageCache::pin(const std::string& path, const HeldImage& image) {
  if (symlink(image.digest.text.c_str(), path.c_str()) < 0) return fail(Error::from_errno(path));
  const std::scoped_lock lock(mutex_);
  if (!pins_) return {};
  (*pins_)[path] = image.digest;
  if (pins_->size() > 2 * pins_at_last_check_ + kUncheckedPinsMax) forget_missing_pins();
  return {};
}

Result<Fd> ImageCache::open_blob(const ImageDigest& image, const ImageDigest& blob) const {
  PICKET_TRY(parse_digest(image.text));
  PICKET_TRY(parse_digest(blob.text));
  return open_file(blob_in_layout(layout_of(image), blob), O_RDONLY).map_error([](const Error& error) {
    return error.code == ENOENT ? Error{"the node no longer has the image", ENOENT} : error;
  });
}

void ImageCache::link_blob(const ImageDigest& blob, const std::string& path) const {
  for (const ImageEntry& entry : entries()) {
    if (link(blob_in_layout(layout_of(entry.digest), blob).c_str(), path.c_str()) == 0) return;
  }
}

Result<HeldImage> ImageCache::add(const UnpackedImage& image) {
  const std::scoped_lock lock(mutex_);
  const std::string path = path_of(image.digest);
  if (!exists(path)) {
    if (rename(image.directory.c_str(), path.c_str()) < 0) return fail(Error::from_errno(path));
  } else {
    // The new layers replace any that are missing or damaged. The old ones go with the staging directory.
    const std::string layout = layout_of(image.digest);
    const std::string fresh = fmt::format("{}/{}", image.directory, kLayoutFolder);
    if (rename(layout.c_str(), (fresh + ".old").c_str()) < 0 && errno != ENOENT)
      return fail(Error::from_errno(layout));
    if (rename(fresh.c_str(), layout.c_str()) < 0) return fail(Error::from_errno(layout));
    PICKET_TRY(sync_directory(path));
  }
  PICKET_TRY(sync_directory(directory_));
  return take_hold(image.digest);
}

Result<> ImageCache::name(const std::vector<ImageEntry>& named) {
  const std::scoped_lock lock(mutex_);
  std::vector<ImageEntry> entries = entries_;
  for (ImageEntry entry : named) {
    describe(entry);
    for (ImageEntry& each : entries) {
      if (each.digest == entry.digest) each.manifest = entry.manifest;
    }
    const auto old = std::ranges::find_if(entries, [&](const ImageEntry& each) {
      return each.name == entry.name && each.imported == entry.imported &&
             (!entry.imported || each.architecture == entry.architecture);
    });
    if (old == entries.end()) {
      entries.push_back(std::move(entry));
    } else if (entry.named_at >= old->named_at) {
      *old = std::move(entry);
    }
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

bool ImageCache::has_collectable() const {
  return !std::ranges::all_of(entries(), &ImageEntry::imported) ||
         std::ranges::any_of(work_directories(), is_partial_copy);
}

void ImageCache::collect(Duration min_age) {
  for (const std::string& path : work_directories()) expire_partial_copy(path, /*at_once=*/is_low());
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
  const std::size_t names = std::erase_if(entries_, [&](const ImageEntry& entry) {
    if (entry.digest == oldest) log::info("removing the unused image {}, since its disk is low", entry.name);
    return entry.digest == oldest;
  });
  if (names > 0 && on_change_) on_change_(entries_);
  return *bin;
}

std::string ImageCache::path_of(const ImageDigest& digest) const {
  return fmt::format("{}/{}{}", directory_, kImageDirectoryPrefix,
                     digest.text.substr(kImageDirectoryPrefix.size()));
}

std::string ImageCache::layout_of(const ImageDigest& digest) const {
  return fmt::format("{}/{}", path_of(digest), kLayoutFolder);
}

void ImageCache::forget_missing_pins() const {
  std::erase_if(*pins_, [](const auto& pin) { return read_link(pin.first) != pin.second.text; });
  pins_at_last_check_ = pins_->size();
}

std::set<ImageDigest> ImageCache::find_users() const {
  std::set<ImageDigest> used;
  for (const auto& [digest, use] : uses_) {
    if (!use.hold.expired()) used.insert(digest);
  }
  if (entries_.empty() && !exists(directory_)) return used;
  if (!pins_) pins_ = pins_under(pods_);
  forget_missing_pins();
  for (const auto& [path, digest] : *pins_) used.insert(digest);
  return used;
}

bool ImageCache::is_low() const {
  struct statvfs disk{};
  return statvfs(directory_.c_str(), &disk) == 0 && disk.f_bavail < disk.f_blocks / 100 * kLowBelowPercent;
}

Result<HeldImage> ImageCache::take_hold(const ImageDigest& digest) {
  const std::string path = path_of(digest);
  const Result<std::string> text = read_file(path + "/config.json");
  ImageConfig config = PICKET_TRY(text.and_then(decode_image_config));
  std::shared_ptr<const ImageDigest> held = uses_[digest].hold.lock();
  if (!held) held = std::make_shared<const ImageDigest>(digest);
  uses_[digest] = {held, boot_time()};
  return HeldImage{digest, path + "/rootfs", std::move(config), architecture_or_own(text), std::move(held)};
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
  if (on_change_) on_change_(entries_);
  return sync_directory(directory_);
}

}  // namespace picket::platform
