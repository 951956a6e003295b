#pragma once

#include <map>
#include <memory>

#include "agent/images/loop_handle.h"
#include "agent/net/bulk_stream.h"
#include "agent/protocol/reply.h"
#include "platform/images/image_peers.h"

namespace picket::agent {

// Lets the threads that fetch images ask the leader and reach other nodes.
class MeshImagePeers final : public platform::ImagePeers,
                             public std::enable_shared_from_this<MeshImagePeers> {
 public:
  // Each is called on the loop.
  struct Hooks {
    std::function<void(Request, OnAnyReply)> ask;
    std::function<void(std::vector<sched::NodeImage>)> on_images;
    std::function<void(ImagePulls)> on_pulls;
  };

  MeshImagePeers(std::shared_ptr<LoopHandle> loop, DialBulk dial, Hooks hooks)
      : loop_(std::move(loop)), dial_(std::move(dial)), hooks_(std::move(hooks)) {}

  Result<platform::PeerImages> find(const platform::ImageReference& image) override;
  void announce_images(const std::vector<platform::ImageEntry>& entries) override;
  void announce_pull(const platform::ImageName& name, platform::PullStage stage) override;

 private:
  class RelayedSource;

  template <class R>
  Result<typename R::Response> ask(R request);
  Result<std::unique_ptr<platform::BlobSource>> connect(const ImageHolder& holder,
                                                        const platform::PullProgress& pull_progress);

  const std::shared_ptr<LoopHandle> loop_;
  const DialBulk dial_;
  const Hooks hooks_;
  std::map<platform::ImageName, platform::PullStage> pulls_;  // Only the loop uses it.
};

}  // namespace picket::agent
