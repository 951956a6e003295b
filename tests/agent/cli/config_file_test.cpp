#include "agent/cli/admin/config_file.h"

#include <sys/stat.h>

#include <fstream>

#include "agent/cli/command_line.h"
#include "tests/agent/support/served_api.h"

namespace picket::agent {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string kConfigSecret(32, 'b');
const std::string kConfigToken =
    JoinToken{Fingerprint(std::string(64, 'a')), JoinSecret(kConfigSecret), {"127.0.0.1", 7420}}.text();

class Config : public ServedApi {
 protected:
  [[nodiscard]] std::string saved(const std::string& text) const {
    std::ofstream(directory + "/agent.yaml") << text;
    ::chmod((directory + "/agent.yaml").c_str(), 0600);
    return directory + "/agent.yaml";
  }

  // Standard error, which is empty just when the agent would have started.
  std::string start(const std::string& text, std::vector<std::string> words = {"agent"}) {
    words.insert(words.end(), {"--config", saved(text)});
    testing::internal::CaptureStderr();
    const int status = run_command_line(words, [&](const Options& given) {
      options = given;
      return Result<>();
    });
    std::string said = testing::internal::GetCapturedStderr();
    EXPECT_EQ(status, said.empty() ? 0 : 2) << said;
    return said;
  }

  Options options;
};

TEST_F(Config, TakesEachDeviceOnce) {
  EXPECT_EQ(start("device:\n- a.b/c=/dev/x\n- a.b/c=d.e/f=0:1\ncdi-dir: [/g, /h]\n"), "");
  EXPECT_THAT(options.devices[sched::ResourceName("a.b/c")], ElementsAre("/dev/x", "d.e/f=0:1"));
  EXPECT_THAT(options.cdi_dirs, ElementsAre("/g", "/h"));
  EXPECT_THAT(start("device: /dev/x"), HasSubstr("expected a resource and a device"));
  EXPECT_THAT(start("device: camera=/dev/x"), HasSubstr("expected a resource and a device"));
  EXPECT_THAT(start("device: a.b/c=video0"), HasSubstr("neither an absolute path nor a CDI name"));
  EXPECT_THAT(start("device: a.b/c=/dev/x,/dev/y"), HasSubstr("give one device"));
  EXPECT_THAT(start("device: [a.b/c=/dev/x, a.b/d=/dev/x]"), HasSubstr("already counted in a.b/c"));
}

TEST_F(Config, GivesOneResultHoweverItIsWritten) {
  for (const char* text : {
           "listen: :7420\nnode-name: 10\ncapacity:\n  cpu: 1.5\n  nvidia.com/gpu: 2\nlabel:\n  a: 1.10\n  "
           "b:\n"
           "host-images:\n- ubuntu\n- debian\n",
           "\xef\xbb\xbf---\r\nlisten: ':7420'  # All\r\nnode-name: \"10\"\r\ncapacity: "
           "cpu=1500m,nvidia.com/gpu=2\r\n"
           "label: [a=1.10, b=]\r\nhost-images: ubuntu,debian\r\npeer:\r\n---\r\n",
           R"({"listen": ":7420", "node-name": 10, "capacity": {"cpu": 1.5, "nvidia.com/gpu": "2"},
               "label": {"a": 1.10, "b": ""}, "host-images": ["ubuntu", "debian"]})",
           "<<: {listen: ':7420', node-name: other}\nnode-name: 10\ncapacity: [cpu=1.5, nvidia.com/gpu=2]\n"
           "label: a=1.10,b=\nhost-images: [ubuntu, debian]",
       }) {
    ASSERT_EQ(start(text), "") << text;
    EXPECT_EQ(options.listen.value().text(), "0.0.0.0:7420");
    EXPECT_EQ(options.node_name.text, "10");
    EXPECT_EQ(options.capacity.at(sched::ResourceName("cpu")).milli(), 1500);
    EXPECT_EQ(options.capacity.at(sched::ResourceName("nvidia.com/gpu")).units(), 2);
    EXPECT_EQ(options.labels, (sched::Labels{{"a", "1.10"}, {"b", ""}}));
    EXPECT_THAT(options.host_images, ElementsAre(sched::ImageName("ubuntu"), sched::ImageName("debian")));
  }
}

TEST_F(Config, MayBeEmpty) {
  for (const char* text : {"", "\n", "# listen: :7420\n", "---\n", "{}"}) {
    EXPECT_EQ(start(text), "");
    EXPECT_FALSE(options.listen);
  }
}

TEST_F(Config, LosesToTheCommandLine) {
  const std::string text =
      "socket: /a\nstuck-after: 5s\nnode-timeout: 6s\nlabel: {a: b, c: d}\n"
      "advertise: 127.0.0.1:1\njoin: " +
      kConfigToken;
  ASSERT_EQ(start(text, {"--socket", "/b", "agent", "--stuck-after", "1s", "--label", "a=z", "--listen", ":1",
                         "--join-file", directory + "/absent"}),
            "");
  EXPECT_EQ(options.socket, "/b");
  EXPECT_EQ(options.stuck_after, Duration(1'000));
  EXPECT_EQ(options.node_timeout, Duration(6'000));
  EXPECT_EQ(options.labels, (sched::Labels{{"a", "z"}}));
  EXPECT_FALSE(options.join);

  ASSERT_EQ(start(text, {"agent", "--listen", ":1"}), "");
  EXPECT_EQ(options.socket, "/a");
  EXPECT_EQ(options.join.value().text(), kConfigToken);
  EXPECT_THAT(start("stuck-after: soon", {"agent", "--stuck-after", "1s"}), HasSubstr(":1: stuck-after: "));
}

TEST_F(Config, NamesAMistakeWithItsLineAndFix) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"node_name: a", R"(2: unknown key "node_name"; did you mean "node-name"?)"},
      {"--listen: :1", R"(2: unknown key "--listen"; did you mean "listen"?)"},
      {"config: other.yaml", R"(2: unknown key "config"; the keys are advertise, )"},
      {"help: true", R"(2: unknown key "help")"},
      {"listen: 7420", R"(2: listen: "7420" has no port: write HOST:PORT)"},
      {"listen: [a:1, b:2]", "2: listen: expected HOST:PORT, not a list"},
      {"listen: :1\nlisten: :2", R"(3: duplicate key "listen", first on line 2)"},
      {"listen:7420", "2: expected lines like `node-name: a`"},
      {"join:", "2: join: give a value, or remove the line"},
      {"join-file: x\njoin: y", "2: give join-file or join, not both"},
      {"advertise: a:1", "2: advertise needs listen"},
      {"peer:\n- a:1\n- b", R"(4: peer: "b" has no port)"},
      {"registries: []", "2: registries: name some, or write none"},
      {"peer: {a: 1}", "2: peer: expected HOST:PORT or a list, not a map"},
      {"label:\n- a: b", "3: label: expected lines like `KEY: VALUE`"},
      {"capacity:\n\tcpu: 1", "3: bad YAML: a tab"},
      {"capacity:\n  cpu: 1,5", R"(3: capacity: "1,5" has a comma)"},
      {"capacity:\n  cpu: 1\n  memory: 1gb",
       R"(4: capacity: "1gb" is not a quantity: did you mean 1Gi or 1G?)"},
      {"reserve: cpu=1,memory=400m",
       "2: reserve: memory 400m is in thousandths of a byte; did you mean 400Mi?"},
      {"listen: :1\n---\nnode-name: a", "4: a second document starts here"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(start("# Line 1\n" + text),
                StartsWith(fmt::format("picket: {}/agent.yaml:{}", directory, message)));
  }
}

TEST_F(Config, NeverQuotesAToken) {
  const std::string cut = kConfigToken.substr(0, kConfigToken.find('@'));
  for (const std::string& text :
       {"join: " + cut, "join: [" + kConfigToken + "]", "join:" + kConfigToken, "join: \"" + kConfigToken,
        "token: " + kConfigToken, "join-file: " + kConfigToken, "peer: [" + cut + "]", "node-name: " + cut,
        "label:\n  join: " + kConfigToken, "node-name: a\n  join " + cut, "join " + cut + ": 7420"}) {
    EXPECT_THAT(start(text), AllOf(HasSubstr("agent.yaml:"), Not(HasSubstr(kConfigSecret.substr(0, 8)))))
        << text;
  }
}

TEST_F(Config, TakesFlagsThatItHasNeverHeardOf) {
  CLI::App app;
  CLI::App& verb = *app.add_subcommand("agent");
  bool quiet = false;
  bool loud = true;
  std::string colour;
  verb.add_flag("--quiet", quiet);
  verb.add_flag("--loud", loud);
  option(verb, "-c,--colour", "NAME", "A colour", text_into(colour));
  EXPECT_TRUE(read_config_file(verb, options, saved("quiet: true\nloud: false\ncolour: red")));
  EXPECT_EQ(std::tuple(quiet, loud, colour), std::tuple(true, false, "red"));
  EXPECT_THAT(read_config_file(verb, options, saved("quiet: perhaps")).error().message,
              HasSubstr(":1: quiet: "));
  EXPECT_THAT(read_config_file(verb, options, directory + "/absent").error().message,
              HasSubstr("No such file"));
}

}  // namespace
}  // namespace picket::agent
