#include "agent/leader/leader.h"

#include <algorithm>

#include "agent/leader/commit/effects.h"
#include "agent/leader/membership/credential_requests.h"
#include "agent/leader/requests/reads.h"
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

Leader::Leader(EventLoop& loop, Network& network, Storage& storage, Latencies& latencies,
               ReplicatedState state, Setup setup)
    : loop_(loop),
      network_(network),
      storage_(storage),
      setup_(std::move(setup)),
      term_(storage.view().term),
      ports_(loop, state.objects, [this](MemberId node) { sessions_.send(node, CheckPorts{}); }),
      peer_lists_(state.objects, [this](const sched::Uid& job) { return members_.ssh_key(job); }),
      node_states_(state.objects),
      scheduler_(std::move(state.objects), state.counters.revision, {loop.random(), loop.random()}, now()),
      events_(std::move(state.events)),
      credentials_(std::move(state.credentials), now()),
      counters_(std::move(state.counters)),
      members_(std::move(state.authority), std::move(state.members), std::move(state.former_members)),
      writes_(std::move(state.outcomes)),
      sessions_(setup_.self, setup_.node_timeout, setup_.send),
      read_index_(setup_.self, term_, setup_.send),
      latency_recorder_(latencies),
      timer_(loop.timer([this] { tick(); })),
      pace_(loop.timer([this] { step(); })),
      wall_timer_(loop.wall_timer([this] { want_step(); })) {
  scheduler_.keep_finished_jobs(setup_.finished_jobs_kept);
  scheduler_.use_zones(loop.zones());
  lose_nodes_without_members();
  for (const auto& [id, member] : members_.all()) {
    if (member.address) network_.locate(id, *member.address);
    sessions_.expect(id, loop_.now());
    invite(id);
  }
  want_step();
  set_timer();
}

void Leader::invite(MemberId member) {
  // It is not dismissed, since a leader that has been deposed does not know the newest members either.
  if (members_.find(member) == nullptr) {
    if (members_.is_removed(member) || !unknown_.insert(member).second) return;
    return log::warning(
        "a node that this mesh does not know asks who leads. If it joined just before a recovery, "
        "delete its picket.db and picket.db-spare, and join it again");
  }
  const auto nonce = nonces_.try_emplace(member, loop_.random()).first;
  setup_.send(member, LeaderNotice{.term = term_, .leader = setup_.self, .nonce = nonce->second});
}

bool Leader::use_nonce(MemberId member, AttachNonce nonce) {
  const auto issued = nonces_.find(member);
  if (issued == nonces_.end() || issued->second != nonce) return false;
  nonces_.erase(issued);
  return true;
}

void Leader::receive(MemberId from, ToLeader frame) {
  if (members_.is_removed(from)) return;
  const Member* member = members_.find(from);
  const auto* opening = std::get_if<Attach>(&frame.body);
  if (member == nullptr ||
      (opening != nullptr && (opening->term != term_ || !use_nonce(from, opening->nonce)))) {
    return setup_.send(from, Detach{frame.session});
  }
  if (!sessions_.accept(from, frame, loop_.now())) return;
  std::visit(Overloaded{
                 [&](Attach& whole) { attach(*member, frame.session, std::move(whole)); },
                 [&](Heartbeat&) { sessions_.send(from, Heartbeat{}); },
                 [&](sched::Report& report) {
                   scheduler_.observe(member->name, report, now());
                   want_step();
                 },
                 [&](sched::NodeFacts& facts) { take_facts(*member, std::move(facts)); },
                 [&](ForwardedRequest& ask) { take(from, std::move(ask)); },
                 [&](RelayedAnswer& fetched) { sessions_.send(fetched.asker, std::move(fetched.answer)); },
                 [](Unrecognized&) {},
             },
             frame.body);
}

void Leader::receive(MemberId from, const LeaderCheck& answer) {
  read_index_.receive(from, answer);
  finish_if_committed();
}

void Leader::hear_from(MemberId member) {
  if (sessions_.session_of(member)) sessions_.heard(member, loop_.now());
}

void Leader::disconnected(MemberId member) {
  sessions_.end(member, loop_.now());
  set_timer();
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

void Leader::take(MemberId from, ForwardedRequest ask) {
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
    asked.reply =
        chain ? Reply{.joined = JoinResult{*chain, members_.known_peers(storage_.view().raft_members)}}
              : Reply{.refusal = chain.error()};
  } else if (const auto* check = std::get_if<CheckIdentity>(&request)) {
    asked.reply = check_identity(*check);
  } else if (std::holds_alternative<GetToken>(request)) {
    asked.reply = members_.token(from, setup_.self);
    asked.reply->warnings = membership_.warnings;
  } else if (std::holds_alternative<GetBackup>(request)) {
    asked.reply.emplace();  // It is made once the step has shown that this node still leads.
  } else if (std::holds_alternative<Follow>(request)) {
    asked.waits_until = loop_.now() + kLongPoll;
  } else if (std::holds_alternative<Unrecognized>(request) || std::holds_alternative<Recover>(request)) {
    asked.reply = refused(sched::Reason::kMethodNotAllowed,
                          "the mesh's leader runs an older picket, which cannot do this");
  } else {
    asked.reply = gate.answer(from, request);
    const auto* issue = std::get_if<IssueCredential>(&request);
    if (issue != nullptr && issue->credential.purpose == Purpose::kJoin)
      asked.reply->warnings = membership_.warnings;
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
  sessions_.send(from, ForwardedReply{id, refused(sched::Reason::kServiceUnavailable, why)});
}

// The step waits its turn on the loop, so that inputs which arrive together share it.
void Leader::want_step() {
  if (std::exchange(step_wanted_, true) || in_flight_) return;
  if (loop_.now() < next_step_at_) return pace_->set(next_step_at_);
  loop_.post(lifetime_.guard([this] { step(); }));
}

void Leader::step() {
  step_wanted_ = false;
  if (sessions_.gathering()) return;  // The last node's attaching, or its time running out, asks again.
  if (handing_over()) return;         // Raft would refuse the write. The alarm asks again.
  Step step = std::exchange(next_, {});
  step.changes = scheduler_.step(now());
  if (step.changes.size() >= kBusyStepChanges) next_step_at_ = loop_.now() + kBusyStepEvery;
  ports_.note(step.changes);
  const std::vector<sched::Change> events = events_.note(step.changes, scheduler_.revision(), now());
  answer_watches(step);
  answer_reads(step);
  step.orders = assignment_updates(step.changes, scheduler_);
  for (auto& [node, peer_lists] : peer_lists_.note(step.changes))
    step.orders[node].peer_lists = std::move(peer_lists);
  for (Attached& each : step.attached) {
    each.whole = {.complete = true, .assigned = scheduler_.assignments(members_.find(each.member)->name)};
    each.whole.configs = scheduler_.configs(each.whole.assigned);
    each.whole.peer_lists = peer_lists_.whole(members_.find(each.member)->name);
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
    read_index_.ask(storage_.view().raft_members);
    finish_if_committed();
    return set_timer();
  }
  latency_recorder_.proposed(in_flight_->changes, loop_.now());
  storage_.propose(term_, std::move(batch), lifetime_.guard([this](const Result<store::Index>& index) {
    if (index) {
      in_flight_->index = *index;
      return finish_if_committed();
    }
    log::warning("cannot store a change: {}", index.error().message);
    loop_.post(lifetime_.guard(setup_.on_failed));
  }));
}

// Only here, between commits, so that no watch hears of a step that may yet be lost.
void Leader::answer_watches(Step& step) {
  const Instant now = loop_.now();
  watch_cache_.note(scheduler_, step.changes, events_.take_shown(), now);
  for (const Asked& each : step.asked) {
    if (const auto* list = std::get_if<List>(&each.ask.request))
      watch_cache_.expect_watch(scheduler_, list->kind, now);
  }
  move_if(step.asked, watching_,
          [](const Asked& each) { return std::holds_alternative<Watch>(each.ask.request); });
  for (Asked& each : watching_) {
    auto& watch = std::get<Watch>(each.ask.request);
    const bool is_new = !each.waits_until;
    if (is_new) each.waits_until = now + std::min(watch.wait, kWatchPollMax);
    if (!is_new && each.waits_until > now && watch_cache_.is_quiet(watch)) continue;
    Reply reply = watch_cache_.read(scheduler_, watch, now);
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
  const MeshView mesh{members_.all(), storage_.view().raft_members, setup_.self};
  for (Asked& each : step.asked) {
    if (each.reply) continue;
    Reply reply = read(scheduler_, events_, mesh, each.ask.request);
    if (reply.overview)
      std::ranges::move(identity_checks_.warnings(loop_.now()), std::back_inserter(reply.overview->warnings));
    const bool waits =
        each.waits_until > loop_.now() && !has_news(reply, std::get<Follow>(each.ask.request).seen);
    if (!waits) each.reply = std::move(reply);
  }
  move_if(step.asked, following_, [](const Asked& each) { return !each.reply; });
}

void Leader::finish_if_committed() {
  const store::View& view = storage_.view();
  if (!in_flight_ || !view.serving || view.term != term_) return;
  const std::optional<store::Index> index = in_flight_->index;
  const bool sure =
      in_flight_->polled ? read_index_.confirmed(view.raft_members) : index && view.applied >= *index;
  if (!sure) return;
  if (!in_flight_->polled) latency_recorder_.committed(loop_.now());
  finish(*std::exchange(in_flight_, std::nullopt));
  if (std::exchange(step_wanted_, false)) want_step();
}

// AssignmentUpdate go first, so that a node knows of a pod before anyone who was told of it asks for its
// output.
void Leader::finish(Step step) {
  for (auto& [node, orders] : step.orders) {
    if (const Member* member = members_.find(node)) sessions_.send_assignments(member->id, std::move(orders));
  }
  if (node_states_.note(step.changes) || !step.attached.empty()) assign_roles();
  for (Attached& each : step.attached) {
    if (sessions_.session_of(each.member) != each.session) continue;
    sessions_.send_assignments(each.member, std::move(each.whole));
    sessions_.send(each.member, membership_);
  }
  for (Asked& each : step.asked) {
    // A new session asks again, and what was refused here may be accepted there.
    if (sessions_.session_of(each.from) != each.session) continue;
    if (std::holds_alternative<GetBackup>(each.ask.request)) {
      back_up(each.from, each.ask.id);
    } else {
      sessions_.send(each.from, ForwardedReply{each.ask.id, std::move(*each.reply)});
    }
  }
  finish_removals();
  log_notable(step.changes, loop_.wall_time());
  wall_timer_->set(scheduler_.wake_at_wall());
  set_timer();
}

void Leader::on_new_view() {
  finish_if_committed();
  review_disks();
  if (raft_members_ == storage_.view().raft_members) return;
  log_role_changes(std::exchange(raft_members_, storage_.view().raft_members));
  assign_roles();
  set_timer();
}

// A node that was away while the replicas moved knows nobody to ask, so it has to be found.
void Leader::invite_absent() {
  if (loop_.now() < invite_at_) return;
  invite_at_ = loop_.now() + kInviteEvery;
  for (const auto& [id, member] : members_.all()) {
    if (!sessions_.session_of(id)) invite(id);
  }
}

void Leader::tick() {
  invite_absent();
  for (const MemberId id : sessions_.take_away(loop_.now()))
    scheduler_.node_away(members_.find(id)->name, now());
  for (const MemberId id : sessions_.take_silent(loop_.now())) {
    log::warning("node {} has been silent for {} ms", members_.find(id)->name, setup_.node_timeout.count());
    scheduler_.node_silent(members_.find(id)->name, now());
  }
  move_if(following_, next_.asked, [&](const Asked& each) { return each.waits_until <= loop_.now(); });
  if (in_flight_ && in_flight_->polled) read_index_.remind(storage_.view().raft_members);
  assign_roles();
  want_step();
  set_timer();
}

void Leader::set_timer() {
  // An overdue timer would ring without pause until a step can serve it. Each step sets the alarm afresh.
  const bool can_step = !in_flight_ && !step_wanted_ && !sessions_.gathering() && !handing_over();
  std::optional<Instant> at =
      sooner(can_step ? scheduler_.wake_at() : std::nullopt, sessions_.next_timeout());
  if (can_step) at = sooner(at, credentials_.wake_at());
  if (can_step) {
    at = sooner(at, watch_cache_.wake_at());
    for (const Asked& each : watching_) at = sooner(at, each.waits_until);
  }
  for (const Asked& each : following_) at = sooner(at, each.waits_until);
  if (sessions_.count() < members_.all().size()) at = sooner(at, invite_at_);
  if (!membership_.settled || handing_over() || (in_flight_ && in_flight_->polled))
    at = sooner(at, loop_.now() + kRemindEvery);
  timer_->set(at);
}

}  // namespace picket::agent
