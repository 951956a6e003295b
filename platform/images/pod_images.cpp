#include "platform/images/pod_images.h"

#include <unistd.h>

#include <algorithm>

#include "platform/images/image_store.h"
#include "platform/linux/host.h"

namespace picket::platform {
namespace {

constexpr std::size_t kImageThreads = 4;
constexpr Duration kProgressEvery{500};

using Pinned = std::map<std::size_t, HeldImage>;  // By container.

Result<Pinned> read_pins(ImageStore& store, const std::string& directory, std::size_t containers) {
  Pinned pinned;
  for (std::size_t index = 0; index < containers; ++index) {
    const Result<ImageDigest> digest = parse_digest(read_link(image_pin(directory, index)));
    if (!digest) continue;
    pinned[index] = PICKET_TRY(store.hold(*digest).map_error(
        [](const Error& error) { return error.while_doing("ErrImagePull: the pod's image is lost"); }));
  }
  return pinned;
}

Result<Pinned> write_pin(const std::shared_ptr<ImageStore>& store, const std::string& directory,
                         std::size_t container, const HeldImage& image) {
  PICKET_TRY(make_directory(directory, 0711));
  PICKET_TRY(store->pin(image_pin(directory, container), image));
  return Pinned{{container, image}};
}

}  // namespace

// A pod waits for one thing at a time: its pins to be read, an image, or a pin to be written.
struct PodImages::State {
  struct Waiter {
    Order order;
    std::string directory;
    Callbacks callbacks;
    std::size_t container = 0;  // Whose image is next.
    std::string last_progress;
  };
  struct Pull {
    std::shared_ptr<PullProgress> pull_progress = std::make_shared<PullProgress>();
    std::set<PodId> pods;
  };

  void take_pins(const PodId& id, const Result<Pinned>& pinned) {
    if (!pinned) return answer(id, pinned.error().message);
    Waiter& waiter = waiters.at(id);
    std::vector<ContainerSpec>& containers = waiter.order.spec.containers;
    for (const auto& [index, held] : *pinned) {
      std::optional<ImageSpec>& image = containers[index].image;
      if (!image) continue;
      image->digest = held.digest;
      image->root = held.root;
      image->config = held.config;
      std::vector<std::string>& warnings = waiter.order.spec.warnings;
      if (!held.warning.empty() && std::ranges::count(warnings, held.warning) == 0)
        warnings.push_back(held.warning);
    }
    const auto next = std::ranges::find_if(
        containers, [](const ContainerSpec& each) { return each.image && each.image->digest.empty(); });
    if (next == containers.end()) return answer(id, "");
    if (waiter.order.goal == Goal::kStopped || !waiter.order.spec.fault.empty())
      return answer(id, "the pod was stopped before it had its images");
    waiter.container = static_cast<std::size_t>(next - containers.begin());
    pull(id, {next->image->name, next->image->policy, waiter.order.spec.pull_credentials});
  }

  void pull(const PodId& id, const ImageRequest& image_request) {
    const auto [found, is_new] = pulls.try_emplace(image_request);
    found->second.pods.insert(id);
    if (!is_new) return;
    const std::shared_ptr<PullProgress> pull_progress = found->second.pull_progress;
    pool.run([images = store, image_request,
              pull_progress] { return images->obtain(image_request, *pull_progress); },
             [this, image_request, pull_progress](const Result<HeldImage>& image) {
               if (pull_progress->cancelled()) return;
               const auto ended = pulls.extract(image_request);
               for (const PodId& pod : ended.mapped().pods) pin(pod, image);
             });
    if (pulls.size() == 1) plan_progress();
  }

  void pin(const PodId& id, const Result<HeldImage>& image) {
    if (!image) return answer(id, image.error().message);
    const Waiter& waiter = waiters.at(id);
    pool.run(std::bind_front(write_pin, store, waiter.directory, waiter.container, *image),
             std::bind_front(&State::take_pins, this, id));
  }

  void answer(const PodId& id, const std::string& fault) {
    Waiter waiter = std::move(waiters.extract(id).mapped());
    if (waiter.order.spec.fault.empty()) waiter.order.spec.fault = fault;
    waiter.callbacks.on_done(std::move(waiter.order.spec));
  }

  void plan_progress() {
    loop.cancel(timer);
    timer = loop.at(boot_time() + kProgressEvery, [this] { report_progress(); });
  }

  void report_progress() {
    for (const auto& [image_request, each] : pulls) {
      const std::string progress = each.pull_progress->progress();
      for (const PodId& id : each.pods) {
        Waiter& waiter = waiters.at(id);
        if (!progress.empty() && std::exchange(waiter.last_progress, progress) != progress)
          waiter.callbacks.on_progress(progress);
      }
    }
    if (!pulls.empty()) plan_progress();
  }

  std::shared_ptr<ImageStore> store;
  EventLoop& loop;
  ThreadPool pool;
  EventLoop::Timer timer;
  std::map<PodId, Waiter> waiters;
  std::map<ImageRequest, Pull> pulls;
};

PodImages::PodImages(std::shared_ptr<ImageStore> store, const std::shared_ptr<EventLoop>& loop)
    : state_(new State{std::move(store), *loop, ThreadPool(loop, kImageThreads)}) {}

PodImages::~PodImages() {
  for (const auto& [image_request, pull] : state_->pulls) pull.pull_progress->cancel();
}

void PodImages::resolve(const Order& order, std::string directory, Callbacks callbacks) {
  const auto read = [store = state_->store, directory, count = order.spec.containers.size()] {
    return read_pins(*store, directory, count);
  };
  state_->waiters[order.spec.id] = {order, std::move(directory), std::move(callbacks)};
  state_->pool.run(read, std::bind_front(&State::take_pins, state_.get(), order.spec.id));
}

void PodImages::give_up(const PodId& pod) {
  if (!state_->waiters.contains(pod)) return;
  state_->waiters.at(pod).order.goal = Goal::kStopped;
  for (auto each = state_->pulls.begin(); each != state_->pulls.end(); ++each) {
    if (each->second.pods.erase(pod) == 0) continue;
    if (each->second.pods.empty()) state_->pulls.extract(each).mapped().pull_progress->cancel();
    return state_->take_pins(pod, Pinned());
  }
}

Result<> unpin_images(const std::string& directory, std::size_t containers) {
  for (std::size_t index = 0; index < containers; ++index) {
    const std::string pin = image_pin(directory, index);
    if (unlink(pin.c_str()) < 0 && errno != ENOENT) return fail(Error::from_errno(pin));
  }
  return {};
}

bool has_images(const PodSpec& spec) {
  return std::ranges::any_of(spec.containers,
                             [](const ContainerSpec& each) { return each.image.has_value(); });
}

}  // namespace picket::platform
