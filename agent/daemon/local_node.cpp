#include "agent/daemon/local_node.h"

#include <algorithm>

#include "base/log.h"
#include "sched/state/placement_rules.h"

namespace picket::agent {
namespace {

bool is_load_balancer(const sched::ServiceRoutes& service) { return service.on_nodes; }

bool needs_ports(const sched::Assignment& assignment) {
  return assignment.goal <= sched::Goal::kRun && !sched::rules_of({}, assignment.spec).ports.empty();
}

}  // namespace

LocalNode::LocalNode(EventLoop& loop, Storage& storage, LeaderSession& session, PeerLists peer_lists,
                     Setup setup)
    : loop_(loop),
      session_(session),
      facts_(std::move(setup.facts)),
      address_(std::move(setup.address)),
      device_shortfalls_(setup.devices.shortfalls),
      incarnation_(std::move(setup.incarnation)),
      memory_(setup.memory),
      serve_images_(std::move(setup.serve_images)),
      runner_(
          loop, storage, setup.boot,
          {facts_.allocatable, facts_.address.text, std::move(setup.devices), facts_.host_images,
           setup.memory},
          std::move(peer_lists), [this](const sched::Report& report) { session_.send(report); },
          std::move(setup.network)) {}

Result<> LocalNode::adopt(std::vector<PodRecord> pods, const OpenSupervisor& open) {
  PICKET_TRY(runner_.adopt(std::move(pods), open));
  std::ranges::move(runner_.shortfalls(), std::back_inserter(facts_.shortfalls));
  for (const std::string& controller : runner_.enforced())
    facts_.labels["picket/enforces-" + controller] = "true";
  for (const std::string& shortfall : facts_.shortfalls) log::warning("{}", shortfall);
  if (facts_.runs_images && !facts_.network_fault.empty())
    log::warning("pods get no network here: {}", facts_.network_fault);
  check_ports();
  return {};
}

Attach LocalNode::snapshot() const {
  return {.facts = facts_,
          .address = address_,
          .reports = runner_.reports(),
          .incarnation = incarnation_,
          .memory = memory_};
}

void LocalNode::take(const AssignmentUpdate& update) {
  runner_.take(session_.term(), update);
  if (std::ranges::any_of(update.assigned, needs_ports) ||
      std::ranges::any_of(update.network.services, is_load_balancer))
    check_ports();
  for (const WipeVolume& wipe : update.wipes) wipe_volume(wipe);
}

// An answer that is lost does no harm: the next session repeats the order.
void LocalNode::wipe_volume(const WipeVolume& wipe) {
  if (!wiping_.insert(wipe.volume).second) return;
  runner_.wipe_claim(wipe.directory, wipe.used, [this, wipe](const Result<>& wiped) {
    wiping_.erase(wipe.volume);
    wiped ? log::info("deleted {}, whose claim is gone", wipe.directory)
          : log::warning("cannot delete volume {}: {}", wipe.volume, wiped.error().message);
    session_.send(VolumeWiped{wipe.volume, wiped ? "" : wiped.error().message});
  });
}

void LocalNode::serve(CallImages request, OnReply<CallImages> done) {
  if (serve_images_) return serve_images_(std::move(request), std::move(done));
  loop_.post(
      [done = std::move(done)] { done(sched::refuse(sched::Reason::kConflict, "the node runs no images")); });
}

void LocalNode::on_attached() {
  if (!pulls_.pulls.empty()) session_.send(pulls_);
  check_ports();
}

void LocalNode::set_images(std::vector<sched::NodeImage> images) {
  facts_.images = std::move(images);
  session_.send(facts_);
}

void LocalNode::set_pulls(ImagePulls pulls) {
  pulls_ = std::move(pulls);
  session_.send(pulls_);
}

void LocalNode::check_ports() {
  runner_.read_ports([this](const std::vector<sched::ContainerPort>& ports) {
    if (std::exchange(facts_.ports_in_use, ports) != ports) session_.send(facts_);
  });
}

void LocalNode::set_address(const Address& address) {
  if (!address_ && facts_.address.text == address.host) return;
  log::info("this node's address is now {}", address_ ? address.text() : address.host);
  if (address_) address_ = address;
  facts_.address = sched::IpAddress(address.host);
  runner_.move_to(facts_.address);
  session_.start_over();
}

void LocalNode::set_devices(Inventory devices, const sched::NodeFacts& facts) {
  const sched::NodeFacts before = facts_;
  if (devices.shortfalls != device_shortfalls_) {
    for (const std::string& old : device_shortfalls_) std::erase(facts_.shortfalls, old);
    device_shortfalls_ = devices.shortfalls;
    std::ranges::copy(device_shortfalls_, std::back_inserter(facts_.shortfalls));
  }
  facts_.capacity = facts.capacity;
  facts_.allocatable = facts.allocatable;
  runner_.take_devices(std::move(devices), facts.allocatable);
  if (facts_ != before) session_.send(facts_);
}

void LocalNode::set_network_fault(const std::string& fault) {
  if (std::exchange(facts_.network_fault, fault) == fault) return;
  fault.empty() ? log::info("the pod network works again")
                : log::warning("pods get no network here: {}", fault);
  session_.send(facts_);
}

void LocalNode::set_disk_shortage(const std::string& shortage) {
  if (std::exchange(facts_.disk_shortage, shortage) == shortage) return;
  shortage.empty() ? log::info("the disk has room again")
                   : log::warning("{}; no new pod is placed here", shortage);
  session_.send(facts_);
}

}  // namespace picket::agent
