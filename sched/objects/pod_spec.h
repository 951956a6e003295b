#pragma once

#include "sched/objects/meta.h"
#include "sched/resources.h"

namespace picket::sched {

using UserId = Number<struct UserIdTag, std::uint32_t>;
using GroupId = Number<struct GroupIdTag, std::uint32_t>;

struct EnvVar {
  std::string name;
  std::string value;
  Unread unread;

  bool operator==(const EnvVar&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "value", self.value);
    visit.refused({"valueFrom"});
  }
};

struct Requirements {
  ResourceList requests;
  ResourceList limits;
  Unread unread;

  bool operator==(const Requirements&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "requests", self.requests);
    visit(2, "limits", self.limits);
    visit.refused({"claims"});
  }
};

// Of a pod or of a container, whose own wins.
struct SecurityContext {
  std::optional<UserId> user;
  std::optional<GroupId> group;
  Unread unread;

  bool operator==(const SecurityContext&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "runAsUser", self.user);
    visit(2, "runAsGroup", self.group);
    visit.refused({"allowPrivilegeEscalation", "appArmorProfile", "capabilities", "fsGroup",
                   "fsGroupChangePolicy", "privileged", "procMount", "readOnlyRootFilesystem", "runAsNonRoot",
                   "seLinuxChangePolicy", "seLinuxOptions", "seccompProfile", "supplementalGroups",
                   "supplementalGroupsPolicy", "sysctls", "windowsOptions"});
  }
};

struct Container {
  ContainerName name;
  ImageName image;  // Empty to run the host's programs.
  std::vector<std::string> command;
  std::vector<std::string> args;
  std::string working_dir;
  std::vector<EnvVar> env;
  Requirements resources;
  SecurityContext security;
  std::string image_pull_policy;  // Nothing is pulled for an image that the host stands in for.
  Unread unread;

  bool operator==(const Container&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "name", self.name);
    visit(2, "image", self.image);
    visit(3, "command", self.command);
    visit(4, "args", self.args);
    visit(5, "workingDir", self.working_dir);
    visit(6, "env", self.env);
    visit(7, "resources", self.resources);
    visit(8, "securityContext", self.security);
    visit(9, "imagePullPolicy", self.image_pull_policy);
    visit.skipped({"ports", "resizePolicy", "stdin", "stdinOnce", "terminationMessagePath",
                   "terminationMessagePolicy", "tty"});
    visit.refused({"envFrom", "lifecycle", "livenessProbe", "readinessProbe", "restartPolicy",
                   "restartPolicyRules", "startupProbe", "volumeDevices", "volumeMounts"});
  }
};

enum class RestartPolicy : std::uint8_t { kAlways, kOnFailure, kNever };
constexpr auto names(RestartPolicy) { return spellings("Always", "OnFailure", "Never"); }

struct PodSpec {
  std::vector<Container> containers;
  RestartPolicy restart_policy = RestartPolicy::kAlways;
  Seconds grace{30};
  NodeName node;
  Labels node_selector;
  SecurityContext security;
  std::string scheduler_name;  // Any name: picket is the only scheduler.
  Unread unread;

  bool operator==(const PodSpec&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "containers", self.containers);
    visit(2, "restartPolicy", self.restart_policy);
    visit(3, "terminationGracePeriodSeconds", self.grace);
    visit(4, "nodeName", self.node);
    visit(5, "nodeSelector", self.node_selector);
    visit(6, "securityContext", self.security);
    visit(7, "schedulerName", self.scheduler_name);
    visit.skipped({"automountServiceAccountToken", "dnsPolicy", "enableServiceLinks", "hostIPC",
                   "hostNetwork", "hostPID", "imagePullSecrets", "os", "preemptionPolicy", "priority",
                   "serviceAccount", "serviceAccountName", "setHostnameAsFQDN", "shareProcessNamespace",
                   "tolerations"});
    visit.refused({"activeDeadlineSeconds", "affinity", "dnsConfig", "ephemeralContainers", "hostAliases",
                   "hostUsers", "hostname", "hostnameOverride", "initContainers", "overhead",
                   "priorityClassName", "readinessGates", "resourceClaims", "resources", "runtimeClassName",
                   "schedulingGates", "subdomain", "topologySpreadConstraints", "volumes"});
  }
};

struct PodTemplate {
  Metadata metadata;
  PodSpec spec;
  Unread unread;

  bool operator==(const PodTemplate&) const = default;
  static void fields(auto& self, auto& visit) {
    visit(1, "metadata", self.metadata);
    visit(2, "spec", self.spec);
  }
};

}  // namespace picket::sched
