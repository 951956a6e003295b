#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

namespace picket::sched {

// A Bloom filter of labels. Two sketches that do not meet have no label in common, which rules out nearly
// every pair of pods in a nanosecond, where matching a selector takes a hundred.
class LabelSketch {
 public:
  void add(std::string_view key, std::string_view value) {
    std::size_t hash = std::hash<std::string_view>()(key) * 31 + std::hash<std::string_view>()(value);
    for (std::uint64_t& lane : lanes_) {
      lane |= std::uint64_t{2} << (hash % kBitsForLabels);
      hash /= kBitsForLabels;
    }
  }
  // Stands for a label that every pod has.
  void add_wildcard() {
    for (std::uint64_t& lane : lanes_) lane |= 1U;
  }
  void add(const LabelSketch& other) {
    for (std::size_t i = 0; i < lanes_.size(); ++i) lanes_[i] |= other.lanes_[i];
  }

  [[nodiscard]] bool meets(const LabelSketch& other) const {
    return (lanes_[0] & other.lanes_[0]) != 0 && (lanes_[1] & other.lanes_[1]) != 0 &&
           (lanes_[2] & other.lanes_[2]) != 0 && (lanes_[3] & other.lanes_[3]) != 0;
  }

 private:
  static constexpr std::size_t kBitsForLabels = 63;

  std::array<std::uint64_t, 4> lanes_{};
};

// What one pod may have to do with another, by anti-affinity or by a host port.
struct PodSketch {
  LabelSketch has;     // Its labels and ports.
  LabelSketch avoids;  // The labels and ports that its rules name.

  [[nodiscard]] bool may_concern(const PodSketch& other) const {
    return avoids.meets(other.has) || other.avoids.meets(has);
  }
};

}  // namespace picket::sched
