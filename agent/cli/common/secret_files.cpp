#include "agent/cli/common/secret_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "platform/linux/file.h"

namespace picket::agent {
namespace {

bool is_shared_file(int fd, struct stat& file) {
  return ::fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && (file.st_mode & (S_IRWXG | S_IRWXO)) != 0;
}

// False if other users can still use it: FAT, for one, may take a mode and ignore it.
bool make_private(int fd) {
  struct stat file{};
  if (!is_shared_file(fd, file)) return true;
  return ::fchmod(fd, file.st_mode & S_IRWXU) == 0 && !is_shared_file(fd, file);
}

}  // namespace

Result<> make_output_private() {
  if (make_private(STDOUT_FILENO)) return {};
  return fail(
      "standard output is a file that other users can read, and its mode cannot be changed: choose "
      "another, or pipe through cat if that is meant");
}

Result<> sync_output() {
  struct stat file{};
  if (::fstat(STDOUT_FILENO, &file) != 0 || !S_ISREG(file.st_mode) || ::fsync(STDOUT_FILENO) == 0) return {};
  return fail(Error::from_errno("syncing standard output"));
}

// A member must start even if the file is on a read-only mount, as a container's secrets are.
void make_token_file_private(const std::string& path) {
  const Result<platform::Fd> opened = platform::open_file(path, O_RDONLY | O_NONBLOCK);
  struct stat file{};
  if (!opened || !is_shared_file(opened->get(), file)) return;
  if (make_private(opened->get())) {
    log::warning("{} holds a join token, so it is now closed to other users", printable(path));
  } else if ((file.st_mode & S_IROTH) != 0) {
    log::warning("every user can read the join token in {}, and its mode cannot be changed", printable(path));
  }
}

}  // namespace picket::agent
