#include "platform/images/image_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "base/text.h"
#include "platform/images/image_fetch.h"
#include "platform/images/requirements.h"
#include "platform/linux/host.h"
#include "platform/linux/remove_tree.h"

namespace picket::platform {
namespace {

constexpr std::size_t kPullsAtOnce = 3;
constexpr Duration kCollectInterval{60'000};
constexpr Duration kMinAgeAfterUse{120'000};  // So that a run of short jobs does not pull for each.
constexpr ByteCount kBlobPiece = kibibytes(128);

Result<std::vector<ImageName>> names_for(const ArchivedImage& image, const ImageName& given) {
  if (given.empty() && image.names.empty())
    return fail("an image in it has no name; give one, as in `picket image import FILE NAME`");
  std::vector<ImageName> names;
  for (const std::string& text : given.empty() ? image.names : std::vector{given.text}) {
    const ImageReference reference = PICKET_TRY(ImageReference::parse(text));
    names.push_back(reference.name());
  }
  return names;
}

}  // namespace

// One of kPullsAtOnce slots. At most one pull of each name holds a slot.
class ImageStore::PullSlot {
 public:
  PullSlot(ImageStore& store, ImageName name, PullProgress& pull_progress)
      : store_(store), name_(std::move(name)) {
    std::unique_lock lock(store_.mutex_);
    while (store_.pulling_.contains(name_) || store_.pulling_.size() >= kPullsAtOnce) {
      if (pull_progress.cancelled()) return;
      pull_progress.set_progress(fmt::format("pulling {}, after the pulls that are under way", name_));
      store_.slot_freed_.wait_for(lock, Duration(200));
    }
    taken_ = store_.pulling_.insert(name_).second;
  }
  PullSlot(const PullSlot&) = delete;
  ~PullSlot() {
    const std::scoped_lock lock(store_.mutex_);
    if (taken_) store_.pulling_.erase(name_);
    store_.slot_freed_.notify_all();
  }

  explicit operator bool() const { return taken_; }

 private:
  ImageStore& store_;
  const ImageName name_;
  bool taken_ = false;
};

ImageStore::ImageStore(ImageOptions options, const std::string& directory, const std::string& pods)
    : options_(std::move(options)), unavailable_reason_(why_images_unavailable()), cache_(directory, pods) {}

Result<std::shared_ptr<ImageStore>> ImageStore::open(const ImageOptions& options,
                                                     const std::string& data_dir) {
  std::string directory = data_dir + "/images";
  Fd lock;
  if (!options.directory.empty()) {
    std::error_code fault;
    directory = std::filesystem::canonical(options.directory, fault) / "picket-images";
    if (fault) return fail(Error::from_errno("--image-dir " + options.directory, fault.value()));
    PICKET_TRY(make_directory(directory, 0700));
    lock = PICKET_TRY(open_file(directory, O_RDONLY | O_DIRECTORY));
    if (flock(lock.get(), LOCK_EX | LOCK_NB) < 0)
      return fail("another agent keeps its images in " + directory);
  }
  auto store = std::make_shared<ImageStore>(options, directory, data_dir + "/pods");
  store->lock_ = std::move(lock);
  Result<std::vector<std::string>> leftovers = store->cache_.load();
  if (!leftovers) store->unavailable_reason_ = leftovers.error().message;
  if (leftovers && exists(directory)) store->start_garbage_collection(std::move(*leftovers));
  return store;
}

// The kernel has no event for a disk that fills, so a thread polls. It runs only while there is a pulled
// image or a partial copy to remove.
void ImageStore::start_garbage_collection(std::vector<std::string> leftovers) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(collecting_, true)) return;
  std::thread([weak = weak_from_this(), leftovers = std::move(leftovers)] {
    for (const std::string& path : leftovers) std::ignore = remove_tree(path);
    for (;; std::this_thread::sleep_for(kCollectInterval)) {
      const std::shared_ptr<ImageStore> store = weak.lock();
      if (!store) return;
      store->cache_.collect(kMinAgeAfterUse);
      const std::scoped_lock held(store->mutex_);
      store->collecting_ = store->cache_.has_collectable();
      if (!store->collecting_) return;
    }
  }).detach();
}

Result<> ImageStore::check_usable() const {
  return unavailable_reason_.empty()
             ? Result<>()
             : fail(Error{"this node runs no images: " + unavailable_reason_, ENOTSUP});
}

Result<HeldImage> ImageStore::obtain(const ImageRequest& image_request, PullProgress& pull_progress) {
  const Result<ImageReference> image = ImageReference::parse(image_request.name.text);
  if (!image) return fail(image.error().while_doing("InvalidImageName"));
  if (const Result<> usable = check_usable(); !usable)
    return fail(usable.error().while_doing("ErrImagePull"));
  const auto new_fetch = [&] {
    return ImageFetch({cache_, options_, peers_.get(), pull_progress}, *image, image_request.policy,
                      &image_request.rights);
  };
  if (std::optional<HeldImage> held = new_fetch().find_current()) return std::move(*held);
  const PullSlot slot(*this, image->name(), pull_progress);
  if (!slot) return fail("it was cancelled");
  ImageFetch fetch = new_fetch();  // It withdraws the name's pull as it ends, so it must end before the slot.
  if (std::optional<HeldImage> held = fetch.find_current()) return std::move(*held);
  Result<HeldImage> held = fetch.bring_for_pod();
  start_garbage_collection();
  return held;
}

std::vector<ImageEntry> ImageStore::share_with(std::shared_ptr<ImagePeers> peers) {
  if (!unavailable_reason_.empty()) return {};
  peers_ = std::move(peers);
  cache_.on_change(
      [told = peers_](const std::vector<ImageEntry>& entries) { told->announce_images(entries); });
  return cache_.entries();
}

Result<> ImageStore::read_blob(const BlobRange& range, const BlobSource::Sink& sink) const {
  if (range.offset.value < 0 || range.size.value < 0) return fail(Error{"the range is negative", EINVAL});
  const Fd file = PICKET_TRY(cache_.open_blob(range.image, range.blob));
  if (lseek(file.get(), range.offset.value, SEEK_SET) < 0) return fail(Error::from_errno("reading a layer"));
  std::string piece(static_cast<std::size_t>(std::min(range.size, kBlobPiece).value), '\0');
  for (ByteCount left = range.size; left.value > 0;) {
    const ssize_t size =
        read(file.get(), piece.data(), static_cast<std::size_t>(std::min(left, kBlobPiece).value));
    if (size < 0) return fail(Error::from_errno("reading a layer"));
    if (size == 0) break;
    PICKET_TRY(sink({piece.data(), static_cast<std::size_t>(size)}));
    left -= ByteCount(size);
  }
  return {};
}

Result<> ImageStore::name_imports(std::vector<ImageEntry>& entries) {
  bool has_leader = peers_ != nullptr;
  const auto on_peers = [&](const ImageEntry& entry) {
    if (!has_leader) return PeerImages();
    Result<PeerImages> found =
        ImageReference::parse(entry.name.text).and_then([&](const ImageReference& image) {
          return peers_->find(image);
        });
    has_leader = found.has_value();
    return std::move(found).value_or(PeerImages());
  };
  for (ImageEntry& entry : entries)
    entry.named_at = naming_time(entry, cache_.entries(), on_peers(entry).images, wall_time());
  PICKET_TRY(cache_.name(entries));
  on_peers(entries.front());  // Once the leader has answered, a pod on any node finds these images.
  return {};
}

Result<std::vector<ListedImage>> ImageStore::import(const std::string& file, const ImageName& name,
                                                    PullProgress& pull_progress) {
  PICKET_TRY(check_usable());
  std::vector<ImageEntry> entries;
  const auto take_all = [&]() -> Result<> {
    ImagePuller puller(PICKET_TRY(cache_.new_staging_path()), pull_progress,
                       [this] { cache_.collect(kNoMinAge); });
    const std::vector<ArchivedImage> images = PICKET_TRY(puller.open_archive(file));
    if (images.empty()) return fail("it holds no image");
    if (images.size() > 1 && !name.empty())
      return fail(fmt::format("it holds {} images, which cannot share a name; give none", images.size()));
    std::vector<HeldImage> held;
    for (const ArchivedImage& image : images) {
      const std::vector<ImageName> names = PICKET_TRY(names_for(image, name));
      const UnpackedImage unpacked = PICKET_TRY(puller.extract(image));
      held.push_back(PICKET_TRY(cache_.add(unpacked)));
      const ImageDigest index = image.digest == unpacked.digest ? ImageDigest() : image.digest;
      for (const ImageName& each : names)
        entries.push_back(
            {each, unpacked.digest, unpacked.size, true, {}, index, {}, held.back().architecture});
    }
    return name_imports(entries);
  };
  cache_.collect(kMinAgeAfterUse);
  const Result<> taken = take_all();
  cache_.collect(kMinAgeAfterUse);  // What it replaced, or got part of the way with.
  if (!taken) return fail(taken.error().while_doing("cannot import " + file));
  return listing_of(entries);
}

Result<std::vector<ListedImage>> ImageStore::pull(const ImageName& name, PullProgress& pull_progress) {
  PICKET_TRY(check_usable());
  const ImageReference image = PICKET_TRY(ImageReference::parse(name.text));
  const PullSlot slot(*this, image.name(), pull_progress);
  if (!slot) return fail("it was cancelled");
  const Result<ImageEntry> entry =
      ImageFetch({cache_, options_, peers_.get(), pull_progress}, image, PullPolicy::kAlways, nullptr)
          .bring_for_admin();
  start_garbage_collection();
  return listing_of({PICKET_TRY(entry)});
}

Result<std::vector<ListedImage>> ImageStore::list() const {
  PICKET_TRY(check_usable());
  std::vector<ImageEntry> entries = cache_.entries();
  std::ranges::sort(entries, {}, &ImageEntry::name);
  return listing_of(entries);
}

Result<> ImageStore::remove(const ImageName& name) {
  PICKET_TRY(check_usable());
  const ImageReference image = PICKET_TRY(ImageReference::parse(name.text));
  return cache_.remove(image.name());
}

void ImageStore::collect() { cache_.collect(kMinAgeAfterUse); }

std::vector<ListedImage> ImageStore::listing_of(const std::vector<ImageEntry>& entries) const {
  const std::set<ImageDigest> used = cache_.in_use();
  std::vector<ListedImage> listed;
  listed.reserve(entries.size());
  for (const ImageEntry& entry : entries) listed.push_back({entry, used.contains(entry.digest)});
  return listed;
}

}  // namespace picket::platform
