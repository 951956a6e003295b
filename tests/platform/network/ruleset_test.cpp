#include "platform/network/ruleset.h"

#include <gmock/gmock.h>
#include <sched.h>

#include <algorithm>
#include <random>

#include "base/text.h"
#include "platform/linux/external_tool.h"
#include "platform/linux/namespaces.h"
#include "platform/network/diagnosis.h"
#include "platform/network/netfilter.h"

namespace picket::platform {
namespace {

const TableLayout kLayout{
    {.own = {{}, {{Ipv4::of(10, 244, 0, 0), 24}}}, .services = {Ipv4::of(10, 96, 0, 0), 16}}, "tunnel"};

RuleGroup service_at(std::uint32_t number, std::uint8_t backend) {
  return {{{{Frontend::Exposure::kMesh, kLayout.topology.services.at(number), {PortNumber(80)}},
            {{{Ipv4::of(10, 244, 1, backend), PortNumber(80), Backend::Place::kRemotePod}}}}}};
}

TEST(Ruleset, AChangeIsTheSameScriptAmongTenServicesAndAmongAThousand) {
  const auto script_among = [](std::uint32_t services) {
    Ruleset rules("t");
    for (std::uint32_t number = 1; number <= services; ++number)
      rules.set(RuleGroupName(std::to_string(number)), service_at(number, 2));
    rules.take_all(kLayout);
    rules.set(RuleGroupName("7"), service_at(7, 3));
    rules.set(RuleGroupName("8"), service_at(8, 2));
    return rules.take_changes().text;
  };
  EXPECT_THAT(script_among(10), testing::HasSubstr("10.244.1.3"));
  EXPECT_EQ(script_among(10), script_among(1000));
}

// Groups that often share frontends and backends. Only the first two have fences, of different pods.
RuleGroup random_group(std::mt19937& random, std::uint8_t number) {
  const auto below = [&](unsigned limit) { return static_cast<std::uint8_t>(random() % limit); };
  RuleGroup group;
  for (int count = below(3); count > 0; --count) {
    const auto exposure = static_cast<Frontend::Exposure>(below(4));
    const Ipv4 address = exposure == Frontend::Exposure::kNode ? Ipv4() : Ipv4::of(10, 96, 0, below(2));
    Balancer balancer{.affinity = std::chrono::seconds(below(3))};
    for (std::uint8_t last = 2; last < 6; ++last) {
      if (below(2) == 0)
        balancer.backends.push_back(
            {Ipv4::of(10, 244, 0, last), PortNumber(80), static_cast<Backend::Place>(last % 4)});
    }
    if (below(4) == 0) balancer.sources = {{Ipv4::of(192, 0, 2, 0), 24}, {Ipv4::of(192, 0, 2, 8), 29}};
    group.frontends[{exposure, address, {PortNumber(80), static_cast<Transport>(below(2))}}] = balancer;
  }
  if (number < 2 && below(2) == 0)
    group.fence = {{Ipv4::of(10, 244, number, below(3))},
                   {Ipv4::of(10, 244, 9, below(3)), Ipv4::of(10, 244, 9, below(3))}};
  return group;
}

// In no order, and without the chains that pick a backend, which stay once they are made.
std::multiset<std::string> words_of_table() {
  std::string text = run_tool({.argv = {"nft", "list", "ruleset"}, .directory = "/"}).value();
  std::multiset<std::string> words;
  bool skipping = false;
  for (const std::string_view line : split(text, '\n')) {
    skipping = trim(line).starts_with("chain") ? line.find("-one-of-") != line.npos : skipping;
    for (std::string_view word : split(trim(line), ' ')) {
      if (word.ends_with(',')) word.remove_suffix(1);
      if (!skipping && word != "}" && !word.empty()) words.emplace(word);
    }
  }
  return words;
}

TEST(Ruleset, AnyRunOfChangesLeavesTheKernelWithWhatAWholeScriptWould) {
  if (const Result<> tried = try_network(); !tried) GTEST_SKIP() << tried.error().message;
  const Result<> played = make_namespace(CLONE_NEWNET, "", []() -> Result<> {
    std::mt19937 random(1);
    Ruleset rules("t");
    PICKET_TRY(run_nft(rules.take_all(kLayout).text));
    for (int step = 1; step <= 120; ++step) {
      for (int changes = 0; changes <= step % 3; ++changes) {
        const auto number = static_cast<std::uint8_t>(random() % 5);
        rules.set(RuleGroupName(fmt::format("group-{}", number)), random_group(random, number));
      }
      PICKET_TRY(run_nft(rules.take_changes().text));
      if (step % 20 != 0) continue;
      const std::multiset<std::string> stepwise = words_of_table();
      PICKET_TRY(run_nft(rules.take_all(kLayout).text));
      EXPECT_EQ(stepwise, words_of_table()) << "at step " << step;
    }
    return {};
  });
  EXPECT_TRUE(played) << played.error().message;
}

TEST(Firewalls, UfwAndFirewalldAreNamedUntilTheyHaveARuleForPicketsLinks) {
  const auto names = [](const std::string& iptables, const std::string& nft) {
    std::vector<std::string> found;
    for (const Firewall& each : blocking_firewalls(iptables, nft)) found.push_back(each.name);
    return found;
  };
  const std::string ufw = "-P INPUT DROP\n-P FORWARD DROP\n-N ufw-user-forward\n";
  EXPECT_THAT(
      names(ufw,
            "table ip filter {\n\tchain INPUT {\n\t\ttype filter hook input priority filter; policy drop;\n"),
      testing::ElementsAre("ufw"));
  EXPECT_THAT(
      names(ufw + "-A ufw-user-forward -i picket+ -j ACCEPT\n-A ufw-user-forward -o picket+ -j ACCEPT\n", ""),
      testing::IsEmpty());
  const std::string firewalld = "table ip picket-1 {\n\tiifname \"picket*\"\n}\ntable inet firewalld {\n";
  EXPECT_THAT(names("", firewalld), testing::ElementsAre("firewalld"));
  EXPECT_THAT(names("", firewalld + "\tiifname \"picket*\" goto filter_IN_trusted\n"), testing::IsEmpty());
}

}  // namespace
}  // namespace picket::platform
