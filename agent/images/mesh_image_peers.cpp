#include "agent/images/mesh_image_peers.h"

#include <future>

#include "agent/images/blob_protocol.h"
#include "agent/images/node_images.h"
#include "base/log.h"
#include "platform/linux/host.h"

namespace picket::agent {
namespace {

constexpr Duration kLookForStopEvery{200};

}  // namespace

// Every request is answered within seconds, for as long as the loop runs.
template <class R>
Result<typename R::Response> MeshImagePeers::ask(R request) {
  const auto promise = std::make_shared<std::promise<AnyReply>>();
  std::future<AnyReply> answer = promise->get_future();
  loop_->post([self = shared_from_this(), request = std::move(request), promise] {
    self->hooks_.ask(request, [promise](AnyReply reply) { promise->set_value(std::move(reply)); });
  });
  while (answer.wait_for(kLookForStopEvery) != std::future_status::ready) PICKET_TRY(loop_->check_open());
  Reply<R> reply = reply_as<R>(answer.get());
  if (!reply) return fail(reply.error().message);
  return std::move(*reply);
}

// Reads by way of the leader, which every node can reach.
class MeshImagePeers::RelayedSource final : public platform::BlobSource {
 public:
  RelayedSource(std::shared_ptr<MeshImagePeers> peers, sched::NodeName node)
      : peers_(std::move(peers)), node_(std::move(node)) {}

  Result<> read(const platform::BlobRange& range, const Sink& sink) override {
    return sink(PICKET_TRY(peers_->ask(CallImages{.node = node_, .read = range})).bytes);
  }

 private:
  const std::shared_ptr<MeshImagePeers> peers_;
  const sched::NodeName node_;
};

Result<std::unique_ptr<platform::BlobSource>> MeshImagePeers::connect(
    const ImageHolder& holder, const platform::PullProgress& pull_progress) {
  if (holder.address) {
    auto direct = connect_for_blobs(dial_, {holder.member, *holder.address}, pull_progress);
    if (direct || direct.error().code != 0) return direct;
    log::warning("cannot connect to node {} at {} for an image, so asking by way of the leader: {}",
                 holder.node, holder.address->text(), direct.error().message);
  }
  return std::make_unique<RelayedSource>(shared_from_this(), holder.node);
}

Result<platform::PeerImages> MeshImagePeers::find(const platform::ImageReference& image) {
  HoldersResponse found =
      PICKET_TRY(ask(FindImage{sched::ImageName(image.name().text), sched::ImageDigest(image.digest.text),
                               platform::Architecture(platform::own_architecture())}));
  platform::PeerImages peers{.downloader = platform::PeerName(found.downloader.text),
                             .puller = platform::PeerName(found.puller.text)};
  for (ImageHolder& holder : found.holders) {
    for (const sched::NodeImage& each : std::exchange(holder.images, {})) {
      // Digests become the names of files.
      if (!platform::parse_digest(each.digest.text) ||
          (!each.manifest.empty() && !platform::parse_digest(each.manifest.text)))
        continue;
      peers.images.push_back({platform::PeerName(holder.node.text), image_entry_of(each)});
      if (holder.attached)
        peers.images.back().connect = std::bind_front(&MeshImagePeers::connect, shared_from_this(), holder);
    }
  }
  return peers;
}

void MeshImagePeers::announce_images(const std::vector<platform::ImageEntry>& entries) {
  loop_->post([self = shared_from_this(), images = images_to_announce(entries)]() mutable {
    self->hooks_.on_images(std::move(images));
  });
}

void MeshImagePeers::announce_pull(const platform::ImageName& name, platform::PullStage stage) {
  loop_->post([self = shared_from_this(), name, stage] {
    self->pulls_[name] = stage;
    if (stage == platform::PullStage::kNone) self->pulls_.erase(name);
    ImagePulls all;
    for (const auto& [each, its_stage] : self->pulls_) {
      all.pulls.push_back(
          {sched::ImageName(each.text), platform::Architecture(platform::own_architecture()), its_stage});
    }
    self->hooks_.on_pulls(std::move(all));
  });
}

}  // namespace picket::agent
