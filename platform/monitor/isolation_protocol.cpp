#include "platform/monitor/isolation_protocol.h"

namespace picket::platform::oci {
namespace {

void put_words(const std::vector<std::string>& words, auto* out) { out->Add(words.begin(), words.end()); }

std::vector<std::string> take_words(const auto& in) { return {in.begin(), in.end()}; }

void put_image(const ImageSpec& image, monitor::Image& out) {
  out.set_name(image.name.text);
  out.set_digest(image.digest.text);
  out.set_root(image.root);
  put_words(image.config.entrypoint, out.mutable_entrypoint());
  put_words(image.config.command, out.mutable_command());
  put_words(image.config.env, out.mutable_env());
  out.set_user(image.config.user);
  out.set_working_dir(image.config.working_dir);
  out.set_stop_signal(image.config.stop_signal);
  put_words(image.config.volumes, out.mutable_volumes());
}

ImageSpec take_image(const monitor::Image& in) {
  return {.name = ImageName(in.name()),
          .digest = ImageDigest(in.digest()),
          .root = in.root(),
          .config = {take_words(in.entrypoint()), take_words(in.command()), take_words(in.env()), in.user(),
                     in.working_dir(), in.stop_signal(), take_words(in.volumes())}};
}

void put_devices(const DeviceEdits& edits, monitor::DeviceEdits& out) {
  for (const DeviceNode& node : edits.nodes) {
    monitor::DeviceEdits::Node& each = *out.add_nodes();
    each.set_host_path(node.host_path);
    each.set_path(node.path);
    each.set_type(static_cast<std::uint32_t>(node.type));
    each.set_number(node.number);
    each.set_fallback_number(node.fallback_number);
    each.set_permissions(node.permissions);
    if (node.mode) each.set_mode(*node.mode);
    if (node.owner) each.set_owner(*node.owner);
    if (node.group) each.set_group(*node.group);
  }
  for (const DeviceMount& mount : edits.mounts) {
    monitor::DeviceEdits::Mount& each = *out.add_mounts();
    each.set_host_path(mount.host_path);
    each.set_path(mount.path);
    each.set_type(mount.type);
    put_words(mount.options, each.mutable_options());
  }
  for (const DeviceHook& hook : edits.hooks) {
    monitor::DeviceEdits::Hook& each = *out.add_hooks();
    each.set_moment(hook.moment);
    each.set_path(hook.path);
    put_words(hook.args, each.mutable_args());
    put_words(hook.env, each.mutable_env());
    if (hook.timeout) each.set_timeout_ms(hook.timeout->count());
  }
  put_words(edits.env, out.mutable_env());
  for (const gid_t group : edits.groups) out.add_groups(group);
}

DeviceEdits take_devices(const monitor::DeviceEdits& in) {
  const auto when = [](bool present, auto value) { return present ? std::optional(value) : std::nullopt; };
  DeviceEdits edits{.env = take_words(in.env()), .groups = {in.groups().begin(), in.groups().end()}};
  for (const monitor::DeviceEdits::Node& each : in.nodes()) {
    edits.nodes.push_back({each.host_path(), each.path(), static_cast<DeviceType>(each.type()), each.number(),
                           each.permissions(), when(each.has_mode(), each.mode()),
                           when(each.has_owner(), each.owner()), when(each.has_group(), each.group()),
                           each.fallback_number()});
  }
  for (const monitor::DeviceEdits::Mount& each : in.mounts())
    edits.mounts.push_back({each.host_path(), each.path(), each.type(), take_words(each.options())});
  for (const monitor::DeviceEdits::Hook& each : in.hooks()) {
    edits.hooks.push_back({each.moment(), each.path(), take_words(each.args()), take_words(each.env()),
                           when(each.has_timeout_ms(), Duration(each.timeout_ms()))});
  }
  return edits;
}

}  // namespace

void put_isolation(const ContainerSpec& spec, monitor::Isolation& out) {
  if (spec.image) put_image(*spec.image, *out.mutable_image());
  out.set_only_args(spec.only_args);
  out.set_non_root(spec.non_root);
  put_devices(spec.devices, *out.mutable_devices());
  monitor::Privileges& privileges = *out.mutable_privileges();
  put_words(spec.privileges.added, privileges.mutable_added());
  put_words(spec.privileges.dropped, privileges.mutable_dropped());
  privileges.set_privileged(spec.privileges.privileged);
  privileges.set_read_only_root(spec.privileges.read_only_root);
  privileges.set_no_escalation(spec.privileges.no_escalation);
}

void take_isolation(const monitor::Isolation& in, ContainerSpec& spec) {
  if (in.has_image()) spec.image = take_image(in.image());
  spec.only_args = in.only_args();
  spec.non_root = in.non_root();
  spec.devices = take_devices(in.devices());
  const monitor::Privileges& privileges = in.privileges();
  spec.privileges = {take_words(privileges.added()), take_words(privileges.dropped()),
                     privileges.privileged(), privileges.read_only_root(), privileges.no_escalation()};
}

}  // namespace picket::platform::oci
