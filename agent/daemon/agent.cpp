#include "agent/daemon/agent.h"

#include <algorithm>

#include "agent/leader/membership/credential_requests.h"
#include "agent/leader/requests/reads.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "sched/state/placement_rules.h"

namespace picket::agent {
namespace {

constexpr Duration kHeartbeatMax{1'000};
constexpr Duration kRetryOfficeAfter{250};

bool needs_ports(const sched::Assignment& assignment) {
  return assignment.goal <= sched::Goal::kRun && !sched::rules_of({}, assignment.spec).ports.empty();
}

}  // namespace

Agent::Agent(EventLoop& loop, Network& network, store::Database& database, const LocalState& local,
             Setup setup)
    : loop_(loop),
      network_(network),
      setup_(std::move(setup)),
      known_peers_(local.known_peers),
      removed_members_(loop, network, known_peers_),
      storage_(
          loop, database, setup_.self, std::bind_front(&Agent::send, this), [this] { follow_view(); },
          setup_.replica),
      runner_(loop, storage_, setup_.boot,
              {setup_.facts.allocatable, setup_.facts.address.text, setup_.devices, setup_.facts.host_images},
              PeerLists(loop, setup_.job_files, local.peer_lists),
              [this](const sched::Report& report) { leader_session_.send(report); }),
      leader_session_(loop, network, setup_.self, local.fence.term,
                      std::min(kHeartbeatMax, setup_.node_timeout / 4),
                      {
                          .send = std::bind_front(&Agent::send, this),
                          .own_address = [this] { return setup_.address; },
                          .whole_state =
                              [this] {
                                return Attach{.facts = setup_.facts,
                                              .address = setup_.address,
                                              .reports = runner_.reports(),
                                              .incarnation = setup_.incarnation};
                              },
                          .on_attached =
                              [this] {
                                has_assignments_ = false;
                                forwarder_.resend();
                                check_ports();
                              },
                          .on_message = std::bind_front(&Agent::from_leader, this),
                      }),
      forwarder_(loop, leader_session_, std::bind_front(&Agent::read_stale, this)),
      retry_office_(loop.timer([this] {
        taking_office_ = false;
        follow_view();
      })) {
  leader_session_.learn(known_peers_);
}

Result<> Agent::adopt(std::vector<PodRecord> tasks, const OpenSupervisor& open) {
  PICKET_TRY(runner_.adopt(std::move(tasks), open));
  std::ranges::move(runner_.shortfalls(), std::back_inserter(setup_.facts.shortfalls));
  for (const std::string& controller : runner_.enforced())
    setup_.facts.labels["picket/enforces-" + controller] = "true";
  for (const std::string& shortfall : setup_.facts.shortfalls) log::warning("{}", shortfall);
  check_ports();
  return {};
}

void Agent::ask(Request request, OnReply done) {
  if (departure_) {
    return loop_.post(
        std::bind_front(std::move(done), refused(sched::Reason::kServiceUnavailable, departure_text())));
  }
  if (is_own_removal(request)) return leave(std::move(request), std::move(done));
  if (std::holds_alternative<GetBackup>(request)) return back_up(std::move(done));
  if (auto* check = std::get_if<CheckIdentity>(&request))
    return check_identity(std::move(*check), std::move(done));
  if (const auto* recovery = std::get_if<Recover>(&request)) return recover(*recovery, std::move(done));
  if (const auto* read = std::get_if<ReadOutput>(&request);
      read != nullptr && read->node == setup_.facts.name) {
    return runner_.read_output(*read, std::move(done));
  }
  if (const auto* read = std::get_if<ReadUsage>(&request); read != nullptr && read->node == setup_.facts.name)
    return runner_.read_usage(std::move(done));
  if (auto* exec = std::get_if<Exec>(&request); exec != nullptr && exec->node == setup_.facts.name)
    return runner_.exec(std::move(*exec), std::move(done));
  forwarder_.ask(std::move(request), [this, done = std::move(done)](Reply reply) {
    if (reply.overview) reply.overview->node = setup_.facts.name;
    done(std::move(reply));
  });
}

Result<> Agent::ready() const {
  if (departure_) return fail(departure_text());
  if (leader_session_.seeking_since()) return fail("looking for the mesh's leader");
  if (!has_assignments_) return fail("waiting for the leader's orders");
  // Whoever starts three agents and waits for them may then count on losing one.
  if (!seated_) return fail("waiting for the mesh to settle on its voters");
  return {};
}

Health Agent::health() const {
  return {.node = setup_.facts.name,
          .has_leader = !leader_session_.seeking_since(),
          .leads = leader_ != nullptr,
          .term = leader_session_.term(),
          .disk_full = !storage_.shortage().empty(),
          .stuck_pods = runner_.stuck_count(),
          .latencies = latencies_};
}

void Agent::send(MemberId to, Frame frame) {
  if (departure_) return;
  if (to != setup_.self) return network_.send(to, encode_frame(frame));
  loop_.post([this, frame = std::move(frame)]() mutable { dispatch(setup_.self, std::move(frame)); });
}

void Agent::receive(MemberId from, std::string_view frame) {
  if (removed_members_.contains(from)) return removed_members_.turn_away(from);
  Result<Frame> decoded = decode_frame(frame);
  if (!decoded) return log::warning("dropped a peer's frame: {}", decoded.error().message);
  dispatch(from, std::move(*decoded));
}

void Agent::hear_from(MemberId member) {
  leader_session_.hear_from(member);
  if (leader_) leader_->hear_from(member);
}

void Agent::disconnected(MemberId member) {
  if (member == setup_.self) return;  // A --peer may be this node's own address.
  leader_session_.lost(member);
  if (leader_) leader_->disconnected(member);
}

void Agent::moved(const Address& address) {
  if (!setup_.address && setup_.facts.address.text == address.host) return;
  log::info("this node's address is now {}", setup_.address ? address.text() : address.host);
  if (setup_.address) setup_.address = address;
  setup_.facts.address = sched::IpAddress(address.host);
  runner_.move_to(setup_.facts.address);
  leader_session_.start_over();
}

void Agent::take_devices(Inventory devices, const sched::NodeFacts& facts) {
  if (departure_) return;
  const sched::NodeFacts before = setup_.facts;
  std::vector<std::string>& shortfalls = setup_.facts.shortfalls;
  if (devices.shortfalls != setup_.devices.shortfalls) {
    for (const std::string& old : setup_.devices.shortfalls) std::erase(shortfalls, old);
    shortfalls.insert(shortfalls.end(), devices.shortfalls.begin(), devices.shortfalls.end());
  }
  setup_.facts.capacity = facts.capacity;
  setup_.facts.allocatable = facts.allocatable;
  setup_.devices = devices;
  runner_.take_devices(std::move(devices), facts.allocatable);
  if (setup_.facts != before) leader_session_.send(setup_.facts);
}

void Agent::dispatch(MemberId from, Frame frame) {
  if (departure_) return;
  std::visit(Overloaded{
                 [&](RaftFrame& raft) { storage_.receive(from, std::move(raft)); },
                 [&](LeaderQuery& question) {
                   leader_session_.receive(from, question);
                   say_who_leads(from);
                 },
                 [&](LeaderCheck& poll) { take_leader_check(from, poll); },
                 [](Unrecognized&) {},
                 [&](RemovalNotice&) { take_removal_notice(); },
                 [&](IdentityInUse&) {
                   if (setup_.on_identity_in_use) setup_.on_identity_in_use();
                 },
                 [&](ToLeader& message) {
                   if (!leader_) return send(from, Detach{message.session});
                   leader_->receive(from, std::move(message));
                 },
                 [&](auto& for_node) { leader_session_.receive(from, std::move(for_node)); },
             },
             frame);
}

void Agent::say_who_leads(MemberId to) {
  if (leader_) return leader_->invite(to);
  const std::optional<LeaderNotice> hint = leader_session_.leader();
  if (hint && hint->leader != to) send(to, *hint);
}

// A vote leaves this node no sooner than the view shows its term.
void Agent::take_leader_check(MemberId from, const LeaderCheck& poll) {
  if (!poll.answer && poll.term == storage_.view().term) send(from, LeaderCheck{poll.term, poll.round, true});
  if (poll.answer && leader_) leader_->receive(from, poll);
}

void Agent::from_leader(ToNode::Body body) {
  std::visit(Overloaded{
                 [&](AssignmentUpdate& orders) {
                   has_assignments_ = true;
                   runner_.take(leader_session_.term(), orders);
                   if (std::ranges::any_of(orders.assigned, needs_ports)) check_ports();
                 },
                 [&](CheckPorts&) { check_ports(); },
                 [](Heartbeat&) {},
                 [](Unrecognized&) {},
                 [&](MembershipStatus& membership) { take_membership(membership); },
                 [&](ForwardedReply& answer) { forwarder_.receive(std::move(answer)); },
                 [&](RelayedUsage& fetch) {
                   runner_.read_usage([this, fetch](Reply reply) {
                     leader_session_.send(RelayedAnswer{fetch.asker, {fetch.id, std::move(reply)}});
                   });
                 },
                 [&](RelayedExec& call) {
                   runner_.exec(std::move(call.exec), [this, asker = call.asker, id = call.id](Reply reply) {
                     leader_session_.send(RelayedAnswer{asker, {id, std::move(reply)}});
                   });
                 },
                 [&](RelayedOutput& fetch) {
                   runner_.read_output(fetch.read, [this, asker = fetch.asker, id = fetch.id](Reply reply) {
                     leader_session_.send(RelayedAnswer{asker, {id, std::move(reply)}});
                   });
                 },
             },
             body);
}

void Agent::check_ports() {
  runner_.read_ports([this](const std::vector<sched::ContainerPort>& ports) {
    if (std::exchange(setup_.facts.ports_in_use, ports) != ports) leader_session_.send(setup_.facts);
  });
}

void Agent::take_membership(const MembershipStatus& membership) {
  if (membership.settled && has_assignments_ && !std::exchange(seated_, true)) {
    log::info("node {} is ready", setup_.facts.name);
  }
  if (membership.settled && std::exchange(mesh_warnings_, membership.warnings) != membership.warnings) {
    for (const std::string& warning : mesh_warnings_) log::warning("{}", warning);
  }
  if (std::exchange(known_peers_, membership.known_peers) == membership.known_peers) return;
  removed_members_.learn(known_peers_);
  leader_session_.learn(known_peers_);
  save_known_peers();
}

// With an old roster, a restarted node may know no replica that is still in the mesh.
void Agent::save_known_peers() {
  constexpr Duration kRetryAfter{1'000};
  storage_.write_local({.puts = {record_of(known_peers_)}}, [this, kRetryAfter](const Result<>& written) {
    if (written) return retry_roster_.reset();
    if (!retry_roster_) {
      log::warning("cannot note the peers' addresses yet: {}", written.error().message);
      retry_roster_ = loop_.timer([this] { save_known_peers(); });
    }
    retry_roster_->set(loop_.now() + kRetryAfter);
  });
}

void Agent::follow_view() {
  follow_disk();
  const store::View& view = storage_.view();
  if (view.leader && view.leader != setup_.self) finish_handing_over();
  if (leader_ && (!view.serving || view.term != leader_->term())) step_down();
  if (leader_) {
    leader_->on_new_view();
  } else if (view.serving && !taking_office_) {
    become_leader();
  }
}

void Agent::follow_disk() {
  if (storage_.has_failed() && setup_.on_database_fault) setup_.on_database_fault();
  const std::string& shortage = storage_.shortage();
  if (std::exchange(setup_.facts.disk_shortage, shortage) == shortage) return;
  shortage.empty() ? log::info("the disk has room again")
                   : log::warning("{}; no new pod is placed here", shortage);
  leader_session_.send(setup_.facts);
}

void Agent::become_leader() {
  taking_office_ = true;
  const auto try_again = [this] {
    taking_office_ = true;
    retry_office_->set(loop_.now() + kRetryOfficeAfter);
  };
  storage_.load([this, try_again](Result<ReplicatedState> state) {
    if (!state) {
      log::error("cannot lead: {}", state.error().message);
      return try_again();
    }
    // The view is the one that the records were read under.
    taking_office_ = false;
    if (!storage_.view().serving) return;
    log::info("leading the mesh in term {}", storage_.view().term);
    const auto on_failed = [this, try_again] {
      step_down();
      try_again();
    };
    leader_ = std::make_unique<Leader>(
        loop_, network_, storage_, latencies_, std::move(*state),
        Leader::Setup{setup_.self, setup_.node_timeout, std::bind_front(&Agent::send, this), on_failed,
                      setup_.finished_jobs_kept});
  });
}

void Agent::step_down() {
  log::info("no longer leading the mesh");
  leader_.reset();
  leader_session_.lost(setup_.self);
}

// A node that is alone, and does not listen, has an empty roster.
bool Agent::is_worker() const {
  return !known_peers_.replicas.empty() &&
         std::ranges::count(known_peers_.replicas, setup_.self, &Contact::member) == 0;
}

void Agent::read_stale(Request request, OnReply done) {
  loop_.post_read([this, request = std::move(request), done = std::move(done),
                   raft_members = storage_.view().raft_members, own = runner_.pods(), worker = is_worker()] {
    // What it has from a time as a replica may be years old, and honour credentials that were revoked since.
    Result<ReplicatedState> state =
        worker ? ReplicatedState() : setup_.read_records().and_then(read_replicated);
    Reply reply;
    if (!state) {
      reply = refused(sched::Reason::kServiceUnavailable, state.error().message);
    } else if (state->members.empty()) {
      reply = read_local_pods(own, request, loop_.wall_time());
    } else {
      const sched::Scheduler copy(std::move(state->objects), state->counters.revision, {},
                                  {loop_.now(), loop_.wall_time()});
      if (const auto* who = std::get_if<Identify>(&request)) {
        const sched::Now now{loop_.now(), loop_.wall_time()};
        reply = identify_caller(copy, Credentials(std::move(state->credentials), now), *who, now);
        reply.stale = true;
      } else {
        reply =
            read(copy, sched::EventLog(std::move(state->events)), {state->members, raft_members}, request);
        overlay_local_reports(reply, own, loop_.wall_time());
      }
    }
    loop_.post([done, reply = std::move(reply)]() mutable { done(std::move(reply)); });
  });
}

}  // namespace picket::agent
