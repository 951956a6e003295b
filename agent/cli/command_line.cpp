#include "agent/cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "agent/cli/agent_flags.h"
#include "agent/cli/commands.h"
#include "agent/cli/credential_commands.h"
#include "agent/cli/drain.h"
#include "agent/cli/edit.h"
#include "agent/cli/rescue_commands.h"
#include "agent/cli/status.h"
#include "agent/cli/terminal.h"
#include "agent/cli/wait.h"
#include "agent/cli/words.h"
#include "base/text.h"
#include "sched/selector.h"

namespace picket::agent {
namespace {

Result<std::string> selector(Text text) {
  if (PICKET_TRY(sched::parse_selector(text)).empty()) return fail("the selector is empty");
  return text;
}

class CommandLine {
 public:
  explicit CommandLine(const RunAgent& run_agent) : run_agent_(run_agent) {
    if (const char* socket = std::getenv("PICKET_SOCKET"); socket != nullptr && *socket != '\0') {
      agent_.socket = socket;
    }
    app_.set_version_flag("--version", "picket " PICKET_VERSION);
    app_.require_subcommand(0, 1);
    add_socket(app_);
    add_namespace(app_);
    app_.footer("Start with `picket agent`, then `picket run -- hostname`. Each command has its own --help.");
  }

  int run(std::vector<std::string> words) {
    // What follows "--" is a command of the user's, which CLI11 would take apart.
    const auto mark = std::ranges::find(words, "--");
    after_mark_.assign(mark, words.end());
    words.erase(mark, words.end());
    add_verbs(words);
    try {
      std::ranges::reverse(words);
      app_.parse(words);
      if (app_.get_subcommands().empty()) misuse("a command is needed");
      const std::string verb = app_.get_subcommands().front()->get_name();
      if (verb != "run" && !after_mark_.empty()) misuse("only run takes a command after --");
      Client client(agent_.socket);
      Result<int> status = actions_.at(verb)(client);
      if (status && print_failed()) status = fail("cannot write to standard output");
      if (!status) complain(status.error().message);
      return status.value_or(kExitFailed);
    } catch (const CLI::CallForVersion& version) {
      print(fmt::format("{}\n", version.what()));
    } catch (const CLI::CallForHelp&) {
      print(app_.help());
    } catch (const CLI::ParseError& error) {
      complain(explain(error));
      return kExitUsage;
    }
    return kExitDone;
  }

 private:
  void add_verbs(std::vector<std::string>& words) {
    add_agent();
    add_credential_verbs(std::bind_front(&CommandLine::add_verb, this), name_space_);
    add_run();
    add_apply();
    add_get();
    add_describe();
    add_edits();
    add_drain_verbs(std::bind_front(&CommandLine::add_verb, this));
    add_delete();
    add_logs();
    add_wait();
    add_status_command(std::bind_front(&CommandLine::add_verb, this));
    add_why();
    add_inspect();
    add_doctor();
    add_rescue_commands(std::bind_front(&CommandLine::add_verb, this));
    if (!words.empty() && words.front() == "help") {
      words.erase(words.begin());
      words.emplace_back("--help");
    }
  }

  [[nodiscard]] std::string explain(const CLI::ParseError& error) const {
    if (!app_.get_subcommands().empty()) {
      return fmt::format("{} (see `picket {} --help`)", error.what(),
                         app_.get_subcommands().front()->get_name());
    }
    const std::vector<std::string> unknown = app_.remaining();
    if (unknown.empty() || unknown.front().starts_with('-'))
      return fmt::format("{} (see `picket --help`)", error.what());
    std::vector<std::string_view> verbs;
    verbs.reserve(actions_.size());
    for (const auto& [verb, action] : actions_) verbs.emplace_back(verb);
    return fmt::format("unknown command \"{}\"{} (see `picket --help`)", unknown.front(),
                       likely_fix(unknown.front(), verbs));
  }

  CLI::App& add_verb(Text name, Text summary, Text examples, Action action) {
    CLI::App& verb = *app_.add_subcommand(name, summary)->group("Commands");
    std::string footer = "Examples:";
    for (const std::string_view line : split(examples, '\n')) footer += fmt::format("\n  {}", line);
    verb.footer(footer);
    add_socket(verb);
    actions_[name] = std::move(action);
    return verb;
  }

  void add_socket(CLI::App& app) {
    option(app, "--socket", "PATH",
           fmt::format("The agent's socket (PICKET_SOCKET, else {})", kDefaultSocket),
           parsed_into(agent_.socket, path));
  }

  void add_namespace(CLI::App& app) {
    option(app, "-n,--namespace", "NAME", "The namespace (default)", text_into(name_space_.text));
  }

  void add_files(CLI::App& verb) {
    option(verb, "-f,--filename", "PATH", "A file, a directory or -; may be repeated",
           [this](Text text) { return path(text).map([this](Text file) { files_.push_back(file); }); });
  }

  void add_targets(CLI::App& verb) {
    verb.add_option("what", what_, "KIND[,KIND...] [NAME...], or KIND/NAME...")->type_name("");
    add_namespace(verb);
    verb.add_flag("-A,--all-namespaces", all_namespaces_, "In every namespace");
    option(verb, "-l,--selector", "LABELS", "Only those with such labels", parsed_into(selector_, selector));
  }

  [[nodiscard]] std::vector<sched::Ref> targets() const {
    const auto found =
        parse_targets(what_, all_namespaces_ ? sched::NamespaceName() : or_default(name_space_));
    if (!found) misuse(found.error().message);
    if (!found->empty() && !found->front().name.empty() && (all_namespaces_ || !selector_.empty())) {
      misuse("a name does not go with --selector or --all-namespaces");
    }
    return *found;
  }

  void add_agent() {
    CLI::App& verb = add_verb("agent", "Run this node's agent",
                              "picket agent --listen 10.0.0.1:7411\n"
                              "picket agent --listen 10.0.0.2:7411 --join TOKEN --capacity nvidia.com/gpu=2",
                              [this](Client&) {
                                if (agent_.advertise && !agent_.listen) misuse("--advertise needs --listen");
                                return run_agent_(agent_).map([] { return kExitDone; });
                              });
    add_agent_flags(verb, agent_);
  }

  void add_run() {
    CLI::App& verb = add_verb("run", "Run a command as a gang, and pass on its output and exit status",
                              "picket run -- hostname\n"
                              "picket run --replicas 3 --gpus 1 --memory 4Gi -- python3 train.py",
                              [this](Client& client) { return run_command(client, run_flags()); });
    verb.prefix_command();
    add_namespace(verb);
    option(verb, "--replicas", "N", "Members, which start together (1)",
           parsed_into(run_.replicas, whole_number(1)));
    option(verb, "--cpu", "QUANTITY", "CPUs for each member (1)",
           parsed_into(run_.cpu, sched::Quantity::parse));
    option(verb, "--memory", "QUANTITY", "Memory for each member, and its limit",
           parsed_into(run_.memory, sched::Quantity::parse));
    option(verb, "--gpus", "N", "nvidia.com/gpu for each member", parsed_into(run_.gpus, whole_number(0)));
    option(verb, "--image", "IMAGE", "Run in this image, and not on the host", text_into(run_.image.text));
    option(verb, "--name", "NAME", "The job's name (run-XXXXX)", text_into(run_.name.text));
    option(verb, "--queue", "QUEUE", "The job's queue (default)", text_into(run_.queue.text));
    option(verb, "--priority", "CLASS", "The job's PriorityClass", text_into(run_.priority_class.text));
    option(verb, "--time", "DURATION", "Stop each member after this long, as in 90s or 1h30m",
           parsed_into(run_.run_limit, positive_duration));
    option(verb, "--env", "KEY=VALUE", "Set a variable; KEY alone passes on yours", [this](Text text) {
      return parse_variable(text).map(
          [this](const sched::EnvVar& variable) { run_.env.push_back(variable); });
    });
    option(verb, "--workdir", "DIR", "Where it starts (here, unless --image)",
           parsed_into(run_.workdir, path));
    option(verb, "--node", "NAME", "Run only on this node", parsed_into(run_.node, node_name));
    verb.add_flag("--spread", run_.spread, "Put the members on as many nodes as possible");
    verb.add_flag("--detach", run_.detach, "Print the job's name, and do not wait");
  }

  const RunFlags& run_flags() {
    run_.name_space = name_space_;
    run_.command = app_.get_subcommand("run")->remaining();
    if (!run_.command.empty() && run_.command.front().starts_with('-'))
      misuse("unknown option " + run_.command.front());
    const bool mark_is_ours = run_.command.empty() && !after_mark_.empty();
    run_.command.insert(run_.command.end(), after_mark_.begin() + (mark_is_ours ? 1 : 0), after_mark_.end());
    if (run_.command.empty()) misuse("a command is needed, as in `picket run -- hostname`");
    return run_;
  }

  void add_apply() {
    CLI::App& verb =
        add_verb("apply", "Create or update the objects in manifests",
                 "picket apply -f job.yaml\npicket apply -f manifests/ --dry-run", [this](Client& client) {
                   if (files_.empty()) misuse("-f is needed");
                   apply_.files = files_;
                   apply_.dry_run = dry_run_ != "false" && dry_run_ != "none";
                   apply_.name_space = name_space_;
                   return apply_command(client, apply_);
                 });
    add_files(verb);
    add_namespace(verb);
    verb.add_flag("--dry-run", dry_run_, "Change nothing, and say what would start")
        ->check(CLI::IsMember({"true", "server", "client", "false", "none"}).description(""));
    verb.add_flag("--replace", apply_.replace, "Delete and create a job that cannot be changed in place");
    option(verb, "--validate", "strict|warn", "What an unknown field gets (strict)",
           parsed_into(apply_.validation, one_of<Validation>({{"strict", Validation::kStrict},
                                                              {"true", Validation::kStrict},
                                                              {"warn", Validation::kWarn},
                                                              {"ignore", Validation::kIgnore},
                                                              {"false", Validation::kIgnore}})));
  }

  void add_get() {
    CLI::App& verb =
        add_verb("get", "List objects, or show some",
                 "picket get pods -A -o wide\npicket get jobs,quota -n lab\npicket get job/train -o yaml",
                 [this](Client& client) {
                   if (what_.empty()) misuse("a kind is needed, as in `picket get pods`");
                   return get_command(client, {targets(), selector_, format_, all_namespaces_, no_headers_,
                                               ignore_not_found_, fields_});
                 });
    add_targets(verb);
    option(verb, "-o,--output", "FORMAT", "wide, json, yaml or name",
           parsed_into(format_, one_of<Format>({{"wide", Format::kWide},
                                                {"json", Format::kJson},
                                                {"yaml", Format::kYaml},
                                                {"name", Format::kName}})));
    option(verb, "--field-selector", "FIELDS", "Only those with such fields", text_into(fields_));
    verb.add_flag("--no-headers", no_headers_, "Leave out the columns' names");
    verb.add_flag("--ignore-not-found", ignore_not_found_, "An absent object is no failure");
  }

  void add_describe() {
    add_targets(add_verb("describe", "Show objects in full, with their events",
                         "picket describe job train\npicket describe nodes", [this](Client& client) {
                           if (what_.empty()) misuse("a kind is needed, as in `picket describe pod web`");
                           return describe_command(client, {targets(), selector_});
                         }));
  }

  CLI::App& add_edit(Text name, Text summary, Text examples, Result<Edit> (*parse)(const EditFlags&)) {
    CLI::App& verb = add_verb(name, summary, examples, [this, parse](Client& client) {
      const Result<Edit> edit = parse({what_, name_space_, selector_, patch_, all_, overwrite_});
      if (!edit) misuse(edit.error().message);
      return edit_command(client, *edit, selector_);
    });
    verb.add_option("what", what_, "As in the examples")->type_name("");
    option(verb, "-l,--selector", "LABELS", "Those with such labels", parsed_into(selector_, selector));
    verb.add_flag("--all", all_, "All of the kind");
    return verb;
  }

  void add_edits() {
    add_edit("cordon", "Keep new pods off nodes", "picket cordon n1\npicket cordon -l zone=a", parse_cordon);
    add_edit("uncordon", "Let nodes take pods again", "picket uncordon n1", parse_uncordon);
    add_namespace(add_edit("suspend", "Stop jobs' pods and free their room, until they are resumed",
                           "picket suspend train", parse_suspend));
    add_namespace(add_edit("resume", "Let suspended jobs run again", "picket resume train", parse_resume));
    add_edit("taint", "Add taints to nodes, or remove them",
             "picket taint node n1 team=ml:NoSchedule\npicket taint node n1 team-", parse_taint)
        .add_flag("--overwrite", overwrite_, "A taint may get another value");
    CLI::App& label = add_edit("label", "Add labels to objects, or remove them",
                               "picket label node n1 zone=a disk-", parse_label);
    label.add_flag("--overwrite", overwrite_, "A label may get another value");
    add_namespace(label);
    CLI::App& patch = add_edit("patch", "Change some fields of objects",
                               R"(picket patch queue lab -p '{"spec": {"weight": 2}}')", parse_patch_verb);
    option(patch, "-p,--patch", "TEXT", "In JSON or YAML; null removes a field", text_into(patch_));
    patch.add_option("--type", "Only merge")->check(CLI::IsMember({"merge"}));
    add_namespace(patch);
  }

  void add_delete() {
    CLI::App& verb = add_verb("delete", "Delete objects, and wait until they have gone or are stuck",
                              "picket delete job train\npicket delete pods -l app=web --grace-period 5\n"
                              "picket delete -f job.yaml --wait=false",
                              [this](Client& client) { return delete_command(client, delete_flags()); });
    add_targets(verb);
    add_files(verb);
    verb.add_flag("--all", all_, "All of the kind in the namespace");
    option(verb, "--grace-period", "SECONDS", "From SIGTERM to SIGKILL (the pod's own)",
           parsed_into(grace_seconds_, whole_number(-1)));
    verb.add_flag("--force", force_, "Kill at once, and free the name and the quota");
    verb.add_flag("--ignore-not-found", ignore_not_found_, "An absent object is no failure");
    verb.add_flag("--wait", wait_, "--wait=false returns at once");
  }

  [[nodiscard]] DeleteFlags delete_flags() const {
    DeleteFlags flags{targets(), selector_, files_, name_space_, std::nullopt, ignore_not_found_, wait_};
    const bool in_bulk = all_ || !selector_.empty();
    if (files_.empty() == what_.empty()) misuse("give either -f or a kind, as in `picket delete pod NAME`");
    if (in_bulk != (files_.empty() && flags.targets.front().name.empty())) {
      misuse("give one of a name, -f, --selector or --all");
    }
    if (force_ && grace_seconds_ > 0) misuse("--force does not go with a grace period");
    // As in kubectl, nothing but --force forces.
    if (grace_seconds_ >= 0) flags.grace.emplace(std::max(grace_seconds_, 1));
    if (force_) flags.grace.emplace(0);
    return flags;
  }

  void add_logs() {
    CLI::App& verb = add_verb("logs", "Print the output of a pod, or of all of a job's",
                              "picket logs web --tail 20\npicket logs -f job/train",
                              [this](Client& client) { return logs_command(client, logs_flags()); });
    verb.add_option("what", what_, "POD, JOB, pod/NAME or job/NAME")->type_name("");
    add_namespace(verb);
    verb.add_flag("-f,--follow", logs_.follow, "Go on until it ends");
    option(verb, "-c,--container", "NAME", "Only this container", text_into(logs_.container.text));
    option(verb, "--tail", "N", "Only the last lines of each container",
           parsed_into(tail_, whole_number(-1)));
    verb.add_flag("-p,--previous", logs_.previous, "The run before the last restart");
    verb.add_flag("--timestamps", logs_.timestamps, "Put its time before each line of a pod");
  }

  const LogsFlags& logs_flags() {
    if (what_.size() != 1) misuse("name one pod or job");
    logs_.or_job = what_.front().find('/') == std::string::npos;
    if (logs_.or_job) what_.front().insert(0, "pod/");
    logs_.target = targets().front();
    if (logs_.target.kind != sched::Kind::kPod && logs_.target.kind != sched::Kind::kJob) {
      misuse("only pods and jobs have logs");
    }
    if (tail_ >= 0) logs_.tail_lines = static_cast<std::uint64_t>(tail_);
    return logs_;
  }

  void add_wait() {
    CLI::App& verb = add_verb("wait", "Wait until jobs have completed, or for another condition",
                              "picket wait job/train\npicket wait pod/web --for=condition=Ready --timeout 1m",
                              [this](Client& client) {
                                if (what_.empty()) misuse("a kind is needed, as in `picket wait job/NAME`");
                                return wait_command(client, {targets(), selector_, awaited_, timeout_});
                              });
    add_targets(verb);
    option(verb, "--for", "WHAT", "delete, or condition=NAME (Completed)",
           parsed_into(awaited_, parse_awaited));
    option(verb, "--timeout", "DURATION", "Give up after this long (never)",
           parsed_into(timeout_, parse_duration));
  }

  void add_why() {
    CLI::App& verb = add_verb("why", "Say why a job waits: what it needs, what is free and who has the rest",
                              "picket why train\npicket why pod/web -n lab -o json",
                              [this](Client& client) { return why_command(client, why_flags()); });
    verb.add_option("what", what_, "NAME, job/NAME, podgroup/NAME or pod/NAME")->type_name("");
    add_namespace(verb);
    option(verb, "-o,--output", "FORMAT", "wide (every node), json or yaml",
           parsed_into(
               format_,
               one_of<Format>({{"wide", Format::kWide}, {"json", Format::kJson}, {"yaml", Format::kYaml}})));
  }

  WhyFlags why_flags() {
    const bool any_kind = what_.size() == 1 && what_.front().find('/') == std::string::npos;
    if (any_kind) what_.front().insert(0, "job/");
    if (what_.empty() || targets().size() != 1 || !sched::can_be_gang(targets().front().kind))
      misuse("name one job, podgroup or pod");
    return {targets().front(), any_kind, format_};
  }

  void add_inspect() {
    CLI::App& verb =
        add_verb("inspect", "Find what is stuck on this machine, whoever started it; needs no agent",
                 "picket inspect\npicket inspect /sys/fs/cgroup/kubepods.slice -o json\n"
                 "picket inspect \"$(kubectl get pod web -o jsonpath={.metadata.uid})\"",
                 [this](Client&) { return inspect_command({scope_, agent_.stuck_after, format_}); });
    option(verb, "CGROUP", "", "Only this cgroup, unit, pod UID or container id",
           parsed_into(scope_, platform::Scope::parse))
        ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
    option(verb, "-o,--output", "FORMAT", "json",
           parsed_into(format_, one_of<Format>({{"json", Format::kJson}})));
    option(verb, "--stuck-after", "DURATION", "How long an exit may stand still (2s)",
           parsed_into(agent_.stuck_after, positive_duration));
  }

  void add_doctor() {
    CLI::App& verb = add_verb(
        "doctor", "Say what picket cannot guarantee on this machine, and the fix", "sudo picket doctor",
        [this](Client& client) { return doctor_command(client, agent_.cgroup_parent); });
    option(verb, "--cgroup-parent", "PATH", "The one that the agent will get (this command's own)",
           parsed_into(agent_.cgroup_parent, path));
  }

  const RunAgent& run_agent_;
  CLI::App app_{"picket runs gangs of pods, under quota, on a mesh of Linux nodes.", "picket"};
  std::map<std::string, Action> actions_;
  std::vector<std::string> after_mark_;

  Options agent_;
  RunFlags run_;
  ApplyFlags apply_;
  LogsFlags logs_;
  Awaited awaited_;
  std::optional<Duration> timeout_;
  platform::Scope scope_;
  sched::NamespaceName name_space_;
  std::vector<std::string> what_;
  std::vector<std::string> files_;
  std::string selector_;
  std::string fields_;
  std::string patch_;
  std::string dry_run_ = "none";
  Format format_ = Format::kTable;
  std::int32_t grace_seconds_ = -1;
  std::int32_t tail_ = -1;
  bool all_ = false;
  bool all_namespaces_ = false;
  bool force_ = false;
  bool ignore_not_found_ = false;
  bool no_headers_ = false;
  bool overwrite_ = false;
  bool wait_ = true;
};

}  // namespace

int run_command_line(std::vector<std::string> words, const RunAgent& run_agent) {
  return CommandLine(run_agent).run(std::move(words));
}

}  // namespace picket::agent
