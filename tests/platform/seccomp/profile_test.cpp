#include "platform/seccomp/profile.h"

#include <gmock/gmock.h>

namespace picket::platform {
namespace {

std::vector<std::string> calls_in(const SeccompProfile& profile) {
  std::vector<std::string> calls;
  for (const SeccompRule& rule : profile.rules)
    calls.insert(calls.end(), rule.calls.begin(), rule.calls.end());
  return calls;
}

TEST(SeccompProfile, KeepsTheRulesForThisArchitectureAndTheContainersCapabilities) {
  const char* json = R"({"defaultAction": "SCMP_ACT_ERRNO", "defaultErrnoRet": 38, "syscalls": [
      {"names": ["always"], "action": "SCMP_ACT_ALLOW", "args": null, "includes": {}},
      {"names": ["here"], "action": "SCMP_ACT_ALLOW", "includes": {"arches": ["amd64", "arm", "arm64"]}},
      {"names": ["elsewhere"], "action": "SCMP_ACT_ALLOW", "includes": {"arches": ["s390x"]}},
      {"names": ["with"], "action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_SYS_TIME"]}},
      {"names": ["without"], "action": "SCMP_ACT_ERRNO", "excludes": {"caps": ["CAP_SYS_TIME"]}}]})";
  const SeccompProfile plain = parse_seccomp_profile(json, {}).value();
  EXPECT_EQ(plain.otherwise.error, 38U);
  EXPECT_THAT(calls_in(plain), testing::ElementsAre("always", "here", "without"));
  EXPECT_THAT(calls_in(parse_seccomp_profile(json, capabilities_named("SYS_TIME").value()).value()),
              testing::ElementsAre("always", "here", "with"));
}

TEST(SeccompProfile, ADamagedFileIsAFaultAndNoEmptyProfile) {
  for (const char* json :
       {"", "{}", "[]", R"({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": 1}]})"})
    EXPECT_THAT(parse_seccomp_profile(json, {}).error().message, testing::HasSubstr("not a seccomp profile"));
}

}  // namespace
}  // namespace picket::platform
