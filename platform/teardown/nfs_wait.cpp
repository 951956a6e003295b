#include "platform/teardown/nfs_wait.h"

#include <algorithm>

#include "base/text.h"

namespace picket::platform {
namespace {

bool is_nfs_function(std::string_view name) {
  return name.starts_with("rpc_") || name.starts_with("__rpc_") ||
         (name.starts_with("nfs") && !name.starts_with("nfsd"));
}

}  // namespace

// "[<0>] nfs_wb_all+0x28/0x160 [nfs]"
bool is_nfs_wait(std::string_view wchan, std::string_view stack) {
  return is_nfs_function(wchan) || std::ranges::any_of(split(stack, '\n'), [](std::string_view frame) {
           return is_nfs_function(frame.substr(frame.find(' ') + 1));
         });
}

// "90 52 0:50 / /data rw,nosuid - nfs4 nas:/export rw,vers=4.2,addr=192.0.2.7"
std::vector<std::string> nfs_exports_in(std::string_view mountinfo) {
  std::vector<std::string> exports;
  for (const std::string_view line : split(mountinfo, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    const std::string_view device = fields[fields.size() - 2];
    if ((type == "nfs" || type == "nfs4") && std::ranges::count(exports, device) == 0)
      exports.emplace_back(device);
  }
  return exports;
}

}  // namespace picket::platform
