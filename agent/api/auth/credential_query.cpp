#include "agent/api/auth/credential_query.h"

#include "sched/admission/tenant_grants.h"

namespace picket::agent {
namespace {

constexpr std::size_t kNoteMax = 200;
constexpr Duration kJoinTokenLifetime = std::chrono::hours(24);

sched::Verdict<std::uint32_t> tenant_id_in(const char* parameter, std::string_view text) {
  return sched::parse_tenant_id(text).map_error([&](const Error& error) {
    return sched::Refusal{sched::Reason::kBadRequest, error.while_doing(parameter).message};
  });
}

}  // namespace

sched::Verdict<Credential> credential_asked_by(Parameters& query, bool join_token) {
  const auto bad = [](std::string why) { return sched::refuse(sched::Reason::kBadRequest, std::move(why)); };
  Credential credential{.note = query.text("note")};
  if (credential.note.size() > kNoteMax) return bad(fmt::format("a note has at most {} bytes", kNoteMax));
  const bool lasts_for_ever = query.flag("neverExpires");
  if (const auto seconds = query.count<std::int32_t>("ttlSeconds")) {
    if (*seconds == 0) return bad("ttlSeconds must be at least 1; for no limit give neverExpires=true");
    if (lasts_for_ever) return bad("give ttlSeconds or neverExpires, not both");
    credential.lifetime = sched::Seconds(*seconds);
  } else if (join_token && !lasts_for_ever) {
    credential.lifetime = kJoinTokenLifetime;
  }
  if (join_token) return credential;

  const std::optional<Purpose> role = named<Purpose>(query.one_of("role", {"admin", "tenant", "viewer"}));
  if (!role) return bad("role=admin, role=tenant or role=viewer is needed");
  credential.purpose = *role;
  if (role != Purpose::kTenant) return credential;
  credential.name_space = sched::NamespaceName(query.text("namespace"));
  if (credential.name_space.empty()) return bad("a tenant's credential needs a namespace");
  credential.tenant.user = sched::UserId(PICKET_TRY(tenant_id_in("uid", query.text("uid"))));
  const std::string groups = query.text("groups");
  for (const std::string_view group : split(groups, ','))
    credential.tenant.groups.emplace_back(PICKET_TRY(tenant_id_in("groups", group)));
  return credential;
}

}  // namespace picket::agent
