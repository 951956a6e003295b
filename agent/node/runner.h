#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "agent/cluster/event_loop.h"
#include "agent/cluster/records.h"
#include "agent/cluster/storage.h"
#include "agent/node/environment.h"
#include "agent/node/local_pods.h"
#include "agent/node/network_state.h"
#include "agent/node/peer_lists.h"
#include "platform/supervisor.h"

namespace picket::agent {

using OpenSupervisor = std::function<Result<std::unique_ptr<platform::Supervisor>>(
    std::vector<platform::Order> known, platform::Supervisor::Listener listener)>;

// Carries out this node's assignments, with or without a leader. No process starts until the intent to start
// it is on this node's disk, so that after a restart or a reboot the node knows which pods may have run.
class Runner {
 public:
  using OnReport = std::function<void(const sched::Report&)>;

  Runner(EventLoop& loop, Storage& storage, platform::BootId boot, NodeContext context, PeerLists peer_lists,
         OnReport on_report, NetworkState network = {});
  Result<> adopt(std::vector<PodRecord> records, const OpenSupervisor& open);

  void take(Term term, const AssignmentUpdate& update);
  // Every report that the leader may not have committed yet.
  [[nodiscard]] std::vector<sched::Report> reports() const;
  [[nodiscard]] LocalPods pods() const;
  void move_to(const sched::IpAddress& address) { context_.address = address.text; }
  // The node's devices have changed, and with them what it offers.
  void take_devices(Inventory devices, sched::ResourceList offered);
  void read_output(const ReadOutput& read, OnReply<ReadOutput> done);
  void exec(Exec call, OnReply<Exec> done);
  void read_usage(OnReply<ReadUsage> done);
  void wipe_claim(const std::string& directory, bool was_made, std::function<void(Result<>)> done);
  [[nodiscard]] std::int32_t stuck_count() const;
  // The ports of programs other than pods. A fault is logged. Of calls that overlap, only the last may be
  // answered.
  void read_ports(std::function<void(std::vector<sched::ContainerPort>)> done);
  [[nodiscard]] std::vector<std::string> shortfalls() const;
  [[nodiscard]] std::vector<std::string> enforced() const { return supervisor_->enforced(); }

 private:
  struct AssignedPod {
    PodRecord local;  // On disk from the time that `started_in` is set.
    std::optional<sched::Report> report;
    // After a power cut the node would start the pod again, so the leader must not learn yet that it has
    // ended.
    bool end_unsaved = false;
    bool intent_saved = false;
    bool pulled = false;  // The leader was told of a pull, so it must be told when the pod is prepared.
    bool output_unsynced = false;  // A power cut lost the end of the supervisor's files, but not the result.

    ByteCount size;       // From size_of(), until the pod has its result.
    std::string refusal;  // Why this node cannot hold the pod.

    [[nodiscard]] sched::Goal goal() const { return local.assignment.goal; }
    [[nodiscard]] bool started() const { return !local.started_in.empty(); }
    [[nodiscard]] bool reportable() const;
    [[nodiscard]] bool could_run_twice() const;
    [[nodiscard]] bool has_no_more_to_start() const;
  };

  // What is left of a pod of which only the output is wanted.
  struct FinishedPod {
    PackedPod packed;
    platform::BootId started_in;
    bool has_ttl = false;
    bool output_capped = false;
    bool output_unsynced = false;
  };

  // The next four are in runner_memory.cpp.
  // Each does nothing unless it applies to the pod. Whatever changes a pod unpacks it first, and packs it
  // after.
  void pack_if_finished(const platform::PodId& id);
  void unpack_if_finished(const platform::PodId& id);
  void keep_output(const sched::Assignment& assignment);
  // Cuts down an assignment that is too large, or whose details are no longer needed.
  void fit_in_memory(AssignedPod& pod, sched::Assignment& assignment, bool is_new) const;

  [[nodiscard]] platform::Order order_for(const AssignedPod& pod, platform::Goal goal) const;
  void assign(sched::Assignment assignment, const std::vector<sched::Config>& configs);
  [[nodiscard]] std::vector<sched::DeviceGrant> devices_held() const;
  void name_devices(sched::Assignment& assignment) const;
  void withdraw(const sched::PlacementId& id);
  void take_network(const AssignmentUpdate& update);
  void pass_on_network();
  void stop_drained();
  void block_starts_until_ended(const sched::PlacementId& id);
  void drop_unused_peer_lists();
  void observe(const platform::PodState& state);
  void start_when_ready(const platform::PodId& id);
  void leave_cohort(const platform::PodId& id);
  void save(const platform::PodId& id);
  void want_flush();
  void flush_if_wanted();
  void flush();
  void saved(const std::set<platform::PodId>& ids);
  void report_ends(const std::vector<platform::PodId>& ids, const Result<>& written);

  EventLoop& loop_;
  Storage& storage_;
  const platform::BootId boot_;
  NodeContext context_;
  PeerLists peer_lists_;
  OnReport on_report_;
  NetworkState network_;
  std::map<platform::PodId, AssignedPod> pods_;
  std::map<platform::PodId, FinishedPod> finished_;
  std::size_t withdrawn_since_trim_ = 0;
  // By cohort, until all of its pods are prepared.
  std::map<sched::Revision, std::set<platform::PodId>> prepared_;
  // Pods that the leader gave up on while this node was away. No pod starts until each of these is gone or
  // stuck.
  std::set<platform::PodId> superseded_;
  // Pods that have just left their Services, and when each is to be stopped.
  std::map<platform::PodId, Instant> draining_;
  std::unique_ptr<Timer> drain_timer_;

  Term term_;
  std::set<platform::PodId> unsaved_;
  std::vector<store::Key> unsaved_deletes_;
  bool flush_wanted_ = false;
  bool saving_ = false;  // Until a flush has succeeded.
  std::unique_ptr<Timer> retry_;
  std::unique_ptr<platform::Supervisor> supervisor_;
};

}  // namespace picket::agent
