#pragma once

#include <functional>
#include <string>

#include "base/check.h"
#include "base/result.h"
#include "store/records.h"

namespace picket::store {

// In memory where there is such a filesystem, so that thousands of syncs cost nothing.
class ScratchDir {
 public:
  ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;
  ~ScratchDir();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Sits between SQLite and the real files that are opened during its life, which it must outlast.
class DiskSpy {
 public:
  DiskSpy();
  DiskSpy(const DiskSpy&) = delete;
  DiskSpy& operator=(const DiskSpy&) = delete;
  ~DiskSpy();

  int writes = 0;
  int syncs = 0;
  int fail_after = -1;       // This many writes and syncs succeed, and then one fails.
  int fail_sync_after = -1;  // The same, counting only syncs.
  std::function<void()> on_sync;
  // These are given the file's path. The first comes before each write and each sync.
  std::function<void(const std::string&)> on_attempt;
  std::function<void(const std::string&)> on_synced;
  std::function<void(const std::string&)> on_sync_failed;
  std::function<void(const std::string&, std::size_t offset, std::size_t size)> on_written;
};

void copy_database(const std::string& from_dir, const std::string& to_dir);

// Through a connection of its own. Rows end in a newline, and '|' parts their columns.
std::string run_sql(const std::string& data_dir, const std::string& statements);

Record record(const std::string& name, const std::string& body = "body");
Batch put(const std::string& name, const std::string& body = "body");

[[noreturn]] void unexpected_fault(const Error& error);

// For set-up that the test cannot go on without.
template <class T>
T must(Result<T> result) {
  if (!result) unexpected_fault(result.error());
  return detail::value_of(result);
}

template <class T>
std::string refusal(const Result<T>& result) {
  return result ? "(not refused)" : result.error().message;
}

}  // namespace picket::store
