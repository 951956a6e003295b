#include "sched/kinds/core/plain_kind.h"

namespace picket::sched {
namespace {

class EventKind final : public PlainKind {
 public:
  constexpr EventKind()
      : PlainKind({.kind = Kind::kEvent,
                   .name = "Event",
                   .api_version = "v1",
                   .plural = "events",
                   .short_names = "ev",
                   .tenants = TenantAccess::kRead}) {}

  Verdict<> normalize(Object& /*object*/) const override { return {}; }

  Verdict<> update(Object& kept, Object& /*given*/) const override { return refuse_write(kept); }

  std::vector<std::string*> messages(Object& object) const override {
    return {&object_cast<Event>(object).message};
  }

  void add_selectable(const Object& object, Labels& fields) const override {
    const auto& event = object_cast<Event>(object);
    fields["involvedObject.apiVersion"] = event.subject.api_version;
    fields["involvedObject.kind"] = event.subject.kind;
    fields["involvedObject.name"] = event.subject.name.text;
    fields["involvedObject.namespace"] = event.subject.name_space.text;
    fields["involvedObject.uid"] = event.subject.uid.text;
    fields["reason"] = event.reason;
    fields["source"] = event.source.component;
    fields["type"] = name_of(event.type);
  }

  Cells columns(const Object& object, WallTime now) const override {
    const auto& event = object_cast<Event>(object);
    std::string seen = age_text(now - event.last_at);
    if (event.count > 1) seen += fmt::format(" (x{} over {})", event.count, age_text(now - event.first_at));
    const std::string subject = lower(fmt::format("{}/{}", event.subject.kind, event.subject.name));
    return {{"LAST SEEN", seen},
            {"TYPE", cell_text(event.type)},
            {"REASON", event.reason},
            {"OBJECT", subject},
            {"MESSAGE", event.message}};
  }

  Verdict<> admit(const Cluster& /*cluster*/, Object& given, const Object* /*stored*/) const override {
    return refuse_write(given);
  }

 private:
  static Verdict<> refuse_write(const Object& event) { return forbid(event, "only picket records events"); }
};

}  // namespace

const Descriptor& Registration<Kind::kEvent>::descriptor() {
  static constexpr EventKind kDescriptor;
  return kDescriptor;
}

}  // namespace picket::sched
