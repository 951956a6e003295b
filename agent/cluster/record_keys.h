#pragma once

#include <optional>
#include <vector>

#include "sched/model/kind.h"
#include "store/format.h"

// The keys of objects' records. Format 1 has the bare name of the kind ("Job"), and format 2 adds its API
// group ("Job.batch.volcano.sh"), since two groups may have kinds of one name.
namespace picket::agent {

// The first format that can hold an object of this kind.
store::Format format_needed_by(sched::Kind kind);

// In the newest format.
store::RecordKind record_kind_of(sched::Kind kind);
// Takes a key of either format. Nothing unless the record holds an object of a known kind.
std::optional<sched::Kind> kind_stored_as(const store::RecordKind& record_kind);

// Rewrites the batch for a mesh that is still in format 1.
void use_first_format_keys(store::Batch& batch);
// Adds what moves each stored record to its key in the newest format. The batch's own changes prevail.
Result<> add_key_moves(const store::RecordScan& stored, store::Batch& batch);

}  // namespace picket::agent
