#include "platform/images/requirements.h"

#include <unistd.h>

#include "base/text.h"
#include "platform/linux/programs.h"
#include "platform/oci/runtime.h"

namespace picket::platform {

std::string why_images_unavailable() {
  if (geteuid() != 0) return "the agent is not root";
  std::vector<std::string> missing;
  if (!oci::find_runtime()) missing.emplace_back("runc");
  for (const char* name : {"skopeo", "umoci"}) {
    if (!find_program(name)) missing.emplace_back(name);
  }
  if (missing.empty()) return {};
  return fmt::format("{} {} not installed", join(missing, ", "), missing.size() == 1 ? "is" : "are");
}

}  // namespace picket::platform
