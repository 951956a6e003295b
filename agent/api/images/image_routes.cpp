#include "agent/api/images/image_routes.h"

#include <algorithm>
#include <future>
#include <thread>

#include "agent/codec/image_bodies.h"

namespace picket::agent {
namespace {

using ImageListing = Result<std::vector<platform::ListedImage>>;
using ImageWork = std::function<ImageListing(platform::ImageStore&, platform::PullProgress&)>;

constexpr Duration kFirstImageLook{2};
constexpr Duration kSlowestImageLook{200};

sched::Reason reason_for_image_fault(const Error& error) {
  if (error.code == ENOENT) return sched::Reason::kNotFound;
  if (error.code == EINVAL) return sched::Reason::kBadRequest;
  return error.code == EBUSY || error.code == ENOTSUP ? sched::Reason::kConflict
                                                      : sched::Reason::kInternalError;
}

// Work on a thread of its own, which is called off when its caller hangs up.
class ImageCall : public std::enable_shared_from_this<ImageCall> {
 public:
  ImageCall(std::shared_ptr<platform::ImageStore> store, ImageWork work, std::shared_ptr<Responder> responder,
            bool streamed)
      : responder_(std::move(responder)), streamed_(streamed) {
    std::packaged_task<ImageListing()> task(
        [store = std::move(store), work = std::move(work), pull_progress = pull_progress_] {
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
  void answer() {
    const ImageListing listing = outcome_.get();
    if (!streamed_ && !listing)
      return responder_->refuse({reason_for_image_fault(listing.error()), listing.error().message});
    std::string line = image_news_line(listing ? ImageNews{.images = *listing}
                                               : ImageNews{.error = listing.error().message});
    if (!streamed_) return responder_->respond({}, std::move(line));
    // The status has gone out as 200, so only a body that breaks off tells every client of the failure.
    if (!listing) return responder_->write(std::move(line), [responder = responder_] { responder->abort(); });
    responder_->write(std::move(line), nullptr);
    responder_->end();
  }

  const std::shared_ptr<Responder> responder_;
  const bool streamed_;
  const std::shared_ptr<platform::PullProgress> pull_progress_ = std::make_shared<platform::PullProgress>();
  std::future<ImageListing> outcome_;
  std::string told_;
};

sched::Verdict<ImageWork> image_work_for(std::string_view method, const sched::ObjectName& named,
                                         Parameters& query) {
  if (method == "DELETE") {
    return [name = platform::ImageName(named.text)](platform::ImageStore& store, platform::PullProgress&) {
      return store.remove(name).and_then([&] { return store.list(); });
    };
  }
  if (method != "POST")
    return [](platform::ImageStore& store, platform::PullProgress&) { return store.list(); };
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
  ImageWork work = PICKET_TRY(image_work_for(method, name, query));
  const bool streamed = method == "POST" && query.flag("progress");
  PICKET_TRY(query.finish());
  if (!service.images()) return sched::refuse(sched::Reason::kConflict, "this node runs no images");
  std::make_shared<ImageCall>(service.images(), std::move(work), responder, streamed)
      ->look_after(kFirstImageLook);
  return {};
}

}  // namespace picket::agent
