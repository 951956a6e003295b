#pragma once

#include "sched/place/pending_reason.h"

// The words for each reason why a gang is pending.
namespace picket::sched {

inline constexpr const char* kConfigError = "CreateContainerConfigError";
inline constexpr const char* kImagePullBackOff = "ImagePullBackOff";

struct Explanation {
  std::string reason;  // As in a status: one word in CamelCase.
  std::string message;
  bool is_container_state = false;  // Kubernetes reports it as each container's state.waiting.
};

Explanation render(const PendingReason& reason);
// Why a node is ruled out, such as "not labelled zone=a".
std::string describe(const FilterFailure& failure);
// The end of a message about a gang that does not fit. Empty if waiting will help.
std::string_view eventual_fit_suffix(EventualFit eventual_fit);

}  // namespace picket::sched
