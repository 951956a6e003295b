#include "base/check.h"

#include <cstdio>
#include <cstdlib>

namespace picket::detail {

void check_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "picket: this is a bug: %s:%d: expected %s\n", file, line, condition);
  std::abort();
}

}  // namespace picket::detail
