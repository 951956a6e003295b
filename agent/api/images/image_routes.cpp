#include "agent/api/images/image_routes.h"

#include <algorithm>
#include <future>
#include <thread>

#include "agent/api/images/mesh_images.h"
#include "agent/codec/image_bodies.h"
#include "agent/images/image_server.h"

namespace picket::agent {
namespace {

using ImageListing = Result<std::vector<platform::ListedImage>>;
using ImageWork = std::function<ImageListing(platform::ImageStore&, platform::PullProgress&)>;

constexpr Duration kFirstImageLook{2};
constexpr Duration kSlowestImageLook{200};

// Work on a thread of its own, which is called off when its caller hangs up.
class ImageCall : public std::enable_shared_from_this<ImageCall> {
 public:
  ImageCall(const Service& service, ImageWork work, std::shared_ptr<Responder> responder, bool streamed)
      : node_(service.health().node), responder_(std::move(responder)), streamed_(streamed) {
    std::packaged_task<ImageListing()> task(
        [store = service.images(), work = std::move(work), pull_progress = pull_progress_] {
          return work(*store, *pull_progress);
        });
    outcome_ = task.get_future();
    std::thread(std::move(task)).detach();
    if (streamed_) responder_->begin({200, "application/x-ndjson"});
  }
  ImageCall(const ImageCall&) = delete;
  ~ImageCall() { pull_progress_->cancel(); }

  void look_after(Duration delay) {
    responder_->after(delay, [self = shared_from_this(), delay] {
      if (self->outcome_.wait_for(Duration(0)) == std::future_status::ready) return self->answer();
      const std::string progress = self->pull_progress_->progress();
      if (self->streamed_ && std::exchange(self->told_, progress) != progress)
        self->responder_->write(image_news_line({.progress = progress}), nullptr);
      self->look_after(std::min(delay * 2, kSlowestImageLook));
    });
  }

 private:
  [[nodiscard]] std::vector<ImageItem> items_of(const std::vector<platform::ListedImage>& images) const {
    std::vector<ImageItem> items;
    items.reserve(images.size());
    for (const auto& [entry, in_use] : images) items.push_back({entry, in_use, node_});
    return items;
  }

  void answer() {
    const ImageListing listing = outcome_.get();
    if (!streamed_ && !listing) return responder_->refuse(refusal_of_image_fault(listing.error()));
    std::string line = image_news_line(listing ? ImageNews{.images = items_of(*listing)}
                                               : ImageNews{.error = listing.error().message});
    if (!streamed_) return responder_->respond({}, std::move(line));
    // The status has gone out as 200, so only a body that breaks off tells every client of the failure.
    if (!listing) return responder_->write(std::move(line), [responder = responder_] { responder->abort(); });
    responder_->write(std::move(line), nullptr);
    responder_->end();
  }

  const sched::NodeName node_;
  const std::shared_ptr<Responder> responder_;
  const bool streamed_;
  const std::shared_ptr<platform::PullProgress> pull_progress_ = std::make_shared<platform::PullProgress>();
  std::future<ImageListing> outcome_;
  std::string told_;
};

sched::Verdict<ImageScope> image_scope_in(Parameters& query, const sched::NodeName& own) {
  const sched::NodeName named(query.text("node"));
  const bool whole_mesh = query.flag("mesh");
  PICKET_TRY(query.finish());
  if (whole_mesh && !named.empty())
    return sched::refuse(sched::Reason::kBadRequest, "give node or mesh, not both");
  return ImageScope{named.empty() ? own : named, whole_mesh};
}

sched::Verdict<ImageWork> image_work_for(Parameters& query) {
  const std::string file = query.text("file");
  const platform::ImageName name(query.text("name"));
  if (!file.empty() && (!file.starts_with('/') || file.find('\0') != std::string::npos))
    return sched::refuse(sched::Reason::kBadRequest, "file must be an absolute path on the node");
  if (file.empty() || !name.empty()) {
    if (const auto parsed = platform::ImageReference::parse(name.text); !parsed)
      return sched::refuse(sched::Reason::kBadRequest, parsed.error().message);
  }
  return [file, name](platform::ImageStore& store, platform::PullProgress& pull_progress) {
    return file.empty() ? store.pull(name, pull_progress) : store.import(file, name, pull_progress);
  };
}

}  // namespace

sched::Verdict<> serve_images(Service& service, std::string_view method, const sched::ObjectName& name,
                              Parameters& query, const std::shared_ptr<Responder>& responder) {
  if (!service.images()) return sched::refuse(sched::Reason::kConflict, "this node runs no images");
  if (method != "POST") {
    ImageScope scope = PICKET_TRY(image_scope_in(query, service.health().node));
    sched::ImageName remove;
    if (method == "DELETE") {
      const Result<platform::ImageReference> image = platform::ImageReference::parse(name.text);
      if (!image) return sched::refuse(sched::Reason::kBadRequest, image.error().message);
      remove = sched::ImageName(image->name().text);
    }
    list_or_remove_images(service, std::move(scope), std::move(remove), responder);
    return {};
  }
  ImageWork work = PICKET_TRY(image_work_for(query));
  const bool streamed = query.flag("progress");
  PICKET_TRY(query.finish());
  std::make_shared<ImageCall>(service, std::move(work), responder, streamed)->look_after(kFirstImageLook);
  return {};
}

}  // namespace picket::agent
