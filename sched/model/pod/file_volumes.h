#pragma once

#include "sched/model/pod/env.h"

// The volumes whose files picket writes: from ConfigMaps, Secrets and the pod's own fields.
namespace picket::sched {

using FileMode = Number<struct FileModeTag, std::uint32_t>;  // A manifest may write it in octal.

inline constexpr FileMode kDefaultFileMode{0644};

struct KeyToPath {
  std::string key;
  std::string path;
  std::optional<FileMode> mode;
  Unread unread;

  bool operator==(const KeyToPath&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "key", self.key);
    visit(2, "path", self.path);
    visit(3, "mode", self.mode);
  }
};

struct ConfigVolume {
  ObjectName name;
  std::vector<KeyToPath> items;  // Empty for a file of each key.
  std::optional<FileMode> default_mode;
  std::optional<bool> optional;
  Unread unread;

  bool operator==(const ConfigVolume&) const = default;
  static void fields(auto& self, auto& visit, const char* name_field = "name") {
    visit(1, name_field, self.name);
    visit(2, "items", self.items);
    visit(3, "defaultMode", self.default_mode);
    visit(4, "optional", self.optional);
  }
};

struct SecretVolume : ConfigVolume {
  static void fields(auto& self, auto& visit) { ConfigVolume::fields(self, visit, "secretName"); }
};

struct ConfigProjection {
  ObjectName name;
  std::vector<KeyToPath> items;  // Empty for a file of each key.
  std::optional<bool> optional;
  Unread unread;

  bool operator==(const ConfigProjection&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "items", self.items);
    visit(3, "optional", self.optional);
  }
};

// Has either a field or a resource.
struct DownwardFile {
  std::string path;
  std::optional<FieldRef> field;
  std::optional<ResourceFieldRef> resource;
  std::optional<FileMode> mode;
  Unread unread;

  bool operator==(const DownwardFile&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "path", self.path);
    visit(2, "fieldRef", self.field);
    visit(3, "resourceFieldRef", self.resource);
    visit(4, "mode", self.mode);
  }
};

struct DownwardProjection {
  std::vector<DownwardFile> items;
  Unread unread;

  bool operator==(const DownwardProjection&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "items", self.items); }
};

struct DownwardVolume {
  std::vector<DownwardFile> items;
  std::optional<FileMode> default_mode;
  Unread unread;

  bool operator==(const DownwardVolume&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "items", self.items);
    visit(2, "defaultMode", self.default_mode);
  }
};

// Gives no file, since picket mounts no token.
struct TokenProjection {
  std::string audience;
  std::optional<Seconds> lifetime;
  std::string path;
  Unread unread;

  bool operator==(const TokenProjection&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "audience", self.audience);
    visit(2, "expirationSeconds", self.lifetime);
    visit(3, "path", self.path);
  }
};

// Has at most one source.
struct Projection {
  std::optional<ConfigProjection> config_map;
  std::optional<ConfigProjection> secret;
  std::optional<DownwardProjection> downward;
  std::optional<TokenProjection> token;
  Unread unread;

  [[nodiscard]] const std::optional<ConfigProjection>& config() const { return secret ? secret : config_map; }

  bool operator==(const Projection&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "configMap", self.config_map);
    visit(2, "secret", self.secret);
    visit(3, "downwardAPI", self.downward);
    visit(4, "serviceAccountToken", self.token);
    visit.refused({"clusterTrustBundle", "podCertificate"});
  }
};

struct ProjectedVolume {
  std::vector<Projection> sources;
  std::optional<FileMode> default_mode;
  Unread unread;

  bool operator==(const ProjectedVolume&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "sources", self.sources);
    visit(2, "defaultMode", self.default_mode);
  }
};

}  // namespace picket::sched
