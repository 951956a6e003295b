#include "tests/sim/callers.h"

#include "agent/codec/yaml.h"
#include "sched/kinds/registry.h"
#include "tests/sim/must.h"

namespace picket::sim {
namespace {

using namespace std::chrono_literals;
using agent::AnyReply;

// Manifests, with <> for each value.
constexpr std::string_view kSetUp = R"(
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: cpus, namespace: team}, spec: {hard: {cpu: <>}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 10}
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: night}, spec: {capability: {cpu: <>}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: register, namespace: default}})";

// Names are generated, so that a write that is made twice makes two objects.
constexpr std::string_view kNote = R"(
{apiVersion: v1, kind: ConfigMap, metadata: {generateName: note-, namespace: default, labels: {write: "<>"}}})";

constexpr std::string_view kPod = R"(
{apiVersion: v1, kind: Pod, metadata: {generateName: pod<>-, namespace: team, labels: {write: "<>"}}, spec: <>})";

constexpr std::string_view kVolcanoJob = R"(
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {generateName: job<>-, namespace: <>, labels: {write: "<>"}, annotations: {<>}}
spec: {minAvailable: <>, <> tasks: [{name: w, replicas: <>, template: {spec: <>}}]})";

constexpr std::string_view kBatchJob = R"(
apiVersion: batch/v1
kind: Job
metadata: {generateName: batch<>-, namespace: <>, labels: {write: "<>"}}
spec: {completionMode: Indexed, completions: <>, parallelism: <>, <> template: {spec: <>}})";

constexpr std::string_view kShortToleration =
    "{key: node.kubernetes.io/unreachable, effect: NoExecute, operator: Exists, tolerationSeconds: 1}";
constexpr std::string_view kPodSpec = R"({
  restartPolicy: <>, terminationGracePeriodSeconds: 1,
  tolerations: [<>],
  containers: [{name: main, command: [work, "<>", "<>", <>], resources: {requests: {cpu: 1}}}]})";

std::string filled(std::string_view form, const auto&... values) {
  std::string text(form);
  (text.replace(text.find("<>"), 2, fmt::format("{}", values)), ...);
  return text;
}

agent::Create create_from(const agent::YamlDocument& document) {
  return {must(document.decode(agent::Validation::kStrict)).object};
}

agent::Create create_from(const std::string& manifest) {
  return create_from(must(agent::parse_yaml(manifest)).at(0));
}

bool is_for(const agent::Request& request, sched::Kind kind) {
  const auto* create = std::get_if<agent::Create>(&request);
  return kind == (create != nullptr ? kind_of(create->object) : std::get<agent::Patch>(request).ref.kind);
}

}  // namespace

void Callers::ask_any(Machine& machine, const std::string& what, agent::Request request,
                      agent::OnAnyReply done) {
  scene_.note("{} is asked: {}", machine.name(), what);
  auto answered = std::make_shared<bool>(false);
  auto on_reply = [this, &machine, what, answered, done = std::move(done)](const AnyReply& reply) {
    const std::string_view accepted = reply.stale ? "stale" : "done";
    scene_.note("{} answers {}: {}", machine.name(), what,
                reply.refusal ? name_of(reply.refusal->reason) : accepted);
    scene_.require(!std::exchange(*answered, true), Rule::kPromptAnswers, "{} has two answers", what);
    done(reply);
  };
  Process& process = machine.process();
  process.post([this, &machine, &process, what, answered, request = std::move(request), on_reply] {
    machine.agent().ask_any(request, on_reply);
    // In two legs, so that an agent that was frozen has a moment to catch up.
    const Work check = [this, what, answered] {
      scene_.require(*answered, Rule::kPromptAnswers, "{} has no answer", what);
    };
    process.after(
        5s, [&process, check] { process.after(200ms, [&process, check] { process.after(200ms, check); }); });
  });
}

void Callers::set_up(Machine& machine) {
  const std::int64_t cpus = scene_.sabotaged(Sabotage::kRaisedQuota) ? kQuotaCpus + 1 : kQuotaCpus;
  for (const agent::YamlDocument& document : must(agent::parse_yaml(filled(kSetUp, cpus, kQueueCpus)))) {
    ask_any(machine, "set-up", create_from(document), [this](const AnyReply& reply) {
      if (reply.refusal) throw std::runtime_error(reply.refusal->message);
      set_up_ = true;
    });
  }
}

void Callers::act(Machine& machine) {
  const std::size_t choice = scene_.below(20);
  if (choice < 1) return forecast(machine);
  if (choice < 6) return read(machine);
  if (choice < 8) return delete_something(machine);
  if (choice < 10) return make_note(machine);
  const Write number = last_write_ = last_write_.next();
  if (choice < 13) return patch(machine, number);
  if (choice < 16) return submit_pod(machine, number);
  scene_.one_in(4) ? submit_batch_job(machine, number) : submit_volcano_job(machine, number);
}

void Callers::write(Machine& machine, Write number, const std::string& what, const agent::Request& request) {
  const auto on_reply = [this, &machine, number, what, request,
                         term = history_.term()](const AnyReply& reply) {
    if (!reply.refusal) {
      scene_.require(history_.took_effect(number), Rule::kNoWriteLost, "write {} is not committed", number);
      if (is_for(request, sched::Kind::kConfigMap)) acknowledged_.insert(number);
      scene_.saw(Sight::kAcknowledgedWrite);
      if (term != history_.term()) scene_.saw(Sight::kWriteAcrossTerms);
    } else if (reply.refusal->reason != sched::Reason::kTimeout) {
      if (reply.refusal->message.find("exceeded quota") != std::string::npos)
        scene_.saw(Sight::kQuotaRefusal);
      scene_.require(reply.refusal->reason != sched::Reason::kInvalid, Rule::kNoCrash, "{}",
                     reply.refusal->message);
      history_.on_refused(number);
    } else if (scene_.sabotaged(Sabotage::kRepeatedWrites)) {
      write(machine, number, what, request);
    } else {
      scene_.after(3s, [this, number] {
        if (history_.took_effect(number)) scene_.saw(Sight::kDoubtfulWrite);
      });
    }
  };
  ask_any(machine, fmt::format("write {} ({})", number, what), request, on_reply);
}

void Callers::make_note(Machine& machine) {
  last_write_ = last_write_.next();
  write(machine, last_write_, "a note", create_from(filled(kNote, last_write_)));
}

void Callers::patch(Machine& machine, Write number) {
  const sched::Ref ref{sched::Kind::kConfigMap, sched::NamespaceName("default"),
                       sched::ObjectName("register")};
  write(machine, number, "a patch",
        agent::Patch{ref, filled(R"({"data": {"<>": "x", "last": "<>"}})", number, number)});
}

std::string Callers::pod_spec() {
  const char* restart = scene_.one_in(2) ? "Never" : "OnFailure";
  const Duration runs_for = scene_.between(1ms, scene_.one_in(3) ? 8s : 1s);
  const int exit_code = scene_.one_in(8) ? 1 : 0;
  const std::string_view toleration = scene_.one_in(2) ? kShortToleration : "";
  return filled(kPodSpec, restart, toleration, runs_for.count(), exit_code,
                scene_.one_in(6) ? "sticky" : "clean");
}

void Callers::submit_pod(Machine& machine, Write number) {
  write(machine, number, "a pod", create_from(filled(kPod, number, number, pod_spec())));
}

void Callers::submit_batch_job(Machine& machine, Write number) {
  static constexpr std::array kOptions = {"backoffLimit: 0,", "backoffLimit: 1,",
                                          "backoffLimit: 1, podReplacementPolicy: Failed,"};
  const std::size_t completions = 1 + scene_.below(4);
  const std::size_t parallelism = 1 + scene_.below(3);
  const char* name_space = scene_.one_in(3) ? "default" : "team";
  const char* option = scene_.pick(kOptions);
  write(machine, number, fmt::format("a batch job of {}, {} at a time", completions, parallelism),
        create_from(
            filled(kBatchJob, number, name_space, number, completions, parallelism, option, pod_spec())));
}

void Callers::submit_volcano_job(Machine& machine, Write number) {
  static constexpr std::array kOptions = {"", "queue: night,", "priorityClassName: urgent,",
                                          "policies: [{event: PodEvicted, action: RestartJob}],"};
  const std::size_t minimum = 1 + scene_.below(3);
  const std::size_t replicas = minimum + (scene_.one_in(4) ? 1 : 0);
  const char* name_space = scene_.one_in(3) ? "default" : "team";
  const char* option = scene_.pick(kOptions);
  const char* annotation = scene_.sabotaged(Sabotage::kUnaskedRequeue) ? "picket/requeue: true" : "";
  write(machine, number, fmt::format("a job of {} to {}", minimum, replicas),
        create_from(filled(kVolcanoJob, number, name_space, number, annotation, minimum, option, replicas,
                           pod_spec())));
}

void Callers::delete_something(Machine& machine) {
  std::vector<const sched::Object*> choices;
  for (const auto& [uid, object] : history_.objects()) {
    const auto* pod = object_cast<sched::Pod>(&object);
    const std::optional<sched::JobSummary> job = job_summary_of(object);
    if ((pod != nullptr && !is_gone(*pod)) || (job && !job->is_finished())) choices.push_back(&object);
  }
  if (choices.empty()) return;
  const sched::Object& object = *scene_.pick(choices);
  agent::Delete removal{ref_of(object), {.only_if_uid = metadata_of(object).uid}};
  history_.on_delete_asked(removal.options.only_if_uid);
  const bool forced = removal.ref.kind == sched::Kind::kPod && scene_.one_in(3);
  if (forced) removal.options.grace = 0s;
  const std::string what = fmt::format("delete {}{}", removal.ref.name, forced ? " by force" : "");
  ask_any(machine, what, removal, [this, what, uid = removal.options.only_if_uid](const AnyReply& reply) {
    const auto left = history_.objects().find(uid);
    scene_.require(
        reply.refusal || left == history_.objects().end() || metadata_of(left->second).deletion_deadline,
        Rule::kNoWriteLost, "{} is not committed", what);
  });
}

// The pod counts as a refused write, so that the run fails if the pod is ever stored.
void Callers::forecast(Machine& machine) {
  last_write_ = last_write_.next();
  history_.on_refused(last_write_);
  const sched::Object pod = create_from(filled(kPod, last_write_, last_write_, pod_spec())).object;
  ask(machine, "a dry run", agent::GetForecast{{pod}}, [this](const agent::Reply<agent::GetForecast>& reply) {
    if (reply) scene_.saw(Sight::kDryRun);
  });
}

void Callers::read(Machine& machine, Work on_fresh) {
  const auto on_reply = [this, expected = acknowledged_,
                         on_fresh = std::move(on_fresh)](const agent::Reply<agent::List>& reply) {
    if (!reply) return;
    std::set<Write> shown;
    for (const sched::Object& object : reply->objects) {
      for (const Write write : writes_in(object)) shown.insert(write);
    }

    scene_.saw(reply.stale ? Sight::kStaleRead : Sight::kFreshRead);
    if (reply.stale && !scene_.sabotaged(Sabotage::kTrustedStaleReads)) return;
    for (const Write write : shown)
      scene_.require(reply.stale || history_.took_effect(write), Rule::kFreshReads,
                     "it shows write {}, uncommitted", write);
    for (const Write write : expected)
      scene_.require(shown.contains(write), Rule::kFreshReads, "it lacks write {}", write);
    if (on_fresh) on_fresh();
  };
  ask(machine, fmt::format("a read after write {}", last_write_), agent::List{sched::Kind::kConfigMap},
      on_reply);
}

}  // namespace picket::sim
