#include "sched/model/pod/spec_size.h"

#include "base/footprint.h"

namespace picket::sched {

ByteCount footprint_of(const PodSpec& spec) { return picket::footprint_of<PodSpec>(spec); }

void drop_start_details(PodSpec& spec) {
  for (std::vector<Container>* containers : {&spec.init_containers, &spec.containers}) {
    for (Container& container : *containers) {
      // Whether there is a command decides whether the host may stand in for the image.
      container.command = std::vector<std::string>(container.command.empty() ? 0 : 1);
      container.args = std::vector<std::string>();
      container.env = std::vector<EnvVar>();
      container.env_from = std::vector<EnvFrom>();
    }
  }
  spec.exported = {};
  spec.dns = {};
  spec.affinity = {};
  spec.tolerations = std::vector<Toleration>();
  spec.host_aliases = std::vector<HostAlias>();
}

}  // namespace picket::sched
