#pragma once

#include <map>
#include <memory>

#include "agent/images/loop_handle.h"
#include "agent/net/bulk_stream.h"
#include "agent/protocol/reply.h"
#include "platform/images/image_store.h"

namespace picket::agent {

sched::Refusal refusal_of_image_fault(const Error& error);

// Serves this node's images to other nodes and to the API. Call it on the loop. The work is done on threads
// that last only as long as it does.
class ImageServer {
 public:
  ImageServer(EventLoop& loop, std::shared_ptr<platform::ImageStore> store)
      : loop_(std::make_shared<LoopHandle>(loop)), store_(std::move(store)) {}
  ImageServer(const ImageServer&) = delete;
  ~ImageServer() { loop_->close(); }

  // It is closed with this object.
  [[nodiscard]] const std::shared_ptr<LoopHandle>& loop() const { return loop_; }

  void serve(CallImages request, OnReply<CallImages> done);
  // For a connection from a member.
  void serve(BulkStream stream);

 private:
  using CallId = Number<struct ImageCallIdTag>;

  const std::shared_ptr<LoopHandle> loop_;
  const std::shared_ptr<platform::ImageStore> store_;
  std::map<CallId, OnReply<CallImages>> calls_;  // They stay here, since only the loop may destroy them.
  CallId last_call_;
  int senders_ = 0;
};

}  // namespace picket::agent
