#include "platform/images/blob_download.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/check.h"
#include "base/text.h"
#include "platform/images/image_layout.h"
#include "platform/linux/file.h"
#include "platform/linux/host.h"

namespace picket::platform {
namespace {

constexpr ByteCount kBlobRequestMin = kibibytes(4);
constexpr ByteCount kBlobRequestMax = mebibytes(16);
constexpr Duration kQueueingMax{40};
constexpr ByteCount kManifestMax = mebibytes(4);  // The OCI distribution spec's limit.

class BlobHash {
 public:
  BlobHash() { PICKET_CHECK(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1); }

  void add(std::string_view bytes) {
    EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
    size_ += byte_count(bytes.size());
  }
  Result<> add_rest_of(const Fd& file) {
    std::string buffer(std::size_t{64} << 10, '\0');
    while (true) {
      const ssize_t size = read(file.get(), buffer.data(), buffer.size());
      if (size < 0) return fail(Error::from_errno("reading a layer"));
      if (size == 0) return {};
      add({buffer.data(), static_cast<std::size_t>(size)});
    }
  }
  [[nodiscard]] ByteCount size() const { return size_; }
  ImageDigest finish() {
    std::array<char, 32> digest{};
    EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
    return ImageDigest("sha256:" + to_hex({digest.data(), digest.size()}));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  ByteCount size_;
};

bool has_digest(const std::string& path, const ImageDigest& digest) {
  const Result<Fd> file = open_file(path, O_RDONLY);
  BlobHash hash;
  return file && hash.add_rest_of(*file) && hash.finish() == digest;
}

}  // namespace

void RequestPacer::note(ByteCount received, Duration took) {
  quickest_ = std::min(quickest_.value_or(took), took);
  const Duration queueing = took - *quickest_;
  if (queueing > kQueueingMax) {
    size_ = std::max(size_ / 2, kBlobRequestMin);
  } else if (received == size_ && queueing < kQueueingMax / 2) {
    size_ = std::min(size_ * 2, kBlobRequestMax);
  }
}

struct BlobDownload::Transfer {
  const ImageDigest& image;
  BlobSource& source;
  RequestPacer pacer;
  ByteCount done;  // Of the blobs before the current one.
  ByteCount total;
};

Result<> BlobDownload::complete(const ImageEntry& image, BlobSource& source) {
  Transfer transfer{image.digest, source};
  PICKET_TRY(bring(transfer, {image.manifest, kManifestMax}));
  const std::vector<Blob> blobs =
      PICKET_TRY(read_file(directory_ + '/' + blob_file_name(image.manifest)).and_then(blobs_in_manifest));
  for (const Blob& blob : blobs) transfer.total += blob.size;
  for (const Blob& blob : blobs) {
    PICKET_TRY(bring(transfer, blob));
    transfer.done += blob.size;
  }
  return {};
}

// A whole blob may be a link to another image's, so only the file with the suffix is ever written to.
Result<> BlobDownload::bring(Transfer& transfer, const Blob& blob) {
  const std::string whole = directory_ + '/' + blob_file_name(blob.digest);
  const std::string part = whole + ".part";
  if (!exists(whole)) hooks_.link_local(blob.digest, whole);
  if (exists(whole) && has_digest(whole, blob.digest)) return {};
  unlink(whole.c_str());
  // If a resumed blob is wrong, the fault may lie with a power cut or with another peer.
  for (int tries = exists(part) ? 2 : 1; tries > 0; --tries) {
    if (PICKET_TRY(fill(transfer, blob, part))) {
      if (rename(part.c_str(), whole.c_str()) < 0) return fail(Error::from_errno(whole));
      return {};
    }
    unlink(part.c_str());
  }
  return fail(Error{fmt::format("its copy is damaged: {} does not match its digest", blob.digest), EBADMSG});
}

// Returns whether the file then matches the digest.
Result<bool> BlobDownload::fill(Transfer& transfer, const Blob& blob, const std::string& path) {
  const Fd file = PICKET_TRY(open_file(path, O_RDWR | O_CREAT | O_APPEND));
  BlobHash hash;
  PICKET_TRY(hash.add_rest_of(file));
  const auto append = [&](std::string_view bytes) -> Result<> {
    errno = ENOSPC;  // A short write sets none.
    if (write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
      return fail(Error::from_errno("writing a layer"));
    hash.add(bytes);
    received_ += byte_count(bytes.size());
    return {};
  };
  while (hash.size() < blob.size) {
    const ByteCount offset = hash.size();
    PICKET_TRY(hooks_.on_progress(transfer.done + offset, transfer.total));
    const Instant asked_at = boot_time();
    const ByteCount size = std::min(transfer.pacer.size(), blob.size - offset);
    PICKET_TRY(transfer.source.read({transfer.image, blob.digest, offset, size}, append));
    if (hash.size() == offset) break;
    transfer.pacer.note(hash.size() - offset, boot_time() - asked_at);
    // Raft's next sync on this disk would otherwise wait behind all of the layer that is unwritten.
    sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
  }
  return hash.finish() == blob.digest;
}

}  // namespace picket::platform
