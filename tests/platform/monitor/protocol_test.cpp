#include "platform/monitor/protocol.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "base/text.h"
#include "base/wire_fields.h"
#include "platform/state/container_exit.h"

// A monitor outlives an upgrade of its agent, so the bytes in recorded_messages.txt never change. Those named
// released_* are what the binary of release 0.1 sent and saved while it ran a pod, less the record's v1
// cgroups. The others cover every field: protoc encoded the samples below from the .proto file that monitors
// once used.
namespace picket::platform {
namespace {

using namespace std::chrono_literals;

Exit sample_exit() { return {137, 9, "OOMKilled", "out of memory", WallTime(1'700'000'000'123ms)}; }

Record full_record() {
  ContainerRecord container{{"main", Pid(41), WallTime(5ms), sample_exit(), Exit{-1, 0, "Error"}, 3,
                             "held up", ContainerRole::kSidecar, Waiting::kRestart, Health::kStopping,
                             "a probe failed", 4s, OutputCursor(700), OutputCursor(600)},
                            StartTicks(42)};
  ContainerRecord second = container;
  ContainerRecord third = container;
  container.stop_signal_sent = second.losing_output = third.input_part_way = true;
  return {.boot = BootId("boot"),
          .monitor = {Pid(39), StartTicks(40)},
          .cgroup = {{{"/sys/fs/cgroup/a", "/a", true, {"cpu", "pids"}}, {"/sys/fs/cgroup/memory/b", "/b"}}},
          .containers = {container, second, third},
          .warnings = {"one", "two"},
          .started = true,
          .kill_at = Instant(90s),
          .run_limit = RunLimit{Instant(80s), -3ms},
          .deadline_exceeded = true,
          .evicted = "over its limit"};
}

// Zeros that are set, which protoc writes, beside zeros that it leaves out.
Record sparse_record() {
  return {.containers = {{{.name = "main", .started_at = WallTime(), .exit = Exit()}}},
          .kill_at = Instant(),
          .finished = true};
}

ContainerSpec container_in_image() {
  const Connect http{"127.0.0.1", PortNumber(8080), HttpGet{"/up", "app", "A: b\r\n", true}, "10.0.0.1"};
  return {.name = "main",
          .argv = {"run", ""},
          .env = {"A=b"},
          .working_dir = "/work",
          .user = UserId(1000),
          .group = GroupId(0),
          .role = ContainerRole::kInit,
          .non_root = true,
          .mounts = {{"v", "/host", "sub", "/target", true, false, true}, {.volume = "w", .as_user = true}},
          .hostname = "host",
          .program = "$(RUN)",
          .probes = {Probe{RunProgram{{"true"}}, 1s, 2s, 3s, 4, 5, 6s}, Probe{http},
                     Probe{Connect{"::1", PortNumber(22)}}, Pause{0s}, Pause{7s}},
          .confined = true,
          .image = ImageSpec{ImageName("name"),
                             ImageDigest("digest"),
                             "/root",
                             {{"entry"}, {"cmd"}, {"C=d"}, "user", "/dir", "SIGINT", {"/data"}}},
          .devices = {.nodes = {{"/dev/a", "/dev/b", DeviceType::kBlock, 1U << 31U, "r", 0640, 0, 6, 7},
                                {.host_path = "/dev/denied", .permissions = ""}},
                      .mounts = {{"/lib/a", "/lib/b", "tmpfs", {"ro"}}},
                      .env = {"E=f"},
                      .hooks = {{"poststop", "/bin/hook", {"hook"}, {"G=h"}, 8s}}},
          .privileges = {{"NET_ADMIN"}, {"ALL"}, true, false, true},
          .limits = {MilliCpus(100), MilliCpus(200), Bytes(300)},
          .storage_limit = Bytes(400),
          .pids = Sharing::kPod,
          .ipc = Sharing::kNode,
          .input = true,
          .umask = 077,
          .termination = {"/message", true}};
}

Launch sample_launch() {
  const ContainerSpec plain{
      .name = "side", .only_args = true, .privileges = {.read_only_root = true}, .terminal = true};
  return {"/pods/p",
          {container_in_image(), plain, {.name = "third", .has_secrets = true}},
          Restart::kAlways,
          30s,
          true,
          2s,
          1h,
          "/scratch/p",
          {Bytes(500), {{"v", Bytes(600), true}}}};
}

// protoc packs lists of numbers into one field. Every protobuf parser reads both forms.
Launch launch_with_groups() {
  return {.containers = {{.more_groups = {GroupId(0), GroupId(300)}, .devices = {.groups = {44, 70'000}}}}};
}

Command full_command() {
  return {.start = true,
          .kill_at = Instant(9s),
          .hold = HoldCommand{{ReaderId(1), OutputCursor(2)}, 3},
          .input = InputCommand{4, {Bytes(5), "text", true}},
          .new_variables = true,
          .drop_oldest_output_of = 0,
          .exec = ExecCommand{6, {"sh", "-c"}}};
}

Command sparse_command() { return {.await_output = true, .input = InputCommand{.leased = true}}; }

Report sample_report() { return {full_record(), true, Bytes(1 << 20)}; }

std::string recorded(const std::string& name) {
  std::ifstream file(PICKET_TESTS_DIR "/platform/monitor/recorded_messages.txt");
  for (std::string key, hex; file >> key >> hex;) {
    if (key != name) continue;
    std::string bytes;
    for (std::size_t at = 0; at < hex.size(); at += 2)
      bytes += static_cast<char>(parse_integer<int>(hex.substr(at, 2), 16).value());
    return bytes;
  }
  ADD_FAILURE() << "no message is named " << name;
  return {};
}

// What a protobuf parser makes of the bytes: the order of fields does not matter, and a zero may be left out.
std::string as_parsed(std::string_view bytes) {
  std::optional<std::vector<wire::Field>> fields = wire::split_fields(bytes);
  if (!fields) return to_hex(bytes);
  std::ranges::stable_sort(*fields, {}, &wire::Field::number);
  std::string text;
  for (const wire::Field& field : *fields) {
    if (field.form == wire::Form::kBytes) {
      text += fmt::format("{}{{{}}} ", field.number, as_parsed(field.bytes));
    } else if (field.form == wire::Form::kOther || field.varint != 0) {
      text += to_hex(field.whole) + ' ';
    }
  }
  return text;
}

template <class Message>
void expect_as_recorded(const std::string& name, const Message& sample,
                        Result<Message> (*decode)(const std::string&)) {
  SCOPED_TRACE(name);
  EXPECT_EQ(as_parsed(encode(sample)), as_parsed(recorded(name)));
  const Result<Message> read = decode(recorded(name));
  ASSERT_TRUE(read) << read.error().message;
  EXPECT_EQ(to_hex(encode(*read)), to_hex(encode(sample)));
}

TEST(MonitorProtocol, EveryFieldIsReadAndWrittenAsProtocDid) {
  expect_as_recorded("exit", sample_exit(), decode_exit);
  expect_as_recorded("full_record", full_record(), decode_record);
  expect_as_recorded("sparse_record", sparse_record(), decode_record);
  expect_as_recorded("launch", sample_launch(), decode_launch);
  expect_as_recorded("full_command", full_command(), decode_command);
  expect_as_recorded("sparse_command", sparse_command(), decode_command);
  expect_as_recorded("report", sample_report(), decode_report);
}

TEST(MonitorProtocol, TheRecordOfAReleasedMonitorIsReadWhole) {
  const Record record = decode_record(recorded("released_record")).value();
  EXPECT_EQ(as_parsed(encode(record)), as_parsed(recorded("released_record")));
  EXPECT_EQ(record.monitor, (Process{Pid(30083), StartTicks(1568924)}));
  EXPECT_TRUE(record.cgroup.parts.at(0).v2);
  EXPECT_EQ(record.run_limit.value().left, 598'787ms);
  EXPECT_TRUE(record.started && !record.finished && !record.kill_at);
  EXPECT_TRUE(can_be_inherited(record));
  const ContainerRecord& init = record.containers.at(0);
  EXPECT_EQ(init.role, ContainerRole::kInit);
  EXPECT_EQ(init.exit.value().reason, "Completed");
  const ContainerRecord& main = record.containers.at(1);
  EXPECT_EQ(main.process(), (Process{Pid(30130), StartTicks(1569040)}));
  EXPECT_EQ(main.last_exit.value().code, 3);
  EXPECT_EQ(main.restarts, 1);
  EXPECT_EQ(main.health, Health::kUnready);
  EXPECT_EQ(main.probe_failure, "its readiness probe failed: exit code 1");
}

TEST(MonitorProtocol, AReleasedMonitorGetsTheCommandsThatItsOwnAgentSent) {
  expect_as_recorded("released_start", Command{.start = true}, decode_command);
  expect_as_recorded("released_exec", Command{.exec = ExecCommand{1, {"sh", "-c", "exit 7"}}},
                     decode_command);
  expect_as_recorded("released_stop", Command{.kill_at = Instant(15692820ms)}, decode_command);
  EXPECT_EQ(decode_exit(recorded("released_exit")).value().code, 7);
}

TEST(MonitorProtocol, PackedListsAreRead) {
  const ContainerSpec read = decode_launch(recorded("launch_with_groups")).value().containers.at(0);
  const ContainerSpec sent = launch_with_groups().containers.at(0);
  EXPECT_EQ(read.more_groups, sent.more_groups);
  EXPECT_EQ(read.devices.groups, sent.devices.groups);
}

TEST(MonitorProtocol, ARecordWithNoVersionOrANewerOneIsRefused) {
  EXPECT_FALSE(decode_record(""));
  Record newer = full_record();
  newer.version = kProtocolVersion + 1;
  EXPECT_EQ(decode_record(encode(newer)).error().code, EPROTO);
  EXPECT_EQ(decode_report(encode(Report{newer})).error().code, EPROTO);
}

}  // namespace
}  // namespace picket::platform
