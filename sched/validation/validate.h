#pragma once

#include <string_view>

#include "sched/model/object.h"
#include "sched/model/values/refusal.h"

namespace picket::sched {

inline constexpr std::int32_t kReplicasMax = 100'000;
inline constexpr Seconds kGraceMax{INT32_MAX};
// A generated name is this much of generateName, and then this many characters.
inline constexpr std::size_t kNamePrefixMax = 58;
inline constexpr std::size_t kNameSuffixLength = 5;

// Fills in an object's defaults and checks all that needs no cluster, so that a client can check a whole file
// before it sends any of it. A second call changes nothing.
Verdict<> normalize(Object& object);
tl::unexpected<Refusal> invalid(const Object& object, const std::string& field, std::string_view why);

// For command-line flags whose values end up in objects. Each error says what is wrong with the value.
Result<> check_node_name(std::string_view name);
Result<> check_label(std::string_view key, std::string_view value);
Result<> check_resource(const ResourceName& name, const Quantity& amount);

}  // namespace picket::sched
