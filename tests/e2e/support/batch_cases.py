"""What record_kubernetes.py asks Kubernetes about batch/v1. Each case is a merge patch to batch.BASES."""


def job(name, **spec):
    return {"name": name, "spec": spec}


def indexed(name, completions=3, **spec):
    return job(name, completionMode="Indexed", completions=completions, **spec)


def cron(name, **spec):
    return {"name": name, "kind": "CronJob", "spec": spec}


def named(case, name):
    return {**case, "metadata": {"name": name}}


def update(case, **patch):
    return {**case, "patch": {"spec": patch}}


def on_exit(action, *values, operator="In", **more):
    return {"action": action, "onExitCodes": {"operator": operator, "values": list(values), **more}}


def on_condition(action, **pattern):
    return {"action": action, "onPodConditions": [{"type": "DisruptionTarget", **pattern}]}


def rules(*each):
    return {"rules": list(each)}


ON_FAILURE = {"spec": {"restartPolicy": "OnFailure"}}
LABELLED = {"metadata": {"labels": {"app": "a"}}}
SELECTOR = {"matchLabels": {"app": "a"}}

DEFAULTS = [
    job("minimal"),
    job("only-parallelism", parallelism=3),
    job("only-completions", completions=3),
    job("zeros", completions=0, parallelism=0, backoffLimit=0, ttlSecondsAfterFinished=600),
    job("template-labels", template=LABELLED),
    {**job("own-labels", template=LABELLED), "metadata": {"labels": {"team": "t"}}},
    job("manual-selector", manualSelector=True, selector=SELECTOR, template=LABELLED),
    job("failure-policy", podFailurePolicy=rules(on_exit("FailJob", 3), on_condition("Ignore"))),
    job("on-failure", template=ON_FAILURE, suspend=True, activeDeadlineSeconds=600),
    job("own-controller", managedBy="kubernetes.io/job-controller"),
    job("indexed-alone", completionMode="Indexed"),
    indexed("per-index", backoffLimitPerIndex=1),
    indexed("success-policy", successPolicy=rules({"succeededIndexes": "0,2", "succeededCount": 1})),
    cron("cron-minimal"),
    cron("cron-full", timeZone="Europe/Berlin", concurrencyPolicy="Forbid", startingDeadlineSeconds=30,
         suspend=True, successfulJobsHistoryLimit=0, failedJobsHistoryLimit=5,
         jobTemplate={**LABELLED, "spec": {"parallelism": 2}}),
]

WRITES = [
    *(job(f"negative-{field.lower()}", **{field: -1}) for field in (
        "parallelism", "completions", "backoffLimit", "activeDeadlineSeconds", "ttlSecondsAfterFinished")),
    job("zero-deadline", activeDeadlineSeconds=0),
    job("restart-always", template={"spec": {"restartPolicy": "Always"}}),
    job("restart-unset", template={"spec": {"restartPolicy": None}}),
    job("no-containers", template={"spec": {"containers": []}}),
    named(job("long-name"), "j" * 64),
    named(job("upper-case-name"), "Job"),
    named(indexed("long-indexed-name", 100), "j" * 61),
    named(indexed("dotted-indexed-name"), "a.b"),
    job("unknown-mode", completionMode="Sorted"),
    job("indexed-without-completions", completionMode="Indexed", parallelism=2),
    indexed("indexed-too-parallel", parallelism=100001),
    job("selector-not-manual", selector=SELECTOR, template=LABELLED),
    job("manual-without-selector", manualSelector=True),
    job("selector-mismatch", manualSelector=True, selector=SELECTOR),
    job("foreign-job-name", template={"metadata": {"labels": {"batch.kubernetes.io/job-name": "other"}}}),
    job("per-index-not-indexed", backoffLimitPerIndex=1),
    indexed("per-index-negative", backoffLimitPerIndex=-1),
    indexed("per-index-on-failure", backoffLimitPerIndex=1, template=ON_FAILURE),
    indexed("max-failed-alone", maxFailedIndexes=1),
    indexed("max-failed-negative", backoffLimitPerIndex=1, maxFailedIndexes=-1),
    indexed("max-failed-too-high", backoffLimitPerIndex=1, maxFailedIndexes=4),
    indexed("per-index-huge", 100001, backoffLimitPerIndex=1),
    job("policy-on-failure", podFailurePolicy=rules(on_exit("FailJob", 1)), template=ON_FAILURE),
    job("policy-no-action", podFailurePolicy=rules(on_exit(None, 1))),
    job("policy-unknown-action", podFailurePolicy=rules(on_exit("Retry", 1))),
    job("policy-fail-index", podFailurePolicy=rules(on_exit("FailIndex", 1))),
    job("policy-no-requirement", podFailurePolicy=rules({"action": "Ignore"})),
    job("policy-both", podFailurePolicy=rules({**on_exit("Ignore", 1), **on_condition("Ignore")})),
    job("policy-unknown-operator", podFailurePolicy=rules(on_exit("Ignore", 1, operator="Is"))),
    job("policy-no-codes", podFailurePolicy=rules(on_exit("Ignore"))),
    job("policy-code-zero", podFailurePolicy=rules(on_exit("Ignore", 0))),
    job("policy-codes-unordered", podFailurePolicy=rules(on_exit("Ignore", 2, 1))),
    job("policy-codes-repeated", podFailurePolicy=rules(on_exit("Ignore", 1, 1))),
    job("policy-unknown-container", podFailurePolicy=rules(on_exit("Ignore", 1, containerName="other"))),
    job("policy-unknown-status", podFailurePolicy=rules(on_condition("Ignore", status="Maybe"))),
    job("policy-too-many-rules", podFailurePolicy=rules(*[on_exit("Ignore", 1)] * 21)),
    job("replacement-unknown", podReplacementPolicy="Never"),
    job("replacement-with-policy", podReplacementPolicy="TerminatingOrFailed",
        podFailurePolicy=rules(on_exit("Ignore", 1))),
    job("success-not-indexed", successPolicy=rules({"succeededCount": 1})),
    indexed("success-no-rules", successPolicy=rules()),
    indexed("success-empty-rule", successPolicy=rules({})),
    indexed("success-index-too-high", successPolicy=rules({"succeededIndexes": "0-3"})),
    indexed("success-indexes-unordered", successPolicy=rules({"succeededIndexes": "2,1"})),
    indexed("success-indexes-not-numbers", successPolicy=rules({"succeededIndexes": "a"})),
    indexed("success-count-negative", successPolicy=rules({"succeededCount": -1})),
    indexed("success-count-too-high", successPolicy=rules({"succeededCount": 4})),
    indexed("success-count-over-indexes",
            successPolicy=rules({"succeededIndexes": "0", "succeededCount": 2})),
    job("managed-by-no-domain", managedBy="me"),
    update(job("set-completions", completions=2), completions=3),
    update(job("set-mode"), completionMode="Indexed"),
    update(job("set-template"), template=ON_FAILURE),
    update(job("set-selector"), selector=SELECTOR),
    update(job("set-failure-policy", podReplacementPolicy="Failed"),
           podFailurePolicy=rules(on_exit("Ignore", 1))),
    update(job("set-managed-by"), managedBy="kubernetes.io/job-controller"),
    update(indexed("set-per-index", backoffLimitPerIndex=1), backoffLimitPerIndex=2),
    update(indexed("set-success-policy"), successPolicy=rules({"succeededCount": 1})),
    update(indexed("set-indexed-completions"), completions=5),
    update(indexed("set-both-counts"), completions=5, parallelism=5),
    update(indexed("set-max-failed", backoffLimitPerIndex=1), maxFailedIndexes=1),
    update(job("set-limits"), parallelism=2, backoffLimit=1, activeDeadlineSeconds=600, suspend=True,
           ttlSecondsAfterFinished=600, podReplacementPolicy="Failed"),
    update(job("set-node-selector"), template={"spec": {"nodeSelector": {"a": "b"}}}),
    update(job("set-suspended-node-selector", suspend=True),
           template={**LABELLED, "spec": {"nodeSelector": {"a": "b"}}}),
    update(job("set-suspended-template", suspend=True), template=ON_FAILURE),
    cron("cron-no-schedule", schedule=None),
    cron("cron-bad-schedule", schedule="* * *"),
    cron("cron-zone-in-schedule", schedule="TZ=UTC 0 0 * * *"),
    cron("cron-unknown-zone", timeZone="Mars/Olympus"),
    cron("cron-unknown-concurrency", concurrencyPolicy="Queue"),
    *(cron(f"cron-negative-{field.lower()}", **{field: -1}) for field in (
        "startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit")),
    named(cron("cron-long-name"), "c" * 53),
    cron("cron-selector", jobTemplate={"spec": {"selector": SELECTOR}}),
    cron("cron-manual-selector", jobTemplate={"spec": {"manualSelector": True}}),
    cron("cron-bad-job", jobTemplate={"spec": {"parallelism": -1}}),
    cron("cron-restart-always", jobTemplate={"spec": {"template": {"spec": {"restartPolicy": "Always"}}}}),
    update(cron("cron-set-template"), schedule="0 0 2 1 *", jobTemplate={"spec": {"template": ON_FAILURE}}),
]


def run(case, exits, *steps):
    """`exits` says how each attempt at an index ends, and its last entry stands for all later attempts."""
    return {**case, "exits": exits if isinstance(exits, dict) else {"any": exits},
            "steps": list(steps) or [ENDED]}


ENDED = {"until": "ended"}
RELEASE = {"do": "release", **ENDED}


def ready(count, **action):
    return {**action, "until": {"ready": count}}


RUNS = [
    run(job("once"), [0]),
    run(job("five-by-two", completions=5, parallelism=2), [0]),
    run(job("no-completions", completions=0), [0]),
    run(job("work-queue", parallelism=3), [0]),
    run(job("work-queue-waits", parallelism=2), [0, "waits"], {"until": {"succeeded": 1}}, RELEASE),
    run(job("retried"), [1, 0]),
    run(job("no-retry", backoffLimit=0), [3]),
    run(job("out-of-retries", backoffLimit=1), [1]),
    run(job("failure-stops-others", completions=2, parallelism=2, backoffLimit=0), ["waits", "fails"],
        ready(2), {"do": "fail", **ENDED}),
    run(job("restarted-in-place", template=ON_FAILURE), [1, 0]),
    run(job("out-of-restarts", template=ON_FAILURE, backoffLimit=1), [1, "waits"]),
    run(indexed("indexed", 4, parallelism=2), {"any": [0]}),
    run(indexed("indexed-retried", parallelism=3), {"1": [1, 0], "any": [0]}),
    run(indexed("lowest-first", 5, parallelism=2), {"0": ["waits"], "3": ["waits"], "any": [0]},
        {"until": {"succeeded": 2, "ready": 2}}, RELEASE),
    run(indexed("per-index", 5, parallelism=5, backoffLimitPerIndex=1), {"1": [1], "3": [1, 0], "any": [0]}),
    run(indexed("max-failed", parallelism=3, backoffLimitPerIndex=0, maxFailedIndexes=1),
        {"0": ["waits"], "any": ["fails"]}, ready(3), {"do": "fail", **ENDED}),
    run(job("fail-job", podFailurePolicy=rules(on_exit("Ignore", 7), on_exit("FailJob", 42))), [42]),
    run(job("fail-job-not-in", podFailurePolicy=rules(
        on_exit("FailJob", 1, operator="NotIn", containerName="main"))), [1, 2]),
    run(job("ignored", backoffLimit=0, podFailurePolicy=rules(on_exit("Ignore", 7))), [7, 0]),
    run(job("counted", backoffLimit=0, podFailurePolicy=rules(on_exit("Count", 7), on_exit("Ignore", 7))),
        [7]),
    run(indexed("fail-index", parallelism=3, backoffLimitPerIndex=2,
                podFailurePolicy=rules(on_exit("FailIndex", 42), on_exit("Ignore", 7))),
        {"0": [42], "1": [7, 0], "any": [0]}),
    run(indexed("leader-succeeds", parallelism=3, successPolicy=rules({"succeededIndexes": "0"})),
        {"0": ["waits"], "any": ["runs"]}, ready(3), RELEASE),
    run(indexed("two-suffice", parallelism=3,
                successPolicy=rules({"succeededIndexes": "1"}, {"succeededCount": 2})),
        {"1": ["runs"], "any": ["waits"]}, ready(3), RELEASE),
    run(job("deadline", completions=2, parallelism=2, activeDeadlineSeconds=8), ["runs"]),
    run(job("fails-once-pods-end", activeDeadlineSeconds=8), ["lingers"], {"until": {"terminating": 1}},
        RELEASE),
    run(job("born-suspended", suspend=True), [0], {"until": {}}, {"patch": {"suspend": False}, **ENDED}),
    run(job("suspended", completions=2, parallelism=2, backoffLimit=0), ["waits"], ready(2),
        ready(0, patch={"suspend": True}), ready(2, patch={"suspend": False}), RELEASE),
    run(job("scaled", completions=3, parallelism=0, backoffLimit=0), ["waits"], {"until": {}},
        ready(3, patch={"parallelism": 3}), ready(1, patch={"parallelism": 1}), RELEASE),
    run(indexed("elastic", parallelism=3), ["waits"], ready(3),
        ready(2, patch={"completions": 2, "parallelism": 2}), RELEASE),
    run(job("pod-deleted", backoffLimit=0), ["runs"], ready(1), {"do": "delete", **ENDED}),
    run(job("replaced-at-once"), ["lingers", "waits"], ready(1),
        {"do": "delete", "until": {"ready": 1, "terminating": 1}}, RELEASE),
    run(job("replaced-once-failed", podReplacementPolicy="Failed"), ["lingers", 0], ready(1),
        {"do": "delete", "until": {"terminating": 1}}, RELEASE),
    run(job("eviction-ignored", backoffLimit=0, podFailurePolicy=rules(on_condition("Ignore"))), ["runs", 0],
        ready(1), {"do": "evict", **ENDED}),
    run(job("eviction-fails-job", podFailurePolicy=rules(on_condition("FailJob"))), ["runs"], ready(1),
        {"do": "evict", **ENDED}),
    run(job("expires", ttlSecondsAfterFinished=1), [0], {"until": "gone"}),
]

MINUTELY = cron("minutely", schedule="* * * * *",
                jobTemplate={"metadata": {"labels": {"team": "t"}, "annotations": {"note": "n"}}})
