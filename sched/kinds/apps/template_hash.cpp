#include "sched/kinds/apps/template_hash.h"

#include "base/wire.h"
#include "sched/model/values/names.h"

namespace picket::sched {

std::string template_hash(const PodTemplate& pod, CollisionCount collisions) {
  const std::size_t hash = std::hash<std::string>()(fmt::format("{}{}", wire::encode(pod), collisions));
  std::string text = fmt::format("{:010}", hash & UINT32_MAX);
  for (char& digit : text) digit = kNameLetters[static_cast<std::size_t>(digit - '0')];
  return text;
}

ObjectName name_with_hash(const ObjectName& name, const std::string& hash, std::size_t length_max) {
  std::string start = name.text.substr(0, length_max - hash.size() - 1);
  if (start.ends_with('.')) start.pop_back();
  return ObjectName(fmt::format("{}-{}", start, hash));
}

Labels annotations_for_revision(const Metadata& app) {
  Labels annotations = app.annotations;
  annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
  return annotations;
}

}  // namespace picket::sched
