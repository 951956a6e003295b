#include "store/raft_core.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <string>

#include "base/check.h"

// raft.h asserts the sizes of types that it defines inside sizeof, which C++ does not allow.
extern "C" {
#define static_assert(...)
#include <raft.h>
#undef static_assert
}

static_assert(RAFT_VERSION_NUMBER == 2201,
              "picket needs libraft 0.22.1: other versions differ in their faults and in who frees what");

namespace picket::store {
namespace {

// The newest layout of every message in this version, in which votes tell pre-votes apart.
constexpr unsigned char kMessageVersion = 2;

unsigned milliseconds(Duration duration) { return static_cast<unsigned>(duration.count()); }

std::string address_of(std::uint64_t member) { return std::to_string(member); }

// The caller owns the result until a step consumes it.
raft_configuration to_configuration(const pb::Configuration& configuration) {
  raft_configuration converted;
  raft_configuration_init(&converted);
  for (const pb::RaftMember& raft_member : configuration.raft_members())
    PICKET_CHECK(raft_configuration_add(&converted, raft_member.member(),
                                        address_of(raft_member.member()).c_str(),
                                        raft_member.voter() ? RAFT_VOTER : RAFT_STANDBY) == 0);
  return converted;
}

raft_snapshot_metadata to_metadata(const pb::Applied& applied) {
  return {applied.index(), applied.term(), to_configuration(applied.configuration()),
          applied.configuration_index()};
}

// Entries as the library reads them during one step. It frees the `batch` of received entries that it does
// not keep, so they share a token allocation, while their payloads stay ours.
class EntryArray {
 public:
  template <class Entries>
  explicit EntryArray(const Entries& entries) : batch_(entries.empty() ? nullptr : raft_malloc(1)) {
    for (const pb::Entry& entry : entries) {
      raft_buffer payload{};
      if (entry.has_configuration()) {
        raft_configuration configuration = to_configuration(entry.configuration());
        PICKET_CHECK(raft_configuration_encode(&configuration, &payload) == 0);
        raft_configuration_close(&configuration);
      }
      entries_.push_back(
          {entry.term(), entry.has_configuration() ? RAFT_CHANGE : RAFT_COMMAND, payload, batch_});
    }
  }
  EntryArray(const EntryArray&) = delete;
  EntryArray& operator=(const EntryArray&) = delete;
  ~EntryArray() {
    for (const raft_entry& entry : entries_) raft_free(entry.buf.base);
    raft_free(batch_);
  }

  raft_entry* data() { return entries_.data(); }
  [[nodiscard]] unsigned size() const { return static_cast<unsigned>(entries_.size()); }
  void forget_batch() { batch_ = nullptr; }

 private:
  void* batch_;
  std::vector<raft_entry> entries_;
};

raft_message to_raft(MemberId from, const pb::Message& message, EntryArray& entries) {
  raft_message out{};
  out.server_id = from.value;
  const raft_term term = message.term();
  if (message.has_append()) {
    const pb::Append& in = message.append();
    out.type = RAFT_APPEND_ENTRIES;
    out.append_entries = {kMessageVersion, term,           in.previous_index(), in.previous_term(),
                          in.commit(),     entries.data(), entries.size()};
  } else if (message.has_append_result()) {
    const pb::AppendResult& in = message.append_result();
    out.type = RAFT_APPEND_ENTRIES_RESULT;
    out.append_entries_result = {kMessageVersion, term, in.rejected(), in.last_index()};
  } else if (message.has_vote_request()) {
    const pb::VoteRequest& in = message.vote_request();
    out.type = RAFT_REQUEST_VOTE;
    out.request_vote = {kMessageVersion,     term,         from.value, in.last_index(), in.last_term(),
                        in.disrupt_leader(), in.pre_vote()};
  } else if (message.has_vote_result()) {
    const pb::VoteResult& in = message.vote_result();
    out.type = RAFT_REQUEST_VOTE_RESULT;
    out.request_vote_result = {kMessageVersion, term, in.granted(), in.pre_vote()};
  } else if (message.has_snapshot()) {
    // The library only hands the records and the configuration back, so it is given neither.
    const pb::Applied& in = message.snapshot().applied();
    out.type = RAFT_INSTALL_SNAPSHOT;
    out.install_snapshot = {kMessageVersion, term, in.index(), in.term()};
  } else {
    const pb::TimeoutNow& in = message.timeout_now();
    out.type = RAFT_TIMEOUT_NOW;
    out.timeout_now = {kMessageVersion, term, in.last_index(), in.last_term()};
  }
  return out;
}

Outgoing from_raft(const raft_message& in) {
  Outgoing outgoing{MemberId(in.server_id)};
  pb::Message& out = outgoing.message;
  switch (in.type) {
    case RAFT_APPEND_ENTRIES:
      out.set_term(in.append_entries.term);
      out.mutable_append()->set_previous_index(in.append_entries.prev_log_index);
      out.mutable_append()->set_previous_term(in.append_entries.prev_log_term);
      out.mutable_append()->set_commit(in.append_entries.leader_commit);
      outgoing.entry_count = in.append_entries.n_entries;
      break;
    case RAFT_APPEND_ENTRIES_RESULT:
      out.set_term(in.append_entries_result.term);
      out.mutable_append_result()->set_rejected(in.append_entries_result.rejected);
      out.mutable_append_result()->set_last_index(in.append_entries_result.last_log_index);
      break;
    case RAFT_REQUEST_VOTE:
      out.set_term(in.request_vote.term);
      out.mutable_vote_request()->set_last_index(in.request_vote.last_log_index);
      out.mutable_vote_request()->set_last_term(in.request_vote.last_log_term);
      out.mutable_vote_request()->set_pre_vote(in.request_vote.pre_vote);
      out.mutable_vote_request()->set_disrupt_leader(in.request_vote.disrupt_leader);
      break;
    case RAFT_REQUEST_VOTE_RESULT:
      out.set_term(in.request_vote_result.term);
      out.mutable_vote_result()->set_granted(in.request_vote_result.vote_granted);
      out.mutable_vote_result()->set_pre_vote(in.request_vote_result.pre_vote);
      break;
    case RAFT_INSTALL_SNAPSHOT:
      out.set_term(in.install_snapshot.term);
      out.mutable_snapshot();
      break;
    case RAFT_TIMEOUT_NOW:
      out.set_term(in.timeout_now.term);
      out.mutable_timeout_now()->set_last_index(in.timeout_now.last_log_index);
      out.mutable_timeout_now()->set_last_term(in.timeout_now.last_log_term);
      break;
  }
  return outgoing;
}

raft_event event_of(raft_event_type type) { return {.type = type}; }

std::span<const raft_server> servers_of(const raft& state) {
  return {state.configuration.servers, state.configuration.n};
}

}  // namespace

RaftCore::RaftCore(const ReplicaOptions& options, std::uint32_t seed, Instant now)
    : raft_(std::make_unique<raft>()), heartbeat_(options.heartbeat), now_(now) {
  PICKET_CHECK(raft_version_number() == RAFT_VERSION_NUMBER);
  const raft_id self = options.self.value;
  PICKET_CHECK(raft_init(raft_.get(), nullptr, nullptr, self, address_of(self).c_str()) == 0);
  raft_seed(raft_.get(), seed);
  raft_set_election_timeout(raft_.get(), milliseconds(options.election_timeout));
  raft_set_heartbeat_timeout(raft_.get(), milliseconds(heartbeat_));
  raft_set_pre_vote(raft_.get(), true);
}

RaftCore::~RaftCore() { raft_close(raft_.get(), nullptr); }

Result<Update> RaftCore::start(const RaftLog& log, const std::vector<pb::Entry>& outline) {
  EntryArray entries(outline);
  raft_snapshot_metadata metadata = to_metadata(log.applied());
  raft_event event = event_of(RAFT_START);
  event.start = {log.vote().term.value,
                 log.vote().candidate.value,
                 metadata.index == 0 ? nullptr : &metadata,
                 log.first_index().value,
                 entries.data(),
                 entries.size()};
  Result<Update> update = step(event);
  PICKET_CHECK(update);  // It fails only for want of memory, and then frees an array that is ours.
  return update;
}

Result<Update> RaftCore::receive(MemberId from, pb::Message message) {
  EntryArray entries(message.append().entries());
  const std::string address = address_of(from.value);
  raft_message incoming = to_raft(from, message, entries);
  incoming.server_address = address.c_str();
  raft_event event = event_of(RAFT_RECEIVE);
  event.receive = {&incoming};

  Result<Update> update = step(event);
  if (!update || !update->change.first) entries.forget_batch();
  if (!update) return update;

  Change& change = update->change;
  if (change.snapshot) change.snapshot = std::move(*message.mutable_snapshot());
  if (change.first && message.has_append()) {
    auto& received = *message.mutable_append()->mutable_entries();
    const auto held = static_cast<int>(change.first.value - message.append().previous_index() - 1);
    std::move(received.begin() + held, received.end(), std::back_inserter(change.entries));
  }
  return update;
}

Result<Update> RaftCore::time_out() { return step(event_of(RAFT_TIMEOUT)); }

Result<Update> RaftCore::entries_stored(Index last) {
  raft_event event = event_of(RAFT_PERSISTED_ENTRIES);
  event.persisted_entries = {last.value};
  return step(event);
}

Result<Update> RaftCore::snapshot_stored(const pb::Applied& applied) {
  raft_event event = event_of(RAFT_PERSISTED_SNAPSHOT);
  event.persisted_snapshot = {to_metadata(applied), 0, true};
  return step(event);
}

Result<> RaftCore::configuration_committed(const pb::Applied& applied) {
  if (applied.configuration_index() <= raft_->configuration_committed_index) return {};
  raft_event event = event_of(RAFT_CONFIGURATION);
  event.configuration = {applied.configuration_index(), to_configuration(applied.configuration())};
  PICKET_TRY(step(event));
  return {};
}

Result<> RaftCore::compacted(const pb::Applied& applied, unsigned trailing) {
  raft_event event = event_of(RAFT_SNAPSHOT);
  event.snapshot = {to_metadata(applied), trailing};
  PICKET_TRY(step(event));
  return {};
}

Result<Update> RaftCore::submit(pb::Entry entry) {
  entry.set_term(raft_current_term(raft_.get()));
  EntryArray entries(std::span(&entry, 1));
  raft_event event = event_of(RAFT_SUBMIT);
  event.submit = {entries.data(), entries.size()};

  // Whenever heartbeats fall out of step, the library takes sound followers for doubtful, and would keep the
  // entry from them until their next one. So one is due now.
  raft_set_heartbeat_timeout(raft_.get(), 0);
  Result<Update> update = step(event);
  raft_set_heartbeat_timeout(raft_.get(), milliseconds(heartbeat_));

  if (update) update->change.entries.push_back(std::move(entry));
  return update;
}

Result<Update> RaftCore::transfer(MemberId to) {
  raft_event event = event_of(RAFT_TRANSFER);
  event.transfer = {to.value};
  return step(event);
}

Result<Update> RaftCore::step(raft_event event) {
  const bool led = raft_state() == RaftState::kLeader;
  event.time = static_cast<raft_time>(now_.time_since_epoch().count());
  raft_update asked{};
  if (const int fault = raft_step(raft_.get(), &event, &asked); fault != 0)
    return fail(fmt::format("raft: {}", raft_strerror(fault)));

  Update update;
  update.elected = !led && raft_state() == RaftState::kLeader;
  Change& change = update.change;
  change.vote = {Term(raft_current_term(raft_.get())), MemberId(raft_voted_for(raft_.get()))};
  change.commit = Index(raft_commit_index(raft_.get()));
  if (asked.flags & (RAFT_UPDATE_SNAPSHOT)) change.snapshot.emplace();
  if (asked.flags & (RAFT_UPDATE_ENTRIES)) {
    change.first = Index(asked.entries.index);
    if (const raft_entry& entry = asked.entries.batch[0]; entry.type == RAFT_BARRIER) {
      pb::Entry& barrier = change.entries.emplace_back();
      barrier.set_term(entry.term);
      barrier.mutable_batch();
      raft_free(entry.batch);
    }
  }
  for (const raft_message& message : std::span(asked.messages.batch, asked.messages.n))
    update.messages.push_back(from_raft(message));
  return update;
}

RaftState RaftCore::raft_state() const {
  const auto state = ::raft_state(raft_.get());
  if (state == RAFT_LEADER) return RaftState::kLeader;
  return state == RAFT_CANDIDATE ? RaftState::kCandidate : RaftState::kFollower;
}

Instant RaftCore::deadline() const {
  return Instant(Duration(static_cast<Duration::rep>(raft_timeout(raft_.get()))));
}

bool RaftCore::handing_over() const { return raft_transferee(raft_.get()) != 0; }

bool RaftCore::configuration_pending() const { return raft_->configuration_uncommitted_index != 0; }

Index RaftCore::match_index(MemberId member) const {
  raft_index index = 0;
  return raft_match_index(raft_.get(), member.value, &index) == 0 ? Index(index) : Index();
}

bool RaftCore::is_voter(MemberId member) const {
  return std::ranges::any_of(servers_of(*raft_), [&](const raft_server& server) {
    return server.id == member.value && server.role == RAFT_VOTER;
  });
}

bool RaftCore::is_sole_voter() const {
  return is_voter(MemberId(raft_->id)) &&
         std::ranges::count(servers_of(*raft_), int{RAFT_VOTER}, &raft_server::role) == 1;
}

bool RaftCore::is_alone() const { return is_sole_voter() && servers_of(*raft_).size() == 1; }

}  // namespace picket::store
