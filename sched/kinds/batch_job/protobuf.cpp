#include "sched/kinds/batch_job/protobuf.h"

#include <array>

namespace picket::sched {

ProtoFields batch_job_proto_fields() {
  using enum ProtoValue;
  using enum ProtoForm;
  static constexpr auto kRows = std::to_array<ProtoField>({
      {"Job", 1, "metadata", kMessage, kOmitEmpty, "ObjectMeta"},
      {"Job", 2, "spec", kMessage, kOmitEmpty, "JobSpec"},
      {"Job", 3, "status", kIgnored},
      {"JobSpec", 1, "parallelism", kInteger, kOptional},
      {"JobSpec", 2, "completions", kInteger, kOptional},
      {"JobSpec", 3, "activeDeadlineSeconds", kInteger, kOptional},
      {"JobSpec", 4, "selector", kMessage, kOptional, "LabelSelector"},
      {"JobSpec", 5, "manualSelector", kFlag, kOptional},
      {"JobSpec", 6, "template", kMessage, kOmitEmpty, "PodTemplateSpec"},
      {"JobSpec", 7, "backoffLimit", kInteger, kOptional},
      {"JobSpec", 8, "ttlSecondsAfterFinished", kInteger, kOptional},
      {"JobSpec", 9, "completionMode", kText, kOptional},
      {"JobSpec", 10, "suspend", kFlag, kOptional},
      {"JobSpec", 11, "podFailurePolicy", kMessage, kOptional, "PodFailurePolicy"},
      {"JobSpec", 12, "backoffLimitPerIndex", kInteger, kOptional},
      {"JobSpec", 13, "maxFailedIndexes", kInteger, kOptional},
      {"JobSpec", 14, "podReplacementPolicy", kText, kOptional},
      {"JobSpec", 15, "managedBy", kText, kOptional},
      {"JobSpec", 16, "successPolicy", kMessage, kOptional, "SuccessPolicy"},
      {"PodFailurePolicy", 1, "rules", kMessage, kList, "PodFailurePolicyRule"},
      {"PodFailurePolicyRule", 1, "action"},
      {"PodFailurePolicyRule", 2, "onExitCodes", kMessage, kOptional,
       "PodFailurePolicyOnExitCodesRequirement"},
      {"PodFailurePolicyRule", 3, "onPodConditions", kMessage, kList,
       "PodFailurePolicyOnPodConditionsPattern"},
      {"PodFailurePolicyOnExitCodesRequirement", 1, "containerName", kText, kOptional},
      {"PodFailurePolicyOnExitCodesRequirement", 2, "operator"},
      {"PodFailurePolicyOnExitCodesRequirement", 3, "values", kInteger, kList},
      {"PodFailurePolicyOnPodConditionsPattern", 1, "type"},
      {"PodFailurePolicyOnPodConditionsPattern", 2, "status"},
      {"SuccessPolicy", 1, "rules", kMessage, kList, "SuccessPolicyRule"},
      {"SuccessPolicyRule", 1, "succeededIndexes", kText, kOptional},
      {"SuccessPolicyRule", 2, "succeededCount", kInteger, kOptional},
  });
  return kRows;
}

}  // namespace picket::sched
