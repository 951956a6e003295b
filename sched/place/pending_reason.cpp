#include "sched/place/pending_reason.h"

namespace picket::sched {

void BlockingPods::add(const Pod& pod) {
  if (first.size() == kShown) {
    ++more;
  } else {
    first.push_back(
        {{Kind::kPod, pod.metadata.name_space, pod.metadata.name}, pod.status.task, pod.metadata.created_in});
  }
}

}  // namespace picket::sched
