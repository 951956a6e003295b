#include "platform/probes/probe_connection.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <array>

#include "tests/platform/rig.h"

namespace picket::platform {
namespace {

class HttpProbe : public testing::Test {
 protected:
  void listen_on(const char* host) {
    listener = Fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {inet_addr(host)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    ASSERT_TRUE(bind(listener.get(), generic, size) == 0 && listen(listener.get(), 1) == 0 &&
                getsockname(listener.get(), generic, &size) == 0);
    target.port = PortNumber(ntohs(address.sin_port));
  }

  void SetUp() override { listen_on("127.0.0.1"); }

  // Gives each request the next answer, and the last one again when they run out.
  std::string verdict_on(const std::vector<std::string>& answers) {
    requests.clear();
    ProbeConnection exchange = ProbeConnection::open(target).value();
    std::optional<Result<>> outcome;
    Fd server;
    EXPECT_TRUE(eventually([&] {
      if (!server) server = Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
      std::array<char, 1024> request;
      if (const ssize_t size = read(server.get(), request.data(), request.size()); size > 0) {
        const std::string& answer = answers[std::min(requests.size(), answers.size() - 1)];
        requests.emplace_back(request.data(), size);
        EXPECT_EQ(write(server.get(), answer.data(), answer.size()), std::ssize(answer));
        server = {};
      }
      return (outcome = exchange.advance()).has_value();
    }));
    return outcome.value() ? "passed" : outcome->error().message;
  }

  static std::string moved_to(const std::string& location) {
    return fmt::format("HTTP/1.1 302 Found\r\nLOCATION: {}\r\nContent-Length: 0\r\n\r\n", location);
  }

  const std::string fine = "HTTP/1.1 200 OK\r\n\r\n";
  const std::string broken = "HTTP/1.1 503 Busy\r\n\r\n";
  Fd listener;
  Connect target{"127.0.0.1", {}, HttpGet{.target = "/a/b?c", .host = "app"}};
  std::vector<std::string> requests;
};

TEST_F(HttpProbe, AProbePassesOnAWholeAnswerFrom200To399) {
  EXPECT_EQ(verdict_on({"HTTP/1.0 200 OK\r\n\r\n" + std::string(12'000, 'x')}), "passed");
  EXPECT_EQ(verdict_on({"HTTP/1.1 399\r\n\r\n"}), "passed");
  EXPECT_EQ(verdict_on({"HTTP/1.1 103 Early Hints\r\n\r\n" + fine}), "passed");
  EXPECT_EQ(verdict_on({"HTTP/1.1 400 Bad Request\r\n\r\n"}), "HTTP status 400");
  EXPECT_EQ(verdict_on({"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"}), "the answer was cut short");
  EXPECT_EQ(verdict_on({"SSH-2.0-OpenSSH_9.2\r\n"}), "the answer is not HTTP");
  EXPECT_EQ(verdict_on({""}), "the server hung up without an answer");
}

TEST_F(HttpProbe, AHookPassesOnAnyStatus) {
  target.request->any_status = true;
  EXPECT_EQ(verdict_on({broken}), "passed");
  EXPECT_EQ(verdict_on({""}), "the server hung up without an answer");
}

TEST_F(HttpProbe, ARedirectIsFollowedOnTheSameHostOnly) {
  using testing::StartsWith;
  const std::string own = fmt::format("127.0.0.1:{}", target.port);
  EXPECT_EQ(verdict_on({moved_to("d/"), moved_to("../e?f#g"), moved_to("http://" + own + "/h"), broken}),
            "HTTP status 503");
  EXPECT_THAT(requests, testing::ElementsAre(StartsWith("GET /a/b?c HTTP/1.1\r\nHost: app\r\n"),
                                             StartsWith("GET /a/d/ HTTP/1.1\r\nHost: app\r\n"),
                                             StartsWith("GET /a/e?f HTTP/1.1\r\n"),
                                             StartsWith("GET /h HTTP/1.1\r\nHost: " + own)));
  EXPECT_EQ(verdict_on({moved_to("/ok"), fine}), "passed");
  EXPECT_EQ(verdict_on({moved_to(fmt::format("//127.0.0.2:{}/", target.port)), broken}), "passed");
  EXPECT_EQ(verdict_on({moved_to("/again")}), "stopped after 10 redirects");
  EXPECT_EQ(requests.size(), 10U);
}

TEST_F(HttpProbe, TheFallbackAddressIsTriedWhenTheFirstRefuses) {
  listen_on("127.0.0.2");
  EXPECT_THAT(verdict_on({fine}), testing::HasSubstr("refused"));
  target.fallback_address = "127.0.0.2";
  target.request->host.clear();
  EXPECT_EQ(verdict_on({fine}), "passed");
  EXPECT_THAT(requests.at(0), testing::HasSubstr("Host: 127.0.0.2:"));
}

}  // namespace
}  // namespace picket::platform
