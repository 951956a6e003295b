#include "agent/leader/leader.h"

#include <algorithm>

#include "agent/leader/effects.h"
#include "agent/leader/gate.h"
#include "agent/leader/reads.h"
#include "base/log.h"
#include "base/overloaded.h"

namespace picket::agent {
namespace {

constexpr Duration kRemindEvery{100};
constexpr Duration kInviteEvery{5'000};
// A step of this many changes shows a load, under which fewer and larger commits write less.
constexpr std::size_t kBusyStepChanges = 16;
constexpr Duration kBusyStepEvery{10};

bool has_news(const Reply& reply, sched::Revision seen) {
  return reply.refusal || std::ranges::any_of(reply.objects, [&](const sched::Object& object) {
           return sched::metadata_of(object).revision > seen;
         });
}

// Moves the elements that pass the test to the end of `to`.
template <class T>
void move_if(std::vector<T>& from, std::vector<T>& to, auto test) {
  const auto moved = std::ranges::stable_partition(from, std::not_fn(test));
  std::ranges::move(moved, std::back_inserter(to));
  from.erase(moved.begin(), moved.end());
}

}  // namespace

Leader::Leader(World& world, Network& network, Storage& storage, Latencies& latencies, Replicated state,
               Setup setup)
    : world_(world),
      network_(network),
      storage_(storage),
      setup_(std::move(setup)),
      term_(storage.view().term),
      ports_(world, state.objects, [this](MemberId node) { sessions_.send(node, CheckPorts{}); }),
      briefer_(state.objects, [this](const sched::Uid& job) { return members_.ssh_key(job); }),
      marks_(state.objects),
      scheduler_(std::move(state.objects), state.counters.revision, {world.random(), world.random()}, now()),
      events_(std::move(state.events)),
      credentials_(std::move(state.credentials), now()),
      counters_(std::move(state.counters)),
      members_(std::move(state.authority), std::move(state.members), std::move(state.former_members)),
      writes_(std::move(state.outcomes)),
      sessions_(setup_.self, setup_.node_timeout, setup_.send),
      mandate_(setup_.self, term_, setup_.send),
      stopwatch_(latencies),
      alarm_(world.alarm([this] { tick(); })),
      pace_(world.alarm([this] { step(); })),
      wall_alarm_(world.wall_alarm([this] { want_step(); })) {
  scheduler_.keep_finished_jobs(setup_.finished_jobs_kept);
  scheduler_.use_zones(world.zones());
  lose_nodes_without_members();
  for (const auto& [id, member] : members_.all()) {
    if (member.address) network_.locate(id, *member.address);
    sessions_.expect(id, world_.now());
    invite(id);
  }
  want_step();
  set_alarm();
}

void Leader::invite(MemberId member) {
  // It is not dismissed, since a leader that has been deposed does not know the newest members either.
  if (members_.find(member) == nullptr) {
    if (members_.is_removed(member) || !unknown_.insert(member).second) return;
    return log::warning(
        "a node that this mesh does not know asks who leads. If it joined just before a recovery, "
        "delete its picket.db and picket.db-spare, and join it again");
  }
  const auto ticket = tickets_.try_emplace(member, world_.random()).first;
  setup_.send(member, Leads{.term = term_, .leader = setup_.self, .ticket = ticket->second});
}

bool Leader::use_ticket(MemberId member, Ticket ticket) {
  const auto issued = tickets_.find(member);
  if (issued == tickets_.end() || issued->second != ticket) return false;
  tickets_.erase(issued);
  return true;
}

void Leader::receive(MemberId from, ToLeader frame) {
  if (members_.is_removed(from)) return;
  const Member* member = members_.find(from);
  const auto* opening = std::get_if<Attach>(&frame.body);
  if (member == nullptr ||
      (opening != nullptr && (opening->term != term_ || !use_ticket(from, opening->ticket)))) {
    return setup_.send(from, Detach{frame.session});
  }
  if (!sessions_.accept(from, frame, world_.now())) return;
  std::visit(Overloaded{
                 [&](Attach& whole) { attach(*member, frame.session, std::move(whole)); },
                 [&](Heartbeat&) { sessions_.send(from, Heartbeat{}); },
                 [&](sched::Report& report) {
                   scheduler_.observe(member->name, report, now());
                   want_step();
                 },
                 [&](sched::NodeFacts& facts) { take_facts(*member, std::move(facts)); },
                 [&](Ask& ask) { take(from, std::move(ask)); },
                 [&](RelayedAnswer& fetched) { sessions_.send(fetched.asker, std::move(fetched.answer)); },
                 [](Unrecognized&) {},
             },
             frame.body);
}

void Leader::receive(MemberId from, const Poll& answer) {
  mandate_.receive(from, answer);
  finish_if_committed();
}

void Leader::hear_from(MemberId member) {
  if (sessions_.session_of(member)) sessions_.heard(member, world_.now());
}

void Leader::disconnected(MemberId member) {
  sessions_.end(member, world_.now());
  set_alarm();
}

void Leader::attach(const Member& member, SessionId session, Attach attach) {
  members_.move(member.id, attach.address);
  members_.note_start(member.id, attach.incarnation);
  if (attach.address) network_.locate(member.id, *attach.address);
  take_facts(member, std::move(attach.facts));
  for (const sched::Report& report : attach.reports) scheduler_.observe(member.name, report, now());
  next_.attached.push_back({member.id, session});
}

void Leader::take_facts(const Member& member, sched::NodeFacts facts) {
  facts.name = member.name;
  scheduler_.node_heard(facts, now());
  ports_.note(member.id, facts.ports_in_use);
  disks_.note(member, facts.disk_shortage);
  review_disks();
  want_step();
}

void Leader::take(MemberId from, Ask ask) {
  if (const auto* read = std::get_if<ReadOutput>(&ask.request))
    return relay(from, ask.id, read->node, RelayedOutput{from, ask.id, *read});
  if (const auto* exec = std::get_if<Exec>(&ask.request))
    return relay(from, ask.id, exec->node, RelayedExec{from, ask.id, *exec});
  if (const auto* read = std::get_if<ReadUsage>(&ask.request))
    return relay(from, ask.id, read->node, RelayedUsage{from, ask.id});

  Asked asked{.from = from, .ask = std::move(ask), .session = sessions_.session_of(from)};
  const Request& request = asked.ask.request;
  const Gate gate{scheduler_, credentials_, members_, setup_.self, now()};
  if (is_write(request)) {
    asked.reply = as_node_removal(request) != nullptr ? remove_node(from, asked.ask)
                                                      : writes_.apply(scheduler_, from, asked.ask, now());
    if (!asked.reply) return;
  } else if (const auto* back = std::get_if<Join>(&request); back != nullptr && !back->successor.empty()) {
    asked.reply = readmit(*back);
  } else if (const auto* join = std::get_if<Join>(&request)) {
    const sched::Verdict<Certificate> chain = members_.admit(*join, gate.has_issued(join->secret));
    asked.reply = chain ? Reply{.welcome = Welcome{*chain, members_.roster(storage_.view().seats)}}
                        : Reply{.refusal = chain.error()};
  } else if (const auto* check = std::get_if<CheckIdentity>(&request)) {
    asked.reply = check_identity(*check);
  } else if (std::holds_alternative<GetToken>(request)) {
    asked.reply = members_.token(from, setup_.self);
    asked.reply->warnings = seating_.warnings;
  } else if (std::holds_alternative<GetBackup>(request)) {
    asked.reply.emplace();  // It is made once the step has shown that this node still leads.
  } else if (std::holds_alternative<Follow>(request)) {
    asked.waits_until = world_.now() + kLongPoll;
  } else if (std::holds_alternative<Unrecognized>(request) || std::holds_alternative<Recover>(request)) {
    asked.reply = refused(sched::Reason::kMethodNotAllowed,
                          "the mesh's leader runs an older picket, which cannot do this");
  } else {
    asked.reply = gate.answer(from, request);
    const auto* issue = std::get_if<IssueCredential>(&request);
    if (issue != nullptr && issue->credential.purpose == Purpose::kJoin)
      asked.reply->warnings = seating_.warnings;
  }
  next_.asked.push_back(std::move(asked));
  want_step();
}

void Leader::relay(MemberId from, RequestId id, const sched::NodeName& node, ToNode::Body call) {
  const Member* holder = members_.find(node);
  if (holder != nullptr && sessions_.session_of(holder->id)) {
    return sessions_.send(holder->id, std::move(call));
  }
  const std::string why = fmt::format("node {} cannot be reached", node);
  sessions_.send(from, Answer{id, refused(sched::Reason::kServiceUnavailable, why)});
}

// The step waits its turn on the loop, so that inputs which arrive together share it.
void Leader::want_step() {
  if (std::exchange(step_wanted_, true) || in_flight_) return;
  if (world_.now() < next_step_at_) return pace_->set(next_step_at_);
  world_.on_loop(lifetime_.guard([this] { step(); }));
}

void Leader::step() {
  step_wanted_ = false;
  if (sessions_.gathering()) return;  // The last node's attaching, or its time running out, asks again.
  if (handing_over()) return;         // Raft would refuse the write. The alarm asks again.
  Step step = std::exchange(next_, {});
  step.changes = scheduler_.step(now());
  if (step.changes.size() >= kBusyStepChanges) next_step_at_ = world_.now() + kBusyStepEvery;
  ports_.note(step.changes);
  const std::vector<sched::Change> events = events_.note(step.changes, scheduler_.revision(), now());
  answer_watches(step);
  answer_reads(step);
  step.orders = orders_for(step.changes, scheduler_);
  for (auto& [node, briefings] : briefer_.note(step.changes))
    step.orders[node].briefings = std::move(briefings);
  for (Attached& each : step.attached) {
    each.whole = {.complete = true, .assigned = scheduler_.assignments(members_.find(each.member)->name)};
    each.whole.configs = scheduler_.configs(each.whole.assigned);
    each.whole.briefings = briefer_.whole(members_.find(each.member)->name);
  }

  store::Batch batch = records_for(step.changes);
  add_records(events, batch);
  members_.take_changes(batch);
  writes_.take_changes(batch);
  credentials_.take_changes(batch, now());
  if (std::exchange(counters_.revision, scheduler_.revision()) != scheduler_.revision()) {
    batch.puts.push_back(record_of(counters_));
  }
  if (batch.empty() && step.asked.empty()) return finish(std::move(step));

  step.polled = batch.empty();
  in_flight_ = std::move(step);
  if (in_flight_->polled) {
    mandate_.ask(storage_.view().seats);
    finish_if_committed();
    return set_alarm();
  }
  stopwatch_.proposed(in_flight_->changes, world_.now());
  storage_.propose(term_, std::move(batch), lifetime_.guard([this](const Result<store::Index>& index) {
    if (index) {
      in_flight_->index = *index;
      return finish_if_committed();
    }
    log::warning("cannot store a change: {}", index.error().message);
    world_.on_loop(lifetime_.guard(setup_.on_failed));
  }));
}

// Only here, between commits, so that no watch hears of a step that may yet be lost.
void Leader::answer_watches(Step& step) {
  const Instant now = world_.now();
  history_.note(scheduler_, step.changes, events_.take_shown(), now);
  for (const Asked& each : step.asked) {
    if (const auto* list = std::get_if<List>(&each.ask.request))
      history_.expect_watch(scheduler_, list->kind, now);
  }
  move_if(step.asked, watching_,
          [](const Asked& each) { return std::holds_alternative<Watch>(each.ask.request); });
  for (Asked& each : watching_) {
    auto& watch = std::get<Watch>(each.ask.request);
    const bool is_new = !each.waits_until;
    if (is_new) each.waits_until = now + std::min(watch.wait, kWatchPollMax);
    if (!is_new && each.waits_until > now && history_.is_quiet(watch)) continue;
    Reply reply = history_.read(scheduler_, watch, now);
    watch.after = reply.revision;
    if (reply.refusal || reply.expired || !reply.changes.empty() || each.waits_until <= now)
      each.reply = std::move(reply);
  }
  move_if(watching_, step.asked, [](const Asked& each) { return each.reply.has_value(); });
}

void Leader::answer_reads(Step& step) {
  if (!following_.empty() && !step.changes.empty()) {
    const std::set<sched::Ref> touched = touched_by(step.changes);
    move_if(following_, step.asked,
            [&](const Asked& each) { return touched.contains(std::get<Follow>(each.ask.request).ref); });
  }
  const MeshView mesh{members_.all(), storage_.view().seats, setup_.self};
  for (Asked& each : step.asked) {
    if (each.reply) continue;
    Reply reply = read(scheduler_, events_, mesh, each.ask.request);
    if (reply.overview)
      std::ranges::move(identity_checks_.warnings(world_.now()),
                        std::back_inserter(reply.overview->warnings));
    const bool waits =
        each.waits_until > world_.now() && !has_news(reply, std::get<Follow>(each.ask.request).seen);
    if (!waits) each.reply = std::move(reply);
  }
  move_if(step.asked, following_, [](const Asked& each) { return !each.reply; });
}

void Leader::finish_if_committed() {
  const store::View& view = storage_.view();
  if (!in_flight_ || !view.serving || view.term != term_) return;
  const std::optional<store::Index> index = in_flight_->index;
  const bool sure = in_flight_->polled ? mandate_.confirmed(view.seats) : index && view.applied >= *index;
  if (!sure) return;
  if (!in_flight_->polled) stopwatch_.committed(world_.now());
  finish(*std::exchange(in_flight_, std::nullopt));
  if (std::exchange(step_wanted_, false)) want_step();
}

// Orders go first, so that a node knows of a pod before anyone who was told of it asks for its output.
void Leader::finish(Step step) {
  for (auto& [node, orders] : step.orders) {
    if (const Member* member = members_.find(node)) sessions_.send_orders(member->id, std::move(orders));
  }
  if (marks_.note(step.changes) || !step.attached.empty()) arrange_seats();
  for (Attached& each : step.attached) {
    if (sessions_.session_of(each.member) != each.session) continue;
    sessions_.send_orders(each.member, std::move(each.whole));
    sessions_.send(each.member, seating_);
  }
  for (Asked& each : step.asked) {
    // A new session asks again, and what was refused here may be accepted there.
    if (sessions_.session_of(each.from) != each.session) continue;
    if (std::holds_alternative<GetBackup>(each.ask.request)) {
      back_up(each.from, each.ask.id);
    } else {
      sessions_.send(each.from, Answer{each.ask.id, std::move(*each.reply)});
    }
  }
  finish_removals();
  log_notable(step.changes, world_.wall_time());
  wall_alarm_->set(scheduler_.wake_at_wall());
  set_alarm();
}

void Leader::on_new_view() {
  finish_if_committed();
  review_disks();
  if (seats_ == storage_.view().seats) return;
  log_seat_changes(std::exchange(seats_, storage_.view().seats));
  arrange_seats();
  set_alarm();
}

// A node that was away while the replicas moved knows nobody to ask, so it has to be found.
void Leader::invite_absent() {
  if (world_.now() < invite_at_) return;
  invite_at_ = world_.now() + kInviteEvery;
  for (const auto& [id, member] : members_.all()) {
    if (!sessions_.session_of(id)) invite(id);
  }
}

void Leader::tick() {
  invite_absent();
  for (const MemberId id : sessions_.take_away(world_.now()))
    scheduler_.node_away(members_.find(id)->name, now());
  for (const MemberId id : sessions_.take_silent(world_.now())) {
    log::warning("node {} has been silent for {} ms", members_.find(id)->name, setup_.node_timeout.count());
    scheduler_.node_silent(members_.find(id)->name, now());
  }
  move_if(following_, next_.asked, [&](const Asked& each) { return each.waits_until <= world_.now(); });
  if (in_flight_ && in_flight_->polled) mandate_.remind(storage_.view().seats);
  arrange_seats();
  want_step();
  set_alarm();
}

void Leader::set_alarm() {
  // An overdue timer would ring without pause until a step can serve it. Each step sets the alarm afresh.
  const bool can_step = !in_flight_ && !step_wanted_ && !sessions_.gathering() && !handing_over();
  std::optional<Instant> at =
      sooner(can_step ? scheduler_.wake_at() : std::nullopt, sessions_.next_timeout());
  if (can_step) at = sooner(at, credentials_.wake_at());
  if (can_step) {
    at = sooner(at, history_.wake_at());
    for (const Asked& each : watching_) at = sooner(at, each.waits_until);
  }
  for (const Asked& each : following_) at = sooner(at, each.waits_until);
  if (sessions_.count() < members_.all().size()) at = sooner(at, invite_at_);
  if (!seating_.settled || handing_over() || (in_flight_ && in_flight_->polled))
    at = sooner(at, world_.now() + kRemindEvery);
  alarm_->set(at);
}

}  // namespace picket::agent
