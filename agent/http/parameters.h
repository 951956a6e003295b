#pragma once

#include <fmt/core.h>

#include <optional>

#include "agent/http/message.h"
#include "base/text.h"

namespace picket::agent {

// A request's query parameters. A route takes those that it honours, and finish() refuses any that are left.
class Parameters {
 public:
  explicit Parameters(Query query) : query_(std::move(query)) {}

  void override_with(const Query& more) {
    for (const auto& [name, value] : more) query_[name] = value;
  }

  std::string text(const std::string& name) {
    auto entry = query_.extract(name);
    return entry ? std::move(entry.mapped()) : "";
  }

  // Empty if the parameter is absent.
  std::string one_of(const std::string& name, const std::vector<std::string>& choices) {
    std::string value = text(name);
    for (const std::string& choice : choices) {
      if (value == choice) return value;
    }
    if (!value.empty())
      reject(fmt::format("{}={} is not supported; use {}", name, value, join(choices, " or ")));
    return {};
  }

  bool flag(const std::string& name) {
    const std::string value = one_of(name, {"true", "false", "1", "0", "True", "False"});
    return value == "true" || value == "1" || value == "True";
  }

  template <class Integer>
  std::optional<Integer> count(const std::string& name) {
    const std::string value = text(name);
    if (value.empty()) return std::nullopt;
    const std::optional<Integer> number = parse_integer<Integer>(value);
    if (!number || value.front() == '-')
      reject(fmt::format("{}={} is not a count, or too large", name, value));
    return number;
  }

  sched::Verdict<> finish() {
    // These never change the meaning of a response.
    for (const char* name : {"pretty", "timeout", "timeoutSeconds", "fieldManager"}) query_.erase(name);
    for (const auto& [name, value] : query_) {
      if (!value.empty() && value != "false") reject(fmt::format("{}={} is not supported here", name, value));
    }
    if (fault_.empty()) return {};
    return sched::refuse(sched::Reason::kBadRequest, fault_);
  }

 private:
  void reject(std::string message) {
    if (fault_.empty()) fault_ = std::move(message);
  }

  Query query_;
  std::string fault_;
};

}  // namespace picket::agent
