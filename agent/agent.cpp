#include "agent/agent.h"

#include <algorithm>

#include "agent/leader/gate.h"
#include "agent/leader/reads.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "sched/state/rules.h"

namespace picket::agent {
namespace {

constexpr Duration kHeartbeatMax{1'000};
constexpr Duration kRetryOfficeAfter{250};

bool needs_ports(const sched::Assignment& assignment) {
  return assignment.goal <= sched::Goal::kRun && !sched::rules_of({}, assignment.spec).ports.empty();
}

}  // namespace

Agent::Agent(World& world, Network& network, store::Database& database, const Local& local, Setup setup)
    : world_(world),
      network_(network),
      setup_(std::move(setup)),
      roster_(local.roster),
      outcasts_(world, network, roster_),
      storage_(
          world, database, setup_.self, std::bind_front(&Agent::send, this), [this] { follow_view(); },
          setup_.replica),
      runner_(world, storage_, setup_.boot,
              {setup_.facts.allocatable, setup_.facts.address.text, setup_.devices, setup_.facts.host_images},
              PeerLists(world, setup_.job_files, local.briefings),
              [this](const sched::Report& report) { uplink_.send(report); }),
      uplink_(world, network, setup_.self, local.fence.term, std::min(kHeartbeatMax, setup_.node_timeout / 4),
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
                        has_orders_ = false;
                        forwarder_.resend();
                        check_ports();
                      },
                  .on_message = std::bind_front(&Agent::from_leader, this),
              }),
      forwarder_(world, uplink_, std::bind_front(&Agent::read_stale, this)),
      retry_office_(world.alarm([this] {
        taking_office_ = false;
        follow_view();
      })) {
  uplink_.learn(roster_);
}

Result<> Agent::adopt(std::vector<LocalTask> tasks, const OpenSupervisor& open) {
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
    return world_.on_loop(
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
  if (uplink_.seeking_since()) return fail("looking for the mesh's leader");
  if (!has_orders_) return fail("waiting for the leader's orders");
  // Whoever starts three agents and waits for them may then count on losing one.
  if (!seated_) return fail("waiting for the mesh to settle on its voters");
  return {};
}

Health Agent::health() const {
  return {.node = setup_.facts.name,
          .has_leader = !uplink_.seeking_since(),
          .leads = leader_ != nullptr,
          .term = uplink_.term(),
          .disk_full = !storage_.shortage().empty(),
          .stuck_pods = runner_.stuck_count(),
          .latencies = latencies_};
}

void Agent::send(MemberId to, Frame frame) {
  if (departure_) return;
  if (to != setup_.self) return network_.send(to, encode_frame(frame));
  world_.on_loop([this, frame = std::move(frame)]() mutable { dispatch(setup_.self, std::move(frame)); });
}

void Agent::receive(MemberId from, std::string_view frame) {
  if (outcasts_.contains(from)) return outcasts_.turn_away(from);
  Result<Frame> decoded = decode_frame(frame);
  if (!decoded) return log::warning("dropped a peer's frame: {}", decoded.error().message);
  dispatch(from, std::move(*decoded));
}

void Agent::hear_from(MemberId member) {
  uplink_.hear_from(member);
  if (leader_) leader_->hear_from(member);
}

void Agent::disconnected(MemberId member) {
  if (member == setup_.self) return;  // A --peer may be this node's own address.
  uplink_.lost(member);
  if (leader_) leader_->disconnected(member);
}

void Agent::moved(const Address& address) {
  if (!setup_.address && setup_.facts.address.text == address.host) return;
  log::info("this node's address is now {}", setup_.address ? address.text() : address.host);
  if (setup_.address) setup_.address = address;
  setup_.facts.address = sched::IpAddress(address.host);
  runner_.move_to(setup_.facts.address);
  uplink_.start_over();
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
  if (setup_.facts != before) uplink_.send(setup_.facts);
}

void Agent::dispatch(MemberId from, Frame frame) {
  if (departure_) return;
  std::visit(Overloaded{
                 [&](RaftFrame& raft) { storage_.receive(from, std::move(raft)); },
                 [&](WhoLeads& question) {
                   uplink_.receive(from, question);
                   say_who_leads(from);
                 },
                 [&](Poll& poll) { take_poll(from, poll); },
                 [](Unrecognized&) {},
                 [&](Dismissal&) { take_dismissal(); },
                 [&](IdentityInUse&) {
                   if (setup_.on_identity_in_use) setup_.on_identity_in_use();
                 },
                 [&](ToLeader& message) {
                   if (!leader_) return send(from, Detach{message.session});
                   leader_->receive(from, std::move(message));
                 },
                 [&](auto& for_node) { uplink_.receive(from, std::move(for_node)); },
             },
             frame);
}

void Agent::say_who_leads(MemberId to) {
  if (leader_) return leader_->invite(to);
  const std::optional<Leads> hint = uplink_.leader();
  if (hint && hint->leader != to) send(to, *hint);
}

// A vote leaves this node no sooner than the view shows its term.
void Agent::take_poll(MemberId from, const Poll& poll) {
  if (!poll.answer && poll.term == storage_.view().term) send(from, Poll{poll.term, poll.round, true});
  if (poll.answer && leader_) leader_->receive(from, poll);
}

void Agent::from_leader(ToNode::Body body) {
  std::visit(Overloaded{
                 [&](Orders& orders) {
                   has_orders_ = true;
                   runner_.take(uplink_.term(), orders);
                   if (std::ranges::any_of(orders.assigned, needs_ports)) check_ports();
                 },
                 [&](CheckPorts&) { check_ports(); },
                 [](Heartbeat&) {},
                 [](Unrecognized&) {},
                 [&](Seating& seating) { take_seating(seating); },
                 [&](Answer& answer) { forwarder_.receive(std::move(answer)); },
                 [&](RelayedUsage& fetch) {
                   runner_.read_usage([this, fetch](Reply reply) {
                     uplink_.send(RelayedAnswer{fetch.asker, {fetch.id, std::move(reply)}});
                   });
                 },
                 [&](RelayedExec& call) {
                   runner_.exec(std::move(call.exec), [this, asker = call.asker, id = call.id](Reply reply) {
                     uplink_.send(RelayedAnswer{asker, {id, std::move(reply)}});
                   });
                 },
                 [&](RelayedOutput& fetch) {
                   runner_.read_output(fetch.read, [this, asker = fetch.asker, id = fetch.id](Reply reply) {
                     uplink_.send(RelayedAnswer{asker, {id, std::move(reply)}});
                   });
                 },
             },
             body);
}

void Agent::check_ports() {
  runner_.read_ports([this](const std::vector<sched::ContainerPort>& ports) {
    if (std::exchange(setup_.facts.ports_in_use, ports) != ports) uplink_.send(setup_.facts);
  });
}

void Agent::take_seating(const Seating& seating) {
  if (seating.settled && has_orders_ && !std::exchange(seated_, true)) {
    log::info("node {} is ready", setup_.facts.name);
  }
  if (seating.settled && std::exchange(seat_warnings_, seating.warnings) != seating.warnings) {
    for (const std::string& warning : seat_warnings_) log::warning("{}", warning);
  }
  if (std::exchange(roster_, seating.roster) == seating.roster) return;
  outcasts_.learn(roster_);
  uplink_.learn(roster_);
  save_roster();
}

// With an old roster, a restarted node may know no replica that is still in the mesh.
void Agent::save_roster() {
  constexpr Duration kRetryAfter{1'000};
  storage_.write_local({.puts = {record_of(roster_)}}, [this, kRetryAfter](const Result<>& written) {
    if (written) return retry_roster_.reset();
    if (!retry_roster_) {
      log::warning("cannot note the peers' addresses yet: {}", written.error().message);
      retry_roster_ = world_.alarm([this] { save_roster(); });
    }
    retry_roster_->set(world_.now() + kRetryAfter);
  });
}

void Agent::follow_view() {
  follow_disk();
  const store::View& view = storage_.view();
  if (view.leader && view.leader != setup_.self) finish_handing_over();
  if (leader_ && (!view.serving || view.term != leader_->term())) leave_office();
  if (leader_) {
    leader_->on_new_view();
  } else if (view.serving && !taking_office_) {
    take_office();
  }
}

void Agent::follow_disk() {
  if (storage_.has_failed() && setup_.on_database_fault) setup_.on_database_fault();
  const std::string& shortage = storage_.shortage();
  if (std::exchange(setup_.facts.disk_shortage, shortage) == shortage) return;
  shortage.empty() ? log::info("the disk has room again")
                   : log::warning("{}; no new pod is placed here", shortage);
  uplink_.send(setup_.facts);
}

void Agent::take_office() {
  taking_office_ = true;
  const auto try_again = [this] {
    taking_office_ = true;
    retry_office_->set(world_.now() + kRetryOfficeAfter);
  };
  storage_.load([this, try_again](Result<Replicated> state) {
    if (!state) {
      log::error("cannot lead: {}", state.error().message);
      return try_again();
    }
    // The view is the one that the records were read under.
    taking_office_ = false;
    if (!storage_.view().serving) return;
    log::info("leading the mesh in term {}", storage_.view().term);
    const auto on_failed = [this, try_again] {
      leave_office();
      try_again();
    };
    leader_ = std::make_unique<Leader>(
        world_, network_, storage_, latencies_, std::move(*state),
        Leader::Setup{setup_.self, setup_.node_timeout, std::bind_front(&Agent::send, this), on_failed,
                      setup_.finished_jobs_kept});
  });
}

void Agent::leave_office() {
  log::info("no longer leading the mesh");
  leader_.reset();
  uplink_.lost(setup_.self);
}

// A node that is alone, and does not listen, has an empty roster.
bool Agent::is_worker() const {
  return !roster_.replicas.empty() &&
         std::ranges::count(roster_.replicas, setup_.self, &Contact::member) == 0;
}

void Agent::read_stale(Request request, OnReply done) {
  world_.on_reader([this, request = std::move(request), done = std::move(done), seats = storage_.view().seats,
                    own = runner_.pods(), worker = is_worker()] {
    // What it has from a time as a replica may be years old, and honour credentials that were revoked since.
    Result<Replicated> state = worker ? Replicated() : setup_.read_records().and_then(read_replicated);
    Reply reply;
    if (!state) {
      reply = refused(sched::Reason::kServiceUnavailable, state.error().message);
    } else if (state->members.empty()) {
      reply = read_local_pods(own, request, world_.wall_time());
    } else {
      const sched::Scheduler copy(std::move(state->objects), state->counters.revision, {},
                                  {world_.now(), world_.wall_time()});
      if (const auto* who = std::get_if<Identify>(&request)) {
        const sched::Now now{world_.now(), world_.wall_time()};
        reply = identify_caller(copy, Credentials(std::move(state->credentials), now), *who, now);
        reply.stale = true;
      } else {
        reply = read(copy, sched::EventLog(std::move(state->events)), {state->members, seats}, request);
        bring_up_to_date(reply, own, world_.wall_time());
      }
    }
    world_.on_loop([done, reply = std::move(reply)]() mutable { done(std::move(reply)); });
  });
}

}  // namespace picket::agent
