#include "tests/sim/site.h"

#include "agent/codec/yaml.h"
#include "sched/kinds/registry.h"
#include "tests/sim/must.h"

namespace picket::sim {
namespace {

constexpr const char* kLastVersion = "last";

// The quota's scope makes it count the pods of `web` alone. `log` has a volume that any node can mount.
constexpr std::string_view kSiteObjects = R"(
{apiVersion: v1, kind: Namespace, metadata: {name: site}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: web}, value: 0}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: web, namespace: site}
spec:
  hard: {pods: 3}
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [web]}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: site}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: log}
spec: {capacity: {storage: 1Mi}, accessModes: [ReadWriteOnce], storageClassName: shared, nfs: {server: files, path: /}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: log, namespace: site}
spec: {accessModes: [ReadWriteOnce], storageClassName: shared, resources: {requests: {storage: 1Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: site}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      priorityClassName: web
      terminationGracePeriodSeconds: 1
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 1, effect: NoExecute}]
      containers: [{name: main, command: [work, "9000000", "0", sticky]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: log, namespace: site}
spec:
  selector: {matchLabels: {app: log}}
  template:
    metadata: {labels: {app: log}}
    spec:
      terminationGracePeriodSeconds: 1
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 1, effect: NoExecute}]
      volumes: [{name: log, persistentVolumeClaim: {claimName: log}}]
      containers: [{name: main, command: [work, "9000000", "0", sticky]}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: site}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      terminationGracePeriodSeconds: 1
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 1, effect: NoExecute}]
      containers: [{name: main, command: [work, "9000000", "0", sticky]}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: site}
spec:
  updateStrategy: {rollingUpdate: {maxUnavailable: 50%}}
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {terminationGracePeriodSeconds: 1, containers: [{name: main, command: [work, "9000000", "0", clean]}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: minutely, namespace: site}
spec:
  schedule: "* * * * *"
  successfulJobsHistoryLimit: 0
  jobTemplate:
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, command: [work, "200", "0", clean]}]}}}
)";

const std::vector<sched::Object>& site_objects() {
  static const std::vector<sched::Object> objects = [] {
    std::vector<sched::Object> all;
    for (const agent::YamlDocument& document : must(agent::parse_yaml(kSiteObjects)))
      all.push_back(must(document.decode(agent::Validation::kStrict)).object);
    return all;
  }();
  return objects;
}

bool has_last_version(const sched::Object& app) {
  const sched::Labels& labels = read_app(app)->spec->pod.metadata.labels;
  return labels.contains("version") && labels.at("version") == kLastVersion;
}

}  // namespace

void Site::send(Machine& machine, const std::string& what, auto request) {
  callers_.ask(machine, what, std::move(request), [this](const auto& reply) {
    scene_.require(reply || reply.error().reason != sched::Reason::kInvalid, Rule::kNoCrash, "{}",
                   reply ? "" : reply.error().message);
  });
}

const sched::Object* Site::find(const sched::Ref& ref) const {
  for (const auto& [uid, object] : history_.objects()) {
    if (object.kind() == ref.kind && object.metadata().name == ref.name) return &object;
  }
  return nullptr;
}

std::vector<const sched::Object*> Site::apps() const {
  std::vector<const sched::Object*> found;
  for (const auto& [uid, object] : history_.objects()) {
    if (info(object.kind()).is_app && !owner_of(object)) found.push_back(&object);
  }
  return found;
}

void Site::set_version(Machine& machine, const sched::Object& app, const std::string& version, bool broken) {
  const char* command = broken ? R"("100", "1", "broken")" : R"("9000000", "0", "sticky")";
  const bool recreates = scene_.sabotaged(Sabotage::kRecreatingRollouts) && holds<sched::Deployment>(app);
  send(machine, fmt::format("roll out {} of {}{}", version, app.metadata().name, broken ? ", broken" : ""),
       agent::Patch{ref_of(app),
                    fmt::format(R"({{"spec": {{{}"template": {{"metadata": {{"labels": {{"version": "{}"}}}},
           "spec": {{"containers": [{{"name": "main", "command": ["work", {}]}}]}}}}}}}})",
                                recreates ? R"("strategy": {"type": "Recreate"}, )" : "", version, command)});
}

void Site::act(Machine& machine) {
  bool is_whole = true;
  for (const sched::Object& object : site_objects()) {
    if (find(ref_of(object)) != nullptr) continue;
    send(machine, "create " + object.metadata().name.text, agent::Create{object});
    is_whole = false;
  }
  if (!is_whole) return;
  const sched::Ref web{sched::kKindOf<sched::Deployment>, sched::NamespaceName(kSite),
                       sched::ObjectName("web")};
  const std::size_t choice = scene_.below(8);
  if (choice < 1) {
    const std::size_t replicas = 2 + scene_.below(2);
    return send(machine, fmt::format("scale web to {}", replicas),
                agent::Patch{web, fmt::format(R"({{"spec": {{"replicas": {}}}}})", replicas)});
  }
  if (choice < 6) {
    const std::vector<const sched::Object*> all = apps();
    const sched::Object& app = choice < 3 ? *find(web) : *scene_.pick(all);
    return set_version(machine, app, fmt::format("v{}", ++versions_), scene_.one_in(3));
  }
  std::vector<const sched::Object*> pods;
  for (const auto& [uid, object] : history_.objects()) {
    if (holds<sched::Pod>(object) && is_of_app(object_cast<sched::Pod>(object))) pods.push_back(&object);
  }
  if (pods.empty()) return;
  const sched::Ref pod = ref_of(*scene_.pick(pods));
  send(machine, "evict " + pod.name.text, agent::Delete{pod, {.evict = true}});
}

const sched::Object* Site::unfinished_app() const {
  for (const sched::Object* app : apps()) {
    const sched::AppStatus& status = *read_app(*app)->status;
    if (!has_last_version(*app) || status.observed != app->metadata().generation ||
        status.pods != status.wanted || status.updated != status.wanted || status.available != status.wanted)
      return app;
  }
  return nullptr;
}

void Site::wind_up(Machine& machine) {
  const sched::Ref site = ref_of(site_objects().front());
  if (find(site) == nullptr) return;
  for (const sched::Object* app : apps()) {
    if (!has_last_version(*app)) set_version(machine, *app, kLastVersion, /*broken=*/false);
  }
  if (unfinished_app() == nullptr) send(machine, "delete the site", agent::Delete{site});
}

std::optional<std::string> Site::unrest() const {
  if (const sched::Object* app = unfinished_app()) {
    const sched::AppStatus& status = *read_app(*app)->status;
    return fmt::format("{} has {} pods of {}, {} updated and {} available", app->metadata().name, status.pods,
                       status.wanted, status.updated, status.available);
  }
  return find(ref_of(site_objects().front())) != nullptr ? std::optional("the site is still there")
                                                         : std::nullopt;
}

}  // namespace picket::sim
