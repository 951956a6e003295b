// libFuzzer's way into the target that PICKET_FUZZ_TARGET names. Without that, it lists the targets.
#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "base/check.h"
#include "tests/fuzz/targets/targets.h"

namespace picket::fuzz {
namespace {

const Target* chosen = nullptr;

void write_inputs(const Inputs& inputs, const std::string& prefix) {
  for (std::size_t i = 0; i < inputs.size(); ++i)
    PICKET_CHECK(std::ofstream(prefix + std::to_string(i), std::ios::binary) << inputs[i]);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("PICKET_FUZZ_TARGET");
  for (const Target* target : kTargets) {
    if (name == nullptr) {
      fmt::print("{}\n", target->name);
    } else if (target->name == name) {
      chosen = target;
    }
  }
  if (chosen == nullptr) std::exit(name == nullptr ? 0 : 2);
  if (const char* corpus = std::getenv("PICKET_FUZZ_CORPUS")) {
    write_inputs(chosen->seeds(), fmt::format("{}/seed-", corpus));
    write_inputs(past_failures(*chosen), fmt::format("{}/failed-", corpus));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  chosen->run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

}  // namespace picket::fuzz
