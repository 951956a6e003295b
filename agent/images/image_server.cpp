#include "agent/images/image_server.h"

#include <sys/resource.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "agent/images/blob_protocol.h"
#include "agent/images/node_images.h"

namespace picket::agent {
namespace {

// The nodes beyond these wait, and may then copy from those that have finished.
constexpr int kBlobSendersMax = 4;
constexpr int kBlobSenderNiceness = 10;
// A relayed piece shares the leader's connections with Raft.
constexpr ByteCount kRelayedBlobPieceMax = kibibytes(256);
constexpr Duration kFreeImageFilesWithin{3'000};  // Before the caller gives up.

// Deleting a large tree can take minutes, and then goes on after the reply.
void free_image_files(const std::shared_ptr<platform::ImageStore>& store) {
  std::packaged_task<void()> collect([store] { store->collect(); });
  const std::future<void> collected = collect.get_future();
  std::thread(std::move(collect)).detach();
  collected.wait_for(kFreeImageFilesWithin);
}

Result<NodeImagesResponse> answer_image_call(const std::shared_ptr<platform::ImageStore>& store,
                                             const CallImages& request) {
  NodeImagesResponse response;
  if (request.read) {
    platform::BlobRange range = *request.read;
    range.size = std::min(range.size, kRelayedBlobPieceMax);
    PICKET_TRY(store->read_blob(range, [&](std::string_view bytes) {
      response.bytes += bytes;
      return Result<>();
    }));
    return response;
  }
  if (!request.remove.empty()) {
    PICKET_TRY(store->remove(platform::ImageName(request.remove.text)));
    free_image_files(store);
  }
  for (const auto& [entry, in_use] : PICKET_TRY(store->list())) {
    response.images.push_back(node_image_of(entry));
    if (in_use) response.in_use.push_back(response.images.back().digest);
  }
  return response;
}

}  // namespace

sched::Refusal refusal_of_image_fault(const Error& error) {
  using enum sched::Reason;
  if (error.code == ENOENT) return {kNotFound, error.message};
  if (error.code == EINVAL) return {kBadRequest, error.message};
  return {error.code == EBUSY || error.code == ENOTSUP ? kConflict : kInternalError, error.message};
}

void ImageServer::serve(CallImages request, OnReply<CallImages> done) {
  last_call_ = last_call_.next();
  calls_[last_call_] = std::move(done);
  std::thread([this, loop = loop_, store = store_, request = std::move(request), id = last_call_] {
    loop->post([this, id, answer = answer_image_call(store, request)]() mutable {
      calls_.extract(id).mapped()(std::move(answer).map_error(refusal_of_image_fault));
    });
  }).detach();
}

void ImageServer::serve(BulkStream stream) {
  if (senders_ >= kBlobSendersMax) return refuse_blobs_as_busy(std::move(stream));
  ++senders_;
  std::thread([this, loop = loop_, store = store_, stream = std::move(stream)]() mutable {
    ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), kBlobSenderNiceness);
    stream.check_while_waiting([loop] { return loop->check_open(); });
    send_blobs(std::move(stream), *store);
    loop->post([this] { --senders_; });
  }).detach();
}

}  // namespace picket::agent
