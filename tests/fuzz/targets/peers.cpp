// What one agent takes from another: frames, greetings, Raft's messages, and the token that leads to it.
#include "agent/protocol/frames.h"
#include "agent/protocol/join_token.h"
#include "base/check.h"
#include "store/wire.h"
#include "tests/fuzz/targets/targets.h"

namespace picket::fuzz {
namespace {

// A message may be passed on any number of times. The first two hops may respell it: fields fall into order,
// and a quantity's notation settles.
template <class Message>
bool check_hops(std::string_view bytes, Result<Message> decode(std::string_view),
                std::string encode(const Message&)) {
  const Result<Message> message = decode(bytes);
  if (!message) return false;
  const std::string settled = encode(decode(encode(*message)).value());
  PICKET_CHECK(encode(decode(settled).value()) == settled);
  return true;
}

template <class T>
bool check_spelling(std::string_view text) {
  const Result<T> value = T::parse(text);
  if (value) PICKET_CHECK(T::parse(value->text()).value() == *value);
  return value.has_value();
}

// A response stays encoded until it reaches its asker, which may expect any type.
template <class... Responses>
void decode_as_each(std::string_view bytes, const std::variant<Responses...>& /*types*/) {
  for (const agent::AnyResponse& blank : {agent::AnyResponse(Responses())...}) {
    agent::AnyReply reply;
    reply.unread.append(bytes);
    agent::decode_response(reply, blank);
  }
}

bool check_frame(std::string_view bytes) {
  decode_as_each(bytes, agent::AnyResponse());
  const bool frame = check_hops(bytes, agent::decode_frame, agent::encode_frame);
  const bool hello = check_hops(bytes, agent::decode_hello, agent::encode_hello);
  const bool token = check_spelling<agent::JoinToken>(bytes);
  return check_spelling<agent::Address>(bytes) || frame || hello || token;
}

Inputs frame_seeds() {
  using namespace agent;
  const Address address{"2001:db8::1", 7420};
  Inputs seeds = {
      encode_frame(ToLeader{.body = Attach{.address = address, .reports = {{}}}}),
      encode_frame(ToLeader{.body = ForwardedRequest{.request = List{}}}),
      encode_frame(ToLeader{.body = RelayedReply{}}),
      encode_frame(ToNode{.body = AssignmentUpdate{.assigned = {{}}, .configs = {{}}, .peer_lists = {{}}}}),
      encode_frame(ToNode{.body = ForwardedReply{}}),
      encode_frame(ToNode{.body = MembershipStatus{}}),
      encode_frame(LeaderQuery{.address = address, .seen = {{}}}),
      encode_frame(RaftFrame{"raft"}),
      encode_hello({.address = address, .join = Join{}}),
      JoinToken{Fingerprint(std::string(64, 'a')), JoinSecret(std::string(32, '0')), address}.text(),
      "[::1]:80",
      "node.example:7420"};
  for (const sched::KindInfo& each : sched::all_kinds())
    seeds.push_back(
        encode_frame(ToLeader{.body = ForwardedRequest{.request = Create{sample_of(each.kind)}}}));
  return seeds;
}

namespace pb = store::pb;

// What libraft takes for granted of a configuration.
void check_configuration(const pb::Configuration& configuration) {
  int voters = 0;
  for (const pb::RaftMember& raft_member : configuration.raft_members()) {
    PICKET_CHECK(
        raft_member.member() != 0 &&
        std::ranges::count(configuration.raft_members(), raft_member.member(), &pb::RaftMember::member) == 1);
    voters += raft_member.voter() ? 1 : 0;
  }
  PICKET_CHECK(voters > 0);
}

bool check_raft(std::string_view bytes) {
  pb::Message message;
  if (!store::parse(bytes, message) || !store::well_formed(message)) return false;
  pb::Message again;
  PICKET_CHECK(store::parse(message.SerializeAsString(), again) && store::well_formed(again));
  PICKET_CHECK(again.SerializeAsString() == message.SerializeAsString());

  // Terms and indexes go into SQLite's signed integers, and what is stored must pass when it is read back.
  PICKET_CHECK(message.term() < INT64_MAX && message.append().previous_index() < INT64_MAX);
  for (const pb::Entry& entry : message.append().entries()) {
    PICKET_CHECK(store::well_formed(entry) && entry.term() <= message.term());
    if (!entry.has_batch()) check_configuration(entry.configuration());
  }
  if (message.has_snapshot()) check_configuration(message.snapshot().applied().configuration());
  return true;
}

Inputs raft_seeds() {
  pb::Configuration configuration;
  for (const std::uint64_t member : {1U, 2U, 3U}) {
    pb::RaftMember& raft_member = *configuration.add_raft_members();
    raft_member.set_member(member);
    raft_member.set_voter(member < 3);
  }
  pb::Record record;
  record.mutable_key()->set_kind("Pod");
  record.mutable_task()->set_name("web");
  record.set_body("body");

  pb::Message message;
  message.set_term(3);
  Inputs seeds;
  pb::Append& append = *message.mutable_append();
  append.set_previous_index(9);
  append.set_previous_term(2);
  *append.add_entries()->mutable_batch()->add_puts() = record;
  *append.add_entries()->mutable_configuration() = configuration;
  for (pb::Entry& entry : *append.mutable_entries()) entry.set_term(3);
  seeds.push_back(message.SerializeAsString());

  *message.mutable_snapshot()->add_records() = record;
  pb::Applied& applied = *message.mutable_snapshot()->mutable_applied();
  applied.set_index(9);
  applied.set_term(2);
  applied.set_configuration_index(1);
  *applied.mutable_configuration() = configuration;
  seeds.push_back(message.SerializeAsString());

  message.mutable_vote_request()->set_last_index(9);
  seeds.push_back(message.SerializeAsString());
  return seeds;
}

}  // namespace

const Target kFrame{"frame", check_frame, frame_seeds};
const Target kRaft{"raft", check_raft, raft_seeds};

}  // namespace picket::fuzz
