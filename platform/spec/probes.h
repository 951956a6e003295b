#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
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

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.target);
    visit.internal(2, self.host);
    visit.internal(3, self.headers);
    visit.internal(4, self.any_status);
  }
};

struct Connect {
  std::string address;  // IPv4 or IPv6 in numbers, or localhost.
  PortNumber port;
  std::optional<HttpGet> request;           // If there is one, the answer decides.
  std::string fallback_address;             // Tried if `address` refuses the connection.
  bool tls = false;                         // For `request`.
  std::optional<std::string> grpc_service;  // If there is one, its gRPC health check decides.
};

struct Pause {
  Duration length{0};
};

// What a probe or a hook does. As in Kubernetes, exactly one member is set.
struct Action {
  Action() = default;
  Action(RunProgram only) : program(std::move(only)) {}
  Action(Connect only) : connect(std::move(only)) {}
  Action(Pause only) : pause(only.length) {}

  RunProgram program;
  Connect connect;
  std::optional<Duration> pause;

  [[nodiscard]] bool connects() const { return !connect.address.empty(); }

  // Release 0.1 used the number 4.
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.program.argv);
    visit.internal(2, self.connect.address);
    visit.internal(3, self.connect.port);
    visit.internal(5, self.pause);
    visit.internal(80, self.connect.request);
    visit.internal(81, self.connect.fallback_address);
    visit.internal(82, self.connect.tls);
    visit.internal(83, self.connect.grpc_service);
  }
};

struct Probe {
  Action action;
  Duration delay{0};  // From the container's start.
  Duration timeout{1'000};
  Duration period{10'000};
  int successes = 1;  // In a row, as are the failures.
  int failures = 3;
  std::optional<Duration> grace;  // In place of the pod's, when this probe stops the container.

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.action);
    visit.internal(2, self.delay);
    visit.internal(3, self.timeout);
    visit.internal(4, self.period);
    visit.internal(5, self.successes);
    visit.internal(6, self.failures);
    visit.internal(7, self.grace);
  }
};

struct ProbesAndHooks {
  std::optional<Probe> startup;
  std::optional<Probe> liveness;
  std::optional<Probe> readiness;
  std::optional<Action> post_start;
  std::optional<Action> pre_stop;

  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.startup);
    visit.internal(2, self.liveness);
    visit.internal(3, self.readiness);
    visit.internal(4, self.post_start);
    visit.internal(6, self.pre_stop);  // Release 0.1 used the number 5.
  }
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
