#include "agent/api/images/mesh_images.h"

#include <algorithm>
#include <map>

#include "agent/codec/image_bodies.h"
#include "agent/images/node_images.h"
#include "base/text.h"

namespace picket::agent {
namespace {

void mark_outdated_images(std::vector<ImageItem>& items) {
  const auto key_of = [](const platform::ImageEntry& entry) {
    return std::tuple(entry.name, entry.imported, entry.architecture);
  };
  std::map<decltype(key_of({})), const platform::ImageEntry*> latest;
  for (const ImageItem& item : items) {
    const platform::ImageEntry*& known = latest[key_of(item.entry)];
    if (known == nullptr || known->named_at < item.entry.named_at) known = &item.entry;
  }
  for (ImageItem& item : items) {
    const platform::ImageEntry& known = *latest.at(key_of(item.entry));
    item.outdated = item.entry.named_at < known.named_at && item.entry.digest != known.digest;
  }
}

// The leader says which nodes have images, and each of those says which are in use.
class MeshImagesCall : public std::enable_shared_from_this<MeshImagesCall> {
 public:
  MeshImagesCall(Service& service, ImageScope scope, sched::ImageName remove,
                 std::shared_ptr<Responder> responder)
      : service_(service),
        scope_(std::move(scope)),
        remove_(std::move(remove)),
        responder_(std::move(responder)) {}

  void start() {
    nodes_[scope_.node] = {};
    if (!scope_.whole_mesh) return call({scope_.node}, remove_, &MeshImagesCall::respond);
    service_.ask(FindImage(), std::bind_front(&MeshImagesCall::on_holders, shared_from_this()));
  }

 private:
  struct OfNode {
    NodeImagesResponse listed;
    std::optional<sched::Refusal> fault;  // Then `listed` is what was last known.
  };
  using Step = void (MeshImagesCall::*)();

  void on_holders(Reply<FindImage> reply) {
    if (!reply && !remove_.empty() && is_retryable(reply.error())) {
      return responder_->refuse(
          {reply.error().reason,
           fmt::format("{}; give --node {} to remove only its copy", reply.error().message, scope_.node)});
    }
    if (!reply) warnings_.push_back("only this node's images count: " + reply.error().message);
    std::vector<sched::NodeName> reachable{scope_.node};
    for (ImageHolder& holder : reply ? std::move(reply->holders) : std::vector<ImageHolder>()) {
      OfNode& node = nodes_[holder.node] = {{std::move(holder.images)}};
      if (holder.attached) {
        reachable.push_back(holder.node);
      } else {
        node.fault = {sched::Reason::kServiceUnavailable, "the node is away"};
      }
    }
    call(reachable, {}, remove_.empty() ? &MeshImagesCall::respond : &MeshImagesCall::remove_everywhere);
  }

  void call(const std::vector<sched::NodeName>& nodes, const sched::ImageName& remove, Step next) {
    calls_left_ = nodes.size();
    if (nodes.empty()) return (this->*next)();
    for (const sched::NodeName& name : nodes) {
      service_.ask(CallImages{name, remove},
                   [self = shared_from_this(), name, next](Reply<CallImages> reply) {
                     if (reply) {
                       self->nodes_[name] = {std::move(*reply)};
                     } else {
                       self->nodes_[name].fault = reply.error();
                     }
                     if (--self->calls_left_ == 0) (*self.*next)();
                   });
    }
  }

  // Nothing is removed while a pod on any node uses the image.
  void remove_everywhere() {
    std::vector<sched::NodeName> reachable;
    std::vector<std::string> users;
    bool is_known = false;
    for (const ImageItem& item : items()) {
      if (item.entry.name.text != remove_.text) continue;
      is_known = true;
      if (item.in_use && std::ranges::count(users, item.node.text) == 0) users.push_back(item.node.text);
      if (!item.away && std::ranges::count(reachable, item.node) == 0) reachable.push_back(item.node);
    }
    if (!is_known)
      return responder_->refuse({sched::Reason::kNotFound, fmt::format("the mesh has no image {}", remove_)});
    if (!users.empty()) {
      return responder_->refuse({sched::Reason::kConflict, fmt::format("image {} is in use by a pod on {}",
                                                                       remove_, join(users, ", "))});
    }
    call(reachable, remove_, &MeshImagesCall::report_removal);
  }

  void report_removal() {
    std::vector<std::string> kept;
    for (auto& [name, node] : nodes_) {
      const auto is_removed = [&](const sched::NodeImage& each) { return each.name == remove_; };
      if (!node.fault || std::ranges::none_of(node.listed.images, is_removed)) continue;
      // A request that was sent twice finds nothing the second time.
      if (node.fault->reason == sched::Reason::kNotFound) {
        std::erase_if(node.listed.images, is_removed);
        node.fault.reset();
      } else {
        kept.push_back(fmt::format("{} ({})", name, node.fault->message));
      }
    }
    if (kept.empty()) return respond();
    responder_->refuse(
        {sched::Reason::kConflict,
         fmt::format("image {} is now only on {}, and may spread from there: remove it again later", remove_,
                     join(kept, ", "))});
  }

  [[nodiscard]] std::vector<ImageItem> items() const {
    std::vector<ImageItem> items;
    for (const auto& [name, node] : nodes_) {
      for (const sched::NodeImage& image : node.listed.images) {
        items.push_back({image_entry_of(image), std::ranges::count(node.listed.in_use, image.digest) > 0,
                         name, node.fault.has_value()});
      }
    }
    return items;
  }

  void respond() {
    const std::optional<sched::Refusal>& fault = nodes_.at(scope_.node).fault;
    if (fault && nodes_.size() == 1) return responder_->refuse(*fault);
    std::vector<ImageItem> all = items();
    mark_outdated_images(all);
    std::ranges::stable_sort(all, {}, [](const ImageItem& each) -> const auto& { return each.entry.name; });
    responder_->respond({.warnings = warnings_}, image_news_line({.images = std::move(all)}));
  }

  Service& service_;
  const ImageScope scope_;
  const sched::ImageName remove_;
  const std::shared_ptr<Responder> responder_;
  std::map<sched::NodeName, OfNode> nodes_;
  std::size_t calls_left_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace

void list_or_remove_images(Service& service, ImageScope scope, sched::ImageName remove,
                           std::shared_ptr<Responder> responder) {
  std::make_shared<MeshImagesCall>(service, std::move(scope), std::move(remove), std::move(responder))
      ->start();
}

}  // namespace picket::agent
