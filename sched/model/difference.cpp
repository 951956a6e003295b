#include "sched/model/difference.h"

namespace picket::sched {

template std::optional<std::string> difference(const PodSpec& a, const PodSpec& b);

std::size_t text_size(const PodTemplate& pod) {
  Flattener flat;
  PodTemplate::fields(pod, flat);
  return flat.text_size;
}

}  // namespace picket::sched
