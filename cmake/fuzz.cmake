# Instrumented code is slow to compile, so each layer is cut down to its parsers and what they call.
set(fuzzed_in_sched amount duration grants names page pod_amounts pod_sources priority_classes probes quantity resources selector
    cron/job_template cron/schedule objects/.* plugins/ports plugins/settings plugins/template state/rules validation/.*)
set(fuzzed_in_store wire)
set(fuzzed_in_platform cgroup cgroup_tree file fuse ports proc workload)
set(fuzzed_in_agent api/discovery api/field_selector api/frames api/http api/paths api/websocket codec/.* mesh/address mesh/frames mesh/token)

# Warnings are the business of the g++ build.
add_compile_options(-w -O1 -gline-tables-only -fsanitize=fuzzer-no-link)
