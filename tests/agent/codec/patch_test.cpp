#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "agent/codec/kubernetes_protobuf.h"
#include "agent/codec/patch_forms.h"
#include "base/wire_fields.h"

namespace picket::agent {
namespace {

using testing::HasSubstr;

// So that the cases can be written with single quotes.
Json loose_json(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return parse_json(text).value();
}

std::string patch_outcome(const sched::Verdict<Json>& result) {
  if (!result) return result.error().message;
  std::string text = print_json(*result);
  std::ranges::replace(text, '"', '\'');
  return text;
}

std::string strategic(const std::string& target, const std::string& patch) {
  return patch_outcome(merged_strategically(loose_json(target), loose_json(patch)));
}

std::string operated(const std::string& target, const std::string& operations) {
  return patch_outcome(after_operations(loose_json(target), loose_json("[" + operations + "]")));
}

TEST(StrategicPatch, MergesListsByTheirKeysAndReplacesOthers) {
  const std::string env = "{'env':[{'name':'a','value':'1'},{'name':'b'}]}";
  EXPECT_EQ(strategic(env, "{'env':[{'name':'a','value':null,'x':2}]}"),
            "{'env':[{'name':'a','x':2},{'name':'b'}]}");
  EXPECT_EQ(strategic(env, "{'env':[{'name':'a','$patch':'delete'}]}"), "{'env':[{'name':'b'}]}");
  EXPECT_EQ(strategic(env, "{'env':[{'name':'c'},{'$patch':'replace'}]}"), "{'env':[{'name':'c'}]}");
  EXPECT_EQ(strategic(env, "{'env':null}"), "{}");
  EXPECT_EQ(strategic("{'taints':[{'key':'a'}]}", "{'taints':[{'key':'b'}]}"), "{'taints':[{'key':'b'}]}");
  EXPECT_EQ(strategic("{'env':['--a']}", "{'env':['--b']}"), "{'env':['--b']}");
  EXPECT_EQ(strategic("{'finalizers':['a']}", "{'finalizers':['a','b']}"), "{'finalizers':['a','b']}");
  EXPECT_EQ(strategic("{'ports':[{'containerPort':80}]}", "{'ports':[{'containerPort':'80','name':'h'}]}"),
            "{'ports':[{'containerPort':'80','name':'h'}]}");
}

TEST(StrategicPatch, OrdersAsKubernetesDoes) {
  const std::string env = "{'env':[{'name':'a'},{'name':'b'},{'name':'c'}]}";
  EXPECT_EQ(strategic(env, "{'env':[{'name':'d'}]}"),
            "{'env':[{'name':'d'},{'name':'a'},{'name':'b'},{'name':'c'}]}");
  EXPECT_EQ(strategic(env, "{'env':[{'name':'b'}]}"), env);
  EXPECT_EQ(strategic(env, "{'$setElementOrder/env':[{'name':'c'},{'name':'a'}]}"),
            "{'env':[{'name':'b'},{'name':'c'},{'name':'a'}]}");
  EXPECT_EQ(strategic("{}", "{'$setElementOrder/env':[{'name':'a'}]}"), "{}");
  const std::string twice =
      "[{'containerPort':53},{'containerPort':80},{'containerPort':53,'protocol':'UDP'}]";
  EXPECT_EQ(strategic("{'ports':" + twice + "}", "{'$setElementOrder/ports':" + twice + "}"),
            "{'ports':" + twice + "}");
}

TEST(StrategicPatch, FollowsDirectivesOnMaps) {
  const std::string map = "{'m':{'a':1,'b':[1,2,3]}}";
  EXPECT_EQ(strategic(map, "{'m':{'$retainKeys':['a','c'],'c':3}}"), "{'m':{'a':1,'c':3}}");
  EXPECT_EQ(strategic(map, "{'m':{'$patch':'replace','c':3}}"), "{'m':{'c':3}}");
  EXPECT_EQ(strategic(map, "{'m':{'$patch':'delete'}}"), "{}");
  EXPECT_EQ(strategic(map, "{'m':{'$deleteFromPrimitiveList/b':[2]}}"), "{'m':{'a':1,'b':[1,3]}}");
}

TEST(StrategicPatch, RefusesWhatItCannotFollow) {
  EXPECT_THAT(strategic("{}", "{'env':[{'value':'1'}]}"), HasSubstr("each item of env needs its name"));
  EXPECT_THAT(strategic("{}", "{'$patch':'mend'}"), HasSubstr("$patch is replace"));
  EXPECT_THAT(strategic("{}", "{'$keep':[]}"), HasSubstr("$keep is no directive"));
  EXPECT_THAT(strategic("{'a':1}", "{'$deleteFromPrimitiveList/a':[1]}"), HasSubstr("a is not a list"));
}

TEST(JsonPatch, DoesEachOperation) {
  const std::string object = "{'a':[1,2],'m':{'x':1,'y':2}}";
  EXPECT_EQ(operated(object,
                     "{'op':'add','path':'/a/-','value':3},{'op':'add','path':'/a/0','value':0},"
                     "{'op':'remove','path':'/m'}"),
            "{'a':[0,1,2,3]}");
  EXPECT_EQ(operated(object,
                     "{'op':'test','path':'/m','value':{'y':2,'x':1}},{'op':'replace','path':'/m','value':0},"
                     "{'op':'move','from':'/a/0','path':'/b~1~0'},{'op':'copy','from':'/a','path':'/a/1'}"),
            "{'a':[2,[2]],'m':0,'b/~':1}");
}

TEST(JsonPatch, RefusesWhatIsNotThereOrTooMuch) {
  const std::string object = "{'a':[1],'t':'" + std::string(1000, 'x') + "'}";
  for (const char* operation :
       {"{'op':'add','path':'/t/b','value':1}", "{'op':'add','path':'/a/2','value':1}",
        "{'op':'remove','path':'/a/-'}", "{'op':'replace','path':'/b','value':1}",
        "{'op':'move','from':'/a','path':'/a/0'}"})
    EXPECT_THAT(operated(object, operation), HasSubstr("has no place")) << operation;
  EXPECT_THAT(operated(object, "{'op':'test','path':'/a/0','value':2}"), HasSubstr("test of /a/0 failed"));
  EXPECT_THAT(operated(object, "{'op':'add','path':'/b'}"), HasSubstr("add needs a value"));
  EXPECT_THAT(operated(object, "{'op':'remove','path':''}"), HasSubstr("path is like"));
  EXPECT_THAT(operated(object, "7"), HasSubstr("op is add"));
  std::string doubling = "{'op':'copy','from':'/t','path':'/a/-'}";
  for (int i = 0; i < 99; ++i) doubling += ",{'op':'copy','from':'/a','path':'/a/-'}";
  EXPECT_THAT(operated(object, doubling), HasSubstr("copies more than the limit of 4 MiB"));
  EXPECT_THAT(operated(object, doubling + ",7"), HasSubstr("limit of 100 operations"));
}

std::string protobuf_outcome(const std::string& kind, const std::string& object) {
  std::string type;
  wire::append_bytes(type, 2, kind);
  std::string body("k8s\0", 4);
  wire::append_bytes(body, 1, type);
  wire::append_bytes(body, 2, object);
  const sched::Verdict<std::string> json = protobuf_as_json(body);
  return json ? *json : json.error().message;
}

std::string proto_bytes(int number, const std::string& bytes) {
  std::string message;
  wire::append_bytes(message, number, bytes);
  return message;
}

std::string proto_number(int number, std::uint64_t value) {
  std::string message;
  wire::append_varint(message, number, value);
  return message;
}

// What becomes of a Job whose pod spec has these fields.
std::string pod_spec_outcome(const std::string& pod_spec) {
  std::string body("k8s\0", 4);
  body += proto_bytes(1, proto_bytes(1, "batch/v1") + proto_bytes(2, "Job"));
  body += proto_bytes(2, proto_bytes(2, proto_bytes(6, proto_bytes(2, pod_spec))));
  const auto decoded =
      decode_manifest(parse_json(protobuf_as_json(body).value()).value(), Validation::kStrict);
  if (!decoded) return decoded.error().message;
  return decoded->warnings.empty() ? "accepted" : decoded->warnings.front().message;
}

TEST(KubernetesProtobuf, KeepsAZeroOnlyWhereGoHasAPointer) {
  const std::string container = proto_bytes(2, "a") + proto_bytes(5, "") + proto_bytes(8, "") +
                                proto_number(16, 0) +
                                proto_bytes(15, proto_number(4, 0) + proto_number(7, 0));
  const std::string spec = proto_number(7, 0) + proto_bytes(6, proto_bytes(2, proto_bytes(2, container)));
  EXPECT_EQ(
      loose_json(protobuf_outcome("Job", proto_bytes(2, spec))),
      loose_json("{'kind':'Job','spec':{'backoffLimit':0,'template':{'spec':{'containers':["
                 "{'image':'a','securityContext':{'allowPrivilegeEscalation':false,'runAsUser':0}}]}}}}"));
}

TEST(KubernetesProtobuf, RefusesAndWarnsAsJsonDoes) {
  EXPECT_EQ(pod_spec_outcome(proto_bytes(40, "")), "accepted");
  EXPECT_EQ(pod_spec_outcome(proto_bytes(28, proto_bytes(1, "example.com/gate"))),
            "spec.template.spec.readinessGates is not supported by picket");
  EXPECT_EQ(pod_spec_outcome(proto_bytes(41, "a")),
            "spec.template.spec.hostnameOverride is not supported by picket");
  EXPECT_EQ(pod_spec_outcome(proto_bytes(1, proto_bytes(2, proto_bytes(8, proto_bytes(1, "server"))))),
            "spec.template.spec.volumes[0].iscsi is not supported by picket; use a persistentVolumeClaim, "
            "hostPath, nfs or emptyDir volume");
  EXPECT_THAT(pod_spec_outcome(proto_number(30, 0)), HasSubstr("enableServiceLinks has no effect"));
}

TEST(KubernetesProtobuf, LeavesNothingOutInSilence) {
  std::string object;
  wire::append_varint(object, 2, static_cast<std::uint64_t>(-5));
  wire::append_bytes(object, 9, "");
  EXPECT_EQ(protobuf_outcome("PriorityClass", object), R"({"kind":"PriorityClass","value":-5})");
  EXPECT_THAT(protobuf_outcome("Secret", object), HasSubstr("data of Secret has the wrong type"));
  EXPECT_THAT(protobuf_outcome("ObjectMeta", object), HasSubstr("reads no ObjectMeta from protobuf"));
  wire::append_bytes(object, 9, "new");
  EXPECT_THAT(protobuf_outcome("PriorityClass", object),
              HasSubstr("field 9 of PriorityClass only from JSON"));
  object.pop_back();
  EXPECT_THAT(protobuf_outcome("PriorityClass", object), HasSubstr("malformed"));
  EXPECT_THAT(protobuf_outcome("PriorityClass", std::string(200'002, '\x10')),
              HasSubstr("over 100000 fields"));
}

}  // namespace
}  // namespace picket::agent
