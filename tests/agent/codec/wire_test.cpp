#include "base/wire.h"

#include <gtest/gtest.h>

#include "agent/cluster/records.h"
#include "agent/protocol/frames.h"
#include "base/text.h"
#include "sched/kinds/volcano_job/job.h"

namespace picket::agent {
namespace {

using namespace std::string_literals;

enum class Colour : std::uint8_t { kRed };

struct Inner {
  std::int32_t count = 7;
  Unread unread;

  static void fields(auto& self, auto& visit) { visit(1, "count", self.count); }
};

struct Sample {
  std::string text;
  std::vector<std::string> words;
  std::map<std::string, sched::Quantity> amounts;
  std::optional<Inner> inner;
  Colour colour = Colour::kRed;
  Unread unread;

  static void fields(auto& self, auto& visit) {
    visit(1, "text", self.text);
    visit(2, "words", self.words);
    visit(3, "amounts", self.amounts);
    visit(4, "inner", self.inner);
    visit.internal(5, self.colour);
  }
};

TEST(Wire, IsPlainProtobuf) {
  const Sample sample{"hi", {"", "a"}, {{"c", sched::Quantity::from_milli(50)}}, Inner{300}};
  EXPECT_EQ(to_hex(wire::encode(sample)),
            "0a026869"
            "1200"
            "120161"
            "1a080a0163120335306d"
            "220308ac02"
            "2800");
}

TEST(Wire, TellsZeroFromAbsent) {
  EXPECT_EQ(wire::decode<Inner>(wire::encode(Inner{0}))->count, 0);
  EXPECT_EQ(wire::decode<Inner>(wire::encode(Inner{-1}))->count, -1);
  EXPECT_EQ(wire::decode<Inner>("")->count, 7);
}

TEST(Wire, WritesBackWhatANewerReleaseAdded) {
  // Inner has a field 9, the enum a value 4, and Sample a fixed32 field 15.
  Result<Sample> sample = wire::decode<Sample>("\x22\x05\x08\x01\x4a\x01z\x28\x04\x7d\x01\x02\x03\x04"s);
  ASSERT_TRUE(sample);
  sample->inner->count = 2;
  EXPECT_EQ(wire::encode(*sample), "\x22\x05\x08\x02\x4a\x01z\x28\x04\x7d\x01\x02\x03\x04"s);
}

TEST(Wire, RefusesWhatDoesNotFit) {
  EXPECT_FALSE(wire::decode<Sample>("\x0a\x05hi"));               // Cut short.
  EXPECT_FALSE(wire::decode<Sample>("\x08\x01"));                 // A number where text belongs.
  EXPECT_FALSE(wire::decode<Inner>("\x08\x80\x80\x80\x80\x10"));  // Too large for its member.
}

TEST(Wire, AFrameOfANewerReleaseBreaksNoConnection) {
  EXPECT_TRUE(std::holds_alternative<Unrecognized>(decode_frame("\x7a\x00"s).value()));
}

TEST(Wire, ARequestOfANewerReleaseKeepsItsPlaceInTheSession) {
  // Sequence 2 of a session, asking for the 1,000th kind of request.
  const Result<Frame> frame = decode_frame("\x22\x0b\x10\x02\x1a\x07\x22\x05\x1a\x03\xc2\x3e\x00"s);
  const auto& message = std::get<ToLeader>(frame.value());
  EXPECT_EQ(message.sequence, Sequence(2));
  EXPECT_TRUE(std::holds_alternative<Unrecognized>(std::get<ForwardedRequest>(message.body).request));
}

TEST(Wire, PeersNeedAProtocolInCommon) {
  using Version = Hello::Version;
  EXPECT_TRUE(decode_hello(encode_hello({.newest = Version(3), .oldest = Version(1)})));
  const Result<Hello> later = decode_hello(encode_hello({.newest = Version(4), .oldest = Version(3)}));
  EXPECT_TRUE(later.error().message.ends_with("upgrade the older picket"));
}

TEST(Wire, AReplicaInFormatTwoHasNoProtocolInCommonWithAnOlderAgent) {
  const Hello older{.newest = store::kFirstFormat};
  EXPECT_TRUE(check_protocol(older, store::kFirstFormat));
  EXPECT_FALSE(check_protocol(older, store::Format(2)));
  EXPECT_TRUE(check_protocol(Hello{}, store::Format(2)));
}

sched::Pod sample_pod() {
  sched::Pod pod;
  pod.metadata = {
      .name = sched::ObjectName("p"),
      .uid = sched::Uid("u"),
      .owners = {controller_reference(sched::kKindOf<sched::VolcanoJob>, {sched::ObjectName("j")})}};
  pod.status.replica.emplace();
  pod.spec.containers = {{.name = sched::ContainerName("c"), .command = {"sh", ""}}};
  pod.spec.grace = sched::Seconds(0);
  pod.spec.node = sched::NodeName("n1");
  pod.status.task = sched::TaskStatus::kReleasingFailed;
  pod.status.teardown = {.cause = sched::Cause::kTraced, .since = WallTime(Duration(-5)), .remedy = "end 12"};
  return pod;
}

TEST(Wire, NoDamageToAFrameCrashesTheReader) {
  const std::string frame =
      encode_frame(ToLeader{SessionId(1), Sequence(2), ForwardedRequest{.request = Create{sample_pod()}}});
  ASSERT_TRUE(decode_frame(frame));
  for (std::size_t i = 0; i < frame.size(); ++i) {
    EXPECT_FALSE(decode_frame(frame.substr(0, i))) << i;
    std::string damaged = frame;
    damaged[i] = static_cast<char>(~damaged[i]);
    const Result<Frame> decoded = decode_frame(damaged);
    EXPECT_TRUE(!decoded || decode_frame(encode_frame(*decoded))) << i;
  }
}

TEST(Records, APodComesBackWholeAndFillsTheTasksView) {
  const store::Record record = record_of(sample_pod());
  EXPECT_EQ(record.task, (store::TaskColumns{"", "p", "j", "n1", "ReleasingFailed", "Traced: end 12"}));
  const store::Record from_the_future{{store::RecordKind("Widget"), "w"}, "\xff"};
  std::vector<sched::Object> objects;
  ASSERT_TRUE(read_replicated(store::scan_of({record, from_the_future}),
                              [&](sched::Object object) { objects.push_back(std::move(object)); }));
  EXPECT_TRUE(objects == std::vector<sched::Object>{sample_pod()});
}

TEST(Records, ADamagedOneIsNamed) {
  const Result<ReplicatedState> state =
      read_replicated(store::scan_of({{{store::RecordKind("Pod"), "u"}, "\xff"}}));
  ASSERT_FALSE(state);
  EXPECT_TRUE(state.error().message.starts_with("reading the stored Pod u: "));
}

}  // namespace
}  // namespace picket::agent
