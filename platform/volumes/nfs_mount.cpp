#include "platform/volumes/nfs_mount.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "platform/linux/file.h"
#include "platform/linux/programs.h"

namespace picket::platform {
namespace {

Result<std::string> find_nfs_helper() {
  for (const std::string_view path : {own_search_path(), kDefaultPath}) {
    if (std::optional<std::string> helper = find_program("mount.nfs", path)) return std::move(*helper);
  }
  return fail("mount.nfs is not installed; on Debian, install nfs-common");
}

}  // namespace

Result<> check_nfs_client() {
  if (geteuid() != 0) return fail("only an agent that is root can mount NFS");
  PICKET_TRY(find_nfs_helper());
  return {};
}

Result<> mount_nfs(const NfsSource& source, const std::string& point) {
  // The last of two options wins. The container's restart policy does the retrying.
  const std::string options =
      fmt::format("nosuid,nodev,retry=0,{}{}fg", source.options, source.options.empty() ? "" : ",");
  const std::string helper = PICKET_TRY(find_nfs_helper());
  const std::vector<std::string> words = {helper, source.device, point, "-n", "-o", options};
  const std::vector<char*> argv = pointers_to(words);
  const Fd printed = PICKET_TRY(memory_file());
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    umask(022);
    dup2(printed.get(), STDOUT_FILENO);
    dup2(printed.get(), STDERR_FILENO);
    execv(argv[0], argv.data());
    _exit(EXIT_FAILURE);
  }
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
    return fail(Error::from_errno("running mount.nfs"));
  if (status == 0) return {};
  lseek(printed.get(), 0, SEEK_SET);
  std::string said = read_all(printed).value_or("");
  std::ranges::replace(said, '\n', ' ');
  return fail(fmt::format("NFS export {}: {}", printable(source.device),
                          said.empty() ? "mount.nfs failed" : printable(trim(said))));
}

}  // namespace picket::platform
