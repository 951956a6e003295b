#include "agent/codec/absent_kinds.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "agent/codec/json.h"
#include "base/text.h"
#include "sched/kinds/registry.h"

namespace picket::agent {
namespace {

struct AbsentKinds {
  std::string_view names;  // Separated by spaces.
  std::string_view instead;
};

constexpr auto kAbsentKinds = std::to_array<AbsentKinds>({
    {"Role RoleBinding ClusterRole ClusterRoleBinding",
     "leave it out, since pods get no token; `picket kubeconfig` makes a credential for an admin or a "
     "tenant"},
    {"TokenRequest TokenReview SubjectAccessReview SelfSubjectAccessReview LocalSubjectAccessReview "
     "SelfSubjectRulesReview SelfSubjectReview",
     "`picket kubeconfig` makes a credential for an admin or a tenant"},
    {"ReplicationController DeploymentConfig Rollout", "use a Deployment"},
    {"PodTemplate", "put the template in a Deployment or a Job"},
    {"Binding", "set the pod's nodeName"},
    {"Ingress IngressClass IngressRoute IngressRouteTCP IngressRouteUDP Middleware Route Gateway "
     "GatewayClass "
     "HTTPRoute GRPCRoute TCPRoute TLSRoute UDPRoute ReferenceGrant VirtualService",
     "run a reverse proxy as a Deployment or a DaemonSet, with its routes in a ConfigMap"},
    {"NetworkPolicy", "filter traffic with each node's firewall"},
    {"IPAddress ServiceCIDR IPAddressPool L2Advertisement",
     "leave it out: a LoadBalancer answers at the nodes' own addresses"},
    {"HorizontalPodAutoscaler ScaledObject", "set the number of replicas with `picket scale`"},
    {"VerticalPodAutoscaler", "set the containers' requests; `kubectl top` shows what they use"},
    {"StorageClass CSIDriver CSINode CSIStorageCapacity VolumeAttachment VolumeAttributesClass",
     "use a claim of the default class, or a local, hostPath or nfs PersistentVolume"},
    {"VolumeSnapshot VolumeSnapshotClass VolumeSnapshotContent", "copy the claim's files with a CronJob"},
    {"ResourceClaim ResourceClaimTemplate ResourceSlice DeviceClass",
     "request a device under resources.limits, and offer it with the agent's --device"},
    {"RuntimeClass", "leave it out, since a container gets its devices under any class"},
    {"PodSecurityPolicy SecurityContextConstraints", "run the pods as a tenant, whose rights are limited"},
    {"CustomResourceDefinition APIService",
     "leave it out, and write what its operator would make as Deployments or Jobs"},
    {"MutatingWebhookConfiguration ValidatingWebhookConfiguration ValidatingAdmissionPolicy "
     "ValidatingAdmissionPolicyBinding MutatingAdmissionPolicy MutatingAdmissionPolicyBinding",
     "set defaults and bounds with a LimitRange and a ResourceQuota"},
    {"CertificateSigningRequest ClusterTrustBundle Certificate Issuer ClusterIssuer",
     "put the certificate and its key in a Secret"},
    {"SealedSecret ExternalSecret SecretStore ClusterSecretStore", "apply a plain Secret"},
    {"Lease LeaseCandidate", "for one instance at a time, use a StatefulSet with one replica"},
    {"FlowSchema PriorityLevelConfiguration", "leave it out, since the API's limits are fixed"},
    {"ComponentStatus", "use `picket status`"},
    {"ServiceMonitor PodMonitor PrometheusRule",
     "put the targets and rules in Prometheus' own configuration"},
    {"Kustomization Component", "render it first: `kubectl kustomize DIRECTORY | picket apply -f -`"},
    {"HelmChart HelmChartConfig HelmRelease HelmRepository",
     "render the chart first: `helm template CHART | picket apply -f -`"},
    {"MPIJob", "use a Volcano Job with the mpi plugin"},
    {"PyTorchJob", "use a Volcano Job with the pytorch plugin"},
    {"TFJob", "use a Volcano Job with the tensorflow plugin"},
    {"JobSet AppWrapper LeaderWorkerSet RayJob RayCluster RayService TrainJob XGBoostJob PaddleJob JAXJob "
     "SparkApplication",
     "use a Volcano Job, with a task for each role"},
    {"ClusterQueue LocalQueue ResourceFlavor", "use a Queue, and a ResourceQuota for each namespace"},
});

std::string_view group_in(std::string_view api_version) {
  const std::size_t slash = api_version.find('/');
  return slash == api_version.npos ? std::string_view() : api_version.substr(0, slash);
}

// Whether the group is an add-on's, and no misspelling of one of picket's.
bool is_foreign_group(std::string_view group) {
  if (group.find('.') == group.npos) return false;
  return std::ranges::all_of(sched::all_kinds(), [&](const sched::KindInfo& kind) {
    return likely_fix(group, {group_in(kind.api_version)}).empty();
  });
}

std::optional<std::string> describe_first_absent(const auto& is_wanted) {
  for (const auto& [names, instead] : kAbsentKinds) {
    for (const std::string_view name : split(names, ' ')) {
      if (is_wanted(name)) return fmt::format("picket has no {}: {}", name, instead);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> describe_absent_kind(std::string_view api_version, std::string_view name) {
  if (name.empty() || sched::find_kind(api_version, name)) return std::nullopt;
  if (auto known = describe_first_absent([&](std::string_view each) { return each == name; })) return known;
  if (!is_foreign_group(group_in(api_version))) return std::nullopt;
  for (const sched::KindInfo& kind : sched::all_kinds()) {
    if (kind.name == name) return std::nullopt;  // The apiVersion is the likelier mistake.
  }
  return fmt::format(
      "picket has no {} of {}, nor any custom resource: write what its operator would make as Deployments or "
      "Jobs",
      name, api_version);
}

std::optional<std::string> describe_absent_resource(std::string_view word) {
  const std::string wanted = lower(word.substr(0, word.find('.')));
  return describe_first_absent([&](std::string_view name) {
    const std::string singular = lower(name);
    return wanted == singular || wanted == singular + "s" || wanted == singular + "es" ||
           (name.ends_with('y') && wanted == singular.substr(0, singular.size() - 1) + "ies");
  });
}

}  // namespace picket::agent
