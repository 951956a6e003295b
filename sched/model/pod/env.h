#pragma once

#include "base/boxed.h"
#include "sched/model/values/metadata.h"
#include "sched/model/values/quantity.h"

// Where a container's variables come from.
namespace picket::sched {

struct FieldRef {
  std::string api_version;
  std::string path;
  Unread unread;

  bool operator==(const FieldRef&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "apiVersion", self.api_version);
    visit(2, "fieldPath", self.path);
  }
};

struct ResourceFieldRef {
  ContainerName container;  // Empty for the container that has the variable.
  std::string resource;     // As in limits.cpu.
  std::optional<Quantity> divisor;
  Unread unread;

  bool operator==(const ResourceFieldRef&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "containerName", self.container);
    visit(2, "resource", self.resource);
    visit(3, "divisor", self.divisor);
  }
};

struct KeyRef {
  ObjectName name;
  std::string key;
  std::optional<bool> optional;
  Unread unread;

  bool operator==(const KeyRef&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "key", self.key);
    visit(3, "optional", self.optional);
  }
};

// Exactly one is set.
struct EnvSource {
  std::optional<FieldRef> field;
  std::optional<ResourceFieldRef> resource;
  std::optional<KeyRef> config_map;
  std::optional<KeyRef> secret;
  Unread unread;

  bool operator==(const EnvSource&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "fieldRef", self.field);
    visit(2, "resourceFieldRef", self.resource);
    visit(3, "configMapKeyRef", self.config_map);
    visit(4, "secretKeyRef", self.secret);
    visit.refused({"fileKeyRef"});
  }
};

struct EnvVar {
  std::string name;
  std::string value;  // $(NAME) in it is expanded, and $$ is $.
  Boxed<EnvSource> from;
  Unread unread;

  bool operator==(const EnvVar&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "value", self.value);
    visit(3, "valueFrom", self.from);
  }
};

struct ConfigRef {
  ObjectName name;
  std::optional<bool> optional;
  Unread unread;

  bool operator==(const ConfigRef&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "optional", self.optional);
  }
};

struct EnvFrom {
  std::string prefix;
  std::optional<ConfigRef> config_map;
  std::optional<ConfigRef> secret;
  Unread unread;

  bool operator==(const EnvFrom&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "prefix", self.prefix);
    visit(2, "configMapRef", self.config_map);
    visit(3, "secretRef", self.secret);
  }
};

}  // namespace picket::sched
