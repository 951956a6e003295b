#include "platform/logs/output_rotation.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

// A file is a header, then frames. A cursor is generation * kMaxOutputFile + a frame's offset.
namespace picket::platform {
namespace {

using Generation = std::uint64_t;

struct FileHeader {
  Generation generation;
  std::uint64_t follows;  // The cursor at the end of the file before. A reader from elsewhere has a gap.
};

struct FrameHeader {
  std::int64_t at_ms;
  std::uint16_t descriptor;  // 1 or 2, so that the zeros left by a power cut are no frame.
  std::uint16_t flags;
  std::uint32_t size;
};

struct OutputFile : FileHeader {
  std::string path;
  Fd file;
  std::uint64_t size = 0;
  WallTime written_at;

  [[nodiscard]] std::uint64_t end() const { return generation * kMaxOutputFile + size; }
};

constexpr std::uint16_t kAfterLoss = 1;
constexpr std::size_t kReadSize = 64 << 10;
// A held file stops this far short of full, so that it can take what is in the pipes when a container ends.
constexpr std::size_t kHeadroom = 3 << 20;

constexpr std::size_t kMaxKeptOutput = 2 * kMaxOutputFile;
constexpr std::size_t kMaxOutputFiles = 64;  // Each read opens them all.

Result<std::vector<std::string>> list_output_files(const std::string& prefix) {
  std::vector<std::string> paths;
  std::error_code fault;
  for (std::filesystem::directory_iterator each(std::filesystem::path(prefix).parent_path(), fault), end;
       !fault && each != end; each.increment(fault)) {
    if (each->path().native().starts_with(prefix + '.')) paths.push_back(each->path());
  }
  if (fault && fault.value() != ENOENT && fault.value() != ENOTDIR)
    return fail(Error::from_errno(prefix, fault.value()));
  return paths;
}

// Oldest first. Only a file's header gives its generation: earlier releases used the numbers 0 and 1 in turn.
Result<std::vector<OutputFile>> open_listed(const std::vector<std::string>& paths) {
  std::vector<OutputFile> files;
  for (const std::string& path : paths) {
    Fd file = PICKET_TRY(open_file(path, O_RDONLY));
    FileHeader header{};
    if (pread(file.get(), &header, sizeof header, 0) != sizeof header) continue;
    struct stat status{};
    if (fstat(file.get(), &status) < 0) return fail(Error::from_errno(path));
    const Duration written_at =
        std::chrono::seconds(status.st_mtim.tv_sec) + Duration(status.st_mtim.tv_nsec / 1'000'000);
    files.push_back(
        {header, path, std::move(file), static_cast<std::uint64_t>(status.st_size), WallTime(written_at)});
  }
  std::ranges::sort(files, {}, &OutputFile::generation);
  return files;
}

// A file that goes after it was listed may have a successor that the list lacks.
Result<std::vector<OutputFile>> open_files(const std::string& prefix) {
  for (std::size_t tries = 1;; ++tries) {
    Result<std::vector<OutputFile>> files = list_output_files(prefix).and_then(open_listed);
    if (files || files.error().code != ENOENT || tries == kMaxOutputFiles) return files;
  }
}

// Takes the whole frames at the front of `bytes`, which begin at `from`, and returns their length.
std::size_t take_frames(std::string_view bytes, std::uint64_t from, std::vector<OutputChunk>& chunks) {
  std::size_t taken = 0;
  for (FrameHeader header{}; bytes.size() - taken >= sizeof header; taken += sizeof header + header.size) {
    std::memcpy(&header, &bytes[taken], sizeof header);
    const std::string_view body = bytes.substr(taken + sizeof header, header.size);
    if (body.size() < header.size || (header.descriptor != 1 && header.descriptor != 2)) break;
    chunks.push_back({header.descriptor == 1 ? Stream::kStdout : Stream::kStderr,
                      WallTime(Duration(header.at_ms)), std::string(body), OutputCursor(from + taken),
                      (header.flags & kAfterLoss) != 0});
  }
  return taken;
}

}  // namespace

void OutputWriter::append(Stream stream, WallTime at, std::string_view bytes) {
  FrameHeader header{at.time_since_epoch().count(),
                     static_cast<std::uint16_t>(stream == Stream::kStdout ? 1 : 2),
                     losing_ ? kAfterLoss : std::uint16_t{0}, static_cast<std::uint32_t>(bytes.size())};
  const std::size_t length = sizeof header + bytes.size();
  losing_ = true;
  const bool full = file_ && size_ + length >= kMaxOutputFile;
  if (full) drop_down_to(kMaxOutputFile);
  if ((!file_ || full) && !begin_file()) return;
  if (older_size_ + size_ + length > kMaxKeptOutput) drop_down_to(kMaxKeptOutput - length);
  const std::array<iovec, 2> parts = {
      {{&header, sizeof header}, {const_cast<char*>(bytes.data()), bytes.size()}}};
  if (pwritev(file_.get(), parts.data(), parts.size(), static_cast<off_t>(size_)) ==
      static_cast<ssize_t>(length)) {
    size_ += length;
    losing_ = false;
  } else if (ftruncate(file_.get(), static_cast<off_t>(size_)) < 0) {
    file_ = {};  // Nothing may follow a torn frame.
  }
}

OutputCursor OutputWriter::end() const {
  if (file_) return OutputCursor(file_start_.value + size_);
  const Result<std::vector<OutputFile>> files = open_files(prefix_);
  return OutputCursor(files && !files->empty() ? files->back().end() : 0);
}

void OutputWriter::drop_oldest_file() {
  const Result<std::vector<OutputFile>> files = open_files(prefix_);
  if (!files || files->size() < 2) return drop_all();
  unlink(files->front().path.c_str());
  drop_down_to(kMaxKeptOutput);
}

// An empty file stays, so that cursors go on rising. On a full disk, the first drop makes room for that file.
void OutputWriter::drop_all() {
  drop_down_to(0);
  if (begin_file()) drop_down_to(0);
}

// The newest file always stays.
void OutputWriter::drop_down_to(std::size_t size) {
  const Result<std::vector<OutputFile>> files = open_files(prefix_);
  if (!files || files->empty()) return;
  std::uint64_t total = 0;
  for (const OutputFile& file : *files) total += file.size;
  for (std::size_t i = 0; i + 1 < files->size() && (total > size || files->size() - i > kMaxOutputFiles);
       ++i) {
    unlink((*files)[i].path.c_str());
    total -= (*files)[i].size;
  }
  older_size_ = static_cast<std::size_t>(total - files->back().size);
}

void OutputWriter::hold(OutputHold hold, Instant now) {
  std::erase_if(leases_, [&](const auto& each) { return !each.first || each.second.until <= now; });
  Lease& lease = leases_[hold.reader];
  lease = {std::max(lease.from, hold.from), now + kOutputLease};
}

std::optional<Instant> OutputWriter::held_until(Instant now) const {
  const bool nearly_full =
      size_ + kHeadroom >= kMaxOutputFile || older_size_ + size_ + kHeadroom >= kMaxKeptOutput;
  // No reader's cursor can move into a file that is empty.
  if (!nearly_full || size_ <= sizeof(FileHeader)) return std::nullopt;
  std::optional<Instant> until;
  for (const auto& [reader, lease] : leases_) {
    if (lease.from < file_start_ && lease.until > now)
      until = std::min(lease.until, until.value_or(lease.until));
  }
  return until;
}

Result<> OutputWriter::begin_file() {
  const std::vector<OutputFile> files = PICKET_TRY(open_files(prefix_));
  FileHeader header{};
  if (!files.empty()) header = {files.back().generation + 1, files.back().end()};
  const std::string path = fmt::format("{}.{}", prefix_, header.generation);
  unlink(path.c_str());  // A full disk may have left one without a header.
  Fd file = PICKET_TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL));
  if (write(file.get(), &header, sizeof header) != sizeof header) return fail(Error::from_errno(path));
  file_ = std::move(file);
  size_ = sizeof header;
  file_start_ = OutputCursor(header.generation * kMaxOutputFile);
  older_size_ = 0;
  if (!files.empty()) drop_down_to(kMaxKeptOutput);
  return {};
}

OutputSize measure_output(const std::string& prefix) {
  const Result<std::vector<OutputFile>> files = open_files(prefix);
  if (!files || files->empty()) return {};
  const auto held_by = [](const OutputFile& file) {
    return static_cast<std::int64_t>(file.size - sizeof(FileHeader));
  };
  OutputSize size{.oldest = Bytes(held_by(files->front())), .written_at = files->back().written_at};
  for (const OutputFile& file : *files) size.all.value += held_by(file);
  return size;
}

Result<Output> read_output_files(const std::string& prefix, OutputCursor from) {
  const std::vector<OutputFile> files = PICKET_TRY(open_files(prefix));
  // A power cut can take output that was already read, or that a pod's status points into.
  if (const OutputCursor end(files.empty() ? 0 : files.back().end()); from > end)
    return Output{.next = end, .gap = true, .end = end};
  Output output{.next = from};
  for (const OutputFile& each : files) {
    if (each.generation < from.value / kMaxOutputFile) continue;
    const std::uint64_t base = each.generation * kMaxOutputFile;
    const std::uint64_t start = std::max<std::uint64_t>(from.value, base + sizeof(FileHeader));
    std::array<char, kReadSize> bytes;
    const ssize_t size = pread(each.file.get(), bytes.data(), bytes.size(), static_cast<off_t>(start - base));
    if (size < 0) return fail(Error::from_errno("reading a pod's output"));
    const std::size_t taken =
        take_frames({bytes.data(), static_cast<std::size_t>(size)}, start, output.chunks);
    output.gap |= from.value < each.follows;
    if (taken > 0 || output.gap) output.next = OutputCursor(start + taken);
    if (taken > 0) break;
  }
  if (!files.empty()) output.end = std::max(OutputCursor(files.back().end()), output.next);
  return output;
}

}  // namespace picket::platform
