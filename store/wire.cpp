#include "store/wire.h"

#include <algorithm>
#include <limits>
#include <set>

#include "store/replica.h"

namespace picket::store {
namespace {

// Leaves room to count on, in SQLite's signed integers too.
constexpr std::uint64_t kCounterMax = std::uint64_t{1} << 62;

bool within(std::uint64_t counter, std::uint64_t max = kCounterMax) { return counter >= 1 && counter <= max; }

// Every log starts from a snapshot, so there is always a previous entry.
bool well_formed(const pb::Append& append, std::uint64_t leader_term) {
  std::uint64_t term = append.previous_term();
  if (!within(append.previous_index()) || !within(term, leader_term)) return false;
  for (const pb::Entry& entry : append.entries()) {
    if (!store::well_formed(entry) || entry.term() < term || entry.term() > leader_term) return false;
    term = entry.term();
  }
  return true;
}

}  // namespace

bool parse(std::string_view bytes, google::protobuf::MessageLite& into) {
  return bytes.size() <= static_cast<std::size_t>(std::numeric_limits<int>::max()) &&
         into.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

bool well_formed(const pb::Configuration& configuration) {
  if (configuration.raft_members_size() > kRaftMembersMax) return false;
  std::set<std::uint64_t> members;
  for (const pb::RaftMember& raft_member : configuration.raft_members())
    if (raft_member.member() == 0 || !members.insert(raft_member.member()).second) return false;
  return std::any_of(configuration.raft_members().begin(), configuration.raft_members().end(),
                     [](const pb::RaftMember& raft_member) { return raft_member.voter(); });
}

bool well_formed(const pb::Entry& entry) {
  return within(entry.term()) && (entry.has_batch() || well_formed(entry.configuration()));
}

bool well_formed(const pb::Applied& applied) {
  return within(applied.index()) && within(applied.term()) &&
         within(applied.configuration_index(), applied.index()) && well_formed(applied.configuration());
}

bool well_formed(const pb::Message& message) {
  if (!within(message.term())) return false;
  if (message.has_append()) return well_formed(message.append(), message.term());
  if (message.has_snapshot())
    return well_formed(message.snapshot().applied()) && message.snapshot().applied().term() <= message.term();
  return message.body_case() != pb::Message::BODY_NOT_SET;
}

}  // namespace picket::store
