// Appends the moment at which it ran to a pipe, as nanoseconds of CLOCK_MONOTONIC in eight bytes.
#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>

int main(int argc, char** argv) {
  const std::int64_t now =
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  if (argc != 2) return 2;
  return write(open(argv[1], O_WRONLY | O_CLOEXEC), &now, sizeof now) == sizeof now ? 0 : 1;
}
