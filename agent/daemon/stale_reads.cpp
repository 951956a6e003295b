#include "agent/daemon/stale_reads.h"

#include "agent/cluster/loaded_state.h"
#include "agent/leader/membership/credentials.h"
#include "agent/leader/requests/credential_handlers.h"
#include "agent/leader/requests/paged_out_values.h"
#include "agent/leader/requests/reads.h"

namespace picket::agent {

struct StaleReads::Replica {
  std::string data_dir;
  std::pair<Term, store::Index> loaded_at;
  std::shared_ptr<LoadedState> state;
};

namespace {

constexpr Duration kUnloadAfter{5'000};

template <StaleRequest R>
Reply<R> read_own_pods(const LocalPods& pods, const R& request, WallTime now) {
  if constexpr (OneOf<R, Why, Identify>) {
    return refuse_as_worker();
  } else {
    Reply<R> reply = read_local_pods(pods.all(), request, now);
    reply.stale = reply.has_value();
    if (reply && std::same_as<R, List>)
      reply.warnings = {"this node is a worker, so it lists only its own pods"};
    return reply;
  }
}

template <StaleRequest R>
Reply<R> read_replica(const LoadedState& state, const LocalKnowledge& knowledge, const R& request,
                      sched::Now now) {
  if constexpr (std::same_as<R, Identify>) {
    return identify_caller(state.scheduler, Credentials(state.replicated.credentials, now), request, now);
  } else {
    const sched::EventLog events(state.replicated.events);
    auto response = PICKET_TRY(
        read({state.scheduler, events, state.replicated.members, knowledge.view.raft_members}, request));
    if constexpr (std::same_as<R, Get>)
      overlay_local_reports({&response.object, 1}, knowledge.pods.live, now.wall);
    if constexpr (OneOf<R, List, Follow>)
      overlay_local_reports(response.objects, knowledge.pods.live, now.wall);
    return response;
  }
}

Result<> load_if_outdated(StaleReads::Replica& replica, const store::View& view, sched::Now now) {
  if (replica.state && replica.loaded_at == std::pair(view.term, view.applied)) return {};
  replica.state.reset();
  replica.state = PICKET_TRY(load_state(replica.data_dir, {}, now));
  replica.loaded_at = {view.term, view.applied};
  replica.state->scheduler.limit_state(state_limit_of(replica.state->replicated.members, view.raft_members));
  return {};
}

Result<> fill_values(const StaleReads::Replica& replica, AnyReply& reply) {
  PagedOutValues values;
  values.note(replica.state->scheduler, reply);
  const std::vector<store::Key> keys = values.keys();
  if (keys.empty()) return {};
  const auto reader = PICKET_TRY(store::RecordReader::open(replica.data_dir));
  for (const store::Key& key : keys) values.fill(PICKET_TRY(stored_object(key, reader->find(key))));
  return {};
}

template <StaleRequest R>
Result<AnyReply> read_without_leader(StaleReads::Replica& replica, const LocalKnowledge& knowledge,
                                     const R& request, sched::Now now) {
  if (knowledge.has_replica) PICKET_TRY(load_if_outdated(replica, knowledge.view, now));
  if (!knowledge.has_replica || replica.state->replicated.members.empty())
    return erase_type(read_own_pods(knowledge.pods, request, now.wall));
  AnyReply reply = erase_type(read_replica(*replica.state, knowledge, request, now));
  reply.stale = true;
  PICKET_TRY(fill_values(replica, reply));
  return reply;
}

}  // namespace

StaleReads::StaleReads(EventLoop& loop, std::string data_dir)
    : loop_(loop),
      replica_(std::make_shared<Replica>(Replica{std::move(data_dir)})),
      unload_timer_(loop.timer([this] { unload(); })) {}

void StaleReads::serve(LocalKnowledge knowledge, Request request, OnAnyReply done) {
  may_be_loaded_ = true;
  unload_timer_->set(std::nullopt);
  loop_.post_read([this, replica = replica_, knowledge = std::move(knowledge), request = std::move(request),
                   done = std::move(done)] {
    const auto answer = [&]<class R>(const R& each) -> Result<AnyReply> {
      if constexpr (StaleRequest<R>) {
        return read_without_leader(*replica, knowledge, each, {loop_.now(), loop_.wall_time()});
      } else {
        return fail("the mesh's leader cannot be reached");
      }
    };
    loop_.post([this, done, reply = std::visit(answer, request)]() mutable {
      unload_timer_->set(loop_.now() + kUnloadAfter);
      done(reply ? std::move(*reply) : refused(sched::Reason::kServiceUnavailable, reply.error().message));
    });
  });
}

void StaleReads::unload() {
  if (!std::exchange(may_be_loaded_, false)) return;
  loop_.post_read([replica = replica_] { replica->state.reset(); });
  loop_.trim_heap();
}

}  // namespace picket::agent
