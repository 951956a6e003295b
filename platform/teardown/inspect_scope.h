#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace picket::platform {

// The cgroups that `picket inspect` is asked about: by default, all.
class Scope {
 public:
  // A path under /sys/fs/cgroup or as /proc spells it; a cgroup's name, such as a unit's; or the start of a
  // pod UID or a container id.
  static Result<Scope> parse(std::string_view typed);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool contains(std::string_view path) const;
  // Takes the text of /proc/PID/cgroup.
  [[nodiscard]] bool contains_process(std::string_view memberships) const;

 private:
  std::string text_;  // A path if it starts with "/".
};

}  // namespace picket::platform
