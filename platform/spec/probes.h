#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/id.h"
#include "base/time.h"

// A container's probes and hooks.
namespace picket::platform {

using PortNumber = Number<struct PortNumberTag, std::uint16_t>;

struct RunProgram {
  std::vector<std::string> argv;
};

struct HttpGet {
  std::string target;       // The path and the query, escaped.
  std::string host;         // The Host header. Empty for the address and port that are connected to.
  std::string headers;      // The others, each with its CRLF.
  bool any_status = false;  // As for a hook.
};

struct Connect {
  std::string address;  // IPv4 or IPv6 in numbers, or localhost.
  PortNumber port;
  std::optional<HttpGet> request;  // If there is one, the answer decides.
  std::string fallback_address;    // Tried if `address` refuses the connection.
};

struct Pause {
  Duration length{0};
};

using Action = std::variant<RunProgram, Connect, Pause>;

struct Probe {
  Action action;
  Duration delay{0};  // From the container's start.
  Duration timeout{1'000};
  Duration period{10'000};
  int successes = 1;  // In a row, as are the failures.
  int failures = 3;
  std::optional<Duration> grace;  // In place of the pod's, when this probe stops the container.
};

struct Checks {
  std::optional<Probe> startup;
  std::optional<Probe> liveness;
  std::optional<Probe> readiness;
  std::optional<Action> post_start;
  std::optional<Action> pre_stop;
};

// How far a running container has come. The numbers are stored.
enum class Health : std::uint8_t {
  kReady,
  kUnready,
  kStarting,  // Its startup probe has yet to succeed.
  kInPostStart,
  kStopping,
};

constexpr bool has_started_up(Health health) {
  return health == Health::kReady || health == Health::kUnready;
}

}  // namespace picket::platform
