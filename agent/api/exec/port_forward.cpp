#include "agent/api/exec/port_forward.h"

#include <algorithm>

#include "agent/api/exec/exec_route.h"
#include "agent/api/exec/forward_protocols.h"
#include "agent/api/exec/node_session.h"

namespace picket::agent {
namespace {

class PortForward : public std::enable_shared_from_this<PortForward> {
 public:
  PortForward(Service& service, const sched::Pod& pod, platform::UserId tenant,
              std::shared_ptr<ForwardProtocol> protocol, std::shared_ptr<Responder> responder)
      : service_(service),
        node_(pod.spec.node),
        task_{pod.metadata.uid, pod.status.attempt},
        tenant_(tenant),
        protocol_(std::move(protocol)),
        responder_(std::move(responder)) {}

  void begin(const std::string& headers) {
    if (responder_->gone()) return;
    responder_->upgrade(headers, while_alive(weak_from_this(), &PortForward::release_all));
    responder_->after(kTick, std::bind_front(&PortForward::tick, shared_from_this()));
    take(protocol_->begin());
  }

 private:
  static constexpr Duration kTick{1'000};

  // Nothing more is read until the reply has left, so a client that does not read cannot pile replies up.
  void take(ForwardStep step) {
    replying_ = true;
    responder_->write(std::move(step.reply), while_alive(weak_from_this(), &PortForward::on_replied));
    for (const ForwardEvent& event : step.events) {
      if (event.type == ForwardEvent::Type::kOpen) open(event.id, event.port);
      const auto found = sessions_.find(event.id);
      if (found == sessions_.end()) continue;
      const std::shared_ptr<NodeSession> session = found->second;
      if (event.type == ForwardEvent::Type::kData) session->write(event.bytes);
      if (event.type == ForwardEvent::Type::kEnd) session->close_input();
      session->flush();
      if (event.type != ForwardEvent::Type::kReset) continue;
      session->release();
      on_end(event.id, 0);
    }
  }

  void open(ForwardId id, platform::PortNumber port) {
    if (sessions_.contains(id)) return;
    const auto session = sessions_[id] = std::make_shared<NodeSession>(service_, node_, task_, responder_);
    const std::weak_ptr<PortForward> self = weak_from_this();
    session->open({.input = true, .tenant = tenant_, .port = port},
                  {while_alive(std::weak_ptr(session), &NodeSession::start),
                   while_alive(self, &PortForward::on_output, id), while_alive(self, &PortForward::listen),
                   while_alive(self, &PortForward::on_end, id)});
  }

  void on_output(ForwardId id, const platform::ExecAnswer& answer, std::function<void()> read_more) {
    responder_->write(answer.out.empty() ? "" : protocol_->data(id, answer.out), std::move(read_more));
  }

  void on_end(ForwardId id, const sched::Verdict<std::int32_t>& outcome) {
    sessions_.erase(id);
    responder_->write(protocol_->end(id, outcome ? "" : outcome.error().message), nullptr);
    listen();
  }

  void on_replied() {
    replying_ = false;
    listen();
  }

  void listen() {
    const bool is_full =
        std::ranges::any_of(sessions_, [](const auto& each) { return each.second->is_full(); });
    if (closed_ || replying_ || is_full || std::exchange(listening_, true)) return;
    responder_->receive(while_alive(weak_from_this(), &PortForward::on_bytes));
  }

  void on_bytes(const std::string& bytes) {
    listening_ = false;
    if (Result<ForwardStep> step = protocol_->feed(bytes)) return take(std::move(*step));
    release_all();
    responder_->end();
  }

  // It also keeps this object alive for as long as the client stays.
  void tick() {
    if (closed_) return;
    for (const auto& [id, session] : std::map(sessions_)) session->renew();
    // While its input waits, a client's leaving cannot be read.
    if (!listening_ && !replying_) take({.reply = protocol_->keep_alive()});
    responder_->after(kTick, std::bind_front(&PortForward::tick, shared_from_this()));
  }

  void release_all() {
    closed_ = true;
    for (const auto& [id, session] : std::exchange(sessions_, {})) session->release();
  }

  Service& service_;
  const sched::NodeName node_;
  const sched::PlacementId task_;
  const platform::UserId tenant_;
  const std::shared_ptr<ForwardProtocol> protocol_;
  const std::shared_ptr<Responder> responder_;
  std::map<ForwardId, std::shared_ptr<NodeSession>> sessions_;
  bool listening_ = false;
  bool replying_ = false;
  bool closed_ = false;
};

sched::Verdict<> check_may_forward(const Permissions& caller, const sched::Pod& pod) {
  PICKET_TRY(check_may_exec(caller, pod));
  if (pod.status.task == sched::TaskStatus::kRunning) return {};
  return sched::refuse(sched::Reason::kBadRequest, fmt::format("pod \"{}\" is {}, and not running",
                                                               pod.metadata.name, name_of(pod.status.task)));
}

}  // namespace

sched::Verdict<> serve_port_forward(Service& service, const HttpRequest& request, const sched::Ref& pod,
                                    Parameters& query, const std::shared_ptr<Responder>& responder) {
  if (request.principal.stale) {
    return sched::refuse(sched::Reason::kServiceUnavailable,
                         "the mesh has no leader, so only an admin on the pod's own node may forward a port");
  }
  const std::string ports = query.text("ports");
  PICKET_TRY(query.finish());
  service.ask(Get{pod}, [&service, responder, caller = request.principal.permissions,
                         handshake = accept_forwarding(request, ports)](Reply<Get> reply) {
    if (!reply) return responder->refuse(reply.error());
    const auto& found = object_cast<sched::Pod>(reply->object);
    if (const sched::Verdict<> allowed = check_may_forward(caller, found); !allowed)
      return responder->refuse(allowed.error());
    if (!handshake) return responder->refuse(handshake.error());
    std::make_shared<PortForward>(service, found, platform::UserId(caller.tenant.user.value),
                                  handshake->protocol, responder)
        ->begin(handshake->headers);
  });
  return {};
}

}  // namespace picket::agent
