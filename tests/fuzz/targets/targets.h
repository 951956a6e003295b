#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "sched/model/object.h"

// Files are named from the project's root, which must be the working directory.
namespace picket::fuzz {

using Inputs = std::vector<std::string>;

struct Target {
  std::string_view name;
  // Aborts if a property is broken. Returns whether a parser took the input.
  bool (*run)(std::string_view input);
  // A parser takes each of them, so that fuzzing starts beyond the first refusal.
  Inputs (*seeds)();
};

extern const Target kQuantity, kSchedule, kSelector, kHttp, kYaml, kJson, kPatch, kFrame, kRaft, kProc,
    kProtobuf, kWebSocket, kDns, kSpdy;

inline constexpr std::array kTargets = {&kQuantity, &kSchedule,  &kSelector, &kHttp, &kYaml,
                                        &kJson,     &kPatch,     &kFrame,    &kRaft, &kProc,
                                        &kProtobuf, &kWebSocket, &kDns,      &kSpdy};

// The inputs that once broke it, which are kept as tests/fuzz/failed/NAME-*.
Inputs past_failures(const Target& target);
// One YAML document each, from examples/ and tests/fuzz/manifests.yaml.
Inputs sample_manifests();
// The first of them that is of this kind, with its defaults.
const sched::Object& sample_of(sched::Kind kind);

}  // namespace picket::fuzz
