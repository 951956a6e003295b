#include "platform/volumes/resolv_conf.h"

#include <gtest/gtest.h>

namespace picket::platform {
namespace {

TEST(ResolvConf, ThePodsSettingsFollowTheNodesAndItsOptionsWin) {
  const char* nodes =
      "# Generated\ndomain old.test\nsearch a.test b.test ; two\nnameserver\t192.0.2.1\n"
      "options ndots:5 rotate\n";
  EXPECT_EQ(
      resolv_conf_of({true, {"192.0.2.1", "192.0.2.9"}, {"b.test", "c.test"}, {"ndots:1"}}, nodes),
      "search a.test b.test c.test\nnameserver 192.0.2.1\nnameserver 192.0.2.9\noptions rotate ndots:1\n");
  EXPECT_EQ(resolv_conf_of({false, {"192.0.2.9"}}, nodes), "nameserver 192.0.2.9\n");
}

TEST(ResolvConf, TheNodesLaterServersGiveWayToThePods) {
  const char* nodes = "nameserver 192.0.2.1\nnameserver 192.0.2.2\nnameserver 192.0.2.3\n";
  EXPECT_EQ(resolv_conf_of({true, {"192.0.2.7", "192.0.2.8", "192.0.2.9"}}, nodes),
            "nameserver 192.0.2.1\nnameserver 192.0.2.7\nnameserver 192.0.2.8\n");
  EXPECT_EQ(resolv_conf_of({}, nodes), nodes);
}

}  // namespace
}  // namespace picket::platform
