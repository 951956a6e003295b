#include "platform/seccomp/profile.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sched.h>

#include <algorithm>

#include "platform/linux/file.h"

namespace picket::platform {
namespace {

using ProfileJson = nlohmann::ordered_json;

// As Go names it, which the profile's conditions go by.
#if defined(__x86_64__)
constexpr const char* kProfileArch = "amd64";
#elif defined(__aarch64__)
constexpr const char* kProfileArch = "arm64";
#else
constexpr const char* kProfileArch = "arm";
#endif

// The node's own, and the one whose programs it may also run.
std::vector<std::string> filtered_architectures() {
  if (std::string_view(kProfileArch) == "amd64") return {"SCMP_ARCH_X86_64", "SCMP_ARCH_X86"};
  return {"SCMP_ARCH_AARCH64", "SCMP_ARCH_ARM"};
}

// A null counts as absent.
template <class T>
T profile_value(const ProfileJson& object, const char* key) {
  return object.contains(key) && !object.at(key).is_null() ? object.at(key).get<T>() : T();
}

SeccompAction seccomp_action_in(const ProfileJson& object, const char* name_key, const char* error_key) {
  SeccompAction action{object.at(name_key).get<std::string>()};
  if (object.contains(error_key)) action.error = object.at(error_key).get<std::uint32_t>();
  return action;
}

bool seccomp_rule_applies(const ProfileJson& rule, const CapabilitySet& capabilities) {
  const auto listed = [&](const char* side, const char* key) {
    return profile_value<std::vector<std::string>>(profile_value<ProfileJson>(rule, side), key);
  };
  const auto is_held = [&](const std::string& name) {
    return (capabilities_named(name).value_or(CapabilitySet()) & capabilities).any();
  };
  const std::vector<std::string> only_on = listed("includes", "arches");
  return (only_on.empty() || std::ranges::count(only_on, kProfileArch) > 0) &&
         std::ranges::count(listed("excludes", "arches"), kProfileArch) == 0 &&
         std::ranges::all_of(listed("includes", "caps"), is_held) &&
         std::ranges::none_of(listed("excludes", "caps"), is_held);
}

SeccompRule seccomp_rule_in(const ProfileJson& json) {
  SeccompRule rule{json.at("names").get<std::vector<std::string>>(),
                   seccomp_action_in(json, "action", "errnoRet")};
  for (const ProfileJson& each : profile_value<ProfileJson>(json, "args")) {
    rule.conditions.push_back({each.at("index").get<unsigned>(), each.at("op").get<std::string>(),
                               profile_value<std::uint64_t>(each, "value"),
                               profile_value<std::uint64_t>(each, "valueTwo")});
  }
  return rule;
}

}  // namespace

// In Podman's order.
std::optional<std::string> find_seccomp_profile() {
  for (const char* path : {"/etc/containers/seccomp.json", "/usr/share/containers/seccomp.json"}) {
    if (exists(path)) return path;
  }
  return std::nullopt;
}

Result<std::optional<std::string>> read_seccomp_profile(Seccomp wanted) {
  if (wanted == Seccomp::kUnconfined) return std::nullopt;
  if (const std::optional<std::string> path = find_seccomp_profile()) return PICKET_TRY(read_file(*path));
  if (wanted == Seccomp::kIfInstalled) return std::nullopt;
  return fail(kNoSeccompProfile);
}

Result<SeccompProfile> parse_seccomp_profile(std::string_view json, const CapabilitySet& capabilities) {
  try {
    const ProfileJson whole = ProfileJson::parse(json);
    SeccompProfile profile{seccomp_action_in(whole, "defaultAction", "defaultErrnoRet"),
                           filtered_architectures()};
    for (const ProfileJson& rule : profile_value<ProfileJson>(whole, "syscalls")) {
      if (seccomp_rule_applies(rule, capabilities)) profile.rules.push_back(seccomp_rule_in(rule));
    }
    return profile;
  } catch (const ProfileJson::exception& fault) {
    return fail(fmt::format("the node's seccomp.json is not a seccomp profile: {}", fault.what()));
  }
}

// The flags of clone3 are hidden from a filter, and without that call libc uses clone.
SeccompProfile barring_namespaces(std::optional<SeccompProfile> profile) {
  const SeccompAction allow{"SCMP_ACT_ALLOW"};
  const SeccompAction refuse{"SCMP_ACT_ERRNO"};
  const SeccompCondition new_user{0, "SCMP_CMP_MASKED_EQ", CLONE_NEWUSER, CLONE_NEWUSER};
  const SeccompCondition same_user{0, "SCMP_CMP_MASKED_EQ", CLONE_NEWUSER, 0};
  SeccompProfile barring = std::move(profile).value_or(SeccompProfile{allow, filtered_architectures()});
  // A rule with no condition would override those with one.
  for (SeccompRule& rule : barring.rules) {
    for (const char* call : {"clone", "unshare", "setns", "clone3"}) std::erase(rule.calls, call);
  }
  std::erase_if(barring.rules, [](const SeccompRule& rule) { return rule.calls.empty(); });
  if (barring.otherwise.name != allow.name)
    barring.rules.push_back({{"clone", "unshare"}, allow, {same_user}});
  barring.rules.push_back({{"clone", "unshare"}, refuse, {new_user}});
  barring.rules.push_back({{"setns"}, refuse});
  barring.rules.push_back({{"clone3"}, {refuse.name, ENOSYS}});
  return barring;
}

}  // namespace picket::platform
