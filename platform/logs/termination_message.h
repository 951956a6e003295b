#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// A container's termination message, within Kubernetes' size limits.
namespace picket::platform {

// Returns the end of the file. The containers of a pod share one size limit.
std::string read_termination_message(const std::string& path, std::size_t containers);

// The last lines of one run's output, for a container that fails and leaves no message.
class OutputTail {
 public:
  void append(std::string_view bytes);
  [[nodiscard]] std::string text(std::size_t containers) const;

 private:
  std::string bytes_;
};

}  // namespace picket::platform
