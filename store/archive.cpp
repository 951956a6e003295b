#include "store/archive.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "base/text.h"
#include "store/checksum.h"
#include "store/record_table.h"
#include "store/wire.h"

namespace picket::store {
namespace {

constexpr std::string_view kArchiveMark = "picket records ";

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string first_line_for(Format format, std::string_view body) {
  return fmt::format("{}{} {:016x}\n", kArchiveMark, format, checksum({body}));
}

bool sync_parent(const std::string& path) {
  const std::filesystem::path parent = std::filesystem::path(path).replace_filename(".");
  const File directory(std::fopen(parent.c_str(), "re"));
  return directory && ::fsync(::fileno(directory.get())) == 0;
}

}  // namespace

std::string pack(const std::vector<Record>& records) {
  pb::Batch batch;
  for (const Record& record : records) *batch.add_puts() = encode(record);
  const std::string body = batch.SerializeAsString();
  return first_line_for(format_of(records), body) + body;
}

Result<std::vector<Record>> unpack(std::string_view archive) {
  if (!archive.starts_with(kArchiveMark)) return fail("is not a file that `picket backup` wrote");
  const std::string_view rest = archive.substr(kArchiveMark.size());
  if (parse_integer<std::uint32_t>(rest.substr(0, rest.find(' '))) > kNewestFormat.value)
    return fail("has a newer format than this picket reads");
  const std::string_view body = archive.substr(archive.find('\n') + 1);
  pb::Batch batch;
  if (!parse(body, batch) || !archive.starts_with(first_line_for(format_of(batch.puts()), body)))
    return fail("is damaged or cut short: its checksum does not match");
  std::vector<Record> records;
  records.reserve(static_cast<std::size_t>(batch.puts_size()));
  for (const pb::Record& record : batch.puts()) records.push_back(decode(record));
  return records;
}

Result<> write_archive(const std::string& path, std::string_view archive) {
  // Renaming would put the archive in the place of a device or a link, not into it.
  if (struct stat old{}; ::lstat(path.c_str(), &old) == 0 && !S_ISREG(old.st_mode))
    return fail(fmt::format("{} exists, and is not a plain file", printable(path)));
  std::string draft = path + ".draft-XXXXXX";
  const int descriptor = ::mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return fail(Error::from_errno("writing " + printable(path)));
  const File file(::fdopen(descriptor, "w"));
  if (file && std::fwrite(archive.data(), 1, archive.size(), file.get()) == archive.size() &&
      std::fflush(file.get()) == 0 && ::fsync(descriptor) == 0 &&
      std::rename(draft.c_str(), path.c_str()) == 0 && sync_parent(path)) {
    return {};
  }
  const int code = errno;
  ::unlink(draft.c_str());
  return fail(Error::from_errno("writing " + printable(path), code));
}

Result<std::vector<Record>> read_archive(const std::string& path) {
  const File file(std::fopen(path.c_str(), "re"));
  if (!file) return fail(Error::from_errno("reading " + printable(path)));
  std::string archive;
  std::array<char, 65536> buffer{};
  // Something else, however large, is refused by its first bytes.
  do {
    archive.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
    if (std::ferror(file.get()) != 0) return fail(Error::from_errno("reading " + printable(path)));
  } while (std::feof(file.get()) == 0 && archive.starts_with(kArchiveMark));
  return unpack(archive).map_error(
      [&](const Error& error) { return Error{fmt::format("{} {}", printable(path), error.message)}; });
}

}  // namespace picket::store
