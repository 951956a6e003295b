#include "agent/api/auth/credential_bodies.h"

#include <nlohmann/json.hpp>

#include "agent/codec/base64.h"
#include "agent/codec/json.h"

namespace picket::agent {
namespace {

Json encode_credential(const Credential& credential) {
  Json json;
  json["id"] = credential.id.text;
  json["role"] = name_of(credential.purpose);
  if (credential.purpose == Purpose::kTenant) {
    json["namespace"] = credential.name_space.text;
    json["uid"] = credential.tenant.user.value;
    for (const sched::GroupId group : credential.tenant.groups) json["groups"].push_back(group.value);
  }
  if (!credential.note.empty()) json["note"] = credential.note;
  if (credential.created_at) json["creationTimestamp"] = print_time(*credential.created_at);
  if (credential.lifetime)
    json["secondsLeft"] = std::chrono::ceil<sched::Seconds>(*credential.lifetime - credential.spent).count();
  return json;
}

Credential decode_credential(const Json& json) {
  Credential credential{.id = CredentialId(json.at("id").get<std::string>()),
                        .purpose = named<Purpose>(json.value("role", "")).value_or(Purpose::kAdmin),
                        .note = json.value("note", ""),
                        .created_at = parse_time(json.value("creationTimestamp", "")),
                        .name_space = sched::NamespaceName(json.value("namespace", "")),
                        .tenant = {sched::UserId(json.value("uid", 0U))}};
  if (json.contains("secondsLeft"))
    credential.lifetime = sched::Seconds(json.at("secondsLeft").get<std::int64_t>());
  return credential;
}

}  // namespace

std::string issued_body(const Credential& credential, const JoinSecret& secret, const ApiEndpoint& endpoint) {
  Json json = encode_credential(credential);
  if (credential.purpose == Purpose::kJoin) {
    json["token"] = JoinToken{endpoint.cluster, secret, endpoint.address}.text();
  } else {
    json["token"] = secret.text;
    json["server"] = "https://" + endpoint.address.text();
    for (const auto& [node, address] : endpoint.replicas)
      json["servers"][node.text] = "https://" + address.text();
    json["certificateAuthorityData"] = to_base64(endpoint.authority.text);
  }
  return print_json(json) + '\n';
}

std::string credentials_body(const std::vector<Credential>& credentials) {
  Json json;
  Json& items = json["items"] = Json::array();
  for (const Credential& each : credentials) items.push_back(encode_credential(each));
  return print_json(json) + '\n';
}

Result<Issued> read_issued_body(std::string_view body) try {
  const Json json = Json::parse(body);
  return Issued{CredentialId(json.at("id").get<std::string>()), json.at("token").get<std::string>(),
                json.value("server", ""), json.value("certificateAuthorityData", ""),
                json.value("servers", std::map<std::string, std::string>())};
} catch (const Json::exception&) {
  return fail("cannot read the agent's answer");
}

Result<std::vector<Credential>> read_credentials_body(std::string_view body) try {
  const Json json = Json::parse(body);
  std::vector<Credential> credentials;
  for (const Json& item : json.at("items")) credentials.push_back(decode_credential(item));
  return credentials;
} catch (const Json::exception&) {
  return fail("cannot read the agent's answer");
}

}  // namespace picket::agent
