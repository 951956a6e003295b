#include "platform/images/store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "base/text.h"
#include "platform/pod_directory.h"

namespace picket::platform {
namespace {

constexpr std::size_t kPullsAtOnce = 3;
constexpr Duration kTidyEvery{60'000};
constexpr Duration kSparedAfterUse{120'000};  // So that a run of short jobs does not pull for each.
constexpr Duration kSparedForNone{0};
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

// The right to pull one name, of which there are few.
class ImageStore::Turn {
 public:
  Turn(ImageStore& store, ImageName name, Errand& errand) : store_(store), name_(std::move(name)) {
    std::unique_lock lock(store_.mutex_);
    while (store_.pulling_.contains(name_) || store_.pulling_.size() >= kPullsAtOnce) {
      if (errand.cancelled()) return;
      errand.tell(fmt::format("pulling {}, after the pulls that are under way", name_));
      store_.turn_ended_.wait_for(lock, Duration(200));
    }
    taken_ = store_.pulling_.insert(name_).second;
  }
  Turn(const Turn&) = delete;
  ~Turn() {
    const std::scoped_lock lock(store_.mutex_);
    if (taken_) store_.pulling_.erase(name_);
    store_.turn_ended_.notify_all();
  }

  explicit operator bool() const { return taken_; }

 private:
  ImageStore& store_;
  const ImageName name_;
  bool taken_ = false;
};

ImageStore::ImageStore(ImageOptions options, const std::string& directory, const std::string& pods)
    : options_(std::move(options)), lack_(lack_for_images()), shelf_(directory, pods) {}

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
  Result<std::vector<std::string>> leftovers = store->shelf_.load();
  if (!leftovers) store->lack_ = leftovers.error().message;
  if (leftovers && exists(directory)) store->keep_tidy(std::move(*leftovers));
  return store;
}

// Nothing tells of a disk that fills. The thread lasts only while there is a pulled image to give up.
void ImageStore::keep_tidy(std::vector<std::string> leftovers) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(tidying_, true)) return;
  std::thread([weak = weak_from_this(), leftovers = std::move(leftovers)] {
    for (const std::string& path : leftovers) std::ignore = remove_tree(path);
    for (;; std::this_thread::sleep_for(kTidyEvery)) {
      const std::shared_ptr<ImageStore> store = weak.lock();
      if (!store) return;
      store->shelf_.collect(kSparedAfterUse);
      const std::scoped_lock held(store->mutex_);
      store->tidying_ = !std::ranges::all_of(store->shelf_.entries(), &ImageEntry::imported);
      if (!store->tidying_) return;
    }
  }).detach();
}

Result<> ImageStore::check_usable() const {
  return lack_.empty() ? Result<>() : fail(Error{"this node runs no images: " + lack_, ENOTSUP});
}

Result<HeldImage> ImageStore::obtain(const ImageWish& wish, Errand& errand) {
  const Result<ImageReference> image = ImageReference::parse(wish.name.text);
  if (!image) return fail(image.error().while_doing("InvalidImageName"));
  if (const Result<> usable = check_usable(); !usable)
    return fail(usable.error().while_doing("ErrImagePull"));
  const bool by_default = wish.policy == PullPolicy::kDefault;
  const auto at_hand = [&]() -> std::optional<HeldImage> {
    if (wish.policy == PullPolicy::kAlways) return std::nullopt;
    return find(*image, wish.rights.owner, /*only_imported=*/by_default && image->tag == "latest");
  };
  if (std::optional<HeldImage> held = at_hand()) return std::move(*held);
  if (wish.policy == PullPolicy::kNever) {
    return fail(fmt::format(
        "ErrImageNeverPull: the node has no image {} for this namespace, and imagePullPolicy is Never",
        image->name()));
  }
  const Turn turn(*this, image->name(), errand);
  if (!turn) return fail("it was called off");
  if (std::optional<HeldImage> held = at_hand()) return std::move(*held);
  std::optional<HeldImage> earlier =
      by_default ? find(*image, wish.rights.owner, /*only_imported=*/false) : std::nullopt;
  LookUp look_up{earlier ? std::optional(kLookUpTimeout) : std::nullopt};
  Result<HeldImage> fetched = fetch(*image, &wish.rights, look_up, errand);
  if (fetched) return fetched;
  // A link that is down must not stop what ran yesterday. An image that is known to be outdated never runs.
  if (earlier && !look_up.answered) {
    earlier->warning = fmt::format("image {} is the one pulled earlier, and may be outdated: {}",
                                   image->name(), fetched.error().message);
    return std::move(*earlier);
  }
  const std::string unusable = join(wish.rights.unusable, ", ");
  return fail(fmt::format(
      "ErrImagePull: cannot pull {}: {}{}{}", image->name(), fetched.error().message,
      unusable.empty() ? "" : "; these imagePullSecrets are missing or have no valid .dockerconfigjson: ",
      unusable));
}

std::optional<HeldImage> ImageStore::find(const ImageReference& image, const ImageOwner& owner,
                                          bool only_imported) {
  std::vector<ImageEntry> entries = shelf_.entries();
  std::ranges::stable_partition(entries, &ImageEntry::imported);
  for (const ImageEntry& entry : entries) {
    const bool allowed = entry.only_for.empty() || entry.only_for.contains(owner);
    if (!allowed || (only_imported && !entry.imported) || !is_of(entry, image)) continue;
    if (Result<HeldImage> held = shelf_.hold(entry.digest)) return std::move(*held);
  }
  return std::nullopt;
}

// With no `rights`, it is for an admin.
Result<HeldImage> ImageStore::fetch(const ImageReference& image, const PullRights* rights, LookUp& look_up,
                                    Errand& errand) {
  if (options_.registries && !options_.registries->contains(image.registry)) {
    return fail(fmt::format("--registries keeps the node from {}; `picket image import` needs no registry",
                            image.registry));
  }
  const bool insecure = options_.insecure.contains(image.registry);
  if (rights == nullptr) return fetch_with(image, {insecure, std::nullopt}, {}, look_up, errand);
  const std::vector<RegistryLogin> logins = logins_for(image, rights->logins);
  if (logins.empty()) return fetch_with(image, {insecure, RegistryLogin()}, {}, look_up, errand);
  std::vector<std::string> faults;
  for (const RegistryLogin& login : logins) {
    Result<HeldImage> held = fetch_with(image, {insecure, login}, rights->owner, look_up, errand);
    if (held || held.error().code != 0) return held;  // Another login would fare no better.
    if (std::ranges::count(faults, held.error().message) == 0) faults.push_back(held.error().message);
  }
  return fail(join(faults, "; "));
}

Result<HeldImage> ImageStore::fetch_with(const ImageReference& image, const RegistryAccess& access,
                                         const ImageOwner& owner, LookUp& look_up, Errand& errand) {
  Workshop workshop(PICKET_TRY(shelf_.workplace()), errand, [this] { shelf_.collect(kSparedForNone); });
  const std::vector<ImageEntry> entries = shelf_.entries();
  // Only under the same name: another registry could claim any digest, and never have had the layers.
  const auto known = std::ranges::find_if(
      entries, [&](const ImageEntry& each) { return !each.imported && each.name == image.name(); });
  Result<HeldImage> held = known != entries.end() ? shelf_.hold(known->digest) : fail("not here");
  ImageEntry entry{image.name(), PICKET_TRY(workshop.look_up(image, access, look_up.timeout))};
  look_up.answered = true;
  const bool is_new = !held || held->digest != entry.digest;
  if (is_new) {
    shelf_.collect(kSparedForNone);
    const UnpackedImage unpacked = PICKET_TRY(workshop.pull(image, entry.digest, access));
    held = PICKET_TRY(shelf_.add(unpacked));
    entry.size = unpacked.size;
  } else {
    entry = *known;
  }
  if (owner.empty()) {
    entry.only_for.clear();
  } else if (is_new || !entry.only_for.empty()) {
    entry.only_for.insert(owner);
  }
  PICKET_TRY(shelf_.name({entry}));
  keep_tidy();
  return held;
}

Result<std::vector<ListedImage>> ImageStore::import(const std::string& file, const ImageName& name,
                                                    Errand& errand) {
  PICKET_TRY(check_usable());
  std::vector<ImageEntry> entries;
  const auto take_all = [&]() -> Result<> {
    Workshop workshop(PICKET_TRY(shelf_.workplace()), errand, [this] { shelf_.collect(kSparedForNone); });
    const std::vector<ArchivedImage> images = PICKET_TRY(workshop.open_archive(file));
    if (images.empty()) return fail("it holds no image");
    if (images.size() > 1 && !name.empty())
      return fail(fmt::format("it holds {} images, which cannot share a name; give none", images.size()));
    std::vector<HeldImage> held;
    for (const ArchivedImage& image : images) {
      const std::vector<ImageName> names = PICKET_TRY(names_for(image, name));
      const UnpackedImage unpacked = PICKET_TRY(workshop.extract(image));
      held.push_back(PICKET_TRY(shelf_.add(unpacked)));
      const ImageDigest index = image.digest == unpacked.digest ? ImageDigest() : image.digest;
      for (const ImageName& each : names)
        entries.push_back({each, unpacked.digest, unpacked.size, true, {}, index});
    }
    return shelf_.name(entries);
  };
  shelf_.collect(kSparedAfterUse);
  const Result<> taken = take_all();
  shelf_.collect(kSparedAfterUse);  // What it replaced, or got part of the way with.
  if (!taken) return fail(taken.error().while_doing("cannot import " + file));
  return listing_of(entries);
}

Result<std::vector<ListedImage>> ImageStore::pull(const ImageName& name, Errand& errand) {
  PICKET_TRY(check_usable());
  const ImageReference image = PICKET_TRY(ImageReference::parse(name.text));
  const Turn turn(*this, image.name(), errand);
  if (!turn) return fail("it was called off");
  LookUp look_up;
  PICKET_TRY(fetch(image, nullptr, look_up, errand).map_error([&](const Error& error) {
    return error.while_doing("cannot pull " + image.name().text);
  }));
  std::vector<ImageEntry> entries = shelf_.entries();
  std::erase_if(entries, [&](const ImageEntry& each) { return each.imported || each.name != image.name(); });
  return listing_of(entries);
}

Result<std::vector<ListedImage>> ImageStore::list() const {
  PICKET_TRY(check_usable());
  std::vector<ImageEntry> entries = shelf_.entries();
  std::ranges::sort(entries, {}, &ImageEntry::name);
  return listing_of(entries);
}

Result<> ImageStore::remove(const ImageName& name) {
  PICKET_TRY(check_usable());
  const ImageReference image = PICKET_TRY(ImageReference::parse(name.text));
  PICKET_TRY(shelf_.remove(image.name()));
  shelf_.collect(kSparedAfterUse);
  return {};
}

std::vector<ListedImage> ImageStore::listing_of(const std::vector<ImageEntry>& entries) const {
  const std::set<ImageDigest> used = shelf_.in_use();
  std::vector<ListedImage> listed;
  listed.reserve(entries.size());
  for (const ImageEntry& entry : entries) listed.push_back({entry, used.contains(entry.digest)});
  return listed;
}

}  // namespace picket::platform
