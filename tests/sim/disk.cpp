#include "tests/sim/disk.h"

#include <sqlite3.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>

#include "base/check.h"

namespace picket::sim {

struct Disk::File {
  struct Range {
    std::size_t offset;
    std::size_t size;
  };

  std::string cached;
  std::string stored;
  std::vector<Range> unsynced;
  std::deque<std::string> shared_memory;
  int handles = 0;

  void store(Range range) {
    if (range.offset + range.size > cached.size()) return;
    stored.resize(std::max(stored.size(), range.offset + range.size));
    cached.copy(stored.data() + range.offset, range.size, range.offset);
  }
};

namespace {

std::map<std::string, Disk*, std::less<>> mounted;

struct Handle : sqlite3_file {
  Disk* disk;
  std::shared_ptr<Disk::File> file;
};

Handle& handle(sqlite3_file* file) { return *static_cast<Handle*>(file); }
Disk& disk_of(std::string_view path) { return *mounted.find(path.substr(0, path.rfind('/')))->second; }

int close_file(sqlite3_file* file) {
  if (--handle(file).file->handles == 0) handle(file).file->shared_memory.clear();
  std::destroy_at(&handle(file).file);
  return SQLITE_OK;
}

int read_file(sqlite3_file* file, void* into, int size, sqlite3_int64 offset) {
  const std::string& bytes = handle(file).file->cached;
  const std::size_t read =
      bytes.copy(static_cast<char*>(into), size, std::min<std::size_t>(offset, bytes.size()));
  std::memset(static_cast<char*>(into) + read, 0, size - read);
  return std::cmp_equal(read, size) ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

int map_shared_memory(sqlite3_file* file, int region, int size, int extend, void volatile** memory) {
  std::deque<std::string>& regions = handle(file).file->shared_memory;
  while (extend != 0 && std::ssize(regions) <= region) regions.emplace_back(size, '\0');
  *memory = region < std::ssize(regions) ? regions[region].data() : nullptr;
  return SQLITE_OK;
}

// No two transactions overlap, so the one lock that matters is that which tells a connection it is the last.
const sqlite3_io_methods kFileMethods = {
    .iVersion = 2,
    .xClose = close_file,
    .xRead = read_file,
    .xWrite =
        [](sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
          return handle(file).disk->write(*handle(file).file,
                                          std::string_view(static_cast<const char*>(bytes), size), offset);
        },
    .xTruncate = [](sqlite3_file* file,
                    sqlite3_int64 size) { return handle(file).disk->truncate(*handle(file).file, size); },
    .xSync = [](sqlite3_file* file, int) { return handle(file).disk->sync(*handle(file).file); },
    .xFileSize =
        [](sqlite3_file* file, sqlite3_int64* size) {
          *size = std::ssize(handle(file).file->cached);
          return SQLITE_OK;
        },
    .xLock =
        [](sqlite3_file* file, int lock) {
          return lock == SQLITE_LOCK_EXCLUSIVE && handle(file).file->handles > 1 ? SQLITE_BUSY : SQLITE_OK;
        },
    .xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xCheckReservedLock =
        [](sqlite3_file*, int* reserved) {
          *reserved = 0;
          return SQLITE_OK;
        },
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return 4096; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
    .xShmMap = map_shared_memory,
    .xShmLock = [](sqlite3_file*, int, int, int) { return SQLITE_OK; },
    .xShmBarrier = [](sqlite3_file*) {},
    .xShmUnmap = [](sqlite3_file*, int) { return SQLITE_OK; },
};

int open_file(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* into, int flags, int* opened_with) {
  PICKET_CHECK(path != nullptr);  // No run is large enough to need a temporary file.
  Disk& disk = disk_of(path);
  std::shared_ptr<Disk::File>& file = disk.files[path];
  if (!file) file = std::make_shared<Disk::File>();
  ++file->handles;
  new (into) Handle{{&kFileMethods}, &disk, file};
  if (opened_with != nullptr) *opened_with = flags;
  return SQLITE_OK;
}

void install_file_system() {
  static sqlite3_vfs vfs;
  if (vfs.zName != nullptr) return;
  sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  vfs = *sqlite3_vfs_find(nullptr);
  vfs.zName = "simulated";
  vfs.szOsFile = sizeof(Handle);
  vfs.xOpen = open_file;
  vfs.xDelete = [](sqlite3_vfs*, const char* path, int) {
    if (disk_of(path).dead) return SQLITE_IOERR_DELETE;
    disk_of(path).files.erase(path);
    return SQLITE_OK;
  };
  vfs.xAccess = [](sqlite3_vfs*, const char* path, int, int* exists) {
    *exists = disk_of(path).files.contains(path) ? 1 : 0;
    return SQLITE_OK;
  };
  vfs.xFullPathname = [](sqlite3_vfs*, const char* path, int size, char* full) {
    sqlite3_snprintf(size, full, "%s", path);
    return SQLITE_OK;
  };
  vfs.xSleep = [](sqlite3_vfs*, int microseconds) { return microseconds; };
  PICKET_CHECK(sqlite3_vfs_register(&vfs, 1) == SQLITE_OK);
}

}  // namespace

Disk::Disk(Scene& scene, std::string directory) : scene_(scene), directory_(std::move(directory)) {
  install_file_system();
  mounted[directory_] = this;
}

Disk::~Disk() { mounted.erase(directory_); }

bool Disk::fails_now() {
  if (fuse == 1) dead = true;
  if (fuse > 0) --fuse;
  return dead;
}

int Disk::write(File& file, std::string_view bytes, std::size_t offset) {
  if (fails_now()) return SQLITE_IOERR_WRITE;
  if (offset + bytes.size() > file.cached.size()) {
    if (full) {
      was_ever_full = true;
      scene_.saw(Sight::kFullDisk);
      return SQLITE_FULL;
    }
    file.cached.resize(offset + bytes.size());
  }
  bytes.copy(file.cached.data() + offset, bytes.size());
  file.unsynced.push_back({offset, bytes.size()});
  return SQLITE_OK;
}

int Disk::sync(File& file) {
  // As on ext4, a sync that fails leaves its writes in the cache, where no later sync finds them.
  if (!dead && fuse == 1) file.unsynced.clear();
  if (fails_now()) return SQLITE_IOERR_FSYNC;
  ++syncs_;
  if (lies) return SQLITE_OK;
  for (const File::Range range : file.unsynced) file.store(range);
  file.unsynced.clear();
  return SQLITE_OK;
}

int Disk::truncate(File& file, std::size_t size) {
  if (fails_now()) return SQLITE_IOERR_TRUNCATE;
  file.cached.resize(size);
  file.stored.resize(std::min(size, file.stored.size()));
  return SQLITE_OK;
}

void Disk::lose_power() {
  bool lost = false;
  for (const auto& [path, file] : files) {
    const bool keeps_some = !lies && scene_.one_in(2);
    for (const File::Range range : std::exchange(file->unsynced, {})) {
      if (keeps_some) file->store({range.offset, scene_.one_in(8) ? scene_.below(range.size) : range.size});
    }
    lost |= file->cached != file->stored;
    file->cached = file->stored;
  }
  if (lost) scene_.saw(Sight::kUnsyncedLoss);
}

Duration Disk::take_time_spent() {
  if (syncs_ == 0) return Duration(0);
  return std::max(std::exchange(syncs_, 0) * sync_takes, stalled_until - scene_.now());
}

}  // namespace picket::sim
