#include "agent/leader/membership/credential_requests.h"

#include <algorithm>

#include "agent/cluster/keys.h"
#include "base/log.h"
#include "sched/admission/tenant_grants.h"

namespace picket::agent {
namespace {

using sched::Reason;

// A namespace that was deleted and made again is another's.
bool is_tenant_of(const sched::Namespace& name_space, const Credential* credential, sched::UserId user) {
  if (credential != nullptr) return credential->name_space_uid == name_space.metadata.uid;
  const sched::Verdict<sched::Grants> grants = sched::Grants::of(name_space);
  return grants && std::ranges::count(grants->users, user) > 0;
}

sched::Verdict<ApiEndpoint> endpoint_for(const Gate& gate, MemberId asker) {
  const Authority& authority = gate.members.authority();
  for (const Member* member : {gate.members.find(asker), gate.members.find(gate.leader)}) {
    if (member != nullptr && member->address)
      return ApiEndpoint{*member->address, authority.fingerprint, authority.certificate};
  }
  return sched::refuse(Reason::kConflict,
                       "this agent has no TCP port to be reached at: start it with --listen HOST:PORT");
}

sched::Verdict<Reply> issue_through(const Gate& gate, MemberId asker, Credential wanted) {
  Reply reply{.endpoint = PICKET_TRY(endpoint_for(gate, asker))};
  if (wanted.purpose == Purpose::kTenant) {
    const sched::Ref home{sched::Kind::kNamespace, {}, sched::ObjectName(wanted.name_space.text)};
    wanted.name_space_uid = sched::metadata_of(PICKET_TRY(gate.scheduler.peek(home))).uid;
  }
  reply.credentials.push_back(PICKET_TRY(gate.credentials.issue(std::move(wanted), gate.now)));
  return reply;
}

sched::Verdict<Reply> revoke_through(const Gate& gate, const RevokeCredential& request) {
  if (!request.join_token || request.id.text != kDefaultToken) {
    PICKET_TRY(gate.credentials.revoke(request));
    return Reply();
  }
  const Result<JoinSecret> secret = make_secret();
  if (!secret) return sched::refuse(Reason::kInternalError, secret.error().message);
  gate.members.change_secret(*secret);
  log::info("replacing the default join token");
  return Reply();
}

Reply reply_or_refusal(sched::Verdict<Reply> reply) {
  return reply ? std::move(*reply) : Reply{.refusal = reply.error()};
}

}  // namespace

Reply identify_caller(const sched::Scheduler& scheduler, const Credentials& credentials,
                      const Identify& request, sched::Now now) {
  const Credential* credential = credentials.find(request.credential, now);
  if (credential != nullptr && credential->purpose == Purpose::kAdmin)
    return {.permissions = Permissions{Access::kAdmin}};
  if (!request.credential.empty() && (credential == nullptr || credential->purpose != Purpose::kTenant))
    return refused(Reason::kUnauthorized, "the credential is not valid: it may have expired or been revoked");

  Permissions permissions{.tenant = credential != nullptr ? credential->tenant : request.local};
  for (const sched::Object& object : scheduler.list(sched::Kind::kNamespace, {}, {})) {
    const auto& each = object_cast<sched::Namespace>(object);
    (is_tenant_of(each, credential, permissions.tenant.user) ? permissions.own : permissions.others)
        .emplace_back(each.metadata.name.text);
  }
  if (!permissions.own.empty()) permissions.access = Access::kTenant;
  if (permissions.own.empty() && credential != nullptr)
    return refused(Reason::kUnauthorized, "the credential's namespace has been deleted");
  return {.permissions = std::move(permissions)};
}

std::optional<Reply> Gate::answer(MemberId asker, const Request& request) const {
  if (const auto* who = std::get_if<Identify>(&request))
    return identify_caller(scheduler, credentials, *who, now);
  if (const auto* issue = std::get_if<IssueCredential>(&request))
    return reply_or_refusal(issue_through(*this, asker, issue->credential));
  if (const auto* revoke = std::get_if<RevokeCredential>(&request))
    return reply_or_refusal(revoke_through(*this, *revoke));
  const auto* list = std::get_if<ListCredentials>(&request);
  if (list == nullptr) return std::nullopt;
  Reply reply{.credentials = credentials.list(list->join_tokens, now)};
  if (list->join_tokens) {
    reply.credentials.insert(reply.credentials.begin(), Credential{.id = CredentialId(kDefaultToken),
                                                                   .note = "shown only by GET /token"});
  }
  return reply;
}

bool Gate::has_issued(const JoinSecret& secret) const {
  const Credential* token = credentials.find(digest_of(secret.text), now);
  return token != nullptr && token->purpose == Purpose::kJoin;
}

}  // namespace picket::agent
