#include "platform/output_cap.h"

#include <algorithm>

#include "platform/output.h"

namespace picket::platform {
namespace {

struct Trimmed {
  Bytes kept;
  std::vector<KeptOutput> to_shed;
};

// Pods that have ended go first, from the oldest on, and then the running ones that keep the most.
Trimmed trim_output(const std::vector<KeptOutput>& outputs, Bytes cap) {
  std::vector<std::pair<const KeptOutput*, OutputSize>> sized;
  Trimmed trimmed;
  for (const KeptOutput& output : outputs) {
    const OutputSize size = measure_output(output.prefix);
    if (size.all) sized.emplace_back(&output, size);
    trimmed.kept.value += size.all.value;
  }
  std::ranges::sort(sized, {}, [](const auto& each) {
    const auto& [output, size] = each;
    return std::pair(!output->ended,
                     output->ended ? size.written_at.time_since_epoch().count() : -size.all.value);
  });
  // A tenth is left free, so that a node at its cap is not measured again after every write.
  for (const auto& [output, size] : sized) {
    if (trimmed.kept.value <= cap.value - cap.value / 10) break;
    if (output->ended) {
      OutputWriter(output->prefix).drop_all();
    } else {
      trimmed.to_shed.push_back(*output);
    }
    trimmed.kept.value -= (output->ended ? size.all : size.oldest).value;
  }
  return trimmed;
}

}  // namespace

void OutputCap::note_written(Bytes written) {
  room_.value -= written.value;
  if (room_.value >= 0 || std::exchange(trimming_, true)) return;
  room_ = {};
  workers_.run([outputs = list_(), cap = cap_] { return trim_output(outputs, cap); },
               [this](const Trimmed& trimmed) {
                 trimming_ = false;
                 for (const KeptOutput& output : trimmed.to_shed) shed_(output);
                 room_.value += std::max<std::int64_t>(cap_.value - trimmed.kept.value, 0);
                 note_written({});
               });
}

}  // namespace picket::platform
