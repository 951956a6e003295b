#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "platform/monitor/protocol.h"
#include "platform/spec/pod.h"

namespace picket::platform {

// What is mounted in it is detached, never emptied.
Result<> remove_tree(const std::string& path);

// <data dir>/pods/<id>. Anyone may pass through it, and each thing in it is private to one user.
struct PodDirectory {
  std::string path;
  std::string scratch_root;  // Where its scratch directories and volumes go, if not in `path`.

  [[nodiscard]] const std::string& space() const { return scratch_root.empty() ? path : scratch_root; }

  // Makes it, with the scratch directories and the pipes. Returns warnings.
  [[nodiscard]] Result<std::vector<std::string>> create(const std::vector<ContainerSpec>& containers) const;
  [[nodiscard]] Result<> remove() const;

  // Containers that run as one user share one.
  [[nodiscard]] std::string scratch(const std::vector<ContainerSpec>& containers, std::size_t index) const;
  [[nodiscard]] std::string volumes() const { return space() + "/volumes"; }
  [[nodiscard]] std::string volume(const std::string& name) const { return volumes() + "/" + name; }
  [[nodiscard]] std::string output_prefix(std::size_t container) const;
  // Pipes have names so that a second monitor can read on where the first was killed.
  [[nodiscard]] std::string pipe(std::size_t container, Stream stream) const;
  [[nodiscard]] Result<Pipe> open_pipe(std::size_t container, Stream stream) const;

  // Not synced: after a power cut no process is left, and the agent knows which pods it had started.
  [[nodiscard]] Result<> save(const Record& record) const;
  [[nodiscard]] Result<std::optional<Record>> load() const;
};

}  // namespace picket::platform
