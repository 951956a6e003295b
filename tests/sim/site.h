#pragma once

#include "tests/sim/callers.h"

namespace picket::sim {

// The operator of the namespace `site`, who keeps apps and a CronJob there.
class Site {
 public:
  Site(Scene& scene, const History& history, Callers& callers)
      : scene_(scene), history_(history), callers_(callers) {}

  // Creates what is missing, and then rolls out a good or a broken version, scales, or evicts a pod.
  void act(Machine& machine);
  // To be called again and again once all is healed. It rolls out a last version and, when every app has
  // that, deletes the namespace.
  void wind_up(Machine& machine);
  // Nothing once the namespace is gone.
  [[nodiscard]] std::optional<std::string> unrest() const;

 private:
  [[nodiscard]] const sched::Object* find(const sched::Ref& ref) const;
  [[nodiscard]] std::vector<const sched::Object*> apps() const;
  [[nodiscard]] const sched::Object* unfinished_app() const;
  void set_version(Machine& machine, const sched::Object& app, const std::string& version, bool broken);
  void send(Machine& machine, const std::string& what, auto request);

  Scene& scene_;
  const History& history_;
  Callers& callers_;
  int versions_ = 0;
};

}  // namespace picket::sim
