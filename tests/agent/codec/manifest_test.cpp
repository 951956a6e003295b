#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "agent/codec/json_bodies.h"
#include "agent/codec/yaml.h"
#include "sched/kinds/registry.h"

namespace picket::agent {
namespace {

using sched::Reason;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string kPod = R"(apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  terminationGracePeriodSeconds: 5
  containers:
  - name: main
    command: [sleep, "10"]
    resources:
      limits:
        cpu: 500m
      requests:
        cpu: 500m
)";

std::string with(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// Its objects as JSON, or "LINE: message".
std::string outcome(std::string_view text) {
  const auto documents = parse_yaml(text);
  if (!documents) return fmt::format("{}: {}", documents.error().line, documents.error().message);
  std::string bodies;
  for (const YamlDocument& document : *documents) {
    const auto decoded = document.decode(Validation::kStrict);
    if (!decoded)
      return fmt::format("{}: {}", document.line_of(decoded.error().field), decoded.error().message);
    bodies += object_body(decoded->object);
  }
  return bodies;
}

sched::Verdict<Decoded> pod_with(std::string_view spec, Validation validation = Validation::kStrict) {
  return read_manifest_body(fmt::format(R"({{"apiVersion":"v1","kind":"Pod","spec":{}}})", spec),
                            Syntax::kJson, validation);
}

TEST(Json, WritesWhatIsSetAndNothingElse) {
  EXPECT_EQ(
      outcome(kPod),
      R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"web"},"spec":{"containers":[{"name":"main",)"
      R"("command":["sleep","10"],"resources":{"requests":{"cpu":"500m"},"limits":{"cpu":"500m"}}}],)"
      R"("restartPolicy":"Always","terminationGracePeriodSeconds":5,"securityContext":{}},)"
      R"("status":{"phase":"Pending","taskStatus":"Pending"}})"
      "\n");
}

TEST(Json, KeepsAnObjectWholeAndTakesNoStatusFromACaller) {
  sched::Pod pod;
  pod.metadata.revision = sched::Revision(UINT64_MAX);
  pod.metadata.created_at = parse_time("2100-03-01T00:00:01Z");
  pod.spec.security.user = sched::UserId(0);
  pod.spec.containers.push_back({.args = {"", "\n"}});
  pod.status.task = sched::TaskStatus::kReleasingFailed;
  pod.status.teardown = {.cause = sched::Cause::kTraced, .processes = {{sched::Pid(7), "a", "Z"}}};
  const std::string body = object_body(pod);
  EXPECT_THAT(body, HasSubstr(R"("resourceVersion":"18446744073709551615")"));
  EXPECT_THAT(body, HasSubstr(R"({"pid":7,"comm":"a","state":"Z","wchan":""})"));
  EXPECT_TRUE(read_objects_body(body).value().at(0) == sched::Object(pod));
  const Decoded decoded = read_manifest_body(body, Syntax::kJson, Validation::kStrict).value();
  EXPECT_TRUE(object_cast<sched::Pod>(decoded.object).status == sched::PodStatus());
}

TEST(Json, ReadsWhatANewerAgentWrites) {
  const auto objects = read_objects_body(R"({"apiVersion":"v1","kind":"Pod","spec":{"overhead":[1],"new":1},
                                             "status":{"taskStatus":"Hibernating"}})");
  EXPECT_EQ(object_cast<sched::Pod>(objects.value().at(0)).status.task, sched::TaskStatus::kUnknown);
}

TEST(Json, AlwaysHasTheFixedFields) {
  EXPECT_THAT(overview_body({.nodes = {{}}}), AllOf(StartsWith(R"({"node":"","leader":"","stale":false,)"),
                                                    HasSubstr(R"("stuck":{},"pipelined":{},"futureIdle":{})"),
                                                    HasSubstr(R"("tasks":{},"stuck":[])")));
  const ListPlace place{sched::Revision(3)};
  EXPECT_THAT(list_opening(sched::kKindOf<sched::VolcanoJob>, &place) + list_closing(nullptr),
              HasSubstr(R"("3"},"items":[]})"));
}

TEST(Json, ReadsBareQuantitiesExactly) {
  for (const char* number : {"0.001", "0.1", "9007199254740993", "1234567890123456.789", "1e3"}) {
    const auto decoded =
        pod_with(fmt::format(R"({{"containers":[{{"resources":{{"limits":{{"x":{}}}}}}}]}})", number));
    const auto& limits =
        object_cast<sched::Pod>(decoded.value().object).spec.containers.at(0).resources.limits;
    EXPECT_EQ(limits.begin()->second.text(), sched::Quantity::parse(number)->text());
  }
}

TEST(Json, NamesTheFieldAtFault) {
  const std::vector<std::tuple<const char*, const char*, Reason>> cases = {
      {R"({"containers":[{"resources":{"limits":{"cpu":"1gb"}}}]})",
       "spec.containers[0].resources.limits[cpu]", Reason::kBadRequest},
      {R"({"containers":[{"resources":{"limits":{"cpu":-1}}}]})", "spec.containers[0].resources.limits[cpu]",
       Reason::kInvalid},
      {R"({"containers":{}})", "spec.containers", Reason::kBadRequest},
      {R"({"containers":[{"args":["a",null]}]})", "spec.containers[0].args[1]", Reason::kBadRequest},
      {R"({"securityContext":{"runAsUser":-1}})", "spec.securityContext.runAsUser", Reason::kBadRequest},
      {R"({"securityContext":{"runAsUser":4294967296}})", "spec.securityContext.runAsUser",
       Reason::kBadRequest},
      {R"({"terminationGracePeriodSeconds":1.5})", "spec.terminationGracePeriodSeconds", Reason::kBadRequest},
      {R"({"restartPolicy":"never"})", "spec.restartPolicy", Reason::kInvalid},
      {R"({"affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"namespaceSelector":{}}]}}})",
       "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[0].namespaceSelector",
       Reason::kInvalid},
      {R"({"resourceClaims":[{}]})", "spec.resourceClaims", Reason::kInvalid},
  };
  for (const auto& [spec, field, reason] : cases) {
    const auto decoded = pod_with(spec);
    ASSERT_FALSE(decoded) << spec;
    EXPECT_EQ(decoded.error().field, field);
    EXPECT_EQ(decoded.error().reason, reason);
    EXPECT_THAT(decoded.error().message, HasSubstr(field));
  }
}

TEST(Json, TreatsFieldsThatItDoesNotHonourAsAsked) {
  EXPECT_TRUE(pod_with(R"({"volumes":[],"affinity":{},"nodeName":null})").value().warnings.empty());
  EXPECT_EQ(pod_with(R"({"enableServiceLinks":true})").value().warnings.at(0).field,
            "spec.enableServiceLinks");
  const char* misspelt = R"({"contaners":[]})";
  const char* message = R"(unknown field "spec.contaners"; did you mean "containers"?)";
  EXPECT_EQ(pod_with(misspelt).error().message, message);
  EXPECT_EQ(pod_with(misspelt, Validation::kWarn).value().warnings.at(0).message, message);
  EXPECT_TRUE(pod_with(misspelt, Validation::kIgnore).value().warnings.empty());
}

TEST(Json, RefusesDuplicatesAndWhatIsPastItsLimits) {
  EXPECT_THAT(pod_with(R"({"a":1,"a":2})").error().message, HasSubstr("duplicate key \"a\""));
  EXPECT_THAT(pod_with("{").error().message, HasSubstr("line 1, column"));
  const auto nested = [](std::size_t depth) {
    return pod_with("{\"x\":" + std::string(depth - 2, '[') + std::string(depth - 2, ']') + "}",
                    Validation::kIgnore);
  };
  EXPECT_TRUE(nested(64));
  EXPECT_THAT(nested(65).error().message, HasSubstr("limit of 64"));
  const std::string many = with(std::string(100'000, '.'), ".", "1,");
  EXPECT_EQ(pod_with(R"({"containers":[{"args":[)" + many + "1]}]}").error().reason,
            Reason::kRequestEntityTooLarge);
}

TEST(Json, ReadsAndWritesTimes) {
  EXPECT_EQ(parse_time("2038-01-19T03:14:08Z"), WallTime(std::chrono::seconds(1LL << 31)));
  EXPECT_EQ(print_time(parse_time("2024-03-01T01:00:00.25+02:00").value(), true),
            "2024-02-29T23:00:00.250000000Z");
  for (const char* bad : {"", "2023-02-29T00:00:00Z", "2024-01-01T24:00:00Z", "2024-01-01T00:00:00"}) {
    EXPECT_FALSE(parse_time(bad)) << bad;
  }
}

TEST(Yaml, GivesOneResultHoweverAFileIsWritten) {
  const std::string json = outcome(kPod);
  const std::vector<std::string> variants = {
      "\xef\xbb\xbf" + with(kPod, "\n", "\r\n"),
      "\xef\xbb\xbf# One file\n\xef\xbb\xbf---\n\xef\xbb\xbf" + kPod,
      "# A comment\n---\n---\n" + kPod + "---\n# Nothing\n",
      with(with(kPod, "\"10\"", "10"), ": 5\n", ": \"5\"\n"),
      with(kPod, "500m", "0.5"),
      with(kPod, ": 5\n", ": 5.0\n"),
      with(with(kPod, "limits:", "limits: &same"), "requests:\n        cpu: 500m", "requests: *same"),
      with(kPod, "  - name: main", "  - <<: [{name: main}, {name: other, command: [x]}]"),
      with(kPod, "  name: web", "  name: web\n  creationTimestamp: null\n  labels:"),
      "kind: List\nitems:\n- " + with(kPod, "\n", "\n  "),
      json,
      "\t" + with(json, ",", ",\n\t"),
      ListReprinter(Syntax::kYaml).add(ListPage::read(json).value()),
  };
  for (const std::string& variant : variants) EXPECT_EQ(outcome(variant), json) << variant;
}

TEST(ListReprinter, PagesComeOutAsOneList) {
  const std::string item = outcome(kPod);
  const auto list = [](const std::string& items) {
    return R"({"apiVersion":"v1","kind":"List","metadata":{},"items":[)" + items + "]}";
  };
  const std::string two = item + ',' + item;
  for (const Syntax syntax : {Syntax::kJson, Syntax::kYaml}) {
    EXPECT_EQ(ListReprinter(syntax).finish(), reprint(list(""), syntax).value());
    ListReprinter pages(syntax);
    std::string text;
    for (const std::string& items : {std::string(), two, std::string(), item})
      text += pages.add(ListPage::read(list(items)).value());
    text += pages.finish();
    EXPECT_EQ(text, reprint(list(fmt::format("{},{}", two, item)), syntax).value());
  }
}

TEST(Yaml, KeepsTextAsItWasTyped) {
  const std::string json =
      outcome(with(kPod, "\"10\"", R"(1.10, 0755, no, "null", "", 1e3, "a\nb", 2024-01-01)"));
  EXPECT_THAT(json, HasSubstr(R"("1.10","0755","no","null","","1e3","a\nb","2024-01-01")"));
  const std::string yaml = reprint(json, Syntax::kYaml).value();
  EXPECT_THAT(yaml, AllOf(HasSubstr("- \"no\"\n"), HasSubstr("- \"0755\"\n"), HasSubstr("cpu: 500m\n"),
                          Not(HasSubstr("!"))));
  EXPECT_EQ(outcome(yaml), json);
  EXPECT_THAT(outcome(with(json, "sleep", R"(\ud83d\ude00)")), HasSubstr("\xf0\x9f\x98\x80"));
}

TEST(Yaml, GivesTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {with(kPod, "  name: web", "\tname: web"), "4: bad YAML: a tab"},
      {with(kPod, "    command", "\tcommand"), "9: bad YAML: a tab"},
      {with(kPod, "  name: web", "  name: web\n  name: db"), "5: duplicate key \"name\", first on line 4"},
      {with(kPod, "\"10\"]", "\"10]"),
       "14: bad YAML: found unexpected end of stream while scanning a quoted scalar that starts on line 9"},
      {with(kPod, "web", "w\xe9 b"), "4: this is not UTF-8"},
      {with(kPod, "web", "*web"), "4: an alias has no anchor before it"},
      {with(kPod, "web", "&web"), "4: an anchor names nothing"},
      {with(kPod, "web", "!web x"), "4: unknown tag; quote"},
      {with(kPod, ": 5\n", ": 010\n"),
       "6: spec.terminationGracePeriodSeconds: expected a number with no leading zero"},
      {with(kPod, "500m", "1,5"), "14: spec.containers[0].resources.requests[cpu]: "},
      {with(kPod, "\n        cpu: 500m", " {cpu: 1,5}"),
       R"(11: bad YAML: an entry after "cpu" has no value: between { and } a comma)"},
      {with(kPod, "\n        cpu: 500m", " {cpu:1}"),
       "11: bad YAML: an entry has no value: a key needs a colon and a space"},
      {kPod + kPod, R"(15: duplicate key "apiVersion", first on line 1; put a line of --- between objects)"},
      {with(kPod, "kind", "Kind"), R"(2: unknown field "Kind"; did you mean "kind"?)"},
      {with(kPod, "apiVersion", "apiversion"),
       R"(1: unknown field "apiversion"; did you mean "apiVersion"?)"},
      {kPod + "---\n" + with(kPod, "Pod", "Pdo"), R"(17: unknown kind "Pdo"; did you mean "Pod"?)"},
      {with(kPod, "Pod", "Greeting"), R"(2: unknown kind "Greeting"; picket has Namespace, )"},
      {with(kPod, "Pod", "Role"), "2: picket has no Role: leave it out"},
      {"apiVersion: example.com/v1\nkind: Code\n", "2: picket has no Code of example.com/v1"},
      {"apiVersion: batch.volcano.sh/v1alpha1\nkind: Jbo\n", R"(2: unknown kind "Jbo"; did you mean "Job"?)"},
      {"apiVersion: batch/v2\nkind: Job\n",
       "1: there is no Job in apiVersion \"batch/v2\"; use apiVersion: "},
      {"kind: Pod\n", "1: apiVersion is missing; use apiVersion: v1"},
      {"\njust words\n", "2: expected a map with apiVersion and kind"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(outcome(text), StartsWith(message));
}

TEST(Yaml, GivesTheLikelyFix) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {with(kPod, "    command", "   command"), "check this line's indentation"},
      {with(kPod, "    command", "     command"), "check this line's indentation"},
      {with(kPod, "web", "[::1]:80"), R"(quote text that starts with "[")"},
      {with(kPod, "web", "@web"), "quote text that starts with @"},
      {with(kPod, "\"10\"", R"("C:\dir")"), "single quotes"},
      {with(kPod, "kind: ", "kind:"), "a colon and a space"},
      {with(kPod, "\"10\"]", "\"10\""), "close the bracket"},
      {"// Mine\n" + kPod, "1: bad YAML: a comment starts with #"},
      {with(kPod, "spec:", "// Mine\nspec:"), "5: bad YAML: a comment starts with #"},
      {"kind: LIST\nitems: []", R"(did you mean "List"?)"},
      {"kind: List\nitem: []", "under items"},
      {with(kPod, ": 5\n", ": 5.000\n"), "expected a whole number"},
      {"{}\n{}\n", "put a line of --- between objects"},
      {with(kPod, "sleep", "echo a: b"), R"(command[0]: expected text, not a map; quote text that has ": ")"},
      {with(kPod, "  - name", "    name"), R"(spec.containers: expected a list, not a map; start each)"},
      {with(kPod, "cpu: ", "cpu:"), "write KEY: VALUE, with the space"},
      {kPod + "  restartPolicy: never", R"(did you mean "Never"?)"},
      {with(kPod, "500m", "1,5"), "did you mean 1.5?"},
      {with(kPod, "cpu: 500m", "memory: 1gb"), "did you mean 1Gi or 1G?"},
  };
  for (const auto& [text, fix] : cases) EXPECT_THAT(outcome(text), HasSubstr(fix)) << text;
}

TEST(Json, NamesACommentAsTheCause) {
  for (const char* text :
       {"\n// Mine\n{\"kind\": \"Pod\"}", "{\n// Mine\n\"kind\": \"Pod\"}",
        "{\"a\": \"http://b\\\"\",\n\"args\": [\"c\", // Mine\n\"d\"],}", "{\n\"a\": 1 // Mine\n}"}) {
    EXPECT_THAT(outcome(text), StartsWith("2: bad JSON: // starts a comment")) << text;
    EXPECT_THAT(parse_json(text).error().message, HasSubstr("remove it from line 2")) << text;
  }
  EXPECT_THAT(outcome("{\"a\": 1 /* Mine */}"), StartsWith("1: bad JSON: /* starts a comment"));
  for (const char* yaml : {R"({"url": "http://a"})", R"({"url": http://a})", "{a: //b}", "\"a\": //b"})
    EXPECT_TRUE(parse_yaml(yaml)) << yaml;
}

TEST(Json, RefusesAnAmountThatWasLeftBlank) {
  const auto decoded = pod_with(R"({"containers":[{"resources":{"limits":{"memory":null}}}]})");
  EXPECT_THAT(decoded.error().message, HasSubstr("limits[memory] has no value"));
}

TEST(Json, AFieldWhoseAbsenceGivesMoreRightsCannotBeBlank) {
  for (const char* blank : {"null", R"("")", R"(" \t")"}) {
    for (const auto& [form, field] :
         {std::pair(R"({"containers":[{"image":<>}]})", "spec.containers[0].image"),
          {R"({"initContainers":[{"image":<>}]})", "spec.initContainers[0].image"},
          {R"({"securityContext":{"runAsUser":<>}})", "spec.securityContext.runAsUser"},
          {R"({"securityContext":{"runAsNonRoot":<>}})", "spec.securityContext.runAsNonRoot"},
          {R"({"containers":[{"volumeMounts":[{"readOnly":<>}]}]})",
           "spec.containers[0].volumeMounts[0].readOnly"},
          {R"({"activeDeadlineSeconds":<>})", "spec.activeDeadlineSeconds"}}) {
      const auto decoded = pod_with(with(form, "<>", blank));
      ASSERT_FALSE(decoded) << field << " as " << blank;
      EXPECT_EQ(decoded.error().field, field);
      EXPECT_THAT(decoded.error().message, HasSubstr("is blank"));
    }
  }
}

TEST(Json, AMisspeltImageIsRefusedWhereOtherUnknownFieldsOnlyWarn) {
  EXPECT_FALSE(pod_with(R"({"containers":[{"Image":"tool"}]})", Validation::kWarn));
  EXPECT_TRUE(pod_with(R"({"containers":[{"image":"tool","Image":"tool"}]})", Validation::kWarn));
  EXPECT_TRUE(pod_with(R"({"containers":[{"colour":"red"}]})", Validation::kWarn));
}

TEST(Json, ABlankValueInASelectorIsEmptyTextAndStillSelects) {
  const auto decoded = pod_with(R"({"nodeSelector":{"zone":null}})");
  EXPECT_EQ(object_cast<sched::Pod>(decoded.value().object).spec.node_selector,
            (sched::Labels{{"zone", ""}}));
}

TEST(Json, HintsAtMebibytesForThousandthsOfAByte) {
  for (const char* spec : {R"({"containers":[{"resources":{"limits":{"memory":"400m"}}}]})",
                           R"({"volumes":[{"emptyDir":{"sizeLimit":"400m"}}]})"}) {
    EXPECT_THAT(pod_with(spec).value().warnings.at(0).message, HasSubstr("did you mean 400Mi?"));
  }
}

TEST(Yaml, RefusesWhatIsPastItsLimits) {
  const std::string many = with(std::string(500'000, '.'), ".", "1,");
  EXPECT_THAT(outcome("[" + many + "1]"), HasSubstr("limit of 500000 values"));
  EXPECT_THAT(outcome(R"(["\ud83d\ude00",)" + many + "1]"), HasSubstr("limit of 500000 values"));
  const std::string third(kMaxDocumentBytes / 3, 'x');
  EXPECT_THAT(outcome(fmt::format("a: &a {0}\nb: *a\nc: {0}", third)), HasSubstr("once its aliases"));
  EXPECT_THAT(outcome(std::string(kMaxDocumentBytes + 1, '#')), HasSubstr("limit of 4 MiB"));
  EXPECT_TRUE(parse_yaml(std::string(64, '[') + std::string(64, ']')));
  EXPECT_THAT(outcome(std::string(65, '[') + std::string(65, ']')), HasSubstr("limit of 64"));
  std::string wide = "a0: &a0 [x]\n";
  std::string deep = wide;
  for (int i = 1; i < 70; ++i) {
    wide += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    deep += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  EXPECT_THAT(outcome(wide), HasSubstr("4 MiB once its aliases are expanded"));
  EXPECT_THAT(outcome(deep), HasSubstr("limit of 64"));
  EXPECT_THAT(outcome("a: &a [*a]"), HasSubstr("an alias has no anchor"));
}

}  // namespace
}  // namespace picket::agent
