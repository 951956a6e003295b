#pragma once

#include <vector>

#include "store/raft.pb.h"
#include "store/raft_core.h"
#include "store/raft_log.h"
#include "store/replica.h"

// libraft 0.22.1 is safe and live only under nine rules, which docs/develop/architecture.md explains. These
// functions check or correct a message. The driver calls them, and enforces R1, R5 and R6 itself.
namespace picket::store::rules {

// R2, skip what is applied: makes a leader's append or snapshot start at our applied index.
void skip_what_is_applied(pb::Message& message, const pb::Applied& applied);

// R3, non-voters vote too: Raft's usual answer, and the vote to store before it is sent.
struct VoteDecision {
  Vote vote;
  pb::Message reply;
};
VoteDecision vote_as_non_voter(MemberId candidate, const pb::Message& request, const RaftLog& log);

// R4, an old term gets no acknowledgement.
void acknowledge_nothing(std::vector<Outgoing>& replies);

// R6, a leader stays a voter and wins its term: whether libraft would lead at once on starting.
bool starts_as_sole_voter(MemberId self, const RaftLog& log, const std::vector<pb::Entry>& outline);

// R7, rejections never undo a match. False if the result is to be dropped.
bool keep_to_match(pb::AppendResult& result, Index match);

// R8, refusals tell the term.
void tell_term_in_refusals(std::vector<Outgoing>& replies, Term term);

// R9, only voters disrupt.
void let_only_voters_disrupt(pb::VoteRequest& request, bool from_voter);

}  // namespace picket::store::rules
