#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "sched/objects/object.h"
#include "sched/overview.h"
#include "sched/refusal.h"

// Objects as Kubernetes writes them in JSON.
namespace picket::agent {

using Json = nlohmann::ordered_json;

// What to do about a field that picket does not know.
enum class Validation : std::uint8_t { kIgnore, kWarn, kStrict };
constexpr auto names(Validation) { return spellings("Ignore", "Warn", "Strict"); }

struct Warning {
  std::string field;
  std::string message;  // Names the field.
};

struct Decoded {
  sched::Object object;
  std::vector<Warning> warnings;
};

// Refuses duplicate keys and nesting past 64 levels. Numbers keep their exact value for quantities.
sched::Verdict<Json> parse_json(std::string_view text);
// Bytes that are not UTF-8, as a process's name may have, come out as U+FFFD.
std::string print_json(const Json& json, bool indented = false);

// From a caller: the kind comes from apiVersion and kind, and `status` is left out.
sched::Verdict<Decoded> decode_manifest(const Json& json, Validation validation);

// From an agent, which may be newer: with status, and heedless of unknown fields.
sched::Verdict<sched::Object> decode_object(const Json& json);
sched::Verdict<sched::Overview> decode_overview(const Json& json);

Json encode_object(const sched::Object& object);
Json encode_overview(const sched::Overview& overview);

}  // namespace picket::agent
