#pragma once

#include "sched/model/descriptor.h"

// The kinds that the scheduler is built on. Their types are in sched/model, since its indexes read them.
namespace picket::sched {

template <>
struct Registration<Kind::kNamespace> {
  using Type = Namespace;
  static const Descriptor& descriptor();
};

template <>
struct Registration<Kind::kNode> {
  using Type = Node;
  static const Descriptor& descriptor();
};

template <>
struct Registration<Kind::kPod> {
  using Type = Pod;
  static const Descriptor& descriptor();
};

template <>
struct Registration<Kind::kResourceQuota> {
  using Type = ResourceQuota;
  static const Descriptor& descriptor();
};

template <>
struct Registration<Kind::kPodGroup> {
  using Type = PodGroup;
  static const Descriptor& descriptor();
};

template <>
struct Registration<Kind::kQueue> {
  using Type = Queue;
  static const Descriptor& descriptor();
};

template <>
struct Registration<Kind::kLimitRange> {
  using Type = LimitRange;
  static const Descriptor& descriptor();
};

template <>
struct Registration<Kind::kPriorityClass> {
  using Type = PriorityClass;
  static const Descriptor& descriptor();
};

template <>
struct Registration<Kind::kConfigMap> {
  using Type = ConfigMap;
  static const Descriptor& descriptor();
};

template <>
struct Registration<Kind::kSecret> {
  using Type = Secret;
  static const Descriptor& descriptor();
};

template <>
struct Registration<Kind::kEvent> {
  using Type = Event;
  static const Descriptor& descriptor();
};

}  // namespace picket::sched
