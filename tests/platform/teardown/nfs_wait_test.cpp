#include "platform/teardown/nfs_wait.h"

#include <gtest/gtest.h>

namespace picket::platform {
namespace {

TEST(NfsWait, IsToldFromADiskByTheStack) {
  const std::string pages = "[<0>] folio_wait_bit_common+0x150/0x3b0\n[<0>] folio_wait_writeback+0x38/0xa0\n";
  EXPECT_TRUE(is_nfs_wait("folio_wait_bit_common", pages + "[<0>] nfs_wb_all+0x28/0x160 [nfs]\n"));
  EXPECT_FALSE(is_nfs_wait("folio_wait_bit_common", pages + "[<0>] ext4_sync_file+0xa0/0x350 [ext4]\n"));
  EXPECT_TRUE(is_nfs_wait("rpc_wait_bit_killable", ""));
  EXPECT_FALSE(is_nfs_wait("", ""));
}

TEST(NfsWait, NamesEachExportOnce) {
  const std::vector<std::string> exports = nfs_exports_in(
      "30 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
      "90 30 0:50 / /stage rw,nosuid - nfs4 nas:/export rw,vers=4.2\n"
      "91 30 0:50 / /data rw,nosuid master:3 - nfs4 nas:/export rw,vers=4.2\n"
      "92 30 0:51 / /old rw - nfs [::1]:/old rw,vers=3\n"
      "93 30 0:52 / /proc/fs/nfsd rw - nfsd nfsd rw\n");
  EXPECT_EQ(exports, (std::vector<std::string>{"nas:/export", "[::1]:/old"}));
}

}  // namespace
}  // namespace picket::platform
