#include "sched/plugins/settings.h"

#include <algorithm>
#include <variant>

#include "base/overloaded.h"
#include "sched/validation/field.h"

namespace picket::sched {
namespace {

using FlagTarget = std::variant<bool*, Port*, Seconds*, RoleName*, ContainerName*, std::string*>;
using FlagTable = std::map<std::string_view, FlagTarget>;

Result<std::int32_t> flag_number(std::string_view text, std::int32_t most) {
  const std::optional<std::int32_t> number = parse_integer<std::int32_t>(text);
  if (number && *number >= 1 && *number <= most) return *number;
  return fail(fmt::format("{} is not a number from 1 to {}", in_quotes(text), most));
}

Result<> set_flag(const FlagTarget& target, std::string_view text) {
  return std::visit(Overloaded{
                        [&](bool* flag) -> Result<> {
                          *flag = text == "true" || text == "True" || text == "1";
                          if (*flag || text == "false" || text == "False" || text == "0") return {};
                          return fail(in_quotes(text) + " is neither true nor false");
                        },
                        [&](Port* port) -> Result<> {
                          *port = Port(PICKET_TRY(flag_number(text, UINT16_MAX)));
                          return {};
                        },
                        [&](Seconds* time) -> Result<> {
                          *time = Seconds(PICKET_TRY(flag_number(text, INT32_MAX)));
                          return {};
                        },
                        [&](std::string* value) {
                          *value = text;
                          return check_no_nul(text);
                        },
                        [&](auto* name) {
                          name->text = text;
                          return check_dns_label(text);
                        },
                    },
                    target);
}

// As Go's flag package reads them: one dash or two, and a value after `=` or in the next word.
Verdict<> read_flags(const std::vector<std::string>& words, const FlagTable& table, const Field& at) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Field field = at[i];
    const std::string_view word = words[i];
    const std::size_t dashes = std::min(word.find_first_not_of('-'), word.size());
    const std::size_t equals = word.find('=');
    const auto flag = table.find(word.substr(0, equals).substr(dashes));
    if (dashes < 1 || dashes > 2 || flag == table.end()) {
      std::vector<std::string> known;
      known.reserve(table.size());
      for (const auto& [name, target] : table) known.push_back(fmt::format("--{}", name));
      return field.invalid(known.empty() ? "this plugin takes no flags"
                                         : "write --FLAG=VALUE, with one of " + join(known, ", "));
    }
    std::string_view value = "true";
    if (equals != std::string_view::npos) {
      value = word.substr(equals + 1);
    } else if (!std::holds_alternative<bool*>(flag->second)) {
      if (++i == words.size()) return field.invalid(fmt::format("--{} needs a value", flag->first));
      value = words[i];
    }
    PICKET_TRY(field.check(set_flag(flag->second, value)));
  }
  return {};
}

// Flags that would change nothing here are read into these.
struct UnusedFlags {
  bool flag = false;
  std::string text;
};

std::optional<FlagTable> switch_on(std::string_view name, Plugins& plugins, UnusedFlags& unused) {
  if (name == "env") {
    plugins.env = true;
    return FlagTable();
  }
  if (name == "svc") {
    SvcPlugin& svc = plugins.svc.emplace();
    return FlagTable{{"inject-hosts-env", &svc.hosts_in_env},
                     {"publish-not-ready-addresses", &unused.flag},
                     {"disable-network-policy", &svc.unfenced}};
  }
  if (name == "ssh") {
    SshPlugin& ssh = plugins.ssh.emplace();
    return FlagTable{{"ssh-key-file-path", &ssh.directory},
                     {"ssh-port", &ssh.port},
                     {"ssh-private-key", &ssh.private_key},
                     {"ssh-public-key", &ssh.public_key}};
  }
  if (name == "mpi") {
    MpiPlugin& mpi = plugins.mpi.emplace();
    return FlagTable{{"master", &mpi.master}, {"worker", &mpi.worker}, {"port", &mpi.port}};
  }
  if (name == "pytorch") {
    PytorchPlugin& torch = plugins.pytorch.emplace();
    return FlagTable{{"master", &torch.master},
                     {"worker", &torch.worker},
                     {"port", &torch.port},
                     {"wait-master-enabled", &torch.wait_for_master},
                     {"wait-master-timeout", &torch.wait_timeout},
                     {"wait-master-image", &unused.text}};
  }
  if (name == "tensorflow") {
    FlagTable table{{"port", &plugins.tensorflow.emplace().port}};
    for (auto& [type, role] : plugins.tensorflow->roles) table.emplace(type, &role);
    return table;
  }
  if (name != "ray") return std::nullopt;
  RayPlugin& ray = plugins.ray.emplace();
  return FlagTable{{"head", &ray.head},
                   {"headContainer", &ray.head_container},
                   {"worker", &ray.worker},
                   {"workerContainer", &ray.worker_container},
                   {"port", &ray.port},
                   {"dashboardPort", &ray.dashboard_port},
                   {"clientPort", &ray.client_port}};
}

Verdict<> check_ssh(SshPlugin& ssh, const Field& at) {
  if (ssh.private_key.empty() != ssh.public_key.empty())
    return at.invalid("give both --ssh-private-key and --ssh-public-key, or neither");
  while (ssh.directory.ends_with('/')) ssh.directory.pop_back();
  const std::vector<std::string_view> steps = split(ssh.directory, '/');
  if (ssh.directory.starts_with('/') && std::ranges::count(steps, "..") == 0) return {};
  return at.invalid("--ssh-key-file-path must be an absolute path below /, without \"..\"");
}

}  // namespace

Verdict<Plugins> parse_plugins(const PluginFlags& flags) {
  const Field at{"spec.plugins"};
  Plugins plugins;
  UnusedFlags unused;
  for (const auto& [name, words] : flags) {
    const std::optional<FlagTable> table = switch_on(name.text, plugins, unused);
    PICKET_TRY(
        table ? read_flags(words, *table, at[name.text])
              : at[name.text].invalid("the plugins are env, mpi, pytorch, ray, ssh, svc and tensorflow"));
  }
  if (plugins.mpi) {
    if (!plugins.ssh) plugins.ssh.emplace();
    // In Volcano this flag only declares where sshd listens, and most manifests spell out its default.
    if (!plugins.ssh->port && plugins.mpi->port != kUsualSshPort) plugins.ssh->port = plugins.mpi->port;
  }
  if (plugins.ssh) PICKET_TRY(check_ssh(*plugins.ssh, at[std::string("ssh")]));
  if (!plugins.svc && (plugins.ssh || plugins.pytorch || plugins.tensorflow || plugins.ray))
    plugins.svc.emplace();
  return plugins;
}

Plugins plugins_of(const PluginFlags& flags) {
  return flags.empty() ? Plugins() : parse_plugins(flags).value_or(Plugins());
}

}  // namespace picket::sched
