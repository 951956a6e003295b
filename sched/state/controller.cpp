#include "sched/state/controller.h"

namespace picket::sched {

std::unique_ptr<Controller> Descriptor::make_controller() const { return nullptr; }

Controllers::Controllers() {
  for (const KindInfo& kind : all_kinds()) {
    if (std::unique_ptr<Controller> controller = descriptor_of(kind.kind).make_controller())
      all_.emplace(kind.kind, std::move(controller));
  }
}

Controllers::Controllers(const Controllers& other) {
  for (const auto& [kind, controller] : other.all_) all_.emplace(kind, controller->clone());
}

}  // namespace picket::sched
