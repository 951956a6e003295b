#include "agent/daemon/stale_reads.h"

#include "agent/leader/requests/credential_handlers.h"
#include "agent/leader/requests/reads.h"

namespace picket::agent {
namespace {

template <StaleRequest R>
Reply<R> read_own_pods(const std::vector<LocalPod>& pods, const R& request, WallTime now) {
  if constexpr (OneOf<R, Why, Identify>) {
    return refuse_as_worker();
  } else {
    Reply<R> reply = read_local_pods(pods, request, now);
    reply.stale = reply.has_value();
    if (reply && std::same_as<R, List>)
      reply.warnings = {"this node is a worker, so it lists only its own pods"};
    return reply;
  }
}

template <StaleRequest R>
Reply<R> read_replica(ReplicatedState state, const LocalKnowledge& knowledge, const R& request,
                      sched::Now now) {
  const sched::Scheduler copy(std::move(state.objects), state.counters.revision, {}, now);
  if constexpr (std::same_as<R, Identify>) {
    return identify_caller(copy, Credentials(std::move(state.credentials), now), request, now);
  } else {
    const sched::EventLog events(std::move(state.events));
    auto response = PICKET_TRY(read({copy, events, state.members, knowledge.raft_members}, request));
    if constexpr (std::same_as<R, Get>)
      overlay_local_reports({&response.object, 1}, knowledge.pods, now.wall);
    if constexpr (OneOf<R, List, Follow>) overlay_local_reports(response.objects, knowledge.pods, now.wall);
    return response;
  }
}

template <StaleRequest R>
Reply<R> read_without_leader(const LocalKnowledge& knowledge, const R& request, sched::Now now) {
  Result<ReplicatedState> state =
      knowledge.read_records ? knowledge.read_records().and_then(read_replicated) : ReplicatedState();
  if (!state) return sched::refuse(sched::Reason::kServiceUnavailable, state.error().message);
  if (state->members.empty()) return read_own_pods(knowledge.pods, request, now.wall);
  Reply<R> reply = read_replica(std::move(*state), knowledge, request, now);
  reply.stale = true;
  return reply;
}

}  // namespace

void read_stale(EventLoop& loop, LocalKnowledge knowledge, Request request, OnAnyReply done) {
  loop.post_read(
      [&loop, knowledge = std::move(knowledge), request = std::move(request), done = std::move(done)] {
        const auto answer = [&]<class R>(const R& each) {
          if constexpr (StaleRequest<R>) {
            return erase_type(read_without_leader(knowledge, each, {loop.now(), loop.wall_time()}));
          } else {
            return refused(sched::Reason::kServiceUnavailable, "the mesh's leader cannot be reached");
          }
        };
        loop.post([done, reply = std::visit(answer, request)]() mutable { done(std::move(reply)); });
      });
}

}  // namespace picket::agent
