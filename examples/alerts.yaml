# Alert rules for Prometheus, not a manifest. docs/operate/mesh.md has the scrape configuration.
#
# The cluster's series come from whichever agent leads. The rules drop `instance` from them, so that a change
# of leader neither restarts an alert nor doubles it.
groups:
  - name: picket
    rules:
      - alert: PicketAgentDown
        expr: up{job="picket"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: PicketNoLeader
        # A worker that has no leader cannot check the scraper's credential, so it shows only as down.
        expr: max without (instance) (picket_mesh_has_leader) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No agent has a leader, so nothing new can start. Bring back most of the voters.

      - alert: PicketNodeNotReady
        expr: max without (instance) (picket_node_ready) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The leader does not hear node {{ $labels.node }}."

      - alert: PicketPodStuck
        expr: max without (instance) (picket_stuck_pod_oldest_seconds) > 300
        labels: {severity: warning}
        annotations:
          summary: "A pod on {{ $labels.node }} will not die ({{ $labels.cause }}). `picket status` has the remedy."

      - alert: PicketDiskFull
        expr: picket_agent_disk_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.instance }} is full, so it takes no pods."

      - alert: PicketSlowCommits
        expr: >
          histogram_quantile(0.9, sum without (instance) (rate(picket_commit_duration_seconds_bucket[10m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Commits take over a second. Look at the voters' disks and links.

      - alert: PicketLeaderFlapping
        expr: max without (instance) (changes(picket_mesh_term[1h])) > 5
        labels: {severity: warning}
        annotations:
          summary: The leader has changed more than five times in an hour.

      - alert: PicketGangWaitsLong
        expr: max without (instance) (picket_waiting_gang_oldest_seconds) > 86400
        for: 15m
        labels: {severity: info}
        annotations:
          summary: A job that is over a day old waits. `picket why` gives the reason.

      - alert: PicketAppNotReady
        expr: max without (instance) (picket_app_pods_wanted - picket_app_pods_ready) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} lacks pods. `picket why` gives the reason."

      - alert: PicketStateNearlyFull
        expr: max without (instance) (picket_state_bytes / picket_state_limit_bytes) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The mesh's state is over 90% of its limit, past which new objects are refused.

      - alert: PicketQuotaNearlyFull
        expr: >
          max without (instance, state) (picket_quota_resource{state="used"})
            / max without (instance, state) (picket_quota_resource{state="hard"} > 0) > 0.9
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Quota {{ $labels.namespace }}/{{ $labels.quota }} is over 90% full of {{ $labels.resource }}."
