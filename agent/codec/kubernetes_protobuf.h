#pragma once

#include <string>
#include <string_view>

#include "sched/model/values/refusal.h"

// client-go sends protobuf, and does not try again with JSON.
namespace picket::agent {

inline constexpr std::string_view kProtobufType = "application/vnd.kubernetes.protobuf";
inline constexpr const char* kHostPodAnnotation = "picket/host-pod";

// The same object as JSON text, for the kinds whose descriptors have proto_fields(), and for other requests.
sched::Verdict<std::string> protobuf_as_json(std::string_view body, bool is_new = true);

}  // namespace picket::agent
