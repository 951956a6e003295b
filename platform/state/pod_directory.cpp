#include "platform/state/pod_directory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "platform/linux/file.h"

namespace picket::platform {
namespace {

namespace fs = std::filesystem;

using RecordSize = std::uint32_t;

UserId user_of(const ContainerSpec& container) { return container.user.value_or(UserId(geteuid())); }

// Lets other users pass through the data directory, though not list it. Those above it are not ours to
// change, so one that is closed to `user` only draws a warning.
std::optional<std::string> allow_traversal(const fs::path& pod, UserId user) {
  const fs::path data = pod.parent_path().parent_path();
  std::error_code ignored;
  fs::permissions(data, fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add, ignored);
  for (fs::path step = data; step.has_relative_path(); step = step.parent_path()) {
    struct stat status{};
    if (stat(step.c_str(), &status) < 0 || (status.st_mode & S_IXOTH) != 0 || status.st_uid == user.value)
      continue;
    return fmt::format(
        "{} is closed to user {}, who starts in the scratch directory but cannot reach it as $HOME",
        step.string(), user);
  }
  return std::nullopt;
}

}  // namespace

Result<std::vector<std::string>> PodDirectory::create(const std::vector<ContainerSpec>& containers) const {
  PICKET_TRY(make_directory(path, 0711));
  if (!scratch_root.empty()) PICKET_TRY(make_directory(scratch_root, 0711));
  std::vector<std::string> warnings;
  for (std::size_t index = 0; index < containers.size(); ++index) {
    for (const Stream stream : {Stream::kStdout, Stream::kStderr}) {
      const std::string name = pipe(index, stream);
      if (mkfifo(name.c_str(), 0600) < 0 && errno != EEXIST) return fail(Error::from_errno(name));
    }
    const std::string directory = scratch(containers, index);
    const UserId user = user_of(containers[index]);
    PICKET_TRY(make_directory(directory, 0700));
    // A user that the agent cannot become is the container's fault, which shows when it starts.
    if (user.value == geteuid() || chown(directory.c_str(), user.value, static_cast<gid_t>(-1)) < 0) continue;
    if (const auto warning = allow_traversal(space(), user); warning && warnings.empty())
      warnings.push_back(*warning);
  }
  return warnings;
}

Result<> PodDirectory::remove() const {
  if (!scratch_root.empty()) PICKET_TRY(remove_tree(scratch_root));
  return remove_tree(path);
}

std::string PodDirectory::scratch(const std::vector<ContainerSpec>& containers, std::size_t index) const {
  const UserId user = user_of(containers[index]);
  return user == user_of(containers.front()) ? space() + "/scratch"
                                             : fmt::format("{}/scratch-{}", space(), user);
}

std::string PodDirectory::output_prefix(std::size_t container) const {
  return fmt::format("{}/output-{}", path, container);
}

std::string PodDirectory::pipe(std::size_t container, Stream stream) const {
  return fmt::format("{}/{}-{}", path, stream == Stream::kStdout ? "stdout" : "stderr", container);
}

Result<Pipe> PodDirectory::open_pipe(std::size_t container, Stream stream) const {
  Fd read = PICKET_TRY(open_file(pipe(container, stream), O_RDONLY | O_NONBLOCK));
  Fd write = PICKET_TRY(open_file(pipe(container, stream), O_WRONLY));
  return Pipe{std::move(read), std::move(write)};
}

// One write in place, behind its length. Replacing the file would fail on a full disk, and makes ext4 flush.
Result<> PodDirectory::save(const Record& record) const {
  std::string bytes = encode(record);
  const auto size = static_cast<RecordSize>(bytes.size());
  bytes.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  const Fd file = PICKET_TRY(open_file(path + "/state", O_WRONLY | O_CREAT));
  const ssize_t written = write(file.get(), bytes.data(), bytes.size());
  if (written == std::ssize(bytes)) return {};
  return fail(Error::from_errno("saving the pod's state", written < 0 ? errno : ENOSPC));
}

Result<std::optional<Record>> PodDirectory::load() const {
  const Result<std::string> bytes = read_file(path + "/state");
  if (!bytes && bytes.error().code != ENOENT && bytes.error().code != ENOTDIR) return fail(bytes.error());
  RecordSize size = 0;
  if (!bytes || bytes->size() < sizeof size) return std::nullopt;
  std::memcpy(&size, bytes->data(), sizeof size);
  if (size > bytes->size() - sizeof size) return fail("the pod's state is cut short");
  return decode_record(bytes->substr(sizeof size, size));
}

}  // namespace picket::platform
