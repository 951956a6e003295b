#include "agent/api/metrics/resource_usage.h"

#include <algorithm>
#include <set>

#include "agent/api/objects/field_selector.h"
#include "agent/codec/usage_bodies.h"
#include "sched/model/pod/spec_size.h"

namespace picket::agent {
namespace {

constexpr Duration kNodeUsageTimeout{2'500};

// Empty for a pod that has no processes to measure.
sched::NodeName node_to_ask_about(const sched::Object& object) {
  const auto* pod = object_cast<sched::Pod>(&object);
  if (pod == nullptr) return sched::NodeName(sched::metadata_of(object).name.text);
  return sched::has_started(*pod) && !sched::is_gone(*pod) ? pod->spec.node : sched::NodeName();
}

class UsageCollector : public std::enable_shared_from_this<UsageCollector> {
 public:
  UsageCollector(sched::Ref ref, std::vector<sched::Object> objects, std::shared_ptr<Responder> responder)
      : ref_(std::move(ref)), objects_(std::move(objects)), responder_(std::move(responder)) {}

  void start(Service& service, bool stale) {
    head_.stale = stale;
    for (const sched::Object& object : objects_) unheard_.insert(node_to_ask_about(object));
    unheard_.erase(sched::NodeName());
    awaited_ = unheard_.size();
    if (awaited_ == 0) return finish();
    for (const sched::NodeName& node : unheard_)
      service.ask(ReadUsage{node}, std::bind_front(&UsageCollector::take, shared_from_this(), node));
    // A node that alone is asked holds up no other.
    responder_->after(kNodeUsageTimeout * (awaited_ == 1 ? 2 : 1),
                      std::bind_front(&UsageCollector::finish, shared_from_this()));
  }

 private:
  void take(const sched::NodeName& node, Reply<ReadUsage> reply) {
    if (reply) {
      unheard_.erase(node);
      heard_[node] = std::move(reply->usage);
    }
    if (--awaited_ == 0) finish();
  }

  [[nodiscard]] std::optional<Measured> measured(const sched::Object& object) const {
    const auto found = heard_.find(node_to_ask_about(object));
    if (found == heard_.end()) return std::nullopt;
    const NodeUsage& node = found->second;
    const auto* pod = object_cast<sched::Pod>(&object);
    if (pod == nullptr) return Measured{&object, node.at, node.window, node.amounts};
    const auto task = std::ranges::find(node.pods, sched::PlacementId{pod->metadata.uid, pod->status.attempt},
                                        &PodUsage::task);
    if (task == node.pods.end() || task->amounts.empty()) return std::nullopt;
    return Measured{&object, node.at, node.window, task->amounts};
  }

  [[nodiscard]] std::string silence() const {
    const std::string more = unheard_.size() > 1 ? fmt::format(" and {} more", unheard_.size() - 1) : "";
    return fmt::format("no usage came from node {}{}", *unheard_.begin(), more);
  }

  void finish() {
    // The connection may have gone on to another request by the second call.
    const std::shared_ptr<Responder> responder = std::exchange(responder_, nullptr);
    if (!responder) return;
    const std::vector<sched::Object> objects = std::move(objects_);
    std::vector<Measured> list;
    for (const sched::Object& object : objects) {
      if (std::optional<Measured> each = measured(object)) list.push_back(std::move(*each));
    }
    if (ref_.name.empty()) {
      if (!unheard_.empty()) head_.warnings.push_back(silence());
      responder->respond(head_, usage_list_body(ref_.kind, list));
    } else if (!list.empty()) {
      responder->respond(head_, usage_body(list.front()));
    } else if (!unheard_.empty()) {
      responder->refuse({sched::Reason::kServiceUnavailable, silence()});
    } else {
      responder->refuse(
          {sched::Reason::kNotFound,
           fmt::format("pod \"{}\" has no usage: it does not run, or has no cgroup", ref_.name)});
    }
  }

  sched::Ref ref_;
  std::vector<sched::Object> objects_;
  std::shared_ptr<Responder> responder_;  // Null once it has the answer.
  HttpHead head_;
  std::size_t awaited_ = 0;
  std::set<sched::NodeName> unheard_;
  std::map<sched::NodeName, NodeUsage> heard_;
};

// Keeps only what has a node to ask, a page at a time.
void list_for_usage(Service& service, List request, const sched::Ref& ref, std::vector<sched::Object> kept,
                    const std::shared_ptr<Responder>& responder) {
  service.ask(request, [&service, request, ref, kept = std::move(kept),
                        responder](Reply<List> reply) mutable {
    if (!reply) return responder->refuse(reply.error());
    for (sched::Object& object : reply->objects) {
      if (node_to_ask_about(object).empty()) continue;
      if (auto* pod = object_cast<sched::Pod>(&object)) sched::drop_start_details(pod->spec);
      kept.push_back(std::move(object));
    }
    if (!reply->resume_after)
      return std::make_shared<UsageCollector>(ref, std::move(kept), responder)->start(service, reply.stale);
    request.page.after = *reply->resume_after;
    list_for_usage(service, std::move(request), ref, std::move(kept), responder);
  });
}

}  // namespace

sched::Verdict<> serve_usage(Service& service, const sched::Ref& ref, Parameters& query,
                             const std::shared_ptr<Responder>& responder) {
  if (!ref.name.empty()) {
    PICKET_TRY(query.finish());
    service.ask(Get{ref}, [&service, ref, responder](const Reply<Get>& reply) {
      if (!reply) return responder->refuse(reply.error());
      std::make_shared<UsageCollector>(ref, std::vector{reply->object}, responder)
          ->start(service, reply.stale);
    });
    return {};
  }
  sched::Selector labels = PICKET_TRY(parse_label_selector(query.text("labelSelector")));
  const sched::Selector fields = PICKET_TRY(parse_field_selector(query.text("fieldSelector"), ref.kind));
  query.count<std::int64_t>("limit");
  PICKET_TRY(query.finish());
  list_for_usage(service,
                 {ref.kind, ref.name_space, std::move(labels), {.field_selector = fields, .bounded = true}},
                 ref, {}, responder);
  return {};
}

}  // namespace picket::agent
