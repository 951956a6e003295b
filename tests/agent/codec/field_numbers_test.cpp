#include <gtest/gtest.h>

#include <fstream>
#include <regex>
#include <set>
#include <sstream>

#include "agent/cluster/records.h"
#include "agent/protocol/reply.h"
#include "base/text.h"
#include "platform/dns/protocol.h"
#include "platform/monitor/protocol.h"
#include "tests/agent/support/wire_schema.h"

// Stored records, older peers and older monitors all rely on field numbers. field_numbers.txt lists every one
// that has been used, a line each: MESSAGE NUMBER NAME TYPE. Lines are only ever added to it. A type or a
// member may be renamed in the code with no change to the list, but for the types that `current_schema`
// names.
namespace picket::agent {
namespace {

constexpr const char* kListPath = PICKET_TESTS_DIR "/agent/codec/field_numbers.txt";

template <class... Responses>
void add_replies(WireSchema& schema, const std::variant<Responses...>& /*any*/) {
  (schema.add_root_value("ReplyWith" + short_type_name<Responses>(), AnyReply{.response = Responses()}), ...);
}

template <class... Types>
void add_roots(WireSchema& schema) {
  (schema.add_root(short_type_name<Types>(), Types()), ...);
}

// The store's messages are generated from a .proto file.
void add_proto_file(WireSchema& schema, const std::string& path) {
  const std::regex opening(R"(^message (\w+))");
  const std::regex field(R"(^ +(repeated )?(\w+) (\w+) = (\d+);)");
  std::ifstream file(path);
  ASSERT_TRUE(file) << path;
  std::string message;
  for (std::string line; std::getline(file, line);) {
    std::smatch match;
    if (std::regex_search(line, match, opening))
      message = schema.roots["raft." + match.str(1)] = "raft." + match.str(1);
    if (!std::regex_search(line, match, field)) continue;
    const bool is_message = std::isupper(match.str(2).front()) != 0;
    schema.add_field(
        message, std::stoi(match.str(4)),
        {match.str(3), match[1].matched, (is_message ? "raft." : "") + match.str(2), is_message});
  }
}

WireSchema current_schema() {
  WireSchema schema;
  schema.add_root("Frame", Frame());
  schema.add_root("Object", ObjectAsVariant());
  add_replies(schema, AnyResponse());
  add_roots<Hello, Credential, Counters, Authority, Member, AppliedWrites, Identity, KnownPeers, Fence,
            LastStart, sched::PeerList, PodRecord, sched::MeshNetwork, sched::ServiceRoutes>(schema);
  add_roots<platform::Launch, platform::Command, platform::Record, platform::Exit, platform::NameServerPorts,
            platform::NameServerCommand>(schema);
  schema.add_root("MonitorReport", platform::Report());
  add_proto_file(schema, "store/raft.proto");
  return schema;
}

TEST(FieldNumbers, AreUniqueAndAsListed) {
  std::ifstream list(kListPath);
  ASSERT_TRUE(list) << kListPath;
  const SchemaChanges changes = compare(current_schema(), list);
  EXPECT_EQ(join(changes.broken, "\n"), "");
  EXPECT_TRUE(changes.unlisted.empty()) << "add these lines to " << kListPath << ":\n"
                                        << join(changes.unlisted, "\n");
}

template <int kFirst, int kSecond, class Third = std::string>
struct Renumbered {
  std::string first;
  std::string second;
  Third third;

  static void fields(auto& self, auto& visit) {
    visit.internal(kFirst, self.first);
    visit.internal(kSecond, self.second);
    visit.internal(3, self.third);
  }
};

template <class Message>
SchemaChanges changes_in() {
  WireSchema schema;
  schema.add_root("S", Message());
  std::istringstream list("S 1 first bytes\nS 2 old_name bytes\nS 3 third bytes\n");
  return compare(schema, list);
}

TEST(FieldNumbers, TheCheckAllowsARenameAndCatchesEveryOtherChange) {
  using Lines = std::vector<std::string>;
  EXPECT_EQ((changes_in<Renumbered<1, 2>>().broken), Lines());
  EXPECT_EQ((changes_in<Renumbered<2, 1>>().broken), Lines{"S 1 first: now has the number 2"});
  EXPECT_EQ((changes_in<Renumbered<1, 2, int>>().broken), Lines{"S 3 third: was bytes, and is varint"});
  EXPECT_EQ((changes_in<Renumbered<1, 4>>().broken), Lines{"S 2 old_name: is gone"});
  EXPECT_EQ((changes_in<Renumbered<1, 4>>().unlisted), Lines{"S 4 second bytes"});
  EXPECT_EQ((changes_in<Renumbered<1, 1>>().broken.at(0)), "first and second share the number 1");
}

}  // namespace
}  // namespace picket::agent
