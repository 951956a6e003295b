#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "platform/linux/thread_pool.h"
#include "platform/spec/pod.h"

namespace picket::platform {

class ImageStore;

// Resolves the images of a node's pods, with one pull for all pods that want the same image. Runs on the
// event loop.
class PodImages {
 public:
  struct Callbacks {
    std::function<void(const std::string&)> on_progress;
    std::function<void(PodSpec)> on_done;  // Gets the spec with its images filled in, or with a fault.
  };

  PodImages(std::shared_ptr<ImageStore> store, const std::shared_ptr<EventLoop>& loop);
  ~PodImages();

  // A pod that had images before gets the same ones, whatever their tags mean now, and no registry is asked.
  void resolve(const Order& order, std::string directory, Callbacks callbacks);
  // Calls the pod's `on_done` without waiting for its pull. The pull is cancelled unless another pod wants
  // it.
  void give_up(const PodId& pod);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

bool has_images(const PodSpec& spec);
// For a pod that will not run again. Blocks on the disk.
Result<> unpin_images(const std::string& directory, std::size_t containers);

}  // namespace picket::platform
