#include "platform/images/reference.h"

#include <gtest/gtest.h>

#include "platform/images/registry_auth.h"

namespace picket::platform {
namespace {

TEST(ImageNames, AreFilledInAsDockerDoes) {
  const std::string digest = "sha256:" + std::string(64, 'a');
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"busybox", "docker.io/library/busybox:latest"},
      {"index.docker.io/busybox:1.36", "docker.io/library/busybox:1.36"},
      {"lab/app", "docker.io/lab/app:latest"},
      {"localhost/app", "localhost/app:latest"},
      {"10.0.0.1:5000/a/b-c_d:V1", "10.0.0.1:5000/a/b-c_d:V1"},
      {"dir:5000", "docker.io/library/dir:5000"},
      {"app:1@" + digest, "docker.io/library/app@" + digest}};
  for (const auto& [written, whole] : cases)
    EXPECT_EQ(ImageReference::parse(written).value().name().text, whole);
}

TEST(ImageNames, NameNoTransportFileOrFlag) {
  for (const char* written : {"", "oci:/srv/image", "dir:/etc", "docker://busybox", "/srv/app", "./app",
                              "../app", "a/../b", "--help", "-x.y/app", "App", "app:", "app:-x",
                              "app@sha256:12", "a b", "a.b/", "a.b:99999/app", "a//b"}) {
    EXPECT_FALSE(ImageReference::parse(written)) << written;
  }
}

TEST(ImageLogins, AreChosenAsTheKubeletDoesWithTheMostSpecificFirst) {
  const auto chosen = [](const char* image) {
    const std::string file =
        R"({"auths": {"https://index.docker.io/v1/": {"auth": "hub"}, "*.a.test": {"auth": "any"},
        "r.a.test": {"auth": "host"}, "r.a.test/team": {"auth": "team"}, "r.a.test:5000": {"auth": "port"}}})";
    std::string auths;
    for (const RegistryLogin& login : logins_for(ImageReference::parse(image).value(), {file}))
      auths += login.auth + ' ';
    return auths;
  };
  EXPECT_EQ(chosen("busybox"), "hub ");
  EXPECT_EQ(chosen("r.a.test/team/app"), "team host any ");
  EXPECT_EQ(chosen("r.a.test/other/app"), "host any ");
  EXPECT_EQ(chosen("r.a.test:5000/app"), "port ");
  EXPECT_EQ(chosen("x.r.a.test/app"), "");
}

}  // namespace
}  // namespace picket::platform
