#include "agent/codec/exec_bodies.h"

#include <nlohmann/json.hpp>

#include "agent/codec/json_bodies.h"
#include "base/text.h"

namespace picket::agent {
namespace {

// Null where the body is not JSON, or has nothing there.
Json value_in(std::string_view body, const char* pointer) {
  const Json json = parse_json(body).value_or(Json());
  const Json::json_pointer at(pointer);
  return json.contains(at) ? json.at(at) : Json();
}

}  // namespace

std::string exit_body(std::int32_t code) {
  if (code == 0) return success_body();
  Json json = object_of({{"apiVersion", "v1"},
                         {"kind", "Status"},
                         {"status", "Failure"},
                         {"message", fmt::format("command terminated with exit code {}", code)},
                         {"reason", "NonZeroExitCode"}});
  json["details"]["causes"].push_back(object_of({{"reason", "ExitCode"}, {"message", std::to_string(code)}}));
  return print_json(json);
}

Result<int> read_exit_body(std::string_view body) {
  if (value_in(body, "/status") == "Success") return 0;
  const Json text = value_in(body, "/details/causes/0/message");
  if (value_in(body, "/reason") == "NonZeroExitCode" && text.is_string()) {
    if (const std::optional<int> code = parse_integer<int>(text.get<std::string>())) return *code;
  }
  return fail(read_refusal_body(body).message);
}

std::string terminal_size_body(platform::TerminalSize size) {
  return print_json(object_of({{"Width", size.columns}, {"Height", size.rows}}));
}

Result<platform::TerminalSize> read_terminal_size_body(std::string_view body) {
  const auto columns = parse_integer<std::uint16_t>(print_json(value_in(body, "/Width")));
  const auto rows = parse_integer<std::uint16_t>(print_json(value_in(body, "/Height")));
  if (!columns || !rows) return fail(R"(a terminal's size is given as in {"Width":80,"Height":24})");
  return platform::TerminalSize{*columns, *rows};
}

}  // namespace picket::agent
