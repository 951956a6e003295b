#pragma once

#include <algorithm>

#include "base/byte_count.h"
#include "base/time.h"

namespace picket::agent {

struct HttpLimits {
  long connections = 1024;
  long non_admins = 768;  // Fewer than `connections`, so that admins are never locked out.
  long each_non_admin = 64;
  Duration request{30'000};  // For a request to arrive once begun, and for its answer to make progress.
  Duration idle{120'000};    // Between requests.
  Duration recheck{5'000};   // Between checks that a stream's caller is still authorized.
  ByteCount memory = mebibytes(64);  // For all requests and responses in flight.

  static HttpLimits for_memory(ByteCount of_agent) {
    return {.memory = std::clamp(of_agent / 8, mebibytes(64), mebibytes(512))};
  }
};

}  // namespace picket::agent
