#include "store/raft_driver.h"

// The driver's part in sending and receiving snapshots. The library sees only the last chunk of each.
namespace picket::store {
namespace {

// A chunk counts as lost once even a link this slow would have carried it.
constexpr std::size_t kSlowLinkBytesPerMs = 256;
// How long a transfer waits for a member that has stopped answering.
constexpr Duration kTransferKeptFor = std::chrono::minutes(10);

}  // namespace

// The library asks again each time that a heartbeat overtakes the snapshot.
Result<> Replica::Driver::start_transfer(MemberId to) {
  review_transfers();
  Peer& peer = peers_[to];
  if (peer.transfer) return {};
  peer.transfer.emplace(++transfers_started_, Index(log_.applied().index()));
  return send_next_chunk(to, peer);
}

Result<> Replica::Driver::send_next_chunk(MemberId to, Peer& peer) {
  // Until the mesh has left the first format, the member may be one that knows no chunks.
  PICKET_TRY(
      peer.transfer->advance(log_, log_.format() == kFirstFormat ? SIZE_MAX : options_.snapshot_chunk_bytes));
  send_chunk(to, peer);
  return {};
}

void Replica::Driver::send_chunk(MemberId to, Peer& peer) {
  pb::Message term_only;
  term_only.set_term(term().value);
  // Protobuf merges messages that follow each other, which saves copying the chunk.
  std::string bytes = term_only.SerializeAsString();
  peer.transfer->message().AppendToString(&bytes);
  peer.chunk_overdue_at = now_ + 2 * options_.election_timeout +
                          Duration(static_cast<Duration::rep>(bytes.size() / kSlowLinkBytesPerMs));
  outbox_.push_back({to, std::move(bytes)});
}

void Replica::Driver::review_transfers() {
  for (auto& [member, peer] : peers_) {
    if (!peer.transfer) continue;
    if (!leading() || core_->match_index(member) >= peer.transfer->index() ||
        peer.transfer->has_fallen_behind() || now_ > peer.chunk_overdue_at + kTransferKeptFor) {
      peer.transfer.reset();
    } else if (now_ >= peer.chunk_overdue_at && answers(member)) {
      send_chunk(member, peer);
    }
  }
}

Result<> Replica::Driver::take_chunk_result(MemberId from, const pb::ChunkResult& result) {
  review_transfers();
  const auto found = peers_.find(from);
  if (found == peers_.end() || !found->second.transfer || found->second.transfer->id() != result.transfer())
    return {};
  Peer& peer = found->second;
  if (result.next_chunk() == 0) {
    peer.transfer.reset();  // The member has restarted. The library will ask for another.
  } else if (result.next_chunk() == peer.transfer->chunks_made() && peer.transfer->message().has_chunk()) {
    return send_next_chunk(from, peer);
  }
  return {};
}

Result<bool> Replica::Driver::take_chunk(MemberId from, const pb::Message& message) {
  const bool is_last = message.has_snapshot();
  const pb::Snapshot& chunk = is_last ? message.snapshot() : message.chunk();
  if (is_last && (chunk.chunk() == 0 || chunk.applied().index() <= log_.applied().index())) return true;

  const std::pair transfer(Term(message.term()), chunk.transfer());
  if (!log_.has_staged()) incoming_ = {};
  if (chunk.chunk() == 0 && transfer > incoming_.transfer) incoming_ = {transfer};
  if (transfer == incoming_.transfer && chunk.chunk() == incoming_.next_chunk) {
    if (is_last) return true;
    PICKET_TRY(log_.stage(chunk));
    ++incoming_.next_chunk;
  }
  pb::Message reply;
  reply.set_term(message.term());
  reply.mutable_chunk_result()->set_transfer(chunk.transfer());
  reply.mutable_chunk_result()->set_next_chunk(transfer == incoming_.transfer ? incoming_.next_chunk : 0);
  PICKET_TRY(send({from, std::move(reply)}));
  return false;
}

}  // namespace picket::store
