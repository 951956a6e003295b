#include "sched/model/difference.h"

namespace picket::sched {

template std::optional<std::string> difference(const PodSpec& a, const PodSpec& b);

}  // namespace picket::sched
