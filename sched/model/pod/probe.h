#pragma once

#include "base/boxed.h"
#include "sched/model/values/metadata.h"

namespace picket::sched {

// A port's number, or the name of one of the container's ports.
using PortOrName = Name<struct PortOrNameTag>;

struct ExecAction {
  std::vector<std::string> command;
  Unread unread;

  bool operator==(const ExecAction&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "command", self.command); }
};

struct HttpHeader {
  std::string name;
  std::string value;
  Unread unread;

  bool operator==(const HttpHeader&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "value", self.value);
  }
};

enum class UriScheme : std::uint8_t { kHttp, kHttps };
constexpr auto names(UriScheme) { return spellings("HTTP", "HTTPS"); }

struct HttpGetAction {
  std::string path;
  PortOrName port;
  std::string host;
  UriScheme scheme = UriScheme::kHttp;
  std::vector<HttpHeader> headers;
  Unread unread;

  bool operator==(const HttpGetAction&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "path", self.path);
    visit(2, "port", self.port);
    visit(3, "host", self.host);
    visit(4, "scheme", self.scheme);
    visit(5, "httpHeaders", self.headers);
  }
};

struct TcpSocketAction {
  PortOrName port;
  std::string host;
  Unread unread;

  bool operator==(const TcpSocketAction&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "port", self.port);
    visit(2, "host", self.host);
  }
};

struct GrpcAction {
  std::int32_t port = 0;
  std::string service;
  Unread unread;

  bool operator==(const GrpcAction&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "port", self.port);
    visit(2, "service", self.service);
  }
};

struct SleepAction {
  Seconds length{0};
  Unread unread;

  bool operator==(const SleepAction&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "seconds", self.length); }
};

// Has exactly one action. Where Kubernetes has a default, zero stands for it until the pod is admitted.
struct Probe {
  std::optional<ExecAction> exec;
  std::optional<HttpGetAction> http_get;
  std::optional<TcpSocketAction> tcp_socket;
  Seconds delay{0};
  Seconds timeout{0};
  Seconds period{0};
  std::int32_t successes = 0;
  std::int32_t failures = 0;
  std::optional<Seconds> grace;
  Boxed<GrpcAction> grpc;
  Unread unread;

  bool operator==(const Probe&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "exec", self.exec);
    visit(2, "httpGet", self.http_get);
    visit(3, "tcpSocket", self.tcp_socket);
    visit(4, "initialDelaySeconds", self.delay);
    visit(5, "timeoutSeconds", self.timeout);
    visit(6, "periodSeconds", self.period);
    visit(7, "successThreshold", self.successes);
    visit(8, "failureThreshold", self.failures);
    visit(9, "terminationGracePeriodSeconds", self.grace);
    visit(10, "grpc", self.grpc);
  }
};

// Has exactly one action.
struct Hook {
  std::optional<ExecAction> exec;
  std::optional<HttpGetAction> http_get;
  std::optional<SleepAction> sleep;
  Unread unread;

  bool operator==(const Hook&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "exec", self.exec);
    visit(2, "httpGet", self.http_get);
    visit(3, "sleep", self.sleep);
    visit.refused({"tcpSocket"});
  }
};

struct Hooks {
  std::optional<Hook> post_start;
  std::optional<Hook> pre_stop;
  Unread unread;

  bool operator==(const Hooks&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "postStart", self.post_start);
    visit(2, "preStop", self.pre_stop);
    visit.refused({"stopSignal"});
  }
};

}  // namespace picket::sched
