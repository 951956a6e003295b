#include "platform/monitor/protocol.h"

#include "platform/monitor.pb.h"
#include "platform/monitor/isolation_protocol.h"
#include "platform/monitor/probes_protocol.h"

namespace picket::platform {
namespace {

namespace pb = picket::monitor;

std::int64_t ms(auto time) { return time.time_since_epoch().count(); }

std::vector<std::string> strings(const auto& field) { return {field.begin(), field.end()}; }

template <class Message>
Result<Message> parse(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) return fail("a monitor's message is damaged");
  return message;
}

void put(const Exit& exit, pb::Exit& out) {
  out.set_code(exit.code);
  out.set_signal(exit.signal);
  out.set_reason(exit.reason);
  out.set_message(exit.message);
  out.set_at_ms(ms(exit.at));
}

Exit take(const pb::Exit& in) {
  return {in.code(), in.signal(), in.reason(), in.message(), WallTime(Duration(in.at_ms()))};
}

void put(Process process, pb::Process& out) {
  out.set_pid(process.pid.value);
  out.set_start_ticks(process.started.value);
}

Process take(const pb::Process& in) { return {Pid(in.pid()), StartTicks(in.start_ticks())}; }

void put_view(const ContainerSpec& spec, pb::Launch::Container& out) {
  for (const GroupId group : spec.more_groups) out.add_more_groups(group.value);
  for (const Mount& mount : spec.mounts) {
    pb::Launch::Mount& each = *out.add_mounts();
    each.set_volume(mount.volume);
    each.set_host_path(mount.host_path);
    each.set_sub_path(mount.sub_path);
    each.set_target(mount.target);
    each.set_read_only(mount.read_only);
    each.set_as_user(mount.as_user);
    each.set_of_files(mount.of_files);
  }
  out.set_hostname(spec.hostname);
  out.set_program(spec.program);
  out.set_confined(spec.confined);
}

void take_view(const pb::Launch::Container& in, ContainerSpec& spec) {
  for (const std::uint32_t group : in.more_groups()) spec.more_groups.emplace_back(group);
  for (const pb::Launch::Mount& each : in.mounts())
    spec.mounts.push_back({each.volume(), each.host_path(), each.sub_path(), each.target(), each.read_only(),
                           each.as_user(), each.of_files()});
  spec.hostname = in.hostname();
  spec.program = in.program();
  spec.confined = in.confined();
}

void put_settings(const ContainerSpec& spec, pb::Launch::Container& out) {
  out.set_name(spec.name);
  out.set_role(static_cast<std::uint32_t>(spec.role));
  out.set_cpu_request_millis(spec.limits.cpu_request.value);
  out.set_cpu_limit_millis(spec.limits.cpu.value);
  out.set_memory_limit(spec.limits.memory.value);
  out.set_storage_limit(spec.storage_limit.value);
  out.set_pids(static_cast<std::uint32_t>(spec.pids));
  out.set_ipc(static_cast<std::uint32_t>(spec.ipc));
  out.set_input(spec.input);
  out.set_terminal(spec.terminal);
  out.set_umask(spec.umask);
  out.set_termination_path(spec.termination.path);
  out.set_termination_from_output(spec.termination.from_output);
  out.set_has_secrets(spec.has_secrets);
}

void take_settings(const pb::Launch::Container& in, ContainerSpec& spec) {
  spec.name = in.name();
  spec.role = static_cast<ContainerRole>(in.role());
  spec.limits = {MilliCpus(in.cpu_request_millis()), MilliCpus(in.cpu_limit_millis()),
                 Bytes(in.memory_limit())};
  spec.storage_limit = Bytes(in.storage_limit());
  spec.pids = static_cast<Sharing>(in.pids());
  spec.ipc = static_cast<Sharing>(in.ipc());
  spec.input = in.input();
  spec.terminal = in.terminal();
  spec.umask = in.umask();
  spec.termination = {in.termination_path(), in.termination_from_output()};
  spec.has_secrets = in.has_secrets();
}

void put(const ContainerRecord& container, pb::Record::Container& out) {
  out.set_name(container.name);
  put(container.process(), *out.mutable_process());
  if (container.started_at) out.set_started_at_ms(ms(*container.started_at));
  if (container.exit) put(*container.exit, *out.mutable_exit());
  if (container.last_exit) put(*container.last_exit, *out.mutable_last_exit());
  out.set_restarts(container.restarts);
  out.set_obstacle(container.obstacle);
  out.set_role(static_cast<std::uint32_t>(container.role));
  out.set_waits_for(static_cast<std::uint32_t>(container.waits_for));
  out.set_told_to_stop(container.told_to_stop);
  out.set_health(static_cast<std::uint32_t>(container.health));
  out.set_complaint(container.complaint);
  out.set_backoff_ms(container.backoff.count());
  out.set_run_from(container.run_from.value);
  out.set_previous_run_from(container.previous_run_from.value);
  out.set_losing_output(container.losing_output);
  out.set_input_part_way(container.input_part_way);
}

ContainerRecord take(const pb::Record::Container& in) {
  const Process process = take(in.process());
  ContainerRecord container{{.name = in.name(),
                             .pid = process.pid,
                             .restarts = in.restarts(),
                             .obstacle = in.obstacle(),
                             .role = static_cast<ContainerRole>(in.role()),
                             .waits_for = static_cast<Waiting>(in.waits_for()),
                             .health = static_cast<Health>(in.health()),
                             .complaint = in.complaint(),
                             .backoff = Duration(in.backoff_ms()),
                             .run_from = OutputCursor(in.run_from()),
                             .previous_run_from = OutputCursor(in.previous_run_from())},
                            process.started,
                            in.told_to_stop(),
                            in.losing_output(),
                            in.input_part_way()};
  if (in.has_started_at_ms()) container.started_at = WallTime(Duration(in.started_at_ms()));
  if (in.has_exit()) container.exit = take(in.exit());
  if (in.has_last_exit()) container.last_exit = take(in.last_exit());
  return container;
}

void put(const Record& record, pb::Record& out) {
  out.set_version(kProtocolVersion);
  out.set_boot(record.boot.text);
  put(record.monitor, *out.mutable_monitor());
  for (const Cgroup& part : record.cgroup.parts) {
    pb::Record::Cgroup& cgroup = *out.add_cgroups();
    cgroup.set_directory(part.directory);
    cgroup.set_path(part.path);
    cgroup.set_v2(part.v2);
    for (const std::string& controller : part.controllers) cgroup.add_controllers(controller);
  }
  for (const ContainerRecord& container : record.containers) put(container, *out.add_containers());
  for (const std::string& warning : record.warnings) out.add_warnings(warning);
  out.set_started(record.started);
  if (record.kill_at) out.set_kill_at_ms(ms(*record.kill_at));
  out.set_finished(record.finished);
  if (record.run_limit) {
    out.mutable_run_limit()->set_ends_at_ms(ms(record.run_limit->ends_at));
    out.mutable_run_limit()->set_left_ms(record.run_limit->left.count());
  }
  out.set_out_of_time(record.out_of_time);
  out.set_evicted(record.evicted);
}

Result<Record> take(const pb::Record& in) {
  if (in.version() == 0) return fail("a monitor's state has no version");
  if (in.version() > kProtocolVersion) {
    return fail(Error{fmt::format("a newer picket started this pod (monitor protocol {}; this one speaks {})",
                                  in.version(), kProtocolVersion),
                      EPROTO});
  }
  Record record{.boot = BootId(in.boot()),
                .monitor = take(in.monitor()),
                .warnings = strings(in.warnings()),
                .started = in.started(),
                .finished = in.finished(),
                .out_of_time = in.out_of_time(),
                .evicted = in.evicted()};
  for (const pb::Record::Cgroup& part : in.cgroups()) {
    record.cgroup.parts.push_back({part.directory(), part.path(), part.v2(), strings(part.controllers())});
  }
  for (const pb::Record::Container& container : in.containers()) record.containers.push_back(take(container));
  if (in.has_kill_at_ms()) record.kill_at = Instant(Duration(in.kill_at_ms()));
  if (in.has_run_limit())
    record.run_limit = {Instant(Duration(in.run_limit().ends_at_ms())), Duration(in.run_limit().left_ms())};
  return record;
}

}  // namespace

std::string encode(const Launch& launch) {
  pb::Launch out;
  out.set_directory(launch.directory);
  out.set_scratch_directory(launch.scratch_directory);
  for (const ContainerSpec& spec : launch.containers) {
    pb::Launch::Container& container = *out.add_containers();
    for (const std::string& argument : spec.argv) container.add_argv(argument);
    for (const std::string& variable : spec.env) container.add_env(variable);
    container.set_working_dir(spec.working_dir);
    put_checks(spec.checks, *container.mutable_checks());
    if (spec.user) container.set_user(spec.user->value);
    if (spec.group) container.set_group(spec.group->value);
    put_view(spec, container);
    put_settings(spec, container);
    oci::put_isolation(spec, *container.mutable_isolation());
  }
  out.set_restart(static_cast<std::uint32_t>(launch.restart));
  out.set_grace_ms(launch.grace.count());
  out.set_attached(launch.attached);
  out.set_stuck_after_ms(launch.stuck_after.count());
  if (launch.run_limit) out.set_run_limit_ms(launch.run_limit->count());
  out.set_storage_limit(launch.storage.pod.value);
  for (const VolumeLimit& volume : launch.storage.volumes) {
    pb::Launch::VolumeLimit& each = *out.add_volume_limits();
    each.set_name(volume.name);
    each.set_size(volume.size.value);
    each.set_in_memory(volume.in_memory);
  }
  return out.SerializeAsString();
}

Result<Launch> decode_launch(const std::string& bytes) {
  const auto in = PICKET_TRY(parse<pb::Launch>(bytes));
  Launch launch{in.directory(),
                {},
                static_cast<Restart>(in.restart()),
                Duration(in.grace_ms()),
                in.attached(),
                Duration(in.stuck_after_ms())};
  launch.scratch_directory = in.scratch_directory();
  launch.storage.pod = Bytes(in.storage_limit());
  for (const pb::Launch::VolumeLimit& each : in.volume_limits())
    launch.storage.volumes.push_back({each.name(), Bytes(each.size()), each.in_memory()});
  if (in.has_run_limit_ms()) launch.run_limit = Duration(in.run_limit_ms());
  for (const pb::Launch::Container& container : in.containers()) {
    ContainerSpec spec{.argv = strings(container.argv()),
                       .env = strings(container.env()),
                       .working_dir = container.working_dir()};
    spec.checks = take_checks(container.checks());
    if (container.has_user()) spec.user = UserId(container.user());
    if (container.has_group()) spec.group = GroupId(container.group());
    take_view(container, spec);
    take_settings(container, spec);
    oci::take_isolation(container.isolation(), spec);
    launch.containers.push_back(std::move(spec));
  }
  return launch;
}

std::string encode(const Record& record) {
  pb::Record out;
  put(record, out);
  return out.SerializeAsString();
}

Result<Record> decode_record(const std::string& bytes) {
  const auto in = PICKET_TRY(parse<pb::Record>(bytes));
  return take(in);
}

std::string encode(const Command& command) {
  pb::Command out;
  out.set_start(command.start);
  if (command.kill_at) out.set_kill_at_ms(ms(*command.kill_at));
  out.set_await_output(command.await_output);
  if (command.shed_output_of) out.set_shed_output_of(*command.shed_output_of);
  if (command.exec) {
    out.mutable_exec()->set_container(command.exec->container);
    for (const std::string& word : command.exec->argv) out.mutable_exec()->add_argv(word);
  }
  out.set_new_variables(command.new_variables);
  if (command.input) {
    pb::Command::Input& input = *out.mutable_input();
    input.set_container(command.input->container);
    input.set_at(command.input->piece.at.value);
    input.set_bytes(command.input->piece.bytes);
    input.set_last(command.input->piece.last);
    input.set_leased(command.input->leased);
  }
  if (command.hold) {
    pb::Command::Hold& hold = *out.mutable_hold();
    hold.set_container(command.hold->container);
    hold.set_reader(command.hold->reader.value);
    hold.set_from(command.hold->from.value);
  }
  return out.SerializeAsString();
}

Result<Command> decode_command(const std::string& bytes) {
  const auto in = PICKET_TRY(parse<pb::Command>(bytes));
  Command command{.start = in.start(), .await_output = in.await_output()};
  if (in.has_kill_at_ms()) command.kill_at = Instant(Duration(in.kill_at_ms()));
  if (in.has_shed_output_of()) command.shed_output_of = in.shed_output_of();
  if (in.has_exec()) command.exec = Command::Exec{in.exec().container(), strings(in.exec().argv())};
  command.new_variables = in.new_variables();
  if (const pb::Command::Input& input = in.input(); in.has_input())
    command.input =
        Command::Input{input.container(), {Bytes(input.at()), input.bytes(), input.last()}, input.leased()};
  if (in.has_hold()) {
    const pb::Command::Hold& hold = in.hold();
    command.hold = Command::Hold{{ReaderId(hold.reader()), OutputCursor(hold.from())}, hold.container()};
  }
  return command;
}

std::string encode(const Report& report) {
  pb::Report out;
  if (report.record) put(*report.record, *out.mutable_record());
  out.set_output(report.output);
  out.set_written_bytes(report.written.value);
  return out.SerializeAsString();
}

Result<Report> decode_report(const std::string& bytes) {
  const auto in = PICKET_TRY(parse<pb::Report>(bytes));
  Report report{.output = in.output(), .written = Bytes(in.written_bytes())};
  if (in.has_record()) report.record = PICKET_TRY(take(in.record()));
  return report;
}

std::string encode(const Exit& exit) {
  pb::Exit out;
  put(exit, out);
  return out.SerializeAsString();
}

Result<Exit> decode_exit(const std::string& bytes) { return take(PICKET_TRY(parse<pb::Exit>(bytes))); }

}  // namespace picket::platform
