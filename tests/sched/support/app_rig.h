#pragma once

#include <gmock/gmock.h>

#include "sched/kinds/apps/conditions.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {

// A version's first letter says how its pods behave: `b` is never ready, `c` crashes, `m` cannot start, and
// any other is ready at once.
template <class App>
App app_of(const std::string& name, const std::string& pod_words = "cpu=1") {
  App app{{.name = ObjectName(name), .name_space = NamespaceName("default")}};
  app.spec.selector = LabelSelector{{{"app", name}}};
  app.spec.pod.metadata.labels = {{"app", name}, {"version", "v1"}};
  app.spec.pod.spec = object_cast<Pod>(manifest_of("pod any endless " + pod_words)).spec;
  return app;
}

template <class App>
App app_of(const std::string& name, std::int32_t replicas, const std::string& pod_words = "cpu=1") {
  App app = app_of<App>(name, pod_words);
  app.spec.replicas = replicas;
  return app;
}

// A scheduler whose nodes do at once what they are told. After every step, a scheduler that is loaded from
// the records must agree, and have nothing to do.
class AppRig : public testing::Test {
 protected:
  AppRig() { elect(); }

  void elect();
  void hear(const std::string& node, std::int64_t cpus = 4);
  void step(Seconds later = Seconds(0));
  // Steps while nodes have something to report. With `for_time`, also lets that much time pass.
  void settle(Seconds for_time = Seconds(0));
  void create(Object object, const Author& author = {});
  void create(const std::string& words) { create(manifest_of(words)); }
  void remove(const Ref& ref, const DeleteOptions& options = {});
  void report(const Pod& pod, Report report);
  void set_ready(const Pod& pod, bool ready);
  // The pod will not end once it is told to.
  void make_stuck(const std::string& pod) { stuck_.insert(pod_named(pod).metadata.uid); }

  template <class T>
  [[nodiscard]] static Ref ref(const std::string& name) {
    return {kKindOf<T>, NamespaceName("default"), ObjectName(name)};
  }
  template <class T>
  [[nodiscard]] T get(const std::string& name) const {
    return object_cast<T>(scheduler_->get(ref<T>(name)).value());
  }
  template <class T>
  void edit(const std::string& name, const std::function<void(T&)>& change) {
    T changed = get<T>(name);
    change(changed);
    const Verdict<Object> replaced = scheduler_->replace(changed, now_);
    ASSERT_TRUE(replaced) << replaced.error().message;
    settle();
  }
  template <class App>
  void set_version(const std::string& name, const std::string& version) {
    edit<App>(name, [&](App& app) { app.spec.pod.metadata.labels["version"] = version; });
  }

  [[nodiscard]] Pod pod_named(const std::string& name) const { return get<Pod>(name); }
  [[nodiscard]] std::vector<Pod> pods(const std::string& app) const;
  // Of the ready pods, sorted: "v1@a".
  [[nodiscard]] Lines serving(const std::string& app) const;

  Now now_{.wall = WallTime(std::chrono::hours(500'000))};
  std::unique_ptr<Scheduler> scheduler_;
  Stored stored_;
  StoreFormat format_{1};  // From the next election on.
  NodeFacts facts_;        // For the nodes that are heard from now on.
  std::set<NodeName> silent_;
  std::set<Uid> stuck_;
  std::function<void()> after_step_;

 private:
  bool obey(const Assignment& assignment);

  std::uint64_t term_ = 0;
};

}  // namespace picket::sched
