#pragma once

#include <string>
#include <string_view>

#include "sched/model/values/refusal.h"

// `kubectl create namespace` and its like send protobuf, and do not try again with JSON.
namespace picket::agent {

inline constexpr std::string_view kProtobufType = "application/vnd.kubernetes.protobuf";

// The same object as JSON text, for the kinds whose descriptors have proto_fields(), and DeleteOptions.
sched::Verdict<std::string> protobuf_as_json(std::string_view body);

}  // namespace picket::agent
