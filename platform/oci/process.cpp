#include "platform/oci/process.h"

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>
#include <map>

#include "base/text.h"
#include "platform/linux/programs.h"

namespace picket::platform::oci {
namespace {

constexpr auto kDefaultCapabilities =
    spellings("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE",
              "NET_RAW", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT");

// A line of /etc/passwd or /etc/group.
struct Entry {
  std::string_view name;
  std::uint32_t id = 0;
  std::string_view rest;  // A user's group, or a group's members.
};

std::optional<std::uint32_t> parse_id(std::string_view text) {
  const auto id = parse_integer<std::uint32_t>(text);
  return id <= static_cast<std::uint32_t>(INT_MAX) ? id : std::nullopt;
}

std::vector<Entry> entries_in(std::string_view text) {
  std::vector<Entry> entries;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(trim(line), ':');
    if (const auto id = fields.size() > 2 ? parse_id(fields[2]) : std::nullopt)
      entries.push_back({fields[0], *id, fields.size() > 3 ? fields[3] : ""});
  }
  return entries;
}

// A number needs no entry.
Result<Entry> look_up(const std::vector<Entry>& entries, std::string_view word, const char* file) {
  const std::optional<std::uint32_t> id = parse_id(word);
  const auto found =
      id ? std::ranges::find(entries, *id, &Entry::id) : std::ranges::find(entries, word, &Entry::name);
  if (found != entries.end()) return *found;
  if (id) return Entry{.id = *id};
  return fail(fmt::format("the image runs as \"{}\", which is not in its {}", printable(word), file));
}

}  // namespace

std::vector<std::string> arguments_of(const ContainerSpec& spec) {
  if (!spec.only_args) return spec.argv;
  const ImageConfig& image = spec.image.value().config;
  std::vector<std::string> words = image.entrypoint;
  if (words.size() == 1 && words.front().empty()) words.clear();  // How a Dockerfile clears its base's.
  std::ranges::copy(spec.argv.empty() ? image.command : spec.argv, std::back_inserter(words));
  return words;
}

std::vector<std::string> environment_of(const ContainerSpec& spec) {
  std::map<std::string_view, std::string_view> by_name{{"PATH", kDefaultPathVariable}};
  const std::string hostname = "HOSTNAME=" + spec.hostname;
  if (!spec.hostname.empty()) by_name["HOSTNAME"] = hostname;
  for (const auto* layer : {&spec.image.value().config.env, &spec.devices.env, &spec.env}) {
    for (const std::string_view line : *layer) {
      if (const std::size_t sign = line.find('='); sign != 0 && sign != line.npos)
        by_name[line.substr(0, sign)] = line;
    }
  }
  std::vector<std::string> lines;
  lines.reserve(by_name.size());
  for (const auto& [name, line] : by_name) lines.emplace_back(line);
  return lines;
}

std::string directory_of(const ContainerSpec& spec) {
  const std::string& wanted =
      spec.working_dir.empty() ? spec.image.value().config.working_dir : spec.working_dir;
  return wanted.starts_with('/') ? wanted : "/" + wanted;
}

Result<Identity> identity_of(const ContainerSpec& spec, const Accounts& accounts) {
  const std::string wanted = spec.user ? std::to_string(spec.user->value) : spec.image.value().config.user;
  const std::vector<std::string_view> words = split(wanted, ':');
  const std::vector<Entry> groups = entries_in(accounts.groups);
  const Entry user = PICKET_TRY(
      look_up(entries_in(accounts.users), words.empty() || words[0].empty() ? "0" : words[0], "/etc/passwd"));
  if (spec.non_root && user.id == 0)
    return fail("the container has runAsNonRoot and would run as root; set runAsUser");

  Identity identity{UserId(user.id), spec.group.value_or(GroupId(parse_id(user.rest).value_or(0))),
                    spec.more_groups};
  if (!spec.group && words.size() > 1 && !words[1].empty())
    identity.group = GroupId(PICKET_TRY(look_up(groups, words[1], "/etc/group")).id);
  identity.more_groups.push_back(identity.group);
  for (const Entry& group : groups) {
    if (!user.name.empty() && std::ranges::count(split(group.rest, ','), user.name) > 0)
      identity.more_groups.emplace_back(group.id);
  }
  return identity;
}

CapabilitySet capabilities_of(const ContainerSpec& spec) {
  if (spec.confined) return {};
  if (spec.privileges.privileged) return ~CapabilitySet();
  const auto named = [](std::string_view name) {
    return capabilities_named(std::string(name)).value_or(CapabilitySet());
  };
  CapabilitySet set;
  for (const std::string_view name : kDefaultCapabilities) set |= named(name);
  // ALL comes first, so that single ones can be exceptions to it.
  for (const bool all : {true, false}) {
    for (const std::string& name : spec.privileges.added) {
      if (named(name).all() == all) set |= named(name);
    }
    for (const std::string& name : spec.privileges.dropped) {
      if (named(name).all() == all) set &= ~named(name);
    }
  }
  return set;
}

int stop_signal_of(const ContainerSpec& spec) {
  std::string_view name = spec.image ? std::string_view(spec.image->config.stop_signal) : "";
  if (name.starts_with("SIG")) name.remove_prefix(3);
  for (int number = 1; number < NSIG; ++number) {
    const char* own = sigabbrev_np(number);
    if (name == std::to_string(number) || (own != nullptr && name == own) ||
        (number >= SIGRTMIN && name == fmt::format("RTMIN+{}", number - SIGRTMIN))) {
      return number;
    }
  }
  return SIGTERM;
}

}  // namespace picket::platform::oci
