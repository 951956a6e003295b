#include <gmock/gmock.h>

#include <random>

#include "sched/admission/tenant_grants.h"
#include "sched/kinds/batch_job/conditions.h"
#include "sched/kinds/batch_job/indexes.h"
#include "sched/kinds/cron_job/job_template.h"
#include "tests/sched/support/scenario.h"

namespace picket::sched {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

BatchJob batch_job(const std::string& name, std::int32_t parallelism,
                   std::optional<std::int32_t> completions) {
  BatchJob job{{.name = ObjectName(name), .name_space = NamespaceName("default")},
               {.parallelism = parallelism, .completions = completions}};
  job.spec.pod.spec = object_cast<Pod>(manifest_of("pod any cpu=1")).spec;
  job.spec.pod.spec.restart_policy = RestartPolicy::kNever;
  return job;
}

BatchJob indexed_job(const std::string& name, std::int32_t parallelism, std::int32_t completions) {
  BatchJob job = batch_job(name, parallelism, completions);
  job.spec.mode = CompletionMode::kIndexed;
  return job;
}

BatchJob in_group(BatchJob job) {
  job.metadata.annotations[kGroupAnnotation] = "g";
  return job;
}

// One node with four CPUs. After every step, a scheduler that is loaded from the records must agree.
class BatchJobs : public testing::Test {
 protected:
  BatchJobs() {
    elect();
    hear("a");
  }

  void elect() {
    scheduler_ = std::make_unique<Scheduler>(
        objects_in(stored_), scheduler_ ? scheduler_->revision() : Revision(), Seed{++term_, term_}, now_);
  }

  void hear(const char* node) {
    scheduler_->node_heard(
        {.name = NodeName(node), .allocatable = {{ResourceName("cpu"), Quantity::from_units(4)}}}, now_);
    step();
  }

  void step(Seconds later = Seconds(0)) {
    now_ = {now_.boot + later, now_.wall + later};
    for (const Change& change : scheduler_->step(now_)) {
      const Uid& uid = metadata_of(change.latest()).uid;
      change.after ? void(stored_[uid] = *change.after) : void(stored_.erase(uid));
    }
    if (!scheduler_->gangs_with_reservations().empty() || scheduler_->has_reclaim_protections()) return;
    Scheduler reloaded(objects_in(stored_), scheduler_->revision(), {}, now_);
    for (const KindInfo& kind : all_kinds())
      EXPECT_TRUE(reloaded.list(kind.kind, {}, {}) == scheduler_->list(kind.kind, {}, {})) << kind.plural;
    EXPECT_TRUE(reloaded.step(now_).empty()) << "a reloaded scheduler found something to do";
  }

  void create(Object object) {
    const Verdict<Object> created = scheduler_->create(std::move(object), now_);
    ASSERT_TRUE(created) << created.error().message;
    step();
  }

  [[nodiscard]] static Ref job_ref(const std::string& name) {
    return {kKindOf<BatchJob>, NamespaceName("default"), ObjectName(name)};
  }

  [[nodiscard]] BatchJob job(const std::string& name = "j") const {
    return object_cast<BatchJob>(scheduler_->get(job_ref(name)).value());
  }

  Verdict<Object> edit(const std::function<void(BatchJob&)>& change, const Author& author = {}) {
    BatchJob changed = job();
    change(changed);
    Verdict<Object> replaced = scheduler_->replace(changed, now_, author);
    step();
    return replaced;
  }

  void grant_queue(const char* queue) {
    ASSERT_TRUE(scheduler_->replace(
        Namespace{{.name = ObjectName("default"),
                   .annotations = {{kUidsAnnotation, "1001"}, {kQueuesAnnotation, queue}}}},
        now_));
    step();
  }

  // Those that are on a node, and neither deleted nor finished.
  [[nodiscard]] std::vector<Pod> live_pods(const std::string& name = "j") const {
    std::vector<Pod> pods = scheduler_->pods_of(job_ref(name));
    std::erase_if(pods,
                  [](const Pod& pod) { return is_unplaced(pod) || is_deleted(pod) || has_outcome(pod); });
    return pods;
  }

  void report(const Pod& pod, Stage stage, std::int32_t exit_code = 0) {
    ContainerStatus container{pod.spec.containers.front().name};
    if (stage == Stage::kRunning) container.state.running.emplace();
    if (stage == Stage::kGone) container.state.terminated = {.exit_code = exit_code};
    scheduler_->observe(pod.spec.node, {{pod.metadata.uid, pod.status.attempt}, stage, {container}}, now_);
    step();
  }

  // Also those that were deleted by force, which no list shows.
  void end_stopped_pods() {
    for (const Assignment& each : scheduler_->assignments(NodeName("a"))) {
      if (each.goal == Goal::kStop) scheduler_->observe(each.node, {each.task, Stage::kGone}, now_);
    }
  }

  [[nodiscard]] std::string reason_of(JobCondition type, const std::string& name = "j") const {
    const BatchJob shown = job(name);
    const Condition* condition = condition_of(shown.status, type);
    return condition != nullptr ? condition->reason : "";
  }

  [[nodiscard]] std::string used_cpu() const {
    const Object quota = scheduler_->list(Kind::kResourceQuota, {}, {}).at(0);
    return object_cast<ResourceQuota>(quota).status.used.at(ResourceName("cpu")).text();
  }

  void create_quota(std::int64_t cpus) {
    create(ResourceQuota{{ObjectName("q")}, {.hard = {{ResourceName("cpu"), Quantity::from_units(cpus)}}}});
  }

  Now now_{{}, std::chrono::sys_days(std::chrono::year(2030) / 1 / 1)};
  std::uint64_t term_ = 0;
  Stored stored_;
  std::unique_ptr<Scheduler> scheduler_;
};

TEST(CompletionIndexes, ReadBackAsTheyAreWritten) {
  for (const char* text : {"0", "0,1", "0-2", "0,2-4,6,7"})
    EXPECT_EQ(indexes_text(parse_indexes(text, 8).value()), text);
  for (const char* text : {"", "8", "2,1", "1,1", "3-3", "1-", "-1", "a", "0,,1"})
    EXPECT_FALSE(parse_indexes(text, 8)) << text;
}

TEST_F(BatchJobs, TheirPodsComeInPagesThatMissNoChange) {
  create(indexed_job("j", 3, 3));
  const std::vector<Pod> pods = live_pods();
  ASSERT_EQ(pods.size(), 3U);
  const auto page_after = [&](Serial after, Revision seen) {
    return scheduler_->page_of_pods({job_ref("j"), seen, /*skip_seen=*/true, after, /*bounded=*/true},
                                    [] { return true; });
  };
  Serial after;
  for (const Pod& pod : pods) {
    const PodPage page = page_after(after, {});
    ASSERT_EQ(page.pods.size(), 1U);
    EXPECT_EQ(page.pods.front().metadata.name, pod.metadata.name);
    after = page.resume_after;
  }
  EXPECT_FALSE(after);

  for (const Pod& pod : pods) report(pod, Stage::kPrepared);
  const Revision seen = scheduler_->revision();
  EXPECT_FALSE(page_after({}, seen).rest_has_changed);
  report(pods.back(), Stage::kRunning);
  EXPECT_TRUE(page_after({}, seen).rest_has_changed);
}

TEST_F(BatchJobs, BackOffForTenSecondsAndThenForTwiceAsLong) {
  create(batch_job("j", 1, 1));
  for (const Seconds delay : {Seconds(10), Seconds(20), Seconds(40)}) {
    report(live_pods().at(0), Stage::kGone, 3);
    EXPECT_EQ(job().status.waiting.value().reason, "BackOff");
    step(delay - Seconds(1));
    EXPECT_TRUE(live_pods().empty());
    step(Seconds(1));
    EXPECT_THAT(live_pods().at(0).status.rerun_cause, HasSubstr("exit code 3"));
  }
  report(live_pods().at(0), Stage::kGone);
  EXPECT_EQ(reason_of(JobCondition::kComplete), "CompletionsReached");
  EXPECT_EQ(job().status.failed, 3);
  EXPECT_EQ(scheduler_->wake_at(), std::nullopt);
}

TEST_F(BatchJobs, KeepTheirDeadlineThroughAChangeOfLeader) {
  BatchJob timed = batch_job("j", 1, 1);
  timed.spec.deadline = Seconds(100);
  create(timed);
  const Pod pod = live_pods().at(0);
  report(pod, Stage::kRunning);
  step(Seconds(60));
  elect();
  step(Seconds(39));
  EXPECT_EQ(reason_of(JobCondition::kFailureTarget), "");
  step(Seconds(1));
  EXPECT_EQ(reason_of(JobCondition::kFailureTarget), "DeadlineExceeded");
  EXPECT_EQ(reason_of(JobCondition::kFailed), "") << "its pod is still terminating";

  report(pod, Stage::kGone, 143);
  EXPECT_EQ(reason_of(JobCondition::kFailed), "DeadlineExceeded");
  EXPECT_EQ(job().status.failed, 1);
  EXPECT_TRUE(scheduler_->list(Kind::kPod, {}, {}).empty());
  EXPECT_EQ(scheduler_->pods_of(job_ref("j")).size(), 1) << "its output is kept";
}

TEST_F(BatchJobs, FinishThoughAPodIsStuck) {
  BatchJob timed = batch_job("j", 1, 1);
  timed.spec.deadline = Seconds(5);
  create(timed);
  const Pod pod = live_pods().at(0);
  report(pod, Stage::kRunning);
  step(Seconds(5));
  report(pod, Stage::kStuck);
  EXPECT_EQ(reason_of(JobCondition::kFailed), "DeadlineExceeded");
  EXPECT_EQ(scheduler_->overview().stuck.size(), 1);
}

TEST_F(BatchJobs, AreChargedForEachPodOnceItIsBound) {
  create_quota(2);
  create(batch_job("j", 3, 3));
  EXPECT_EQ(job().status.active, 3);
  EXPECT_EQ(live_pods().size(), 2);
  EXPECT_EQ(used_cpu(), "2");
  EXPECT_THAT(job().status.waiting.value().message, HasSubstr("quota"));

  report(live_pods().at(0), Stage::kGone);
  EXPECT_EQ(live_pods().size(), 2);
  EXPECT_EQ(used_cpu(), "2");
}

TEST_F(BatchJobs, ShareAGroupWithABarePodThatIsNotChargedTwice) {
  create_quota(3);
  create(PodGroup{{ObjectName("g")}, {.min_member = 3}});
  BatchJob members = batch_job("j", 2, 2);
  members.spec.pod.metadata.annotations[kGroupAnnotation] = "g";
  create(members);
  EXPECT_TRUE(live_pods().empty());
  EXPECT_EQ(used_cpu(), "0");

  Object bare = manifest_of("pod bare cpu=1");
  metadata_of(bare).annotations[kGroupAnnotation] = "g";
  create(bare);
  EXPECT_EQ(live_pods().size(), 2);
  EXPECT_EQ(used_cpu(), "3");
}

TEST_F(BatchJobs, CreateFewPodsAheadUnlessTheirGangNeedsMore) {
  create(in_group(batch_job("j", 1000, 1000)));
  EXPECT_EQ(job().status.active, 256);
  create(PodGroup{{ObjectName("g")}, {.min_member = 300}});
  EXPECT_EQ(job().status.active, 300);
}

TEST_F(BatchJobs, CreateOnlyOnePodMoreThanAQuotaCouldRun) {
  create(ResourceQuota{{ObjectName("q")}, {.hard = {{ResourceName("count/pods"), Quantity::from_units(2)}}}});
  create(PodGroup{{ObjectName("g")}, {.min_member = 100'000}});
  create(in_group(batch_job("j", 400, 400)));
  EXPECT_EQ(job().status.active, 3);
  ASSERT_TRUE(scheduler_->remove({Kind::kResourceQuota, {}, ObjectName("q")}, {}, now_));
  step();
  EXPECT_EQ(job().status.active, 400);
}

TEST_F(BatchJobs, AreAWholeGangAlsoAfterAnotherJobOfTheirGroup) {
  create(PodGroup{{ObjectName("g")}, {.min_member = 3}});
  create(in_group(batch_job("first", 3, 3)));
  for (const Pod& pod : live_pods("first")) report(pod, Stage::kGone);
  ASSERT_EQ(reason_of(JobCondition::kComplete, "first"), "CompletionsReached");

  create(batch_job("other", 2, 2));
  create(in_group(batch_job("j", 3, 3)));
  EXPECT_TRUE(live_pods().empty());
  report(live_pods("other").at(0), Stage::kGone);
  EXPECT_EQ(live_pods().size(), 3);
}

TEST_F(BatchJobs, DoNotWaitForAMemberThatHasFailedForGood) {
  create(PodGroup{{ObjectName("g")}, {.min_member = 2}});
  BatchJob gang = in_group(indexed_job("j", 2, 2));
  gang.spec.backoff_limit_per_index = 1;
  gang.spec.failure_policy = {{{FailureAction::kFailIndex, {{.test = ExitCodeTest::kIn, .values = {42}}}}}};
  create(gang);
  const std::vector<Pod> pods = live_pods();
  report(pods.at(0), Stage::kGone, 42);
  report(pods.at(1), Stage::kGone, 1);
  step(Seconds(10));
  report(live_pods().at(0), Stage::kGone);
  EXPECT_EQ(reason_of(JobCondition::kFailed), "FailedIndexes");
}

TEST_F(BatchJobs, KeepTheirQueueUnlessTheyAreSuspended) {
  create(Queue{{ObjectName("other")}});
  create(batch_job("j", 1, 1));
  const auto move = [](BatchJob& job) { job.metadata.annotations[kQueueAnnotation] = "other"; };
  EXPECT_THAT(edit(move).error().message, HasSubstr("suspend the job first"));
  ASSERT_TRUE(edit([](BatchJob& job) { job.spec.suspend = true; }));
  EXPECT_TRUE(edit(move));
}

TEST_F(BatchJobs, CanBeChangedAtAnySizeThatWasAccepted) {
  std::int32_t completions = 1 << 24;
  while (!scheduler_->create(batch_job("j", 1, completions), now_)) completions -= completions / 8 + 1;
  step();
  EXPECT_TRUE(edit([](BatchJob& job) { job.spec.suspend = true; }));
}

TEST_F(BatchJobs, ExplainTheirFailuresThoughThePodsAreGone) {
  BatchJob twice = batch_job("j", 1, 1);
  twice.spec.backoff_limit = 1;
  create(twice);
  const std::string first = live_pods().at(0).metadata.name.text;
  const auto delete_pod = [&] {
    ASSERT_TRUE(scheduler_->remove(ref_of(live_pods().at(0)), {}, now_));
    end_stopped_pods();
    step();
  };
  delete_pod();
  EXPECT_THAT(job().status.waiting.value().message, HasSubstr(first + " was deleted"));
  step(Seconds(10));
  delete_pod();
  EXPECT_THAT(scheduler_->why(job_ref("j"), NodesListed::kFew)->summary, HasSubstr("2 failed"));
}

TEST_F(BatchJobs, OwnNoJobThatTakesThemForACronJob) {
  create(batch_job("j", 1, 1));
  BatchJob forged = batch_job("forged", 1, 1);
  forged.metadata.owners = {controller_reference(kKindOf<BatchCronJob>, job().metadata)};
  create(forged);
  EXPECT_EQ(scheduler_->pods_of(job_ref("j")).size(), 1);
  ASSERT_TRUE(scheduler_->remove(job_ref("j"), {}, now_));
  step();
  EXPECT_TRUE(scheduler_->get(job_ref("forged")));
}

TEST_F(BatchJobs, OfATenantNeedTheirGrantsAgainToResumeOrGrow) {
  const Tenant tenant{UserId(1001)};
  grant_queue("default");
  ASSERT_TRUE(scheduler_->create(indexed_job("j", 2, 2), now_, tenant));
  step();
  grant_queue("other");
  EXPECT_FALSE(edit([](BatchJob& job) { job.spec.completions = job.spec.parallelism = 3; }, tenant));
  EXPECT_TRUE(edit([](BatchJob& job) { job.spec.completions = job.spec.parallelism = 1; }, tenant));
  EXPECT_TRUE(edit([](BatchJob& job) { job.spec.suspend = true; }, tenant));
  const auto resume = [](BatchJob& job) { job.spec.suspend = false; };
  EXPECT_THAT(edit(resume, tenant).error().message, HasSubstr("grants"));
  grant_queue("default");
  EXPECT_TRUE(edit(resume, tenant));
}

TEST_F(BatchJobs, NeedTheirGrantsAgainForMoreParallelism) {
  const Tenant tenant{UserId(1001)};
  grant_queue("default");
  ASSERT_TRUE(scheduler_->create(indexed_job("j", 1, 5), now_, tenant));
  step();
  grant_queue("other");
  const Verdict<Object> raised = edit([](BatchJob& job) { job.spec.parallelism = 2; }, tenant);
  ASSERT_FALSE(raised);
  EXPECT_THAT(raised.error().message, HasSubstr("grants"));
}

TEST_F(BatchJobs, OfACronJobCannotPassForManualRuns) {
  BatchCronJob cron_job{{.name = ObjectName("c"), .name_space = NamespaceName("default")}};
  cron_job.spec.schedule = "* * * * *";
  cron_job.spec.concurrency = ConcurrencyPolicy::kForbid;
  cron_job.spec.job.spec = batch_job("any", 1, 1).spec;
  cron_job.spec.job.metadata.annotations[kManualRunAnnotation] = "manual";
  create(cron_job);
  step(Seconds(60));
  step(Seconds(60));
  EXPECT_EQ(scheduler_->refs(kKindOf<BatchJob>, {}).size(), 1);
}

TEST_F(BatchJobs, ThatAnAdminRunsFromACronJobStayItsTenantsAndAreNotReplaced) {
  const Tenant tenant{UserId(1001)};
  grant_queue("default");
  BatchCronJob cron_job{{.name = ObjectName("c"), .name_space = NamespaceName("default")}};
  cron_job.spec.schedule = "* * * * *";
  cron_job.spec.concurrency = ConcurrencyPolicy::kReplace;
  cron_job.spec.job.spec = batch_job("any", 1, 1).spec;
  const Object stored = scheduler_->create(cron_job, now_, tenant).value();
  step();

  BatchJob manual = batch_job("j", 1, 1);
  manual.metadata.annotations["cronjob.kubernetes.io/instantiate"] = "manual";
  manual.metadata.owners = {controller_reference(kKindOf<BatchCronJob>, metadata_of(stored))};
  create(manual);
  EXPECT_EQ(live_pods().at(0).spec.tenant, tenant.user);
  step(Seconds(60));
  EXPECT_EQ(scheduler_->refs(kKindOf<BatchJob>, {}).size(), 2);
}

TEST_F(BatchJobs, OwnNoPodThatACallerLabelsAsTheirs) {
  create(batch_job("j", 1, 1));
  const Pod own = live_pods().at(0);
  create(Pod{{.name = ObjectName("forged"), .labels = own.metadata.labels, .owners = own.metadata.owners},
             object_cast<Pod>(manifest_of("pod any cpu=1")).spec});
  const Ref forged{Kind::kPod, {}, ObjectName("forged")};
  report(object_cast<Pod>(scheduler_->get(forged).value()), Stage::kGone);
  EXPECT_EQ(job().status.succeeded, 0);
  EXPECT_EQ(scheduler_->pods_of(job_ref("j")).size(), 1);

  ASSERT_TRUE(scheduler_->remove(job_ref("j"), {}, now_));
  step();
  EXPECT_TRUE(is_deleted(object_cast<Pod>(scheduler_->get(ref_of(own)).value())));
  EXPECT_FALSE(is_deleted(object_cast<Pod>(scheduler_->get(forged).value())));
}

TEST_F(BatchJobs, ReplaceAPodOnASilentNodeOnlyWithinTheirRetries) {
  BatchJob once = batch_job("once", 1, 1);
  once.spec.backoff_limit = 0;
  BatchJob exclusive = batch_job("exclusive", 1, 1);
  exclusive.spec.replacement = ReplacementPolicy::kFailed;
  for (const BatchJob& each : {batch_job("j", 1, 1), once, exclusive}) {
    create(each);
    report(live_pods(each.metadata.name.text).at(0), Stage::kRunning);
  }
  hear("b");
  scheduler_->node_silent(NodeName("a"), now_);
  step();
  step(Seconds(300));
  step(Seconds(10));
  EXPECT_EQ(live_pods().at(0).spec.node.text, "b");
  for (const char* name : {"once", "exclusive"}) {
    EXPECT_EQ(live_pods(name).at(0).spec.node.text, "a");
    EXPECT_EQ(job(name).status.waiting.value().reason, "NodeSilent");
  }

  step(std::chrono::hours(24));
  EXPECT_EQ(reason_of(JobCondition::kFailed, "once"), "BackoffLimitExceeded");
}

TEST_F(BatchJobs, YieldToAFairShareOnlyIfThatCannotFailThem) {
  create(Queue{{ObjectName("other")}});
  for (const std::int32_t limit : {3, 4}) {
    BatchJob borrower = batch_job("j", 4, 4);
    borrower.spec.backoff_limit = limit;
    create(borrower);
    for (const Pod& pod : live_pods()) report(pod, Stage::kRunning);
    BatchJob preemptor = batch_job("claimant", 1, 1);
    preemptor.metadata.annotations[kQueueAnnotation] = "other";
    create(preemptor);
    step(Seconds(2));
    EXPECT_EQ(live_pods().size(), limit == 3 ? 4 : 3);

    const std::vector<Pod> pods = scheduler_->pods_of(job_ref("j"));
    for (const char* name : {"claimant", "j"}) ASSERT_TRUE(scheduler_->remove(job_ref(name), {}, now_));
    for (const Pod& pod : pods) report(pod, Stage::kGone);
  }
}

TEST_F(BatchJobs, CountAgainstTheFinishedJobsThatANamespaceKeeps) {
  scheduler_->keep_finished_jobs(1);
  for (const char* name : {"first", "second"}) {
    create(batch_job(name, 1, 1));
    report(live_pods(name).at(0), Stage::kGone);
  }
  EXPECT_THAT(scheduler_->refs(kKindOf<BatchJob>, {}), ElementsAre(job_ref("second")));
  EXPECT_EQ(scheduler_->list(Kind::kPod, {}, {}).size(), 1);
}

// Pods fail, stick and are deleted, the job is suspended and scaled, and leaders change, in any order.
TEST_F(BatchJobs, CompleteEachIndexOnceWhateverHappens) {
  constexpr std::int32_t kCompletions = 12;
  create_quota(3);
  for (std::uint32_t seed = 0; seed < 8 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    BatchJob sweep = indexed_job("j", 3, kCompletions);
    sweep.spec.backoff_limit = INT32_MAX;
    if (seed % 2 == 0) sweep.spec.backoff_limit_per_index = 1'000;
    if (seed % 4 < 2) sweep.spec.replacement = ReplacementPolicy::kFailed;
    create(sweep);

    std::multiset<std::int32_t> succeeded;
    for (int turn = 0; turn < 2'000 && !job().status.completed_at; ++turn) {
      std::vector<Pod> pods = scheduler_->pods_of(job_ref("j"));
      std::erase_if(pods, [](const Pod& pod) { return is_unplaced(pod) || is_gone(pod); });
      const auto action = random() % 10;
      if (action == 0 || action == 1) {
        BatchJob changed = job();
        action == 0 ? void(changed.spec.suspend = random() % 3 == 0)
                    : void(changed.spec.parallelism = 1 + random() % 5);
        ASSERT_TRUE(scheduler_->replace(changed, now_));
        step();
      } else if (action == 2) {
        elect();
      } else if (pods.empty()) {
        end_stopped_pods();
        step(Seconds(600));
      } else if (const Pod& pod = pods[random() % pods.size()]; action == 3 && !pod.status.tombstone) {
        ASSERT_TRUE(scheduler_->remove(ref_of(pod),
                                       {.grace = Seconds(random() % 2), .evict = random() % 2 == 0}, now_));
        step();
      } else if (action == 4) {
        report(pod, is_deleted(pod) ? Stage::kStuck : Stage::kRunning);
      } else {
        const bool succeeds = action > 5 && !is_deleted(pod);
        if (succeeds) succeeded.insert(pod.status.managed->index);
        report(pod, Stage::kGone, succeeds ? 0 : 1);
      }

      std::set<std::int32_t> running;
      for (const Pod& pod : live_pods()) {
        EXPECT_TRUE(running.insert(pod.status.managed->index).second);
        EXPECT_FALSE(succeeded.contains(pod.status.managed->index));
      }
      EXPECT_LE(std::ssize(running), std::min(*job().spec.parallelism, 3));
      EXPECT_EQ(job().status.succeeded, std::ssize(succeeded));
    }
    EXPECT_EQ(job().status.completed_indexes, "0-11");

    ASSERT_TRUE(scheduler_->remove(job_ref("j"), {}, now_));
    end_stopped_pods();
    step();
    EXPECT_EQ(std::ranges::count_if(stored_, [](const auto& each) { return holds<Pod>(each.second); }), 0);
    EXPECT_EQ(used_cpu(), "0");
  }
}

}  // namespace
}  // namespace picket::sched
