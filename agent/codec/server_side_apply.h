#pragma once

#include <memory>

#include "agent/codec/json.h"

// Who has set each field of an object, and what an apply therefore changes.
namespace picket::agent {

// That of `picket apply`. It owns each list that it states, but for what other appliers have set there.
inline constexpr const char* kOwnManager = "picket";
// Objects of store format 1 have the fields of kOwnManager here, until they are applied again.
inline constexpr const char* kAppliedAnnotation = "picket/applied-fields";
inline constexpr const char* kLastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration";

class FieldTree;

// What one manifest states.
class Configuration {
 public:
  // `object` is `written`, decoded.
  Configuration(Json written, sched::Object object);

  [[nodiscard]] const sched::Metadata& metadata() const { return object_.metadata(); }
  [[nodiscard]] ByteCount size() const { return footprint_of(object_); }
  // The body of an apply that holds only for this revision.
  [[nodiscard]] std::string body_at(sched::Revision revision) const;
  [[nodiscard]] sched::Object to_create(const sched::ManagerName& manager) const;
  // Without `force`, a change to another manager's field is a Conflict.
  [[nodiscard]] sched::Verdict<sched::Object> applied_to(const sched::Object& current,
                                                         const sched::ManagerName& manager, bool force) const;

 private:
  sched::Object object_;
  std::shared_ptr<const FieldTree> stated_;
};

// The managers of `after`, once `manager` has taken the fields in which it differs from `before`.
std::vector<sched::ManagedFields> managers_after_update(const sched::Object& before,
                                                        const sched::Object& after,
                                                        const sched::ManagerName& manager);

}  // namespace picket::agent
