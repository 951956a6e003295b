#include "sched/state/pod_requirements.h"

#include <gtest/gtest.h>

#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

std::string key_for(const std::string& words, Dimensions& dimensions) {
  Object object = manifest_of("pod " + words);
  const Pod& pod = object_cast<Pod>(object);
  return requirements_of(pod.metadata, pod.spec, /*pinned=*/true, dimensions)->key;
}

constexpr std::array kDistinctSpecs = {"grace=1",
                                       "deadline=1",
                                       "deadline=2",
                                       "container=b",
                                       "cpu=1",
                                       "cpu=2",
                                       "memory=1",
                                       "limits.cpu=1",
                                       "cpu=0",
                                       "node=a",
                                       "select.a=b",
                                       "select.a=c",
                                       "image=a",
                                       "image=b",
                                       "image=a no-command",
                                       "class=a",
                                       "port=53",
                                       "port=53/UDP",
                                       "tolerate=a",
                                       "tolerate=a@1",
                                       "tolerate=a:NoSchedule",
                                       "placement=spread",
                                       "on=a",
                                       "rather-on=1:a",
                                       "rather-on=2:a",
                                       "apart=a",
                                       "apart=a@lab",
                                       "rather-apart=1:a",
                                       "rather-apart=2:a",
                                       "skew=1:a",
                                       "skew=2:a",
                                       "rather-skew=1:a"};

TEST(RequirementsKey, TellsApartPodsThatFitDifferently) {
  Dimensions dimensions;
  std::map<std::string, std::string> specs_by_key;
  for (const std::string spec : kDistinctSpecs) {
    const auto [entry, added] = specs_by_key.try_emplace(key_for("p " + spec, dimensions), spec);
    EXPECT_TRUE(added) << '"' << spec << "\" has the key of \"" << entry->second << '"';
  }
}

TEST(RequirementsKey, IgnoresNamesLabelsAndNotation) {
  Dimensions dimensions;
  EXPECT_EQ(key_for("p memory=1Ki label.a=b", dimensions), key_for("q memory=1024", dimensions));
}

TEST(RequirementsKey, DoesNotDependOnTheNumberingOfDimensions) {
  Dimensions fresh;
  Dimensions used;
  for (const char* name : {"example.com/gpu", "memory", "cpu"}) used.of(ResourceName(name));
  EXPECT_EQ(key_for("p cpu=1 limits.memory=1Gi", fresh), key_for("p cpu=1 limits.memory=1Gi", used));
}

TEST(KeyWriter, KeepsTheBoundariesOfTextsAndLists) {
  using Texts = std::vector<std::string>;
  const auto key = [](const Texts& first, const Texts& second) {
    KeyWriter writer;
    writer.add(first, second);
    return writer.take();
  };
  const std::set<std::string> keys = {key({"a", "b"}, {}), key({"a"}, {"b"}),
                                      key({"ab"}, {}),     key({std::string{'a', '\0', '1', 'b'}}, {}),
                                      key({}, {}),         key({""}, {})};
  EXPECT_EQ(keys.size(), 6);
}

}  // namespace
}  // namespace picket::sched
