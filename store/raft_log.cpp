#include "store/raft_log.h"

#include <fmt/core.h>

#include "base/check.h"
#include "store/record_table.h"
#include "store/wire.h"

namespace picket::store {
namespace {

constexpr const char* kTables = R"(
  CREATE TABLE raft_state (
    term INTEGER NOT NULL, voted_for INTEGER NOT NULL,
    applied_index INTEGER NOT NULL, applied_term INTEGER NOT NULL,
    roster_index INTEGER NOT NULL, roster BLOB NOT NULL);
  INSERT INTO raft_state VALUES (0, 0, 0, 0, 0, x'');
  CREATE TABLE raft_log (
    log_index INTEGER PRIMARY KEY, term INTEGER NOT NULL, is_roster INTEGER NOT NULL, entry BLOB NOT NULL))";

tl::unexpected<Error> damaged(Index index) {
  return fail(fmt::format("the database is damaged at log entry {}", index));
}

}  // namespace

Result<> RaftLog::create(sql::Connection& connection) { return connection.script(kTables); }

Result<std::vector<pb::Entry>> RaftLog::load() {
  State state;
  pb::Applied& applied = state.applied;
  bool sound = false;
  PICKET_TRY(connection_.query("SELECT * FROM raft_state", {}, [&](const sql::Row& row) {
    state.vote = {Term(row.number(0)), MemberId(row.number(1))};
    applied.set_index(row.number(2));
    applied.set_term(row.number(3));
    applied.set_roster_index(row.number(4));
    sound = parse(row.bytes(5), *applied.mutable_roster()) && (applied.index() == 0 || well_formed(applied));
  }));
  state.last_index = Index(applied.index());
  state.last_term = Term(applied.term());
  state.first_index = state.last_index.next();

  std::vector<pb::Entry> outline;
  const auto add = [&](const sql::Row& row) {
    if (!sound) return;
    const Index index(row.number(0));
    if (outline.empty()) {
      sound = applied.index() != 0 && index && index <= state.first_index;
      state.first_index = index;
    } else {
      sound = index == state.last_index.next();
    }
    state.last_index = index;
    state.last_term = Term(row.number(1));
    pb::Entry& entry = outline.emplace_back();
    entry.set_term(state.last_term.value);
    if (!row.is_null(2)) sound = sound && parse(row.bytes(2), entry) && well_formed(entry.roster());
  };
  PICKET_TRY(connection_.query(
      "SELECT log_index, term, iif(is_roster, entry, NULL) FROM raft_log ORDER BY log_index", {}, add));
  if (!sound || state.last_index.value < applied.index()) return damaged(state.last_index);
  state_ = std::move(state);
  return outline;
}

Result<> RaftLog::write(const Change& change) {
  const bool votes = change.vote && *change.vote != state_.vote;
  const bool promises = votes || change.snapshot || !change.entries.empty();
  if (!promises && change.commit.value <= state_.applied.index()) return {};

  State next = state_;
  PICKET_TRY(connection_.transaction(promises ? sql::Sync::kNow : sql::Sync::kDeferred, [&]() -> Result<> {
    if (change.vote) next.vote = *change.vote;
    if (change.snapshot) PICKET_TRY(install(*change.snapshot, next));
    if (!change.entries.empty()) PICKET_TRY(append(change.first, change.entries, next));
    PICKET_TRY(apply_through(change.commit, next.applied));
    // SQLite leaves a page clean if its row does not change.
    return connection_.run(
        "UPDATE raft_state SET (term, voted_for, applied_index, applied_term, roster_index, roster) = "
        "(?, ?, ?, ?, ?, ?)",
        {next.vote.term.value, next.vote.candidate.value, next.applied.index(), next.applied.term(),
         next.applied.roster_index(), sql::Blob{next.applied.roster().SerializeAsString()}});
  }));
  state_ = std::move(next);
  return {};
}

Result<> RaftLog::discard_through(Index index) {
  PICKET_CHECK(index >= state_.first_index && index.value <= state_.applied.index());
  PICKET_TRY(connection_.transaction(sql::Sync::kDeferred, [&] {
    return connection_.run("DELETE FROM raft_log WHERE log_index <= ?", {index.value});
  }));
  state_.first_index = index.next();
  return {};
}

Result<> RaftLog::read(Index first, unsigned count, std::size_t bytes_max, pb::Append& into) {
  std::size_t bytes = 0;
  for (unsigned i = 0; i < count; ++i) {
    pb::Entry entry = PICKET_TRY(entry_at(Index(first.value + i)));
    bytes += entry.ByteSizeLong();
    if (i > 0 && bytes > bytes_max) break;
    *into.add_entries() = std::move(entry);
  }
  return {};
}

Result<pb::Snapshot> RaftLog::snapshot() {
  pb::Snapshot snapshot;
  *snapshot.mutable_applied() = state_.applied;
  const std::vector<Record> records = PICKET_TRY(RecordTable::replicated(connection_).read());
  for (const Record& record : records) *snapshot.add_records() = encode(record);
  return snapshot;
}

Result<> RaftLog::install(const pb::Snapshot& snapshot, State& state) {
  state.applied = snapshot.applied();
  state.last_index = Index(state.applied.index());
  state.last_term = Term(state.applied.term());
  state.first_index = state.last_index.next();
  PICKET_TRY(connection_.run("DELETE FROM raft_log"));
  return RecordTable::replicated(connection_).replace(snapshot);
}

Result<> RaftLog::append(Index first, const std::vector<pb::Entry>& entries, State& state) {
  PICKET_CHECK(first.value > state.applied.index() && first <= state.last_index.next());
  PICKET_TRY(connection_.run("DELETE FROM raft_log WHERE log_index >= ?", {first.value}));
  Index index = first;
  for (const pb::Entry& entry : entries) {
    PICKET_TRY(connection_.run("INSERT INTO raft_log VALUES (?, ?, ?, ?)",
                               {index.value, entry.term(), std::uint64_t{entry.has_roster()},
                                sql::Blob{entry.SerializeAsString()}}));
    state.last_index = index;
    state.last_term = Term(entry.term());
    index = index.next();
  }
  return {};
}

Result<> RaftLog::apply_through(Index commit, pb::Applied& applied) {
  for (Index index(applied.index() + 1); index <= commit; index = index.next()) {
    const pb::Entry entry = PICKET_TRY(entry_at(index));
    if (entry.partial()) continue;
    for (Index part(index.value - entry.parts_before()); part < index; part = part.next()) {
      const pb::Entry earlier = PICKET_TRY(entry_at(part));
      PICKET_TRY(RecordTable::replicated(connection_).apply(earlier.batch()));
    }
    if (entry.has_roster()) {
      *applied.mutable_roster() = entry.roster();
      applied.set_roster_index(index.value);
    } else {
      PICKET_TRY(RecordTable::replicated(connection_).apply(entry.batch()));
    }
    applied.set_index(index.value);
    applied.set_term(entry.term());
  }
  return {};
}

Result<pb::Entry> RaftLog::entry_at(Index index) {
  pb::Entry entry;
  bool sound = false;
  PICKET_TRY(connection_.query("SELECT entry FROM raft_log WHERE log_index = ?", {index.value},
                               [&](const sql::Row& row) { sound = parse(row.bytes(0), entry); }));
  if (!sound || !well_formed(entry)) return damaged(index);
  return entry;
}

}  // namespace picket::store
