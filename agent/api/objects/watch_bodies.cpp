#include "agent/api/objects/watch_bodies.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "agent/codec/json_bodies.h"
#include "base/text.h"

namespace picket::agent {
namespace {

constexpr int kGoneStatus = 410;

}  // namespace

std::string watch_line(WatchType type, std::string_view object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", name_of(type), trim(object));
}

std::string bookmark_body(sched::Kind kind, sched::Revision revision, bool ends_initial_events) {
  Json json;
  json["apiVersion"] = sched::info(kind).api_version;
  json["kind"] = name_of(kind);
  json["metadata"]["resourceVersion"] = std::to_string(revision.value);
  if (ends_initial_events) json["metadata"]["annotations"][kInitialEventsEnd] = "true";
  return print_json(json);
}

std::string expired_body(std::string_view message) {
  return print_json(object_of({{"apiVersion", "v1"},
                               {"kind", "Status"},
                               {"metadata", Json::object()},
                               {"status", "Failure"},
                               {"message", message},
                               {"reason", "Expired"},
                               {"code", kGoneStatus}}));
}

Result<WatchEvent> read_watch_line(std::string_view line) {
  sched::Verdict<Json> json = parse_json(line);
  if (!json || !json->is_object() || !(*json)["type"].is_string() || !(*json)["object"].is_object())
    return fail("cannot read the agent's answer: it is not an event of a watch");
  const std::optional<WatchType> type = named<WatchType>((*json)["type"].get<std::string>());
  if (!type) return fail("cannot read the agent's answer: the event's type is unknown");
  Json& object = (*json)["object"];
  WatchEvent event{.type = *type};
  if (*type == WatchType::kError) {
    if (object["code"] != kGoneStatus) event.fault = read_refusal_body(print_json(object));
    return event;
  }
  sched::Verdict<sched::Object> decoded = decode_object(object);
  if (!decoded) return fail("cannot read the agent's answer: " + decoded.error().message);
  event.object = std::move(*decoded);
  return event;
}

}  // namespace picket::agent
