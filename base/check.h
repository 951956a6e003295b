#pragma once

namespace picket::detail {
[[noreturn]] void check_failed(const char* condition, const char* file, int line);
}

// For our own bugs only. It stays on in release builds: pods outlive the agent, so a restart is cheap
// and carrying on from a broken state is not.
#define PICKET_CHECK(...) \
  (static_cast<bool>(__VA_ARGS__) ? void() : ::picket::detail::check_failed(#__VA_ARGS__, __FILE__, __LINE__))
