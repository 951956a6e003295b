#pragma once

#include "sched/model/object.h"
#include "sched/model/values/reference.h"

namespace picket::sched {

// picket issues no tokens, so all that an account gives its pods is its pull secrets.
struct ServiceAccount {
  Metadata metadata;
  std::vector<ObjectReference> secrets;
  std::vector<PullSecret> pull_secrets;
  std::optional<bool> mounts_token;
  Unread unread;

  bool operator==(const ServiceAccount&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "metadata", self.metadata);
    visit(2, "secrets", self.secrets);
    visit(3, "imagePullSecrets", self.pull_secrets);
    visit(4, "automountServiceAccountToken", self.mounts_token);
  }
};

template <>
inline constexpr Kind kKindOf<ServiceAccount> = Kind{24};

}  // namespace picket::sched
