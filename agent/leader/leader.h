#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "agent/cluster/storage.h"
#include "agent/leader/commit/committer.h"
#include "agent/leader/membership/invitations.h"
#include "agent/leader/nodes/port_poller.h"
#include "agent/leader/requests/context.h"
#include "agent/leader/requests/pending_requests.h"
#include "sched/events/event_log.h"
#include "sched/scheduler.h"

namespace picket::agent {

// Runs the scheduler for one term. Inputs reach the scheduler at once, but neither a reply nor an assignment
// leaves until the step that took those inputs in has committed. One step is in flight at a time, and
// whatever arrives meanwhile goes into the next.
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
  void invite(MemberId member) { invitations_.invite(member); }
  void receive(MemberId from, ToLeader frame);
  void receive(MemberId from, const LeaderCheck& answer) { committer_.receive(from, answer); }
  void hear_from(MemberId member);
  void disconnected(MemberId member);
  void on_new_view();
  // False if no other voter can take over.
  bool hand_over() { return roles_.hand_over(); }

 private:
  struct NewSession {
    MemberId member;
    SessionId session;
    AssignmentUpdate snapshot;
  };
  // What is sent out once the step has committed.
  struct Step {
    std::vector<sched::Change> changes;
    std::map<sched::NodeName, AssignmentUpdate> assignments;
    std::vector<NewSession> new_sessions;
    std::vector<PendingRequest> answered;
  };

  [[nodiscard]] sched::Now now() const { return {loop_.now(), loop_.wall_time()}; }
  void mark_memberless_nodes_silent();
  void attach(const Member& member, SessionId session, Attach attach);
  void take_facts(const Member& member, sched::NodeFacts facts);
  void take_request(MemberId from, ForwardedRequest request);
  void review_format();

  void want_step();
  void step();
  store::Batch take_batch(const std::vector<sched::Change>& changes,
                          const std::vector<sched::Change>& events);
  void on_committed();
  void publish(Step step);
  void send_backup(MemberId to, RequestId id);
  void finish_removals();

  void tick();
  void set_timer();

  EventLoop& loop_;
  Network& network_;
  Storage& storage_;
  const Setup setup_;
  const Term term_;

  Members members_;
  Sessions sessions_;
  Invitations invitations_;
  IdentityChecks identity_checks_;
  MeshFormat format_;
  // These three read the stored objects before the scheduler takes them.
  RoleManager roles_;
  PortPoller ports_;
  AssignmentPublisher assignments_;

  sched::Scheduler scheduler_;
  sched::EventLog events_;
  Credentials credentials_;
  Counters counters_;
  WriteApplier writes_;
  PendingRequests requests_{counters_.revision};
  Committer committer_;

  std::vector<NewSession> new_sessions_;  // For the next step.
  bool step_wanted_ = false;
  Instant earliest_step_at_;
  std::optional<Step> in_flight_;
  std::unique_ptr<Timer> timer_;
  std::unique_ptr<Timer> step_timer_;
  std::unique_ptr<WallTimer> wall_timer_;
  Lifetime lifetime_;
};

}  // namespace picket::agent
