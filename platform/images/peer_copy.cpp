#include "platform/images/peer_copy.h"

#include <algorithm>
#include <random>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "platform/images/blob_download.h"
#include "platform/images/image_layout.h"
#include "platform/images/partial_copy.h"
#include "platform/linux/host.h"

namespace picket::platform {
namespace {

constexpr Duration kAskBusyPeersEvery{500};
constexpr Duration kCheckRoomEvery{200};

Result<PartialCopy> wait_for_partial_copy(const ImageCache& cache, const ImageEntry& image,
                                          PullProgress& pull_progress) {
  while (true) {
    Result<PartialCopy> partial = PartialCopy::open(cache.directory(), image.digest);
    if (partial || partial.error().code != EBUSY) return partial;
    PICKET_TRY(
        pull_progress.pause(fmt::format("copying {} under another name", image.name), kAskBusyPeersEvery));
  }
}

class PeerCopy {
 public:
  PeerCopy(ImageCache& cache, const ImageEntry& image, std::string blob_directory,
           PullProgress& pull_progress)
      : cache_(cache),
        image_(image),
        blob_directory_(std::move(blob_directory)),
        pull_progress_(pull_progress),
        download_(blob_directory_, {std::bind_front(&ImageCache::link_blob, &cache),
                                    std::bind_front(&PeerCopy::on_progress, this)}) {}

  Result<HeldImage> run(const std::function<std::vector<PeerImage>()>& holders) {
    while (true) {
      const ByteCount before = download_.received();
      std::vector<PeerImage> round = holders();
      std::ranges::shuffle(round, std::random_device());  // So that many nodes do not all ask the first.
      PeerName busy;
      for (const PeerImage& holder : round) {
        if (damaged_.contains(holder.node)) continue;
        const Result<> downloaded = download_from(holder);
        if (downloaded) return unpack(holder);
        const int code = downloaded.error().code;
        if (code != 0 && code != EBUSY && code != EBADMSG) return fail(downloaded.error());
        if (code == EBUSY) busy = holder.node;
        if (code == EBADMSG) damaged_.insert(holder.node);
        faults_[holder.node] = downloaded.error().message;
      }
      if (!busy.empty()) {
        PICKET_TRY(pull_progress_.pause(
            fmt::format("waiting to copy {} from {}, which is sending to others", image_.name, busy),
            kAskBusyPeersEvery));
      } else if (download_.received() == before) {
        return fail(faults());
      }
    }
  }

 private:
  Result<> download_from(const PeerImage& holder) {
    if (!holder.connect) return fail("the node is away");
    activity_ = fmt::format("copying {} from {}", image_.name, holder.node);
    const std::unique_ptr<BlobSource> source = PICKET_TRY(holder.connect(pull_progress_));
    pull_progress_.set_progress(activity_);
    return download_.complete(holder.entry, *source);
  }

  Result<> on_progress(ByteCount done, ByteCount total) {
    PICKET_TRY(pull_progress_.check_wanted());
    if (total >= mebibytes(1))
      pull_progress_.set_progress(
          fmt::format("{} ({} of {} MiB)", activity_, done.value >> 20, total.value >> 20));
    if (boot_time() >= collect_at_) {
      cache_.collect(kNoMinAge);
      collect_at_ = boot_time() + kCheckRoomEvery;
    }
    return check_image_room(blob_directory_);
  }

  Result<HeldImage> unpack(const PeerImage& holder) {
    ImagePuller puller(PICKET_TRY(cache_.new_staging_path()), pull_progress_,
                       [this] { cache_.collect(kNoMinAge); });
    UnpackedImage unpacked =
        PICKET_TRY(puller.unpack_blobs(blob_directory_, holder.entry.manifest,
                                       fmt::format("unpacking {}, from {}", image_.name, holder.node)));
    unpacked.digest = image_.digest;
    HeldImage held = PICKET_TRY(cache_.add(unpacked));
    log::info("copied image {} from {}: {} received", image_.name, holder.node,
              size_text(download_.received()));
    return held;
  }

  [[nodiscard]] std::string faults() const {
    std::vector<std::string> each;
    each.reserve(faults_.size());
    for (const auto& [node, fault] : faults_) each.push_back(fmt::format("from {}: {}", node, fault));
    return each.empty() ? "no node has it any more" : join(each, "; ");
  }

  ImageCache& cache_;
  const ImageEntry& image_;
  const std::string blob_directory_;
  PullProgress& pull_progress_;
  BlobDownload download_;
  std::string activity_;
  Instant collect_at_;
  std::set<PeerName> damaged_;
  std::map<PeerName, std::string> faults_;  // The latest of each node.
};

}  // namespace

Result<HeldImage> copy_from_peers(ImageCache& cache, const ImageEntry& image,
                                  const std::function<std::vector<PeerImage>()>& holders,
                                  PullProgress& pull_progress) {
  if (Result<HeldImage> here = cache.hold(image.digest)) return here;
  PartialCopy partial = PICKET_TRY(wait_for_partial_copy(cache, image, pull_progress));
  Result<HeldImage> held = cache.hold(image.digest);
  if (!held) held = PeerCopy(cache, image, partial.blob_directory(), pull_progress).run(holders);
  if (held || held.error().code == ENOSPC) partial.discard();
  return held;
}

}  // namespace picket::platform
