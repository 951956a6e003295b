#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "agent/cluster/event_loop.h"
#include "agent/cluster/storage.h"
#include "agent/leader/commit/latency_recorder.h"
#include "agent/leader/commit/read_index.h"
#include "agent/leader/membership/credentials.h"
#include "agent/leader/membership/disk_pressure.h"
#include "agent/leader/membership/identity_checks.h"
#include "agent/leader/membership/members.h"
#include "agent/leader/membership/node_states.h"
#include "agent/leader/membership/raft_roles.h"
#include "agent/leader/nodes/peer_list_publisher.h"
#include "agent/leader/nodes/port_poller.h"
#include "agent/leader/nodes/sessions.h"
#include "agent/leader/requests/watch_cache.h"
#include "agent/leader/requests/writes.h"
#include "sched/events/event_log.h"
#include "sched/scheduler.h"

namespace picket::agent {

// Runs the scheduler for one term. Inputs reach the scheduler at once, but nothing that follows from them
// leaves here, neither an answer nor an order, until the step that took them in is committed. One step is in
// flight at a time, and whatever arrives meanwhile makes the next.
class Leader {
 public:
  struct Setup {
    MemberId self;
    Duration node_timeout;
    SendFrame send;
    Work on_failed;  // A step could not be stored, so the scheduler is ahead of the log: destroy this leader.
    std::int32_t finished_jobs_kept = sched::kFinishedJobsKept;
  };

  Leader(EventLoop& loop, Network& network, Storage& storage, Latencies& latencies, ReplicatedState state,
         Setup setup);

  [[nodiscard]] Term term() const { return term_; }
  void invite(MemberId member);
  void receive(MemberId from, ToLeader frame);
  void receive(MemberId from, const LeaderCheck& answer);
  void hear_from(MemberId member);
  void disconnected(MemberId member);
  void on_new_view();
  // False if no other voter is there to take the lead.
  bool hand_over();

 private:
  struct Asked {
    MemberId from;
    ForwardedRequest ask;
    // A read's is made after the step, so that it sees no input half followed through.
    std::optional<Reply> reply;
    std::optional<Instant> waits_until;
    std::optional<SessionId> session;
  };
  struct Attached {
    MemberId member;
    SessionId session;
    AssignmentUpdate whole;
  };
  struct Step {
    std::vector<Asked> asked;
    std::vector<Attached> attached;
    std::vector<sched::Change> changes;
    std::optional<store::Index> index;
    std::map<sched::NodeName, AssignmentUpdate> orders;
    bool polled = false;  // It has nothing to commit.
  };

  [[nodiscard]] sched::Now now() const { return {loop_.now(), loop_.wall_time()}; }
  void attach(const Member& member, SessionId session, Attach attach);
  bool use_nonce(MemberId member, AttachNonce nonce);
  void take_facts(const Member& member, sched::NodeFacts facts);
  void take(MemberId from, ForwardedRequest ask);
  void relay(MemberId from, RequestId id, const sched::NodeName& node, ToNode::Body call);

  void want_step();
  void step();
  void answer_watches(Step& step);
  void answer_reads(Step& step);
  void finish_if_committed();
  void finish(Step step);

  [[nodiscard]] MemberHealth member_health() const;
  [[nodiscard]] std::vector<std::string> mesh_warnings() const;
  void assign_roles();
  void invite_absent();
  void log_role_changes(const std::vector<store::RaftMember>& before) const;
  void hand_over_to(MemberId voter);
  [[nodiscard]] bool handing_over() const;
  std::optional<Reply> remove_node(MemberId from, const ForwardedRequest& ask);
  [[nodiscard]] sched::Verdict<> check_no_data_is_lost(const Delete& removal) const;
  void finish_removals();

  Reply readmit(const Join& join);
  Reply check_identity(const CheckIdentity& check);
  void back_up(MemberId from, RequestId id);
  void lose_nodes_without_members();
  void review_disks();

  void tick();
  void set_timer();

  EventLoop& loop_;
  Network& network_;
  Storage& storage_;
  const Setup setup_;
  const Term term_;

  PortPoller ports_;              // It reads the stored objects before the scheduler takes them.
  PeerListPublisher peer_lists_;  // So does this.
  NodeStates node_states_;        // And this.
  sched::Scheduler scheduler_;
  sched::EventLog events_;
  Credentials credentials_;
  Counters counters_;
  WatchCache watch_cache_{counters_.revision};
  Members members_;
  WriteApplier writes_;
  Sessions sessions_;
  ReadIndex read_index_;
  LatencyRecorder latency_recorder_;
  DiskPressure disks_;
  IdentityChecks identity_checks_;
  std::map<MemberId, AttachNonce> nonces_;  // Handed out, and not yet used.
  std::set<MemberId> unknown_;              // Those that the log has told of.

  Step next_;
  bool step_wanted_ = false;
  Instant next_step_at_;  // No sooner.
  std::optional<Step> in_flight_;
  std::vector<Asked> following_;
  std::vector<Asked> watching_;
  Instant invite_at_;
  MembershipStatus membership_;
  std::vector<store::RaftMember> raft_members_;
  std::optional<Instant> handed_over_at_;
  std::unique_ptr<Timer> timer_;
  std::unique_ptr<Timer> pace_;
  std::unique_ptr<WallTimer> wall_timer_;
  Lifetime lifetime_;
};

}  // namespace picket::agent
