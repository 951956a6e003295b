#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"
#include "base/schema.h"

namespace picket::sched {

// Kubernetes' reasons, each with its HTTP status there.
enum class Reason : std::uint8_t {
  kInternalError,
  kBadRequest,
  kForbidden,
  kNotFound,
  kMethodNotAllowed,
  kAlreadyExists,
  kConflict,
  kRequestEntityTooLarge,
  kInvalid,
  kServiceUnavailable,  // The request took no effect.
  kTimeout,             // The request may have taken effect.
  kUnsupportedMediaType,
  kUnauthorized,
  kTooManyRequests,  // An eviction must wait for a disruption budget.
};
constexpr auto names(Reason) {
  return spellings("InternalError", "BadRequest", "Forbidden", "NotFound", "MethodNotAllowed",
                   "AlreadyExists", "Conflict", "RequestEntityTooLarge", "Invalid", "ServiceUnavailable",
                   "Timeout", "UnsupportedMediaType", "Unauthorized", "TooManyRequests");
}

struct Refusal {
  Reason reason = Reason::kInternalError;
  std::string message;  // Complete by itself: it names the object and the field.
  std::string field;    // The field at fault, if any, as in spec.containers[0].resources.limits[cpu].

  bool operator==(const Refusal&) const = default;
  static void fields(auto& self, auto& visit) {
    visit.internal(1, self.reason);
    visit.internal(2, self.message);
    visit.internal(3, self.field);
  }
};

template <class T = void>
using Verdict = Result<T, Refusal>;

inline tl::unexpected<Refusal> refuse(Reason reason, std::string message, std::string field = {}) {
  return fail(Refusal{reason, std::move(message), std::move(field)});
}

}  // namespace picket::sched
