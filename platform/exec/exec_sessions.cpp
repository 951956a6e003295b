#include "platform/exec/exec_sessions.h"

#include <algorithm>
#include <random>

namespace picket::platform {
namespace {

constexpr std::ptrdiff_t kMaxExecs = 128;
constexpr std::ptrdiff_t kMaxExecsOfTenants = 96;  // So that they cannot lock the admins out.
constexpr std::ptrdiff_t kMaxExecsOfOneTenant = 16;

}  // namespace

void ExecSessions::call(const PodId& pod, ExecId id, ExecStep step, OnExecAnswer done) {
  if (const auto* wanted = std::get_if<ExecOpen>(&step)) return done(open(pod, *wanted));
  const auto found = sessions_.find(id);
  if (found == sessions_.end() || found->second.pod != pod)
    return done(fail("the command was ended: its node's agent restarted, or was out of reach for too long"));
  ExecSession& session = *found->second.session;
  if (auto* piece = std::get_if<ExecWrite>(&step)) return session.write(std::move(*piece), std::move(done));
  if (const auto* read = std::get_if<ExecRead>(&step)) return session.read(read->from, std::move(done));
  if (std::holds_alternative<ExecRenew>(step)) {
    session.renew();
  } else {
    session.answer_waiting_calls();
    sessions_.erase(found);
  }
  done(ExecAnswer());
}

Result<> ExecSessions::check_room(UserId tenant) const {
  const auto at_limit = [](std::ptrdiff_t limit, std::string_view of) {
    return fail(fmt::format("the node is at its limit of {} exec sessions{}", limit, of));
  };
  const auto count_of = [this](UserId user) {
    return std::ranges::count_if(sessions_, [&](const auto& each) { return each.second.tenant == user; });
  };
  if (std::ssize(sessions_) >= kMaxExecs) return at_limit(kMaxExecs, "");
  if (!tenant) return {};
  if (count_of(tenant) >= kMaxExecsOfOneTenant) return at_limit(kMaxExecsOfOneTenant, " for one tenant");
  if (std::ssize(sessions_) - count_of(UserId()) >= kMaxExecsOfTenants)
    return at_limit(kMaxExecsOfTenants, " for tenants");
  return {};
}

Result<ExecAnswer> ExecSessions::open(const PodId& pod, const ExecOpen& wanted) {
  PICKET_TRY(check_room(wanted.tenant));
  // Not a counter, or a call for the last agent's session could find one of this agent's.
  std::random_device random;
  const ExecId id(std::uniform_int_distribution<std::uint64_t>(1)(random));
  ExecSession::Owner owner{std::bind_front(start_, pod, wanted), [this, id] { sessions_.erase(id); },
                           std::bind_front(connect_, pod, wanted.port)};
  std::unique_ptr<ExecSession> session = PICKET_TRY(ExecSession::open(loop_, wanted, std::move(owner)));
  sessions_[id] = {pod, wanted.tenant, std::move(session)};
  return ExecAnswer{.session = id};
}

}  // namespace picket::platform
