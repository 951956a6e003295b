#include "agent/images/blob_protocol.h"

#include "base/wire.h"
#include "platform/linux/host.h"

namespace picket::agent {
namespace {

// The types of frames. The sender opens with kReady or kBusy, and answers each kRequest with any number of
// kData and then kEnd or kFault.
namespace blob_frame {
constexpr char kReady = '+';
constexpr char kBusy = '-';
constexpr char kRequest = '?';  // A BlobRange.
constexpr char kData = 'd';
constexpr char kEnd = '.';
constexpr char kFault = '!';
}  // namespace blob_frame

constexpr Duration kBlobSenderWaits{60'000};
constexpr Duration kBlobReceiverWaits{10'000};

class DirectBlobSource final : public platform::BlobSource {
 public:
  DirectBlobSource(DialBulk dial, Contact peer, const platform::PullProgress& pull_progress)
      : dial_(std::move(dial)), peer_(std::move(peer)), pull_progress_(pull_progress) {}

  Result<> connect() {
    stream_.reset();
    stream_.emplace(PICKET_TRY(dial_(peer_, [this] { return pull_progress_.check_wanted(); })));
    if (PICKET_TRY(stream_->receive(frame_)) != blob_frame::kReady)
      return fail(Error{"the node is sending to others", EBUSY});
    stream_->limit_waits(kBlobReceiverWaits);
    used_at_ = platform::boot_time();
    return {};
  }

  Result<> read(const platform::BlobRange& range, const Sink& sink) override {
    // Checking the layers that are already here can take longer than the sender waits.
    if (platform::boot_time() - used_at_ > kBlobSenderWaits / 2) PICKET_TRY(connect());
    PICKET_TRY(stream_->send(blob_frame::kRequest, wire::encode(range)));
    while (true) {
      const char type = PICKET_TRY(stream_->receive(frame_));
      used_at_ = platform::boot_time();
      if (type == blob_frame::kEnd) return {};
      if (type != blob_frame::kData) return fail(frame_);
      PICKET_TRY(sink(frame_));
    }
  }

 private:
  const DialBulk dial_;
  const Contact peer_;
  const platform::PullProgress& pull_progress_;
  std::optional<BulkStream> stream_;
  Instant used_at_;
  std::string frame_;
};

}  // namespace

void send_blobs(BulkStream stream, const platform::ImageStore& store) {
  stream.limit_waits(kBlobSenderWaits);
  if (!stream.send(blob_frame::kReady)) return;
  const auto send_data = [&](std::string_view bytes) { return stream.send(blob_frame::kData, bytes); };
  for (std::string request; stream.receive(request) == blob_frame::kRequest;) {
    const Result<> sent = wire::decode<platform::BlobRange>(request).and_then(
        [&](const platform::BlobRange& range) { return store.read_blob(range, send_data); });
    if (!sent) {
      stream.limit_waits(Duration(0));  // The fault may be that the peer takes nothing.
      std::ignore = stream.send(blob_frame::kFault, sent.error().message);
      return;
    }
    if (!stream.send(blob_frame::kEnd)) return;
  }
}

void refuse_blobs_as_busy(BulkStream stream) { std::ignore = stream.send(blob_frame::kBusy); }

Result<std::unique_ptr<platform::BlobSource>> connect_for_blobs(DialBulk dial, Contact peer,
                                                                const platform::PullProgress& pull_progress) {
  auto source = std::make_unique<DirectBlobSource>(std::move(dial), std::move(peer), pull_progress);
  PICKET_TRY(source->connect());
  return source;
}

}  // namespace picket::agent
