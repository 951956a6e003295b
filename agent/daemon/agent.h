#pragma once

#include <functional>
#include <memory>

#include "agent/cluster/forwarder.h"
#include "agent/cluster/leader_session.h"
#include "agent/cluster/removed_members.h"
#include "agent/cluster/storage.h"
#include "agent/leader/leader.h"
#include "agent/node/runner.h"
#include "agent/protocol/request.h"

namespace picket::agent {

// How a member came to be one no longer: at a request that was made through its own agent, or another.
enum class Departure : std::uint8_t { kLeft, kRemoved };

// One member of the mesh, with no clock, socket or thread of its own: a node always, a replica when it is
// seated, and the leader when Raft says so.
class Agent final : public Service {
 public:
  struct Setup {
    MemberId self;
    sched::NodeFacts facts;
    std::optional<Address> address;
    platform::BootId boot;
    Duration node_timeout;
    std::function<Result<std::vector<store::Record>>()> read_records;  // Runs on the reader's thread.
    std::int32_t finished_jobs_kept = sched::kFinishedJobsKept;
    std::string job_files;          // The directory for what the members of a job share.
    Work on_database_fault;         // The database takes no more writes: see Database::fatal_fault().
    store::ReplicaOptions replica;  // Its id and seed are filled in.
    Inventory devices;
    std::shared_ptr<platform::ImageStore> images;
    Incarnation incarnation;
    Work on_identity_in_use;  // A peer is in touch with another machine that has this node's key.
  };

  Agent(EventLoop& loop, Network& network, store::Database& database, const LocalState& local, Setup setup);
  // Call once, before the loop runs.
  Result<> adopt(std::vector<PodRecord> tasks, const OpenSupervisor& open);

  void ask(Request request, OnReply done) override;
  [[nodiscard]] Result<> ready() const override;
  [[nodiscard]] Health health() const override;
  [[nodiscard]] std::shared_ptr<platform::ImageStore> images() const override { return setup_.images; }
  [[nodiscard]] const store::View& view() const { return storage_.view(); }

  void receive(MemberId from, std::string_view frame);
  // Heartbeats wait behind a long frame on a slow link, so its bytes stand in for them.
  void hear_from(MemberId member);
  void disconnected(MemberId member);
  // This node's own address has changed, to another numeric one.
  void moved(const Address& address);
  // This node's devices have changed. Of `facts`, only the amounts are taken.
  void take_devices(Inventory devices, const sched::NodeFacts& facts);

  // Before a clean stop. `done` is called once another voter leads, or it is plain that none will.
  void hand_over(Work done);
  // An agent that has departed has ordered its pods killed, and neither hears nor serves anyone.
  [[nodiscard]] std::optional<Departure> departure() const { return departure_; }
  void on_departure(Work work) { on_departure_ = std::move(work); }

 private:
  void send(MemberId to, Frame frame);
  void dispatch(MemberId from, Frame frame);
  void from_leader(ToNode::Body body);
  void check_ports();
  void take_membership(const MembershipStatus& membership);
  void save_known_peers();
  void say_who_leads(MemberId to);
  void take_leader_check(MemberId from, const LeaderCheck& poll);

  void follow_view();
  void become_leader();
  void step_down();
  [[nodiscard]] bool is_worker() const;
  void read_stale(Request request, OnReply done);

  void finish_handing_over();
  [[nodiscard]] bool is_own_removal(const Request& request) const;
  void leave(Request request, OnReply done);
  void take_removal_notice();
  [[nodiscard]] std::string departure_text() const;

  void follow_disk();
  void check_identity(CheckIdentity check, OnReply done);
  void back_up(OnReply done);
  void recover(const Recover& request, OnReply done);

  EventLoop& loop_;
  Network& network_;
  Setup setup_;
  KnownPeers known_peers_;
  RemovedMembers removed_members_;
  std::vector<std::string> mesh_warnings_;
  bool has_assignments_ = false;  // In this session.
  bool seated_ = false;           // Since this agent started.

  Storage storage_;
  Runner runner_;
  LeaderSession leader_session_;
  Forwarder forwarder_;

  std::unique_ptr<Timer> retry_roster_;  // Null until a write of the roster has failed.

  Latencies latencies_;
  std::unique_ptr<Leader> leader_;
  bool taking_office_ = false;
  std::unique_ptr<Timer> retry_office_;

  Work on_succeeded_;
  std::unique_ptr<Timer> succession_;
  std::vector<std::shared_ptr<OnReply>>
      leavers_;  // Callers who asked for this node's removal. Empty once answered.
  std::optional<Departure> departure_;
  Work on_departure_;
};

}  // namespace picket::agent
