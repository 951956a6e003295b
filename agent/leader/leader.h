#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "agent/leader/briefer.h"
#include "agent/leader/credentials.h"
#include "agent/leader/disk_watch.h"
#include "agent/leader/history.h"
#include "agent/leader/identity_checks.h"
#include "agent/leader/mandate.h"
#include "agent/leader/members.h"
#include "agent/leader/node_marks.h"
#include "agent/leader/port_watch.h"
#include "agent/leader/seats.h"
#include "agent/leader/sessions.h"
#include "agent/leader/stopwatch.h"
#include "agent/leader/writes.h"
#include "agent/mesh/storage.h"
#include "agent/mesh/world.h"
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

  Leader(World& world, Network& network, Storage& storage, Latencies& latencies, Replicated state,
         Setup setup);

  [[nodiscard]] Term term() const { return term_; }
  void invite(MemberId member);
  void receive(MemberId from, ToLeader frame);
  void receive(MemberId from, const Poll& answer);
  void hear_from(MemberId member);
  void disconnected(MemberId member);
  void on_new_view();
  // False if no other voter is there to take the lead.
  bool hand_over();

 private:
  struct Asked {
    MemberId from;
    Ask ask;
    // A read's is made after the step, so that it sees no input half followed through.
    std::optional<Reply> reply;
    std::optional<Instant> waits_until;
    std::optional<SessionId> session;
  };
  struct Attached {
    MemberId member;
    SessionId session;
    Orders whole;
  };
  struct Step {
    std::vector<Asked> asked;
    std::vector<Attached> attached;
    std::vector<sched::Change> changes;
    std::optional<store::Index> index;
    std::map<sched::NodeName, Orders> orders;
    bool polled = false;  // It has nothing to commit.
  };

  [[nodiscard]] sched::Now now() const { return {world_.now(), world_.wall_time()}; }
  void attach(const Member& member, SessionId session, Attach attach);
  bool use_ticket(MemberId member, Ticket ticket);
  void take_facts(const Member& member, sched::NodeFacts facts);
  void take(MemberId from, Ask ask);
  void relay(MemberId from, RequestId id, const sched::NodeName& node, ToNode::Body call);

  void want_step();
  void step();
  void answer_watches(Step& step);
  void answer_reads(Step& step);
  void finish_if_committed();
  void finish(Step step);

  [[nodiscard]] Muster muster() const;
  [[nodiscard]] std::vector<std::string> mesh_warnings() const;
  void arrange_seats();
  void invite_absent();
  void log_seat_changes(const std::vector<store::Seat>& before) const;
  void hand_over_to(MemberId voter);
  [[nodiscard]] bool handing_over() const;
  std::optional<Reply> remove_node(MemberId from, const Ask& ask);
  [[nodiscard]] sched::Verdict<> check_no_data_is_lost(const Delete& removal) const;
  void finish_removals();

  Reply readmit(const Join& join);
  Reply check_identity(const CheckIdentity& check);
  void back_up(MemberId from, RequestId id);
  void lose_nodes_without_members();
  void review_disks();

  void tick();
  void set_alarm();

  World& world_;
  Network& network_;
  Storage& storage_;
  const Setup setup_;
  const Term term_;

  PortWatch ports_;  // It reads the stored objects before the scheduler takes them.
  Briefer briefer_;  // So does this.
  NodeMarks marks_;  // And this.
  sched::Scheduler scheduler_;
  sched::EventLog events_;
  Credentials credentials_;
  Counters counters_;
  History history_{counters_.revision};
  Members members_;
  Writes writes_;
  Sessions sessions_;
  Mandate mandate_;
  Stopwatch stopwatch_;
  DiskWatch disks_;
  IdentityChecks identity_checks_;
  std::map<MemberId, Ticket> tickets_;  // Handed out, and not yet used.
  std::set<MemberId> unknown_;          // Those that the log has told of.

  Step next_;
  bool step_wanted_ = false;
  Instant next_step_at_;  // No sooner.
  std::optional<Step> in_flight_;
  std::vector<Asked> following_;
  std::vector<Asked> watching_;
  Instant invite_at_;
  Seating seating_;
  std::vector<store::Seat> seats_;
  std::optional<Instant> handed_over_at_;
  std::unique_ptr<Alarm> alarm_;
  std::unique_ptr<Alarm> pace_;
  std::unique_ptr<WallAlarm> wall_alarm_;
  Lifetime lifetime_;
};

}  // namespace picket::agent
