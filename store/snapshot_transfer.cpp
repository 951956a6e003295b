#include "store/snapshot_transfer.h"

namespace picket::store {

void SnapshotTransfer::note_changed(const pb::Key& key) {
  Key changed{RecordKind(key.kind()), key.name()};
  if (!has_fallen_behind() && (!unsent_from_ || changed < *unsent_from_)) changed_.insert(std::move(changed));
}

void SnapshotTransfer::note_applied(const pb::Batch& batch) {
  for (const pb::Record& record : batch.puts()) note_changed(record.key());
  for (const pb::Key& key : batch.deletes()) note_changed(key);
}

Result<> SnapshotTransfer::advance(const RaftLog& log, std::size_t chunk_bytes) {
  PICKET_CHECK(!has_fallen_behind());
  RecordTable records = log.records();
  pb::Snapshot chunk;
  chunk.set_transfer(id_);
  chunk.set_chunk(chunks_made_++);
  std::size_t bytes = 0;
  const auto add = [&](const Record& record) {
    bytes += (*chunk.add_records() = encode(record)).ByteSizeLong();
  };
  if (unsent_from_) unsent_from_ = PICKET_TRY(records.read_page(*unsent_from_, chunk_bytes, add));
  while (!unsent_from_ && !changed_.empty() && bytes < chunk_bytes) {
    const Key key = std::move(changed_.extract(changed_.begin()).value());
    if (const std::optional<Record> record = PICKET_TRY(records.find(key))) {
      add(*record);
    } else {
      bytes += (*chunk.add_deletes() = encode(key)).ByteSizeLong();
    }
  }
  if (unsent_from_ || !changed_.empty()) {
    *message_.mutable_chunk() = std::move(chunk);
    return {};
  }
  *chunk.mutable_applied() = log.applied();
  index_ = Index(log.applied().index());
  *message_.mutable_snapshot() = std::move(chunk);
  return {};
}

}  // namespace picket::store
