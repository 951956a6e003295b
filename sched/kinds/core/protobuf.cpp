#include "sched/kinds/core/protobuf.h"

#include <array>

namespace picket::sched {

ProtoFields namespace_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"Namespace", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"Namespace", 2, "spec", kIgnored},
      {"Namespace", 3, "status", kIgnored},
  });
  return kRows;
}

ProtoFields resource_quota_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"ResourceQuota", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"ResourceQuota", 2, "spec", kMessage, kOmitEmpty, "ResourceQuotaSpec"},
      {"ResourceQuota", 3, "status", kIgnored},
      {"ResourceQuotaSpec", 1, "hard", kQuantity, kMap},
      {"ResourceQuotaSpec", 2, "scopes", kText, kList},
      {"ResourceQuotaSpec", 3, "scopeSelector", kMessage, kOptional, "ScopeSelector"},
      {"ScopeSelector", 1, "matchExpressions", kMessage, kList, "ScopedResourceSelectorRequirement"},
      {"ScopedResourceSelectorRequirement", 1, "scopeName"},
      {"ScopedResourceSelectorRequirement", 2, "operator"},
      {"ScopedResourceSelectorRequirement", 3, "values", kText, kList},
  });
  return kRows;
}

ProtoFields priority_class_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"PriorityClass", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"PriorityClass", 2, "value", kInteger, kOptional},
      {"PriorityClass", 3, "globalDefault", kFlag},
      {"PriorityClass", 4, "description"},
      {"PriorityClass", 5, "preemptionPolicy", kText, kOptional},
  });
  return kRows;
}

ProtoFields config_map_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"ConfigMap", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"ConfigMap", 2, "data", kText, kMap},
      {"ConfigMap", 3, "binaryData", kBytes, kMap},
      {"ConfigMap", 4, "immutable", kFlag, kOptional},
  });
  return kRows;
}

ProtoFields secret_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"Secret", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"Secret", 2, "data", kBytes, kMap},
      {"Secret", 3, "type"},
      {"Secret", 4, "stringData", kText, kMap},
      {"Secret", 5, "immutable", kFlag, kOptional},
  });
  return kRows;
}

ProtoFields pod_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"Pod", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"Pod", 2, "spec", kMessage, kOmitEmpty, "PodSpec"},
      {"Pod", 3, "status", kIgnored},
  });
  return kRows;
}

ProtoFields node_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"Node", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"Node", 2, "spec", kMessage, kOmitEmpty, "NodeSpec"},
      {"Node", 3, "status", kIgnored},
      {"NodeSpec", 1, "podCIDR"},
      {"NodeSpec", 3, "providerID"},
      {"NodeSpec", 4, "unschedulable", kFlag},
      {"NodeSpec", 5, "taints", kMessage, kList, "Taint"},
      {"NodeSpec", 7, "podCIDRs", kText, kList},
      {"Taint", 1, "key"},
      {"Taint", 2, "value"},
      {"Taint", 3, "effect"},
      {"Taint", 4, "timeAdded", kIgnored},
  });
  return kRows;
}

ProtoFields limit_range_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"LimitRange", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"LimitRange", 2, "spec", kMessage, kOmitEmpty, "LimitRangeSpec"},
      {"LimitRangeSpec", 1, "limits", kMessage, kList, "LimitRangeItem"},
      {"LimitRangeItem", 1, "type"},
      {"LimitRangeItem", 2, "max", kQuantity, kMap},
      {"LimitRangeItem", 3, "min", kQuantity, kMap},
      {"LimitRangeItem", 4, "default", kQuantity, kMap},
      {"LimitRangeItem", 5, "defaultRequest", kQuantity, kMap},
      {"LimitRangeItem", 6, "maxLimitRequestRatio", kQuantity, kMap},
  });
  return kRows;
}

}  // namespace picket::sched
