#include "platform/linux/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "base/text.h"

namespace picket::platform {
namespace {

bool is_directory(DIR* parent, const dirent& entry) {
  if (entry.d_type != DT_UNKNOWN) return entry.d_type == DT_DIR;
  struct stat status{};
  return fstatat(dirfd(parent), entry.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

Fd::~Fd() {
  if (number_ >= 0) close(number_);
}

Result<Pipe> Pipe::open() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) < 0) return fail(Error::from_errno("making a pipe"));
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<Terminal> Terminal::open() {
  Fd master = PICKET_TRY(open_file("/dev/ptmx", O_RDWR | O_NOCTTY));
  if (unlockpt(master.get()) < 0) return fail(Error::from_errno("making a terminal"));
  Terminal terminal = PICKET_TRY(of(std::move(master)));
  fchmod(terminal.slave.get(), 0600);
  return terminal;
}

Result<Terminal> Terminal::of(Fd master) {
  Fd slave(ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!slave || fcntl(master.get(), F_SETFL, O_NONBLOCK) < 0)
    return fail(Error::from_errno("opening a terminal"));
  return Terminal{std::move(master), std::move(slave)};
}

Result<Fd> open_file(const std::string& path, int flags) {
  Fd file(open(path.c_str(), flags | O_CLOEXEC, 0600));
  if (!file) return fail(Error::from_errno(path));
  return file;
}

Result<Fd> memory_file(std::string_view content) {
  Fd file(memfd_create("picket", MFD_CLOEXEC));
  if (!file || pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content))
    return fail(Error::from_errno("making a file in memory"));
  return file;
}

Result<std::string> read_all(const Fd& file) {
  std::string text;
  std::array<char, 4096> block;
  for (;;) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()));
    if (size < 0) return fail(Error::from_errno("reading"));
    if (size == 0) return text;
    text.append(block.data(), static_cast<std::size_t>(size));
  }
}

Result<std::string> read_file(const std::string& path) {
  const Fd file = PICKET_TRY(open_file(path, O_RDONLY));
  return read_all(file).map_error([&](const Error& error) { return error.while_doing(path); });
}

std::string read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  return size > 0 ? std::string(target.data(), static_cast<std::size_t>(size)) : "";
}

Result<> write_setting(const std::string& path, std::string_view value) {
  const Fd file = PICKET_TRY(open_file(path, O_WRONLY));
  if (write(file.get(), value.data(), value.size()) < 0) return fail(Error::from_errno(path));
  return {};
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

Result<> make_directory(const std::string& path, mode_t mode) {
  if ((mkdir(path.c_str(), mode) < 0 && errno != EEXIST) || chmod(path.c_str(), mode) < 0) {
    return fail(Error::from_errno(path));
  }
  return {};
}

Result<std::vector<std::string>> list_subdirectories(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
  if (!directory) return fail(Error::from_errno(path));
  std::vector<std::string> names;
  while (const dirent* entry = readdir(directory.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != ".." && is_directory(directory.get(), *entry)) names.emplace_back(name);
  }
  return names;
}

void close_all_but(const std::vector<int>& kept) {
  std::error_code fault;
  std::vector<int> numbers;
  for (std::filesystem::directory_iterator each("/proc/self/fd", fault), end; each != end;
       each.increment(fault))
    numbers.push_back(parse_integer<int>(each->path().filename().native()).value_or(0));
  for (const int number : numbers) {
    if (number > STDERR_FILENO && std::ranges::count(kept, number) == 0) close(number);
  }
}

}  // namespace picket::platform
