#include "tests/store/disk.h"

#include <sqlite3.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <stdexcept>

namespace picket::store {
namespace {

DiskSpy* spy = nullptr;
sqlite3_vfs* real_vfs = nullptr;
sqlite3_vfs spy_vfs;

// A file's own methods, with two of them replaced. The database's differ from its write-ahead log's.
struct Methods {
  sqlite3_io_methods spying;
  const sqlite3_io_methods* real;
};
Methods database_methods;
Methods wal_methods;
std::map<const sqlite3_file*, std::string> spied_paths;

const sqlite3_io_methods& real_methods(const sqlite3_file* file) {
  return *(file->pMethods == &wal_methods.spying ? wal_methods : database_methods).real;
}

bool fails_now(const sqlite3_file* file) {
  if (spy->on_attempt) spy->on_attempt(spied_paths.at(file));
  if (spy->fail_after < 0) return false;
  return --spy->fail_after < 0;
}

int spy_write(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
  ++spy->writes;
  if (fails_now(file)) return SQLITE_FULL;
  if (spy->on_written) spy->on_written(spied_paths.at(file), offset, size);
  return real_methods(file).xWrite(file, data, size, offset);
}

bool sync_fails_now() {
  if (spy->fail_sync_after < 0) return false;
  --spy->fail_sync_after;
  return spy->fail_sync_after < 0;
}

int spy_sync(sqlite3_file* file, int flags) {
  ++spy->syncs;
  if (fails_now(file) || sync_fails_now()) {
    if (spy->on_sync_failed) spy->on_sync_failed(spied_paths.at(file));
    return SQLITE_IOERR_FSYNC;
  }
  if (spy->on_sync) spy->on_sync();
  if (spy->on_synced) spy->on_synced(spied_paths.at(file));
  return real_methods(file).xSync(file, flags);
}

int spy_open(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* out_flags) {
  const int status = real_vfs->xOpen(real_vfs, name, file, flags, out_flags);
  if (status != SQLITE_OK || (flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)) == 0) return status;
  Methods& methods = (flags & SQLITE_OPEN_WAL) != 0 ? wal_methods : database_methods;
  methods = {*file->pMethods, file->pMethods};
  methods.spying.xWrite = spy_write;
  methods.spying.xSync = spy_sync;
  file->pMethods = &methods.spying;
  spied_paths[file] = name != nullptr ? name : "";
  return status;
}

}  // namespace

ScratchDir::ScratchDir() {
  const bool in_memory = ::access("/dev/shm", W_OK) == 0;
  path_ = (in_memory ? "/dev/shm" : std::filesystem::temp_directory_path().string()) + "/picket-store-XXXXXX";
  PICKET_CHECK(::mkdtemp(path_.data()) != nullptr);
}

ScratchDir::~ScratchDir() { std::filesystem::remove_all(path_); }

DiskSpy::DiskSpy() {
  spy = this;
  real_vfs = sqlite3_vfs_find(nullptr);
  spy_vfs = *real_vfs;
  spy_vfs.zName = "spy";
  spy_vfs.xOpen = spy_open;
  PICKET_CHECK(sqlite3_vfs_register(&spy_vfs, 1) == SQLITE_OK);
}

DiskSpy::~DiskSpy() {
  sqlite3_vfs_unregister(&spy_vfs);
  sqlite3_vfs_register(real_vfs, 1);
  spy = nullptr;
}

void copy_database(const std::string& from_dir, const std::string& to_dir) {
  for (const char* name : {"/picket.db", "/picket.db-wal"})
    std::filesystem::copy_file(from_dir + name, to_dir + name,
                               std::filesystem::copy_options::overwrite_existing);
}

std::string run_sql(const std::string& data_dir, const std::string& statements) {
  const auto add_row = [](void* text, int count, char** values, char** /*names*/) {
    for (int i = 0; i < count; ++i)
      static_cast<std::string*>(text)->append(values[i] ? values[i] : "").append(i + 1 < count ? "|" : "\n");
    return 0;
  };
  sqlite3* connection = nullptr;
  std::string rows;
  const bool ran = sqlite3_open((data_dir + "/picket.db").c_str(), &connection) == SQLITE_OK &&
                   sqlite3_exec(connection, statements.c_str(), add_row, &rows, nullptr) == SQLITE_OK;
  const Error error{sqlite3_errmsg(connection)};
  sqlite3_close(connection);
  if (!ran) unexpected_fault(error);
  return rows;
}

Record record(const std::string& name, const std::string& body) {
  return {{RecordKind("Thing"), name}, body};
}

Batch put(const std::string& name, const std::string& body) { return {.puts = {record(name, body)}}; }

void unexpected_fault(const Error& error) { throw std::runtime_error(error.message); }

}  // namespace picket::store
