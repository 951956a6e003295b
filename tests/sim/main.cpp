#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/text.h"
#include "tests/sim/simulation.h"

namespace picket::sim {
namespace {

constexpr const char* kUsage =
    "usage: simulate FIRST LAST   run these seeds\n"
    "       simulate --trace SEED print all that happens in one\n";

std::string last_words;

void say_last_words(int signal) {
  std::ignore = ::write(STDERR_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

int trace(Seed seed) {
  const Verdict verdict = simulate(seed);
  std::puts(join(verdict.trace, "\n").c_str());
  return verdict.breach ? 1 : 0;
}

int sweep(Seed first, Seed last) {
  for (const int signal : {SIGSEGV, SIGABRT}) std::signal(signal, say_last_words);
  Sights sights{};
  int failures = 0;
  for (Seed seed = first; seed <= last; seed = seed.next()) {
    last_words = fmt::format("seed {} crashes\n", seed);
    const Verdict verdict = simulate(seed);
    for (std::size_t i = 0; i < sights.size(); ++i) sights[i] += verdict.sights[i];
    if (!verdict.breach) continue;
    if (++failures == 1) std::fputs(describe_failure(seed, verdict).c_str(), stdout);
    fmt::print("seed {}: {}: {}\n", seed, name_of(verdict.breach->rule), verdict.breach->what);
    std::fflush(stdout);
  }
  for (std::size_t i = 0; i < sights.size(); ++i) fmt::print("{:9} {}\n", sights[i], names(Sight{})[i]);
  fmt::print("seeds {} to {}: {} failed\n", first, last, failures);
  return failures > 0 ? 1 : 0;
}

}  // namespace
}  // namespace picket::sim

int main(int count, char** arguments) {
  using namespace picket;
  const auto number = [&](int i) {
    return count == 3 ? parse_integer<std::uint32_t>(arguments[i]) : std::nullopt;
  };
  if (number(2) && arguments[1] == std::string_view("--trace")) return sim::trace(sim::Seed(*number(2)));
  if (number(1) && number(1) <= number(2)) return sim::sweep(sim::Seed(*number(1)), sim::Seed(*number(2)));
  std::fputs(sim::kUsage, stderr);
  return 2;
}
