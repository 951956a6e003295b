#pragma once

#include "sched/model/step.h"

namespace picket::sched {

// The scheduler's only source of chance, so that one seed replays a run.
class Entropy {
 public:
  explicit Entropy(Seed seed) : state_(seed) {}

  std::uint64_t random() { return next(state_[0]); }

  // A version 8 UUID: the revision, then 74 random bits. Records are stored by UID, and in this order those
  // that change together share pages.
  Uid uid(Revision revision) {
    const std::uint64_t order = revision.value & 0xFFFF'FFFF'FFFFU;
    const std::uint64_t high = next(state_[0]);
    const std::uint64_t low = next(state_[1]);
    return Uid(fmt::format("{:08x}-{:04x}-8{:03x}-{:04x}-{:012x}", order >> 16U, order & 0xFFFFU,
                           high & 0xFFFU, (low >> 50U) | 0x8000U, low & 0xFFFF'FFFF'FFFFU));
  }

 private:
  // One step of SplitMix64.
  static std::uint64_t next(std::uint64_t& state) {
    std::uint64_t bits = state += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31U);
  }

  Seed state_;
};

}  // namespace picket::sched
