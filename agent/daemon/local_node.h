#pragma once

#include <optional>

#include "agent/cluster/leader_session.h"
#include "agent/node/runner.h"

namespace picket::agent {

using ServeImages = std::function<void(CallImages, OnReply<CallImages>)>;

// This machine as a node: passes assignments to the Runner, and keeps the leader up to date on the node's
// facts (address, devices, ports in use, free disk, images).
class LocalNode {
 public:
  struct Setup {
    sched::NodeFacts facts;
    std::optional<Address> address;
    Inventory devices;
    platform::BootId boot;
    Incarnation incarnation;
    ByteCount memory;
    ServeImages serve_images;  // Null if the node has no store of images.
    NetworkState network;
  };

  LocalNode(EventLoop& loop, Storage& storage, LeaderSession& session, PeerLists peer_lists, Setup setup);
  Result<> adopt(std::vector<PodRecord> pods, const OpenSupervisor& open);

  [[nodiscard]] const sched::NodeName& name() const { return facts_.name; }
  [[nodiscard]] const std::optional<Address>& address() const { return address_; }
  [[nodiscard]] const Runner& runner() const { return runner_; }
  // What opens a session.
  [[nodiscard]] Attach snapshot() const;

  void take(const AssignmentUpdate& update);
  void serve(const ReadOutput& request, OnReply<ReadOutput> done) {
    runner_.read_output(request, std::move(done));
  }
  void serve(Exec request, OnReply<Exec> done) { runner_.exec(std::move(request), std::move(done)); }
  void serve(const ReadUsage& /*request*/, OnReply<ReadUsage> done) { runner_.read_usage(std::move(done)); }
  void serve(CallImages request, OnReply<CallImages> done);

  // Sends what a new session needs and its Attach lacks.
  void on_attached();
  void set_images(std::vector<sched::NodeImage> images);
  void set_pulls(ImagePulls pulls);
  void check_ports();
  void set_address(const Address& address);
  // Of `facts`, only the capacity and the allocatable amounts are taken.
  void set_devices(Inventory devices, const sched::NodeFacts& facts);
  // Empty while the disk has room.
  void set_disk_shortage(const std::string& shortage);
  // Empty while pods can have a network.
  void set_network_fault(const std::string& fault);

 private:
  void wipe_volume(const WipeVolume& wipe);

  EventLoop& loop_;
  LeaderSession& session_;
  sched::NodeFacts facts_;
  std::optional<Address> address_;  // None unless the agent listens.
  std::vector<std::string> device_shortfalls_;
  const Incarnation incarnation_;
  const ByteCount memory_;
  const ServeImages serve_images_;
  ImagePulls pulls_;
  std::set<sched::ObjectName> wiping_;
  Runner runner_;
};

}  // namespace picket::agent
