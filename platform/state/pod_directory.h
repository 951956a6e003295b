#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "platform/linux/remove_tree.h"
#include "platform/spec/pod.h"
#include "platform/state/record.h"

namespace picket::platform {

// <data dir>/pods/<id>. Any user may traverse this directory, and each entry in it is private to one user.
struct PodDirectory {
  std::string path;
  std::string scratch_root;  // Where the scratch directories and volumes go, if not in `path`.

  [[nodiscard]] const std::string& space() const { return scratch_root.empty() ? path : scratch_root; }

  // Creates the directory, with the scratch directories and the pipes. Returns warnings.
  [[nodiscard]] Result<std::vector<std::string>> create(const std::vector<ContainerSpec>& containers) const;
  [[nodiscard]] Result<> remove() const;

  // Containers that run as the same user share a scratch directory.
  [[nodiscard]] std::string scratch(const std::vector<ContainerSpec>& containers, std::size_t index) const;
  [[nodiscard]] std::string volumes() const { return space() + "/volumes"; }
  [[nodiscard]] std::string volume(const std::string& name) const { return volumes() + "/" + name; }
  [[nodiscard]] std::string output_prefix(std::size_t container) const;
  // The pipes are named, so that a replacement monitor can go on reading them.
  [[nodiscard]] std::string pipe(std::size_t container, Stream stream) const;
  [[nodiscard]] Result<Pipe> open_pipe(std::size_t container, Stream stream) const;

  // Not synced: after a power cut no process is left, and the agent knows which pods it had started.
  [[nodiscard]] Result<> save(const Record& record) const;
  [[nodiscard]] Result<std::optional<Record>> load() const;
};

}  // namespace picket::platform
