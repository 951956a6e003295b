#include "store/libraft_rules.h"

#include <algorithm>
#include <utility>

namespace picket::store::rules {
namespace {

// What we applied is committed, so a leader of our term or a later one holds it too.
void skip_what_is_applied(pb::Append& append, const pb::Applied& applied) {
  if (append.previous_index() >= applied.index()) return;
  const std::uint64_t overlap = applied.index() - append.previous_index();
  append.set_previous_index(applied.index());
  if (std::cmp_greater(overlap, append.entries_size())) {
    append.set_previous_term(applied.term());
    append.clear_entries();
  } else {
    append.set_previous_term(append.entries(static_cast<int>(overlap) - 1).term());
    append.mutable_entries()->DeleteSubrange(0, static_cast<int>(overlap));
  }
}

}  // namespace

void skip_what_is_applied(pb::Message& message, const pb::Applied& applied) {
  if (message.has_append()) skip_what_is_applied(*message.mutable_append(), applied);
  if (message.has_snapshot() && message.snapshot().applied().index() <= applied.index())
    *message.mutable_snapshot()->mutable_applied() = applied;
}

VoteDecision vote_as_non_voter(MemberId candidate, const pb::Message& request, const RaftLog& log) {
  const pb::VoteRequest& asked = request.vote_request();
  const Term term(request.term());
  const bool complete = std::pair(Term(asked.last_term()), Index(asked.last_index())) >=
                        std::pair(log.last_term(), log.last_index());
  VoteDecision decision{log.vote()};
  bool granted = complete && term >= decision.vote.term;
  if (!asked.pre_vote()) {
    if (term > decision.vote.term) decision.vote = {term, MemberId()};
    granted = granted && (!decision.vote.candidate || decision.vote.candidate == candidate);
    if (granted) decision.vote.candidate = candidate;
  }
  decision.reply.set_term(std::max(term, decision.vote.term).value);
  decision.reply.mutable_vote_result()->set_granted(granted);
  decision.reply.mutable_vote_result()->set_pre_vote(asked.pre_vote());
  return decision;
}

void acknowledge_nothing(std::vector<Outgoing>& replies) {
  for (Outgoing& reply : replies)
    if (reply.message.has_append_result()) reply.message.mutable_append_result()->set_last_index(0);
}

bool starts_as_sole_voter(MemberId self, const RaftLog& log, const std::vector<pb::Entry>& outline) {
  const pb::Configuration* newest = &log.applied().configuration();
  for (const pb::Entry& entry : outline)
    if (entry.has_configuration()) newest = &entry.configuration();
  const auto& raft_members = newest->raft_members();
  return !raft_members.empty() &&
         std::all_of(raft_members.begin(), raft_members.end(), [&](const pb::RaftMember& raft_member) {
           return raft_member.voter() == (raft_member.member() == self.value);
         });
}

bool keep_to_match(pb::AppendResult& result, Index match) {
  if (result.rejected() == 0) return true;
  result.set_last_index(std::max(result.last_index(), match.value));
  return result.rejected() > match.value;
}

void tell_term_in_refusals(std::vector<Outgoing>& replies, Term term) {
  for (Outgoing& reply : replies)
    if (reply.message.has_vote_result() && !reply.message.vote_result().granted())
      reply.message.set_term(std::max(reply.message.term(), term.value));
}

void let_only_voters_disrupt(pb::VoteRequest& request, bool from_voter) {
  if (!from_voter) request.set_disrupt_leader(false);
}

}  // namespace picket::store::rules
