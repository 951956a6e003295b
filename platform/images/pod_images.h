#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "platform/linux/thread_pool.h"
#include "platform/spec/pod.h"

namespace picket::platform {

class ImageStore;

// Finds the images of a node's pods, with one pull for all that want the same. Lives on the loop.
class PodImages {
 public:
  struct Callbacks {
    std::function<void(const std::string&)> on_progress;
    std::function<void(PodSpec)> on_done;  // Its images are filled in, or else it has a fault.
  };

  PodImages(std::shared_ptr<ImageStore> store, const std::shared_ptr<EventLoop>& loop);
  ~PodImages();

  // A pod that has had its images gets the same ones, whatever their names mean now, and asks no registry.
  void resolve(const Order& order, std::string directory, Callbacks callbacks);
  // The pod is answered without waiting for a pull, which ends if no other wants it.
  void give_up(const PodId& pod);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

bool has_images(const PodSpec& spec);
// For a pod that will not run again. It waits on the disk.
Result<> unpin_images(const std::string& directory, std::size_t containers);

}  // namespace picket::platform
