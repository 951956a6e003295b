// Debian's SQLite registers full-text search and R*Trees on every connection. With these in their place, the
// linker leaves them out.
#include <sqlite3.h>

extern "C" {
int sqlite3Fts3Init(sqlite3* /*connection*/) { return SQLITE_OK; }
int sqlite3Fts5Init(sqlite3* /*connection*/) { return SQLITE_OK; }
int sqlite3RtreeInit(sqlite3* /*connection*/) { return SQLITE_OK; }
}
