#include "agent/cluster/record_keys.h"

#include <set>

#include "base/check.h"

namespace picket::agent {

store::Format format_needed_by(sched::Kind kind) { return store::Format(sched::info(kind).since.value); }

store::RecordKind record_kind_of(sched::Kind kind) {
  const sched::KindInfo& info = sched::info(kind);
  return store::RecordKind(info.qualified(info.name));
}

std::optional<sched::Kind> kind_stored_as(const store::RecordKind& record_kind) {
  const std::string_view text = record_kind.text;
  const std::size_t dot = text.find('.');
  const std::string_view name = text.substr(0, dot);
  for (const sched::KindInfo& each : sched::all_kinds()) {
    if (each.name != name) continue;
    const bool matches = dot != std::string_view::npos
                             ? each.group() == text.substr(dot + 1)
                             : each.group().empty() || format_needed_by(each.kind) == store::kFirstFormat;
    if (matches) return each.kind;
  }
  return std::nullopt;
}

void use_first_format_keys(store::Batch& batch) {
  const auto rewrite = [](store::Key& key) {
    const std::optional<sched::Kind> kind = kind_stored_as(key.kind);
    if (!kind) return;
    PICKET_CHECK(format_needed_by(*kind) == store::kFirstFormat);
    key.kind = store::RecordKind(sched::info(*kind).name);
  };
  for (store::Record& record : batch.puts) rewrite(record.key);
  for (store::Key& key : batch.deletes) rewrite(key);
}

Result<> add_key_moves(const store::RecordScan& stored, store::Batch& batch) {
  std::set<store::Key> changed(batch.deletes.begin(), batch.deletes.end());
  for (const store::Record& record : batch.puts) changed.insert(record.key);
  return stored([&](const store::Record& record) -> Result<> {
    const std::optional<sched::Kind> kind = kind_stored_as(record.key.kind);
    if (!kind || record.key.kind == record_kind_of(*kind)) return {};
    batch.deletes.push_back(record.key);
    const store::Key moved{record_kind_of(*kind), record.key.name};
    if (!changed.contains(moved)) batch.puts.push_back({moved, record.body, record.task});
    return {};
  });
}

}  // namespace picket::agent
