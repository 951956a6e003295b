#include "base/log.h"
#include "platform/pod/pod_worker.h"

// A pod gets its images before anything else is done for it, and lets go of them last.
namespace picket::platform {

void PodWorker::await_images(Origin origin) {
  has_pins_ = context_.images != nullptr && has_images(order_.spec);
  if (!has_pins_) return begin(origin);
  const auto on_progress = [this](const std::string& progress) {
    context_.on_change({.id = order_.spec.id, .pulling = progress});
  };
  const auto on_done = [this, origin](PodSpec spec) {
    order_.spec.fault = std::move(spec.fault);
    order_.spec.warnings = std::move(spec.warnings);
    for (std::size_t index = 0; index < spec.containers.size(); ++index)
      order_.spec.containers[index].image = std::move(spec.containers[index].image);
    begin(origin);
  };
  context_.images->resolve(order_, directory_.path, {on_progress, on_done});
}

void PodWorker::release_images(Stage stage) {
  has_pins_ = false;
  busy_ = true;
  context_.loop.cancel(timer_);
  context_.files.run(std::bind_front(unpin_images, directory_.path, order_.spec.containers.size()),
                     [this, stage](const Result<>& unpinned) {
                       busy_ = false;
                       if (!unpinned) log::warning("pod {}: {}", order_.spec.id, unpinned.error().message);
                       finish(order_.goal == Goal::kStopped ? Stage::kGone : stage);
                     });
}

}  // namespace picket::platform
