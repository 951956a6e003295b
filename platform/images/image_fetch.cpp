#include "platform/images/image_fetch.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "platform/images/peer_copy.h"
#include "platform/linux/host.h"

namespace picket::platform {
namespace {

constexpr Duration kLookUpTimeout{10'000};  // With an earlier image to fall back on.
constexpr Duration kAskAboutPullsEvery{250};
// The pods of a gang reach their nodes a moment apart, and one of those nodes may have the only uplink.
constexpr Duration kOtherPullsBeginWithin{500};

// Such as a full disk or a cancellation, which no other source would cure.
bool is_own_fault(const Result<HeldImage>& copied) { return !copied && copied.error().code != 0; }

}  // namespace

ImageFetch::ImageFetch(Context context, ImageReference image, PullPolicy policy,
                       const PullCredentials* rights)
    : context_(context),
      image_(std::move(image)),
      policy_(policy),
      rights_(rights),
      owner_(rights != nullptr ? rights->owner : ImageOwner()),
      architecture_(own_architecture()) {}

bool ImageFetch::may_ask_registry() const {
  return !context_.options.registries || context_.options.registries->contains(image_.registry);
}

// Whether an earlier pull is not enough.
bool ImageFetch::checks_tag() const {
  return policy_ == PullPolicy::kAlways || (policy_ == PullPolicy::kDefault && image_.tag == "latest");
}

std::optional<ImageEntry> ImageFetch::newer_on_peers(bool imported) const {
  return choice_.newer_on_peers(context_.cache.entries(), peers_.images, imported);
}

// With no leader, the node goes by the images that it last heard of, and waits for no other node.
void ImageFetch::ask_peers() {
  if (context_.peers == nullptr) return;
  Result<PeerImages> found = context_.peers->find(image_);
  peers_ = found ? std::move(*found) : PeerImages{std::move(peers_.images)};
}

void ImageFetch::announce(PullStage stage) {
  if (context_.peers != nullptr && std::exchange(stage_, stage) != stage)
    context_.peers->announce_pull(image_.name(), stage);
}

std::optional<HeldImage> ImageFetch::find_own(bool only_imported) {
  for (const ImageEntry& entry : choice_.among_own(context_.cache.entries())) {
    if (only_imported && !entry.imported) continue;
    if (Result<HeldImage> held = context_.cache.hold(entry.digest)) return std::move(*held);
  }
  return std::nullopt;
}

std::optional<HeldImage> ImageFetch::find_current() {
  if (needs_registry()) return std::nullopt;
  if (!image_.digest.empty()) {
    if (std::optional<HeldImage> held = find_own(checks_tag())) return held;
  }
  ask_peers();
  return newer_on_peers(/*imported=*/true) ? std::nullopt : find_own(checks_tag());
}

Result<HeldImage> ImageFetch::bring_for_pod() {
  const auto as_pull_fault = [](const Error& error) { return error.while_doing("ErrImagePull"); };
  if (const std::optional<ImageEntry> imported = newer_on_peers(/*imported=*/true))
    return copy_import(*imported).map_error(as_pull_fault);
  if (const std::optional<ImageEntry> pulled = newer_on_peers(/*imported=*/false); pulled && !checks_tag()) {
    Result<HeldImage> copied = copy(*pulled);
    if (copied || is_own_fault(copied)) return copied.map_error(as_pull_fault);
  }
  if (policy_ == PullPolicy::kNever) {
    return fail(fmt::format(
        "ErrImageNeverPull: the node has no image {} for this namespace, and imagePullPolicy is Never{}",
        image_.name(), hints()));
  }
  if (policy_ == PullPolicy::kDefault && (find_own(/*only_imported=*/false) || newer_on_peers(false)))
    look_up_timeout_ = kLookUpTimeout;
  Result<HeldImage> pulled = pull().or_else(std::bind_front(&ImageFetch::fall_back, this));
  if (!pulled) {
    return fail(
        fmt::format("ErrImagePull: cannot pull {}: {}{}", image_.name(), pulled.error().message, hints()));
  }
  if (runs_on(architecture_, pulled->architecture)) return pulled;
  return fail(fmt::format("ErrImagePull: the registry has {} only for {}, and the node is {}", image_.name(),
                          printable(pulled->architecture.text), architecture_));
}

Result<ImageEntry> ImageFetch::bring_for_admin() {
  ask_peers();
  const std::optional<ImageEntry> imported = choice_.newer_on_peers({}, peers_.images, /*imported=*/true);
  if (!imported) {
    PICKET_TRY(pull().map_error(
        [&](const Error& error) { return error.while_doing("cannot pull " + image_.name().text); }));
  } else if (newer_on_peers(/*imported=*/true)) {
    PICKET_TRY(copy_import(*imported));
  }
  for (ImageEntry& entry : context_.cache.entries()) {
    const bool is_it = imported ? entry.imported && entry.architecture == architecture_ : !entry.imported;
    if (is_it && is_of(entry, image_)) return std::move(entry);
  }
  return fail(fmt::format("image {} was removed as it arrived", image_.name()));
}

// What else the reader of a fault needs to know.
std::string ImageFetch::hints() const {
  std::set<std::string> hints;
  if (!copy_fault_.empty()) hints.insert(copy_fault_);
  if (!rights_->unusable.empty()) {
    hints.insert("these imagePullSecrets are missing or have no valid .dockerconfigjson: " +
                 join(rights_->unusable, ", "));
  }
  std::vector<ImageEntry> known = context_.cache.entries();
  for (const PeerImage& each : peers_.images) known.push_back(each.entry);
  for (const ImageEntry& entry : known) {
    if (!entry.imported || !is_of(entry, image_)) continue;
    if (entry.architecture != architecture_) {
      hints.insert(fmt::format("it was imported for {}, and the node is {}",
                               printable(entry.architecture.text), architecture_));
    } else if (needs_registry()) {
      hints.insert(
          "it was imported, but imagePullPolicy Always needs the registry unless --registries leaves "
          "that out");
    } else if (entry.manifest.empty()) {
      hints.insert(
          "an older picket imported it on another node, and kept no layers to send: import it again");
    }
  }
  return hints.empty() ? "" : "; " + join({hints.begin(), hints.end()}, "; ");
}

Result<HeldImage> ImageFetch::copy_blobs(const ImageEntry& entry) {
  bool is_first_round = true;
  const auto holders = [&] {
    if (!std::exchange(is_first_round, false)) ask_peers();
    return choice_.holders_of(entry.digest, peers_.images);
  };
  return copy_from_peers(context_.cache, entry, holders, context_.pull_progress)
      .map_error([&](const Error& error) {
        const Error fault = error.while_doing("cannot copy " + entry.name.text);
        copy_fault_ = fault.message;
        return fault;
      });
}

// The entry keeps the peer's rights. One that was asked for by digest takes no tag, which may mean another
// image here.
Result<HeldImage> ImageFetch::copy(ImageEntry entry) {
  entry.name = image_.name();
  HeldImage held = PICKET_TRY(copy_blobs(entry));
  for (const ImageEntry& own : context_.cache.entries()) {
    if (own.name != entry.name || own.imported != entry.imported || own.digest != entry.digest) continue;
    add_access(entry, own);
    entry.named_at = std::max(entry.named_at, own.named_at);
  }
  PICKET_TRY(context_.cache.name({entry}));
  return held;
}

// Nothing else may stand in: an older import is outdated, and the registry's image of that name may be
// anyone's.
Result<HeldImage> ImageFetch::copy_import(const ImageEntry& entry) {
  return copy(entry).map_error([](Error error) {
    if (error.code == 0) error.message += "; no other node has its latest import, so import it again";
    return error;
  });
}

// A link that is down must not stop what ran yesterday. An image that is known to be outdated never runs.
Result<HeldImage> ImageFetch::fall_back(const Error& fault) {
  announce(PullStage::kNone);
  if (registry_answered_ || policy_ == PullPolicy::kAlways || fault.code == ECANCELED) return fail(fault);
  std::optional<HeldImage> earlier = find_own(/*only_imported=*/false);
  if (!earlier && !newer_on_peers(/*imported=*/false)) PICKET_TRY(wait_for_other_pulls());
  if (const std::optional<ImageEntry> newer = newer_on_peers(/*imported=*/false);
      newer && copy_fault_.empty()) {
    if (Result<HeldImage> copied = copy(*newer)) earlier = std::move(*copied);
  }
  if (!earlier) return fail(fault);
  if (checks_tag()) {
    earlier->warning = fmt::format("image {} is the one pulled earlier, and may be outdated: {}",
                                   image_.name(), fault.message);
  }
  return std::move(*earlier);
}

Result<> ImageFetch::wait_for_other_pulls() {
  if (context_.peers == nullptr) return {};
  PICKET_TRY(context_.pull_progress.pause(fmt::format("looking for {} on other nodes", image_.name()),
                                          kOtherPullsBeginWithin));
  for (ask_peers(); !peers_.puller.empty() && !newer_on_peers(/*imported=*/false); ask_peers()) {
    const PeerName& node = peers_.downloader.empty() ? peers_.puller : peers_.downloader;
    PICKET_TRY(context_.pull_progress.pause(fmt::format("waiting for {} to pull {}", node, image_.name()),
                                            kAskAboutPullsEvery));
  }
  return {};
}

Result<HeldImage> ImageFetch::pull() {
  if (!may_ask_registry()) {
    return fail(fmt::format("--registries keeps the node from {}; `picket image import` needs no registry",
                            image_.registry));
  }
  announce(PullStage::kLookingUp);
  const bool insecure = context_.options.insecure.contains(image_.registry);
  if (rights_ == nullptr) return pull_with({insecure, std::nullopt}, {});
  const std::vector<RegistryLogin> logins = logins_for(image_, rights_->logins);
  if (logins.empty()) return pull_with({insecure, RegistryLogin()}, {});
  std::vector<std::string> faults;
  for (const RegistryLogin& login : logins) {
    Result<HeldImage> held = pull_with({insecure, login}, owner_);
    if (held || held.error().code != 0) return held;  // Another login would fare no better.
    if (std::ranges::count(faults, held.error().message) == 0) faults.push_back(held.error().message);
  }
  return fail(join(faults, "; "));
}

// The registry's answer to the look-up is what shows that `owner` may have the image, wherever its layers
// then come from. An empty `owner` opens the image to all.
Result<HeldImage> ImageFetch::pull_with(const RegistryAccess& access, const ImageOwner& owner) {
  ImageCache& cache = context_.cache;
  ImagePuller puller(PICKET_TRY(cache.new_staging_path()), context_.pull_progress,
                     [&cache] { cache.collect(kNoMinAge); });
  const std::vector<ImageEntry> entries = cache.entries();
  // Only under the same name: another registry could claim any digest, and never have had the layers.
  const auto known = std::ranges::find_if(
      entries, [&](const ImageEntry& each) { return !each.imported && each.name == image_.name(); });
  Result<HeldImage> held = known != entries.end() ? cache.hold(known->digest) : fail("not here");
  ImageEntry entry{image_.name(), PICKET_TRY(puller.look_up(image_, access, look_up_timeout_))};
  registry_answered_ = true;
  if (!owner.empty()) entry.only_for = {owner};
  if (held && held->digest == entry.digest) {
    const ImageEntry proven = std::exchange(entry, *known);
    add_access(entry, proven);
  } else {
    held = PICKET_TRY(download_once(puller, access, entry));
    entry.named_at = naming_time(entry, entries, peers_.images, wall_time());
  }
  PICKET_TRY(cache.name({entry}));
  return held;
}

// Copies the image if a peer has it. Otherwise one node downloads it, while the others that want it wait.
Result<HeldImage> ImageFetch::download_once(ImagePuller& puller, const RegistryAccess& access,
                                            ImageEntry& entry) {
  announce(PullStage::kWaiting);
  std::set<PeerName> tried;
  while (true) {
    ask_peers();
    const std::vector<PeerImage> holders = choice_.holders_of(entry.digest, peers_.images);
    const std::size_t tried_before = tried.size();
    for (const PeerImage& each : holders) tried.insert(each.node);
    if (tried.size() > tried_before) {
      entry.size = holders.front().entry.size;
      if (Result<HeldImage> copied = copy_blobs(entry); copied || is_own_fault(copied)) return copied;
    } else if (peers_.downloader.empty()) {
      break;
    } else {
      PICKET_TRY(context_.pull_progress.pause(
          fmt::format("waiting for {} to pull {}", peers_.downloader, entry.name), kAskAboutPullsEvery));
    }
  }
  announce(PullStage::kDownloading);
  context_.cache.collect(kNoMinAge);
  const UnpackedImage unpacked = PICKET_TRY(puller.pull(image_, entry.digest, access));
  entry.size = unpacked.size;
  return context_.cache.add(unpacked);
}

}  // namespace picket::platform
