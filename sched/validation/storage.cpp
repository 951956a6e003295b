#include "sched/validation/storage.h"

#include "base/ip.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {

Verdict<> check_access_modes(const std::vector<AccessMode>& modes, const Field& at) {
  if (modes.empty()) return at.invalid("at least one access mode is required, such as ReadWriteOnce");
  const auto alone = std::ranges::count(modes, AccessMode::kReadWriteOncePod);
  if (alone == 0 || alone == std::ssize(modes)) return {};
  return at.invalid("ReadWriteOncePod cannot be combined with another mode");
}

Verdict<> check_storage_amount(const ResourceList& amounts, const Field& at) {
  const Field field = at[std::string("storage")];
  const Quantity size = storage_in(amounts);
  if (size == Quantity()) return field.invalid("a size above zero is required, such as 1Gi");
  return field.check(check_resource(ResourceName("ephemeral-storage"), size));
}

Verdict<> normalize_volume_mode(std::optional<VolumeMode>& mode, const Field& at) {
  if (mode == VolumeMode::kBlock) return at.invalid("Block is not supported: picket mounts only directories");
  mode = VolumeMode::kFilesystem;
  return {};
}

Verdict<> normalize_nfs(NfsExport& nfs, const Field& at) {
  std::string_view server = nfs.server;
  if (server.starts_with('[') && server.ends_with(']')) server = server.substr(1, server.size() - 2);
  if (server.ends_with('.')) server.remove_suffix(1);
  std::string name = lower(std::string(server));
  std::ranges::replace(name, '_', 'x');  // Resolvers take underscores.
  if (!is_ip_address(std::string(server)) && !check_dns_name(name))
    return (at / "server").invalid(in_quotes(nfs.server) + " must be a host name or an IP address");
  return (at / "path").check(normalize_absolute(nfs.path));
}

Verdict<> normalize_claim_spec(ClaimSpec& spec, const Field& at) {
  PICKET_TRY(check_access_modes(spec.access_modes, at / "accessModes"));
  PICKET_TRY(check_storage_amount(spec.resources.requests, at / "resources" / "requests"));
  if (spec.storage_class && !spec.storage_class->empty())
    PICKET_TRY((at / "storageClassName").check(check_dns_name(spec.storage_class->text)));
  if (!spec.volume.empty()) PICKET_TRY((at / "volumeName").check(check_dns_name(spec.volume.text)));
  if (spec.selector) PICKET_TRY(check_selector_terms(*spec.selector, at / "selector"));
  return normalize_volume_mode(spec.mode, at / "volumeMode");
}

}  // namespace picket::sched
