#pragma once

#include "sched/model/values/metadata.h"

namespace picket::sched {

// One object, as Kubernetes points to it from another. It may be gone.
struct ObjectReference {
  std::string api_version;
  std::string kind;
  NamespaceName name_space;
  ObjectName name;
  Uid uid;
  Unread unread;

  bool operator==(const ObjectReference&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "apiVersion", self.api_version);
    visit(2, "kind", self.kind);
    visit(3, "namespace", self.name_space);
    visit(4, "name", self.name);
    visit(5, "uid", self.uid);
  }
};

}  // namespace picket::sched
