#pragma once

#include "sched/model/descriptor.h"

namespace picket::sched {

inline constexpr const char* kRevisionHashLabel = "controller-revision-hash";

// A revision's data is the strategic merge patch that `kubectl rollout undo` sends.
struct RevisionTemplate : PodTemplate {
  std::string directive;

  bool operator==(const RevisionTemplate&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(3, "$patch", self.directive);
    PodTemplate::fields(self, visit);
  }
};

struct RevisionSpec {
  RevisionTemplate pod;
  Unread unread;

  bool operator==(const RevisionSpec&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "template", self.pod); }
};

struct RevisionData {
  RevisionSpec spec;
  Unread unread;

  bool operator==(const RevisionData&) const = default;
  static void fields(auto& self, auto& visit) { visit(1, "spec", self.spec); }
};

// One version of the template of a DaemonSet or a StatefulSet.
struct ControllerRevision {
  Metadata metadata;
  RevisionData data;
  TemplateRevision revision;
  Unread unread;

  [[nodiscard]] const PodTemplate& pod() const { return data.spec.pod; }

  bool operator==(const ControllerRevision&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "metadata", self.metadata);
    visit(2, "data", self.data);
    visit(3, "revision", self.revision);
  }
};

template <>
inline constexpr Kind kKindOf<ControllerRevision> = Kind{21};

template <>
struct Registration<kKindOf<ControllerRevision>> {
  using Type = ControllerRevision;
  static const Descriptor& descriptor();
};

}  // namespace picket::sched
