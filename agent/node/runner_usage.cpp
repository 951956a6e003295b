#include <algorithm>

#include "agent/node/runner.h"

namespace picket::agent {
namespace {

sched::ResourceList amounts_in(const platform::Load& load) {
  sched::ResourceList amounts;
  if (load.cpu) amounts[sched::ResourceName("cpu")] = sched::Quantity::from_milli(load.cpu->value);
  if (load.memory) amounts[sched::ResourceName("memory")] = sched::Quantity::from_bytes(load.memory->value);
  return amounts;
}

}  // namespace

void Runner::read_usage(OnReply<ReadUsage> done) {
  const auto answer = [this, done = std::move(done)](const platform::Usage& measured) {
    NodeUsage usage{loop_.wall_time(), measured.window, amounts_in(measured.machine)};
    for (const auto& [id, load] : measured.pods) {
      if (pods_.contains(id)) usage.pods.push_back({pods_.at(id).local.assignment.task, amounts_in(load)});
    }
    done(UsageResponse{std::move(usage)});
  };
  supervisor_->read_usage(
      [this, answer](const platform::Usage& measured) { loop_.post(std::bind_front(answer, measured)); });
}

}  // namespace picket::agent
