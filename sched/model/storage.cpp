#include "sched/model/storage.h"

#include "base/text.h"

namespace picket::sched {

std::string modes_text(const std::vector<AccessMode>& modes) {
  constexpr auto kShort = spellings("RWO", "ROX", "RWX", "RWOP");
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < kShort.size(); ++i) {
    if (has_mode(modes, static_cast<AccessMode>(i))) parts.emplace_back(kShort[i]);
  }
  return join(parts, ",");
}

}  // namespace picket::sched
