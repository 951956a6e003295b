#include <gmock/gmock.h>
#include <sys/sysmacros.h>

#include <csignal>

#include "platform/monitor/protocol.h"
#include "platform/oci/config.h"

namespace picket::platform::oci {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ContainerSpec in_image(ImageConfig config) { return {.image = ImageSpec{.config = std::move(config)}}; }

std::string who(const char* user) {
  const Accounts accounts{"broken\nroot:x:0:0\napp:x:12:23::/:/bin/sh\r\n",
                          "staff:x:50:other,app\nlate:x:9:\n"};
  const Result<Identity> found = identity_of(in_image({.user = user}), accounts);
  if (!found) return found.error().message;
  std::string text = fmt::format("{}:{}", found->user, found->group);
  for (const GroupId group : found->more_groups) text += fmt::format(" {}", group);
  return text;
}

TEST(Oci, ACommandDropsAllOfTheImagesAndArgsOnlyItsDefaults) {
  ContainerSpec spec = in_image({.entrypoint = {"entry"}, .command = {"usual"}});
  spec.only_args = true;
  EXPECT_THAT(arguments_of(spec), ElementsAre("entry", "usual"));
  spec.argv = {"mine"};
  EXPECT_THAT(arguments_of(spec), ElementsAre("entry", "mine"));
  spec.only_args = false;
  EXPECT_THAT(arguments_of(spec), ElementsAre("mine"));
}

TEST(Oci, UsersAreNamesOrNumbers) {
  EXPECT_EQ(who(""), "0:0 0");
  EXPECT_EQ(who("app"), "12:23 23 50");
  EXPECT_EQ(who("12:late"), "12:9 9 50");
  EXPECT_EQ(who("77"), "77:0 0");
  EXPECT_THAT(who("ghost"), HasSubstr("not in its /etc/passwd"));
  EXPECT_THAT(who("4294967295"), HasSubstr("not in its /etc/passwd"));
  EXPECT_THAT(who("app:ghost"), HasSubstr("not in its /etc/group"));
}

TEST(Oci, StopSignals) {
  const auto number = [](const char* name) { return stop_signal_of(in_image({.stop_signal = name})); };
  EXPECT_EQ(number(""), SIGTERM);
  EXPECT_EQ(number("SIGQUIT"), SIGQUIT);
  EXPECT_EQ(number("2"), SIGINT);
  EXPECT_EQ(number("SIGRTMIN+3"), SIGRTMIN + 3);
}

TEST(Oci, DeviceEditsReachTheRuntimeByWayOfTheMonitor) {
  ContainerSpec sent = in_image({.env = {"A=image", "B=image"}});
  sent.env = {"B=pod"};
  sent.devices = {.nodes = {{"/dev/a", "/dev/b", DeviceType::kBlock, makedev(60, 300), "r", 0640, 5}},
                  .mounts = {{"/lib/a", "/lib/b", "", {"ro"}}},
                  .env = {"A=device", "B=device"},
                  .hooks = {{"createContainer", "/bin/hook", {"hook", "x"}, {}, Duration(1500)}},
                  .groups = {44}};
  const ContainerSpec spec = decode_launch(encode(Launch{.containers = {sent}})).value().containers.at(0);
  EXPECT_EQ(spec.devices, sent.devices);
  EXPECT_EQ(spec.image, sent.image);
  const std::string json =
      config_json(spec, {}, {.mounts = spec.devices.mounts, .devices = spec.devices.nodes}).value();
  for (const char* part :
       {R"({"allow":false,"access":"rwm"},{"type":"b","major":60,"minor":300,"allow":true,"access":"r"})",
        R"("path":"/dev/b","fileMode":416,"uid":5,"gid":0)", R"("env":["A=device","B=pod","PATH=)",
        R"({"source":"/lib/a","destination":"/lib/b","type":"bind","options":["bind","ro"]})",
        R"("createContainer":[{"path":"/bin/hook","args":["hook","x"],"env":[],"timeout":2}])",
        R"("additionalGids":[44])"}) {
    EXPECT_THAT(json, HasSubstr(part));
  }
}

TEST(Oci, BytesThatJsonCannotCarryAreRefusedAndNotChanged) {
  EXPECT_THAT(process_json(in_image({.env = {"KEY=\xff"}}), {}).error().message, HasSubstr("UTF-8"));
}

}  // namespace
}  // namespace picket::platform::oci
