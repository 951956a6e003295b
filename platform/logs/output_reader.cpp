#include "platform/logs/output_reader.h"

#include "platform/linux/host.h"
#include "platform/logs/output_rotation.h"

namespace picket::platform {

void OutputReader::read(const Read& request) {
  const bool ended = ended_ || ended_prefixes_.contains(request.prefix);
  const auto read_files = [prefix = request.prefix, from = request.from, ended]() -> Result<Output> {
    Output output = PICKET_TRY(read_output_files(prefix, from));
    output.ended =
        ended && (output.chunks.empty() || PICKET_TRY(read_output_files(prefix, output.next)).chunks.empty());
    return output;
  };
  pool_.run(read_files, [self = shared_from_this(), request, wakes = wakes_](Result<Output> output) {
    if (output) output->losing = self->losing_.contains(request.prefix);
    if (!output || !output->chunks.empty() || output->ended || output->gap)
      return request.done(std::move(output));
    if (wakes != self->wakes_) return self->read(request);
    if (boot_time() >= request.deadline) return request.done(std::move(output));
    self->hold(request);
  });
}

void OutputReader::hold(const Read& request) {
  const std::uint64_t key = ++holds_;
  const EventLoop::Timer timer = loop_.at(request.deadline, [this, key] {
    const Read expired = std::move(held_.extract(key).mapped().first);
    expired.done(Output{.next = expired.from, .losing = losing_.contains(expired.prefix)});
  });
  held_.emplace(key, std::pair(request, timer));
  await_output_();
}

void OutputReader::wake() {
  ++wakes_;
  for (const auto& [key, held] : std::exchange(held_, {})) {
    loop_.cancel(held.second);
    read(held.first);
  }
}

void OutputReader::end() {
  if (!std::exchange(ended_, true)) wake();
}

void OutputReader::end_only(std::set<std::string> prefixes) {
  if (ended_prefixes_ == prefixes) return;
  ended_prefixes_ = std::move(prefixes);
  wake();
}

}  // namespace picket::platform
