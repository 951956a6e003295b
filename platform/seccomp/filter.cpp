#include "platform/seccomp/filter.h"

#include <fmt/core.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/text.h"
#include "platform/linux/file.h"

namespace picket::platform {
namespace {

Result<std::uint32_t> libseccomp_action(const SeccompAction& action) {
  if (action.name == "SCMP_ACT_ALLOW") return SCMP_ACT_ALLOW;
  if (action.name == "SCMP_ACT_ERRNO") return SCMP_ACT_ERRNO(action.error.value_or(EPERM));
  if (action.name == "SCMP_ACT_LOG") return SCMP_ACT_LOG;
  if (action.name == "SCMP_ACT_TRAP") return SCMP_ACT_TRAP;
  if (action.name == "SCMP_ACT_KILL" || action.name == "SCMP_ACT_KILL_THREAD") return SCMP_ACT_KILL_THREAD;
  if (action.name == "SCMP_ACT_KILL_PROCESS") return SCMP_ACT_KILL_PROCESS;
  return fail(fmt::format("the seccomp action \"{}\" is not supported", printable(action.name)));
}

Result<scmp_arg_cmp> libseccomp_condition(const SeccompCondition& condition) {
  constexpr auto kTests = spellings("SCMP_CMP_NE", "SCMP_CMP_LT", "SCMP_CMP_LE", "SCMP_CMP_EQ", "SCMP_CMP_GE",
                                    "SCMP_CMP_GT", "SCMP_CMP_MASKED_EQ");  // In the order of scmp_compare.
  const auto* found = std::ranges::find(kTests, condition.test);
  if (found == kTests.end())
    return fail(fmt::format("the seccomp operator \"{}\" is not supported", printable(condition.test)));
  return scmp_arg_cmp{condition.argument, static_cast<scmp_compare>(SCMP_CMP_NE + (found - kTests.begin())),
                      condition.value, condition.second_value};
}

Result<> add_seccomp_rule(scmp_filter_ctx filter, const SeccompRule& rule) {
  const std::uint32_t action = PICKET_TRY(libseccomp_action(rule.action));
  std::vector<scmp_arg_cmp> conditions;
  conditions.reserve(rule.conditions.size());
  for (const SeccompCondition& each : rule.conditions)
    conditions.push_back(PICKET_TRY(libseccomp_condition(each)));
  for (const std::string& call : rule.calls) {
    // As in runc, a call that is newer than libseccomp gets the default action.
    const int number = seccomp_syscall_resolve_name(call.c_str());
    if (number == __NR_SCMP_ERROR) continue;
    const int added = seccomp_rule_add_array(filter, action, number, static_cast<unsigned>(conditions.size()),
                                             conditions.data());
    // EACCES is for a rule that has the default action.
    if (added < 0 && added != -EACCES)
      return fail(Error::from_errno(fmt::format("cannot filter the call {}", printable(call)), -added));
  }
  return {};
}

Result<SeccompFilter> compile_seccomp(const SeccompProfile& profile) {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(
      seccomp_init(PICKET_TRY(libseccomp_action(profile.otherwise))), seccomp_release);
  if (!filter) return fail("cannot make a seccomp filter");
  for (const std::string& name : profile.architectures)
    seccomp_arch_add(filter.get(), seccomp_arch_resolve_name(lower(name.substr(sizeof "SCMP_ARCH")).c_str()));
  for (const SeccompRule& rule : profile.rules) PICKET_TRY(add_seccomp_rule(filter.get(), rule));
  const Fd file = PICKET_TRY(memory_file());
  if (const int code = seccomp_export_bpf(filter.get(), file.get()); code < 0)
    return fail(Error::from_errno("cannot compile the seccomp profile", -code));
  lseek(file.get(), 0, SEEK_SET);
  const std::string bytes = PICKET_TRY(read_all(file));
  SeccompFilter compiled(bytes.size() / sizeof(sock_filter));
  if (compiled.empty() || compiled.size() > BPF_MAXINSNS) return fail("the seccomp profile is too large");
  std::memcpy(compiled.data(), bytes.data(), compiled.size() * sizeof(sock_filter));
  return compiled;
}

}  // namespace

Result<SeccompFilter> seccomp_filter_for(Seccomp wanted, bool as_root) {
  struct Compiled {
    std::size_t text_hash = 0;
    SeccompFilter filter;
  };
  static std::array<Compiled, 2> kept;
  const std::optional<std::string> text = PICKET_TRY(read_seccomp_profile(wanted));
  if (!text) return SeccompFilter();
  Compiled& compiled = kept.at(as_root ? 1 : 0);
  const std::size_t hash = std::hash<std::string>()(*text);
  if (compiled.filter.empty() || compiled.text_hash != hash) {
    const CapabilitySet capabilities = as_root ? ~CapabilitySet() : CapabilitySet();
    compiled = {hash, PICKET_TRY(parse_seccomp_profile(*text, capabilities).and_then(compile_seccomp))};
    malloc_trim(0);
  }
  return compiled.filter;
}

Result<> load_seccomp_filter(SeccompFilter filter) {
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  const auto load = [&] { return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0; };
  if (filter.empty() || load()) return {};
  if (errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0 && load()) return {};
  return fail(Error::from_errno("cannot load the seccomp filter"));
}

}  // namespace picket::platform
