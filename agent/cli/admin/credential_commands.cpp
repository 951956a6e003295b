#include "agent/api/auth/credential_bodies.h"
#include "agent/cli/admin/verbs.h"
#include "agent/cli/common/commands.h"
#include "agent/cli/common/secret_files.h"
#include "agent/cli/common/terminal.h"
#include "agent/codec/json.h"
#include "agent/http/message.h"
#include "sched/admission/tenant_grants.h"
#include "sched/model/descriptor.h"

namespace picket::agent {
namespace {

// Every member's certificate has the name `picket`, so the address may change.
constexpr std::string_view kCluster = R"(- name: {}
  cluster:
    server: "{}"
    tls-server-name: picket
    certificate-authority-data: {}
)";
constexpr std::string_view kContext = R"(- name: {0}
  context:
    cluster: {0}
    user: picket-{1}
    namespace: "{2}"
)";
constexpr std::string_view kKubeconfig = R"(apiVersion: v1
kind: Config
current-context: picket
clusters:
{}users:
- name: picket-{}
  user:
    token: "{}"
contexts:
{})";

std::string kubeconfig_of(const Issued& issued, const sched::NamespaceName& home) {
  std::string clusters;
  std::string contexts;
  const auto add = [&](const std::string& name, const std::string& server) {
    clusters += fmt::format(kCluster, name, server, issued.authority);
    contexts += fmt::format(kContext, name, issued.id, home);
  };
  add("picket", issued.server);
  for (const auto& [node, server] : issued.servers) {
    if (issued.servers.size() > 1) add("picket-" + node, server);
  }
  return fmt::format(kKubeconfig, clusters, issued.id, issued.token, contexts);
}

struct CredentialFlags {
  std::vector<std::string> words;
  std::optional<Duration> lifetime;  // Zero for no limit.
  std::string note;
  std::optional<std::uint32_t> user;
  std::vector<std::string> groups;
  bool read_only = false;
  Format format = Format::kTable;

  [[nodiscard]] bool describes_one() const {
    return lifetime || !note.empty() || user || !groups.empty() || read_only;
  }
};

Result<int> list_credentials(Client& client, const std::string& collection, Format format) {
  const std::string body = PICKET_TRY(client.get(collection));
  if (format == Format::kJson) {
    print(for_terminal(trim(body)) + '\n');
    return kExitDone;
  }
  std::vector<Row> rows = {{"ID", "ROLE", "NAMESPACE", "UID", "EXPIRES", "NOTE"}};
  for (const Credential& each : PICKET_TRY(read_credentials_body(body))) {
    const bool tenant = each.purpose == Purpose::kTenant;
    rows.push_back({each.id.text, std::string(name_of(each.purpose)), tenant ? each.name_space.text : "-",
                    tenant ? std::to_string(each.tenant.user.value) : "-",
                    each.lifetime ? "in " + sched::age_text(*each.lifetime) : "never", printable(each.note)});
  }
  print(align(rows));
  return kExitDone;
}

// Nothing if the words ask for a new one.
std::optional<Result<int>> manage_credentials(Client& client, const std::string& collection,
                                              const CredentialFlags& flags) {
  const std::vector<std::string>& words = flags.words;
  const bool lists = words == std::vector<std::string>{"list"};
  if (flags.format != Format::kTable && !lists) usage_error("--output goes only with list");
  if (words.empty() || words == std::vector<std::string>{"create"}) return std::nullopt;
  if (flags.describes_one()) usage_error("those options go only with create");
  if (lists) return list_credentials(client, collection, flags.format);
  if (words.size() != 2 || words[0] != "revoke") usage_error("expected create, list, or revoke and an id");
  return client.call_checked("DELETE", fmt::format("{}/{}", collection, percent_encode(words[1])))
      .map([&](const std::string&) {
        print(fmt::format("{} revoked\n", printable(words[1])));
        return kExitDone;
      });
}

Result<Issued> ask_for_credential(Client& client, std::string target, const CredentialFlags& flags) {
  PICKET_TRY(make_output_private());
  target += "&note=" + percent_encode(flags.note);
  if (flags.lifetime == Duration(0)) {
    target += "&neverExpires=true";
  } else if (flags.lifetime) {
    target += fmt::format("&ttlSeconds={}", std::chrono::ceil<sched::Seconds>(*flags.lifetime).count());
  }
  return read_issued_body(PICKET_TRY(client.call_checked("POST", target)));
}

Result<int> token_verb(Client& client, const CredentialFlags& flags) {
  if (auto managed = manage_credentials(client, "/tokens", flags)) return std::move(*managed);
  print(PICKET_TRY(ask_for_credential(client, "/tokens?", flags)).token + '\n');
  return kExitDone;
}

Result<int> kubeconfig_verb(Client& client, const CredentialFlags& flags, const sched::NamespaceName& home) {
  if (auto managed = manage_credentials(client, "/credentials", flags)) return std::move(*managed);
  if (flags.user.has_value() == home.empty() || (!flags.user && !flags.groups.empty()))
    usage_error("a tenant's credential needs both --namespace and --uid, and an admin's takes neither");
  if (flags.read_only && flags.user) usage_error("--read-only is for the whole mesh, and takes no --uid");
  const std::string role = flags.user
                               ? fmt::format("tenant&namespace={}&uid={}&groups={}",
                                             percent_encode(home.text), *flags.user, join(flags.groups, ","))
                           : flags.read_only ? "viewer"
                                             : "admin";
  const Issued issued = PICKET_TRY(ask_for_credential(client, "/credentials?role=" + role, flags));
  print(kubeconfig_of(issued, or_default(home)));
  return kExitDone;
}

void add_credential_flags(CLI::App& verb, CredentialFlags& flags, std::string_view usual_lifetime) {
  verb.add_option("create|list|revoke", flags.words, "Issue one, list them, or revoke one")
      ->option_text("[create|list|revoke ID]");
  option(verb, "--ttl", "DURATION", fmt::format("How long it lasts, or never to expire ({})", usual_lifetime),
         parsed_into(flags.lifetime,
                     [](Text text) { return text == "never" ? Duration(0) : positive_duration(text); }));
  option(verb, "--note", "TEXT", "Issue one with this remark in the list", text_into(flags.note));
  format_option(verb, flags.format, {Format::kJson});
}

}  // namespace

void add_credential_verbs(const AddVerb& add_verb, sched::NamespaceName& name_space) {
  const auto flags = std::make_shared<CredentialFlags>();
  CLI::App& token = add_verb("token", "Print a token with which another node can join",
                             "picket agent --join \"$(picket token)\"\npicket token create --ttl 1h\n"
                             "picket token list\npicket token revoke 3f9c2a7b01de",
                             [flags](Client& client) { return token_verb(client, *flags); });
  add_credential_flags(token, *flags, "24h");

  CLI::App& kubeconfig = add_verb(
      "kubeconfig", "Print a new credential for kubectl: an admin's, a tenant's, or one that only reads",
      "picket kubeconfig > admin.yaml\npicket kubeconfig -n lab --uid 1001 --ttl 720h --note ada\n"
      "picket kubeconfig list\npicket kubeconfig revoke 3f9c2a7b01de",
      [flags, &name_space](Client& client) { return kubeconfig_verb(client, *flags, name_space); });
  add_credential_flags(kubeconfig, *flags, "never");
  kubeconfig.add_flag("--read-only", flags->read_only,
                      "Reads every namespace, but no Secret, and changes nothing");
  option(kubeconfig, "-n,--namespace", "NAMESPACE", "The tenant's namespace", text_into(name_space.text));
  option(kubeconfig, "--uid", "UID", "The user that its pods run as",
         parsed_into(flags->user, sched::parse_tenant_id));
  option(kubeconfig, "--group", "GID", "A group that its pods may name; may be repeated", [flags](Text text) {
    return sched::parse_tenant_id(text).map([&](std::uint32_t) { flags->groups.push_back(text); });
  });
}

}  // namespace picket::agent
