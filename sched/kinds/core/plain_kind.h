#pragma once

#include "sched/admission/update_rules.h"
#include "sched/kinds/core/kinds.h"
#include "sched/validation/pod_spec.h"

namespace picket::sched {

// A kind that names no pod, queue or class, and whose status names no other object.
class PlainKind : public Descriptor {
 public:
  using Descriptor::Descriptor;

  std::optional<Submission> submission(Object& /*object*/) const final { return std::nullopt; }
  std::vector<std::string*> messages(Object& /*object*/) const override { return {}; }
};

inline Verdict<> refuse_deletion_of_built_in(const Object& object) {
  return forbid(object, "it always exists, and cannot be deleted");
}

// "cpu=2,memory=1Gi".
inline std::string amounts_text(const ResourceList& amounts) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : amounts) parts.push_back(fmt::format("{}={}", name, amount.text()));
  return join(parts, ",");
}

}  // namespace picket::sched
