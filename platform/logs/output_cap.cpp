#include "platform/logs/output_cap.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "platform/logs/output_rotation.h"

namespace picket::platform {
namespace {

struct Trimmed {
  Bytes kept;
  std::vector<StoredOutput> cut;
};

struct SizedOutput {
  const StoredOutput* output;
  OutputSize size;
};

struct OwnedOutput {
  Bytes kept;
  std::vector<SizedOutput> outputs;  // The last is the first to go.
};

bool has_ttl(const SizedOutput& each) { return each.output->ended && each.output->retention.has_ttl; }

// Pods that have ended go first, from the oldest on, then the running ones that keep the most, and last the
// ended pods of jobs with a TTL.
auto order_of_dropping(const SizedOutput& each) {
  const bool ended = each.output->ended;
  return std::tuple(has_ttl(each), !ended,
                    ended ? each.size.written_at.time_since_epoch().count() : -each.size.all.value);
}

std::vector<OwnedOutput> measure_by_owner(const std::vector<StoredOutput>& outputs) {
  std::map<OutputOwner, OwnedOutput> by_owner;
  for (const StoredOutput& output : outputs) {
    const OutputSize size = measure_output(output.prefix);
    if (!size.all) continue;
    OwnedOutput& owned = by_owner[output.retention.owner];
    owned.kept.value += size.all.value;
    owned.outputs.push_back({&output, size});
  }
  std::vector<OwnedOutput> owners;
  for (auto& [name, owned] : by_owner) {
    std::ranges::sort(owned.outputs, std::greater(), order_of_dropping);
    owners.push_back(std::move(owned));
  }
  return owners;
}

// A tenth is left free, so that a node at its cap is not measured again after every write.
Bytes low_mark(Bytes limit) { return Bytes(limit.value - limit.value / 10); }

// A running pod gives up one file a round. Output with a TTL waits for the next round while there are more.
void drop_next(OwnedOutput& owned, Trimmed& trimmed) {
  const auto [output, size] = owned.outputs.back();
  owned.outputs.pop_back();
  if (output->ended) OutputWriter(output->prefix).drop_all();
  const Bytes freed = output->ended ? size.all : size.oldest;
  trimmed.cut.push_back(*output);
  trimmed.kept.value -= freed.value;
  owned.kept.value -= freed.value;
  if (freed == size.all) return;
  std::erase_if(owned.outputs, has_ttl);
}

Trimmed trim_output(const std::vector<StoredOutput>& outputs, Bytes cap) {
  std::vector<OwnedOutput> owners = measure_by_owner(outputs);
  Trimmed trimmed;
  for (const OwnedOutput& owned : owners) trimmed.kept.value += owned.kept.value;
  if (trimmed.kept <= cap) return trimmed;
  const Bytes part(cap.value / std::ssize(owners));
  std::erase_if(owners, [&](const OwnedOutput& owned) { return owned.kept <= part; });
  while (!owners.empty() && trimmed.kept > low_mark(cap)) {
    const auto largest = std::ranges::max_element(owners, {}, &OwnedOutput::kept);
    // Only a namespace's own load may cost it output that has a TTL.
    const bool is_protected = has_ttl(largest->outputs.back()) && largest->kept <= cap;
    if (!is_protected) drop_next(*largest, trimmed);
    if (is_protected || largest->outputs.empty() || largest->kept <= low_mark(part)) owners.erase(largest);
  }
  return trimmed;
}

}  // namespace

void OutputCap::note_written(Bytes written) {
  room_.value -= written.value;
  if (room_.value >= 0 || std::exchange(trimming_, true)) return;
  room_ = {};
  pool_.run([outputs = list_(), cap = cap_] { return trim_output(outputs, cap); },
            [this](const Trimmed& trimmed) {
              trimming_ = false;
              for (const StoredOutput& output : trimmed.cut) on_trimmed_(output);
              room_.value += std::max(cap_.value - trimmed.kept.value, cap_.value / 100);
              note_written({});
            });
}

}  // namespace picket::platform
