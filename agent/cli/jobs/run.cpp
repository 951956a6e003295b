#include <fmt/core.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>

#include "agent/api/objects/paths.h"
#include "agent/cli/common/arguments.h"
#include "agent/cli/common/commands.h"
#include "agent/cli/common/terminal.h"
#include "agent/cli/jobs/input_relay.h"
#include "agent/cli/jobs/job_output.h"
#include "agent/cli/jobs/verbs.h"
#include "agent/codec/json_bodies.h"
#include "agent/http/message.h"
#include "base/text.h"
#include "platform/linux/file.h"
#include "sched/kinds/volcano_job/job.h"
#include "sched/model/pod/assignment.h"
#include "sched/model/pod/restartable.h"
#include "sched/state/placement_rules.h"

namespace picket::agent {
namespace {

struct RunFlags {
  std::vector<std::string> command;
  sched::ObjectName name;
  sched::NamespaceName name_space;
  sched::QueueName queue;
  sched::PriorityClassName priority_class;
  std::optional<Duration> run_limit;
  sched::NodeName node;
  sched::ImageName image;
  std::int32_t replicas = 1;
  sched::Quantity cpu = sched::Quantity::from_units(1);
  std::optional<sched::Quantity> memory;
  std::int32_t gpus = 0;
  std::vector<sched::EnvVar> env;
  std::string workdir;
  bool spread = false;
  bool detach = false;
  bool requeue = false;
  std::optional<bool> exports_environment;
  bool passes_input = false;
};

volatile std::sig_atomic_t caught_signal = 0;
int signal_event = -1;

// Returns a descriptor that turns readable at the first SIGINT, SIGTERM or SIGHUP. A second one ends the
// process, save SIGHUP, which a closing terminal and its shell both send.
Result<int> catch_signals() {
  signal_event = eventfd(0, EFD_CLOEXEC);
  if (signal_event < 0) return fail(Error::from_errno("cannot watch for signals"));
  struct sigaction action{};
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  action.sa_handler = [](int number) {
    caught_signal = number;
    interrupt_writes();
    eventfd_write(signal_event, 1);
  };
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  action.sa_flags = 0;
  struct sigaction inherited{};
  sigaction(SIGHUP, nullptr, &inherited);
  if (inherited.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // nohup ignores it.
  std::signal(SIGPIPE, SIG_IGN);
  return signal_event;
}

// Like a command that a shell starts with `&`, a detached job leaves the input to whatever comes next.
void warn_of_unread_input() {
  int waiting = 0;
  if (isatty(STDIN_FILENO) == 0 && ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0)
    print_error("warning: standard input is not passed to a detached job, which reads /dev/null");
}

Result<bool> parse_export(std::string_view text) {
  if (lower(text) == "all" || lower(text) == "none") return lower(text) == "all";
  return fail(fmt::format("\"{}\" is not ALL or NONE; --env sets single variables", printable(text)));
}

sched::Exported exported_by_caller(const RunFlags& flags) {
  const mode_t mask = umask(0);
  umask(mask);
  sched::Exported exported{.umask = sched::FileMode(mask)};
  if (!flags.exports_environment.value_or(flags.image.empty())) return exported;
  const bool starts_here = flags.workdir.empty() && flags.image.empty();
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view line = *each;
    // These would be untrue where the member runs.
    if (line.starts_with("HOSTNAME=") || (line.starts_with("PWD=") && !starts_here)) continue;
    // A service account's /nonexistent. The member gets its scratch directory instead.
    if (line.starts_with("HOME=") && !platform::exists(std::string(line.substr(5)))) continue;
    exported.environment.text.append(line).push_back('\0');
  }
  return exported;
}

Result<std::string> working_directory(const RunFlags& flags) {
  if (flags.workdir.starts_with('/') || !flags.image.empty()) return flags.workdir;
  std::array<char, PATH_MAX> here;
  if (getcwd(here.data(), here.size()) == nullptr) {
    return fail(Error::from_errno("cannot find the current directory (see --workdir)"));
  }
  return flags.workdir.empty() ? std::string(here.data()) : fmt::format("{}/{}", here.data(), flags.workdir);
}

// The node expands $(NAME) and $$ in a manifest, and what is typed must arrive as it was typed.
std::string escape_dollars(std::string_view text) {
  std::string escaped;
  for (; !text.empty(); text.remove_prefix(1))
    escaped.append(text.starts_with("$$") || text.starts_with("$(") ? 2 : 1, text.front());
  return escaped;
}

Result<sched::VolcanoJob> job_for(const RunFlags& flags) {
  sched::Container container{.name = sched::ContainerName("main"),
                             .image = flags.image,
                             .command = flags.command,
                             .working_dir = PICKET_TRY(working_directory(flags)),
                             .env = flags.env};
  for (std::string& word : container.command) word = escape_dollars(word);
  for (sched::EnvVar& variable : container.env) variable.value = escape_dollars(variable.value);
  if (flags.passes_input) container.input = container.input_once = true;
  sched::Requirements& resources = container.resources;
  if (flags.memory) resources.limits[sched::ResourceName("memory")] = *flags.memory;
  if (flags.gpus > 0)
    resources.limits[sched::ResourceName("nvidia.com/gpu")] = sched::Quantity::from_units(flags.gpus);
  resources.requests = resources.limits;
  resources.requests[sched::ResourceName("cpu")] = flags.cpu;

  sched::Role role{.name = sched::RoleName("main"), .replicas = flags.replicas};
  if (!flags.detach) role.pod.metadata.annotations[sched::kAttachedAnnotation] = "true";
  if (flags.spread) role.pod.metadata.annotations[sched::kPlacementAnnotation] = "spread";
  sched::PodSpec& pod = role.pod.spec;
  pod.containers.push_back(std::move(container));
  pod.restart_policy = sched::RestartPolicy::kNever;
  pod.exported.emplace() = exported_by_caller(flags);
  // Root leaves the choice to the image.
  if (getuid() != 0 || flags.image.empty())
    pod.security = {sched::UserId(getuid()), sched::GroupId(getgid())};
  if (getuid() != 0 && getgid() == 0) pod.security.group.reset();  // No tenant may name root's group.
  if (!flags.node.empty()) pod.node_selector[sched::kHostnameLabel] = flags.node.text;
  if (flags.run_limit) pod.run_limit = std::chrono::ceil<sched::Seconds>(*flags.run_limit);

  sched::VolcanoJob job;
  job.metadata.name = flags.name;
  if (flags.name.empty()) job.metadata.generate_name = "run-";
  if (flags.requeue) job.metadata.annotations[sched::kRequeueAnnotation] = "true";
  job.spec.queue = flags.queue;
  job.spec.priority_class = flags.priority_class;
  job.spec.roles.push_back(std::move(role));
  return job;
}

Result<sched::Metadata> submit(Client& client, const RunFlags& flags) {
  const sched::VolcanoJob job = PICKET_TRY(job_for(flags));
  const std::string body = object_body(job);
  // JSON carries only UTF-8, and a command must never run with other bytes than it was given.
  const auto sent = PICKET_TRY(read_objects_body(body));
  if (object_cast<sched::VolcanoJob>(sent.at(0)).spec != job.spec) {
    return fail("the command, its --env and its directory must be UTF-8 text");
  }
  const std::string created = PICKET_TRY(client.call_checked(
      "POST", path_of({sched::kKindOf<sched::VolcanoJob>, or_default(flags.name_space)}), body));
  return sched::metadata_of(PICKET_TRY(read_objects_body(created)).at(0));
}

Result<> cancel(Client& client, const std::string& path, const sched::Metadata& job) {
  const Result<HttpAnswer> answer = client.call("DELETE", path + "?uid=" + percent_encode(job.uid.text));
  if (answer && (!answer->refusal || answer->is(sched::Reason::kNotFound))) return {};
  return fail(fmt::format("job {} may still be running: {}", job.name,
                          answer ? describe(*answer->refusal) : answer.error().message));
}

Result<int> run_command(Client& client, const RunFlags& flags) {
  const int interrupt = flags.detach ? -1 : PICKET_TRY(catch_signals());
  const sched::Metadata job = PICKET_TRY(submit(client, flags));
  if (flags.detach) {
    warn_of_unread_input();
    print(job.name.text + '\n');
    return kExitDone;
  }

  const std::string path = path_of({sched::kKindOf<sched::VolcanoJob>, job.name_space, job.name});
  InputRelay input;
  if (flags.passes_input) {
    const auto give_up = [&](Client& own, const Error& error) {
      if (cancel(own, path, job)) print_error(error.message);
    };
    const Result<> started = input.start(
        {client.socket(), path + "/stdin?uid=" + percent_encode(job.uid.text), flags.requeue, give_up});
    if (!started) give_up(client, started.error());
  }
  JobOutput output(flags.replicas == 1 ? JobOutput::Style::kExact : JobOutput::Style::kWholeLines);
  client.tick_every(Progress::kRefreshInterval);
  Result<> streamed = client.stream(path + "/log?follow=true&attach=true",
                                    std::bind_front(&JobOutput::feed, &output), interrupt);
  if (const Result<> flushed = output.finish(); streamed) streamed = flushed;
  if (streamed && output.exit_status())
    return *output.exit_status() == 0 && output.incomplete() ? kExitFailed : *output.exit_status();

  const int code = streamed ? ECONNRESET : streamed.error().code;
  if (caught_signal != 0 || code == EPIPE) {
    PICKET_TRY(cancel(client, path, job));
    if (caught_signal == 0) return 128 + SIGPIPE;
    print_error(fmt::format("job {} deleted", job.name));
    return 128 + caught_signal;
  }
  if (code == 0 || code == ENODATA) return fail(streamed.error());
  return fail(fmt::format("{}; the job goes on{}, and `picket logs -f job/{}{}` picks it up again",
                          streamed ? "the agent ended the job's log early" : streamed.error().message,
                          flags.passes_input ? " with no more input" : "", job.name,
                          flags.name_space.empty() ? "" : " -n " + job.name_space.text));
}

// It starts at the first word that is no flag of ours, or else after "--".
std::vector<std::string> command_to_run(std::vector<std::string> words,
                                        const std::vector<std::string>& after_dashes) {
  if (!words.empty() && words.front().starts_with('-')) usage_error("unknown option " + words.front());
  const bool dashes_are_ours = words.empty() && !after_dashes.empty();
  words.insert(words.end(), after_dashes.begin() + (dashes_are_ours ? 1 : 0), after_dashes.end());
  return words;
}

void add_run_flags(CLI::App& verb, RunFlags& flags) {
  option(verb, "--replicas", "N", "Members, which start together (1)",
         parsed_into(flags.replicas, whole_number(1)));
  option(verb, "--cpu", "QUANTITY", "CPUs for each member (1)",
         parsed_into(flags.cpu, sched::Quantity::parse));
  option(verb, "--memory", "QUANTITY", "Memory for each member, and its limit",
         parsed_into(flags.memory, sched::Quantity::parse));
  option(verb, "--gpus", "N", "nvidia.com/gpu for each member", parsed_into(flags.gpus, whole_number(0)));
  option(verb, "--image", "IMAGE", "Run in this image, and not on the host", text_into(flags.image.text));
  option(verb, "--name", "NAME", "The job's name (run-XXXXX)", text_into(flags.name.text));
  option(verb, "--queue", "QUEUE", "The job's queue (default)", text_into(flags.queue.text));
  option(verb, "--priority", "PRIORITYCLASS", "The job's PriorityClass",
         text_into(flags.priority_class.text));
  option(verb, "--time", "DURATION", "Stop each member after this long, as in 90s or 1h30m",
         parsed_into(flags.run_limit, positive_duration));
  option(verb, "--env", "KEY=VALUE", "Set a variable; KEY alone passes on yours", [&flags](Text text) {
    return parse_variable(text).map(
        [&flags](const sched::EnvVar& variable) { flags.env.push_back(variable); });
  });
  option(verb, "--workdir", "DIR", "Where it starts (here, unless --image)",
         parsed_into(flags.workdir, path));
  option(verb, "--node", "NODE", "Run only on this node", parsed_into(flags.node, node_name));
  option(verb, "--export", "ALL|NONE", "Pass on your environment (ALL, but NONE with --image)",
         parsed_into(flags.exports_environment, parse_export));
  verb.add_flag("--requeue", flags.requeue,
                "Let it run again from the start if it is evicted or loses its node");
  verb.add_flag("--spread", flags.spread, "Put the members on as many nodes as possible");
  verb.add_flag("--detach", flags.detach, "Print the job's name, and do not wait");
}

}  // namespace

void add_run_verb(const AddVerb& add_verb, sched::NamespaceName& name_space,
                  const std::vector<std::string>& after_dashes) {
  const auto flags = std::make_shared<RunFlags>();
  CLI::App& verb = add_verb("run", "Run a command as a gang, and pass on its output and exit status",
                            "picket run -- hostname\n"
                            "picket run --image hello-world\n"
                            "picket run --replicas 3 --gpus 1 --memory 4Gi -- python3 train.py",
                            [flags, &name_space, &after_dashes](Client& client) {
                              flags->name_space = name_space;
                              flags->command = command_to_run(flags->command, after_dashes);
                              flags->passes_input = !flags->detach && has_input();
                              if (flags->command.empty() && flags->image.empty())
                                usage_error("a command is needed, as in `picket run -- hostname`");
                              return run_command(client, *flags);
                            });
  verb.prefix_command()->callback([flags, &verb] { flags->command = verb.remaining(); });
  namespace_option(verb, name_space);
  add_run_flags(verb, *flags);
}

}  // namespace picket::agent
