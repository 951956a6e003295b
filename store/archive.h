#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "store/database.h"
#include "store/records.h"

// Records in a file outside the database: a backup, or the mirror of a node's identity.
namespace picket::store {

std::string pack(const std::vector<Record>& records);
// An error's message completes a sentence that starts with the file's name.
Result<std::vector<Record>> unpack(std::string_view archive);

// Checks the whole file first. The scan holds the file's bytes, and decodes one record at a time.
Result<RecordScan> scan_archive(const std::string& path);
Result<std::vector<Record>> read_archive(const std::string& path);

// Makes an archive of a database's records, a piece at a time.
class ArchiveStream {
 public:
  ArchiveStream(std::unique_ptr<RecordReader> reader, bool (*leaves_out)(const Key&));

  // The next bytes. A call takes a bounded time, and the archive starts with its checksum, so the first may
  // give none.
  Result<std::string> next();
  [[nodiscard]] bool has_ended() const { return !reader_; }

 private:
  // Nothing more to read once `from_` is empty.
  Result<std::string> read_page();

  std::unique_ptr<RecordReader> reader_;
  bool (*leaves_out_)(const Key&);
  std::optional<Key> from_{std::in_place};
  bool summed_ = false;
  std::uint64_t checksum_;
  Format format_ = kFirstFormat;
};

// Writes a file atomically, with mode 0600. Without commit(), nothing is left.
class ArchiveFile {
 public:
  static Result<std::unique_ptr<ArchiveFile>> create(const std::string& path);
  ArchiveFile(const ArchiveFile&) = delete;
  ~ArchiveFile();

  Result<> append(std::string_view bytes);
  // On success the file is synced.
  Result<> commit();

 private:
  explicit ArchiveFile(std::string path) : path_(std::move(path)), draft_(path_ + ".draft-XXXXXX") {}
  [[nodiscard]] tl::unexpected<Error> write_error() const;

  std::string path_;
  std::string draft_;
  std::FILE* file_ = nullptr;
};

Result<> write_archive(const std::string& path, std::string_view archive);

}  // namespace picket::store
