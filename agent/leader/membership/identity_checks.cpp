#include "agent/leader/membership/identity_checks.h"

#include "base/text.h"

namespace picket::agent {
namespace {

constexpr Duration kClaimLasts{10'000};  // Enough for the claimant to start and attach.
constexpr Duration kCopyWarningLasts = std::chrono::hours(24);
constexpr std::size_t kHostNameMax = 64;

}  // namespace

IdentityState IdentityChecks::judge(const Member& member, const Fingerprint& key, bool has_session,
                                    const CheckIdentity& check, Instant now) {
  if (check.refused) {
    warnings_[member.id] = {
        fmt::format("two machines have copies of node {}'s disk: the one with the host name {} was refused",
                    member.name, printable(check.host.substr(0, kHostNameMax))),
        now + kCopyWarningLasts};
    return IdentityState::kInUse;
  }
  if (has_session) return IdentityState::kInUse;
  const Incarnation& known = member.incarnation;
  const bool ran_there_last = known.location.empty() || known.location == check.location;
  if (key != member.key) return ran_there_last ? IdentityState::kRolledBack : IdentityState::kInUse;
  // A disk may be ahead, by starts that reached no leader.
  if (check.last.count < known.count || (check.last.count == known.count && check.last.id != known.id))
    return ran_there_last ? IdentityState::kRolledBack : IdentityState::kOutdated;
  if (!check.moved) return IdentityState::kFree;
  Claim& claim = claims_[member.id];
  if (claim.location != check.location && now < claim.until) return IdentityState::kClaimed;
  claim = {check.location, now + kClaimLasts};
  return IdentityState::kFree;
}

std::vector<std::string> IdentityChecks::warnings(Instant now) const {
  std::vector<std::string> texts;
  for (const auto& [member, warning] : warnings_) {
    if (now < warning.until) texts.push_back(warning.text);
  }
  return texts;
}

}  // namespace picket::agent
