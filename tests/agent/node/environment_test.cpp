#include "agent/node/environment.h"

#include <gtest/gtest.h>

#include "agent/codec/base64.h"
#include "agent/codec/json_bodies.h"
#include "agent/node/pod_spec.h"
#include "sched/validation/validate.h"

namespace picket::agent {
namespace {

sched::Verdict<sched::Object> admitted(const std::string& kind, const std::string& rest) {
  const std::string yaml =
      fmt::format("apiVersion: v1\nkind: {}\nmetadata: {{name: p, labels: {{app: web}}}}\n{}", kind, rest);
  sched::Object object = PICKET_TRY(read_manifest_body(yaml, Syntax::kYaml, Validation::kStrict)).object;
  PICKET_TRY(sched::normalize(object));
  return object;
}

std::string pod_having(const std::string& in_container, const std::string& in_pod = "") {
  return fmt::format("spec: {{containers: [{{name: c, command: [x], {}}}], {}}}", in_container, in_pod);
}

sched::Assignment assigned(const std::string& spec) {
  auto pod = object_cast<sched::Pod>(admitted("Pod", spec).value());
  pod.spec.node = sched::NodeName("n");
  pod.status.task = sched::TaskStatus::kBound;
  return sched::assignment_of(pod).value();
}

const NodeContext kSite{{{sched::ResourceName("memory"), sched::Quantity::from_bytes(3 << 20)}}, "192.0.2.1"};

TEST(Environment, ExpandsAsKubernetesDoes) {
  const sched::Assignment assignment =
      assigned(pod_having("env: [{name: A, value: a}, {name: R, value: $$(A)}]"));
  Environment environment(assignment, assignment.spec.containers[0], kSite);
  for (const auto& [text, expanded] :
       std::vector<std::pair<std::string, std::string>>{{"$(A)-$(A)", "a-a"},
                                                        {"$$(A)", "$(A)"},
                                                        {"$$$(A)", "$a"},
                                                        {"$(R)", "$(A)"},
                                                        {"$(none $$)", "$(none $$)"},
                                                        {"$()", "$()"},
                                                        {"$(A", "$(A"},
                                                        {"$( $$", "$( $"},
                                                        {"$A $", "$A $"},
                                                        {"$(A$(A))", "$(A$(A))"}}) {
    EXPECT_EQ(environment.expand(text), expanded) << text;
  }
}

TEST(Environment, TakesEachSourceInOrder) {
  sched::Assignment assignment = assigned(pod_having(R"yaml(resources: {requests: {cpu: 1500m}},
    envFrom: [{prefix: M_, configMapRef: {name: m}}, {secretRef: {name: absent, optional: true}}],
    env: [{name: M_a, value: "$(M_a)$(M_b)$(LATER)"}, {name: LATER, value: x},
          {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}},
          {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}},
          {name: CPU, valueFrom: {resourceFieldRef: {resource: requests.cpu}}},
          {name: MIB, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}},
          {name: UNSET, valueFrom: {configMapKeyRef: {name: m, key: z, optional: true}}}])yaml"));
  EXPECT_EQ(spec_of(assignment, kSite).fault, "configmap \"m\" not found");
  assignment.configs = {
      {.name = sched::ObjectName("m"), .data = {{"a", sched::Blob("1")}, {"b", sched::Blob("$$")}}}};
  const platform::PodSpec spec = spec_of(assignment, kSite);
  EXPECT_EQ(spec.fault, "");
  EXPECT_EQ(
      spec.containers[0].env,
      (std::vector<std::string>{"APP=web", "CPU=2", "IP=192.0.2.1", "LATER=x", "MIB=3", "M_a=1$$$(LATER)",
                                "M_b=$$", "PICKET_NAMESPACE=default", "PICKET_NODE=n", "PICKET_POD=p"}));
  EXPECT_TRUE(spec.volumes.empty());
}

TEST(Environment, RefusesToDoubleForEver) {
  sched::Assignment assignment = assigned(pod_having("env: [{name: A, value: a}]"));
  assignment.spec.containers[0].env.resize(100, {"A", "$(A)$(A)"});
  EXPECT_EQ(spec_of(assignment, kSite).fault,
            "CreateContainerConfigError: container c: its variables and arguments expand to over 2 MiB");
}

TEST(Volumes, ASubPathExprCannotLeaveItsVolume) {
  const sched::Assignment assignment = assigned(
      pod_having("env: [{name: A, value: a/..}], volumeMounts: [{name: v, mountPath: /v, subPathExpr: $(A)}]",
                 "volumes: [{name: v}]"));
  EXPECT_TRUE(spec_of(assignment, kSite).fault.ends_with("must be relative, with no '..'"));
}

TEST(Volumes, AModeIsOctalIfItStartsWithZero) {
  for (const std::string mode : {"0440", "0o440", "288"}) {
    const sched::Assignment assignment =
        assigned(pod_having("", "volumes: [{name: v, secret: {secretName: s, defaultMode: " + mode + "}}]"));
    EXPECT_EQ(assignment.spec.volumes[0].secret->default_mode, sched::FileMode(0440)) << mode;
  }
}

TEST(Volumes, BadOnesAreRefusedByField) {
  const std::string one = "volumes: [{name: v}]";
  for (const auto& [spec, field] : std::vector<std::pair<std::string, std::string>>{
           {pod_having("volumeMounts: [{name: w, mountPath: /a}]", one), "volumeMounts[0].name"},
           {pod_having("volumeMounts: [{name: v, mountPath: //.}]", one), "volumeMounts[0].mountPath"},
           {pod_having("volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: a/}]", one),
            "[1].mountPath"},
           {pod_having("volumeMounts: [{name: v, mountPath: /a, subPath: a/../..}]", one), "subPath"},
           {pod_having("", "volumes: [{name: v, hostPath: {path: a}}]"), "hostPath.path"},
           {pod_having("", "volumes: [{name: v, configMap: {name: m, defaultMode: 644}}]"), "defaultMode"},
           {pod_having("", "volumes: [{name: v, configMap: {name: m, items: [{key: k, path: /k}]}}]"),
            "[0].path"},
           {pod_having("", "volumes: [{name: v, persistentVolumeClaim: {claimName: C}}]"), "claimName"},
           {pod_having("", "volumes: [{name: v, nfs: {server: 'a,soft', path: /a}}]"), "nfs.server"},
           {pod_having("", "volumes: [{name: v, nfs: {server: nas, path: a}}]"), "nfs.path"},
           {pod_having("", "hostAliases: [{ip: db}]"), "hostAliases[0].ip"},
           {pod_having("env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec}}}]"), "fieldPath"}}) {
    const sched::Verdict<sched::Object> verdict = admitted("Pod", spec);
    ASSERT_FALSE(verdict) << spec;
    EXPECT_TRUE(verdict.error().field.ends_with(field)) << verdict.error().message;
  }
}

TEST(Secrets, NoRefusalQuotesAValue) {
  for (const std::string rest :
       {"data: {k: hush!}", "data: hush", "stringData: hush", "stringData: {../k: hush}"}) {
    const sched::Verdict<sched::Object> verdict = admitted("Secret", rest);
    ASSERT_FALSE(verdict) << rest;
    EXPECT_EQ(verdict.error().message.find("hush"), std::string::npos) << verdict.error().message;
  }
}

TEST(Secrets, Base64MayBeWrappedButNotDamaged) {
  EXPECT_EQ(from_base64("AGFi\nYw==\n"), std::string("\0abc", 4));
  EXPECT_EQ(from_base64(""), "");
  for (const char* bad : {"Yw", "Y=w=", "====", "Yw==Yw=="}) EXPECT_EQ(from_base64(bad), std::nullopt) << bad;
}

}  // namespace
}  // namespace picket::agent
