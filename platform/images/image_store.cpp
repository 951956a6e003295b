#include "platform/images/image_store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "base/text.h"
#include "platform/linux/remove_tree.h"

namespace picket::platform {
namespace {

constexpr std::size_t kPullsAtOnce = 3;
constexpr Duration kCollectInterval{60'000};
constexpr Duration kMinAgeAfterUse{120'000};  // So that a run of short jobs does not pull for each.
constexpr Duration kNoMinAge{0};
constexpr Duration kLookUpTimeout{10'000};  // With an earlier image to fall back on.

bool is_of(const ImageEntry& entry, const ImageReference& image) {
  if (entry.name == image.name()) return true;
  const Result<ImageReference> own = ImageReference::parse(entry.name.text);
  const bool same =
      !image.digest.empty() && (entry.digest == image.digest || entry.index_digest == image.digest);
  return same && own && own->repository() == image.repository();
}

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
// image to remove.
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
      store->collecting_ = !std::ranges::all_of(store->cache_.entries(), &ImageEntry::imported);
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
  const bool by_default = image_request.policy == PullPolicy::kDefault;
  const auto cached = [&]() -> std::optional<HeldImage> {
    if (image_request.policy == PullPolicy::kAlways) return std::nullopt;
    return find(*image, image_request.rights.owner, /*only_imported=*/by_default && image->tag == "latest");
  };
  if (std::optional<HeldImage> held = cached()) return std::move(*held);
  if (image_request.policy == PullPolicy::kNever) {
    return fail(fmt::format(
        "ErrImageNeverPull: the node has no image {} for this namespace, and imagePullPolicy is Never",
        image->name()));
  }
  const PullSlot slot(*this, image->name(), pull_progress);
  if (!slot) return fail("it was cancelled");
  if (std::optional<HeldImage> held = cached()) return std::move(*held);
  std::optional<HeldImage> earlier =
      by_default ? find(*image, image_request.rights.owner, /*only_imported=*/false) : std::nullopt;
  LookUp look_up{earlier ? std::optional(kLookUpTimeout) : std::nullopt};
  Result<HeldImage> fetched = fetch(*image, &image_request.rights, look_up, pull_progress);
  if (fetched) return fetched;
  // A link that is down must not stop what ran yesterday. An image that is known to be outdated never runs.
  if (earlier && !look_up.answered) {
    earlier->warning = fmt::format("image {} is the one pulled earlier, and may be outdated: {}",
                                   image->name(), fetched.error().message);
    return std::move(*earlier);
  }
  const std::string unusable = join(image_request.rights.unusable, ", ");
  return fail(fmt::format(
      "ErrImagePull: cannot pull {}: {}{}{}", image->name(), fetched.error().message,
      unusable.empty() ? "" : "; these imagePullSecrets are missing or have no valid .dockerconfigjson: ",
      unusable));
}

std::optional<HeldImage> ImageStore::find(const ImageReference& image, const ImageOwner& owner,
                                          bool only_imported) {
  std::vector<ImageEntry> entries = cache_.entries();
  std::ranges::stable_partition(entries, &ImageEntry::imported);
  for (const ImageEntry& entry : entries) {
    const bool allowed = entry.only_for.empty() || entry.only_for.contains(owner);
    if (!allowed || (only_imported && !entry.imported) || !is_of(entry, image)) continue;
    if (Result<HeldImage> held = cache_.hold(entry.digest)) return std::move(*held);
  }
  return std::nullopt;
}

// With no `rights`, it is for an admin.
Result<HeldImage> ImageStore::fetch(const ImageReference& image, const PullCredentials* rights,
                                    LookUp& look_up, PullProgress& pull_progress) {
  if (options_.registries && !options_.registries->contains(image.registry)) {
    return fail(fmt::format("--registries keeps the node from {}; `picket image import` needs no registry",
                            image.registry));
  }
  const bool insecure = options_.insecure.contains(image.registry);
  if (rights == nullptr) return fetch_with(image, {insecure, std::nullopt}, {}, look_up, pull_progress);
  const std::vector<RegistryLogin> logins = logins_for(image, rights->logins);
  if (logins.empty()) return fetch_with(image, {insecure, RegistryLogin()}, {}, look_up, pull_progress);
  std::vector<std::string> faults;
  for (const RegistryLogin& login : logins) {
    Result<HeldImage> held = fetch_with(image, {insecure, login}, rights->owner, look_up, pull_progress);
    if (held || held.error().code != 0) return held;  // Another login would fare no better.
    if (std::ranges::count(faults, held.error().message) == 0) faults.push_back(held.error().message);
  }
  return fail(join(faults, "; "));
}

Result<HeldImage> ImageStore::fetch_with(const ImageReference& image, const RegistryAccess& access,
                                         const ImageOwner& owner, LookUp& look_up,
                                         PullProgress& pull_progress) {
  ImagePuller puller(PICKET_TRY(cache_.new_staging_path()), pull_progress,
                     [this] { cache_.collect(kNoMinAge); });
  const std::vector<ImageEntry> entries = cache_.entries();
  // Only under the same name: another registry could claim any digest, and never have had the layers.
  const auto known = std::ranges::find_if(
      entries, [&](const ImageEntry& each) { return !each.imported && each.name == image.name(); });
  Result<HeldImage> held = known != entries.end() ? cache_.hold(known->digest) : fail("not here");
  ImageEntry entry{image.name(), PICKET_TRY(puller.look_up(image, access, look_up.timeout))};
  look_up.answered = true;
  const bool is_new = !held || held->digest != entry.digest;
  if (is_new) {
    cache_.collect(kNoMinAge);
    const UnpackedImage unpacked = PICKET_TRY(puller.pull(image, entry.digest, access));
    held = PICKET_TRY(cache_.add(unpacked));
    entry.size = unpacked.size;
  } else {
    entry = *known;
  }
  if (owner.empty()) {
    entry.only_for.clear();
  } else if (is_new || !entry.only_for.empty()) {
    entry.only_for.insert(owner);
  }
  PICKET_TRY(cache_.name({entry}));
  start_garbage_collection();
  return held;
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
        entries.push_back({each, unpacked.digest, unpacked.size, true, {}, index});
    }
    return cache_.name(entries);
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
  LookUp look_up;
  PICKET_TRY(fetch(image, nullptr, look_up, pull_progress).map_error([&](const Error& error) {
    return error.while_doing("cannot pull " + image.name().text);
  }));
  std::vector<ImageEntry> entries = cache_.entries();
  std::erase_if(entries, [&](const ImageEntry& each) { return each.imported || each.name != image.name(); });
  return listing_of(entries);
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
  PICKET_TRY(cache_.remove(image.name()));
  cache_.collect(kMinAgeAfterUse);
  return {};
}

std::vector<ListedImage> ImageStore::listing_of(const std::vector<ImageEntry>& entries) const {
  const std::set<ImageDigest> used = cache_.in_use();
  std::vector<ListedImage> listed;
  listed.reserve(entries.size());
  for (const ImageEntry& entry : entries) listed.push_back({entry, used.contains(entry.digest)});
  return listed;
}

}  // namespace picket::platform
