# For `promtool test rules`.
rule_files: [../../../examples/alerts.yaml]
tests:
  # The leader is lost at minute 3, and with it the quorum.
  - interval: 1m
    input_series:
      - {series: 'picket_mesh_has_leader{job="picket",instance="a"}', values: 1 1 1 stale}
      - {series: 'picket_mesh_has_leader{job="picket",instance="b"}', values: 0 0 0 0 0}
    alert_rule_test:
      - {eval_time: 2m, alertname: PicketNoLeader}
      - eval_time: 4m
        alertname: PicketNoLeader
        exp_alerts:
          - exp_labels: {job: picket, severity: critical}
            exp_annotations:
              summary: No agent has a leader, so nothing new can start. Bring back most of the voters.

  # The lead passes from a to b, and at minute 3 both are scraped as leaders.
  - interval: 1m
    input_series:
      - {series: 'picket_node_ready{instance="a",node="n3"}', values: 0 0 0 0 stale}
      - {series: 'picket_node_ready{instance="b",node="n3"}', values: _ _ _ 0 0 0}
      - {series: 'picket_stuck_pod_oldest_seconds{instance="a",node="n1",cause="Traced"}', values: 130+60x3 stale}
      - {series: 'picket_stuck_pod_oldest_seconds{instance="b",node="n1",cause="Traced"}', values: _ _ _ 310+60x2}
    alert_rule_test:
      - {eval_time: 2m, alertname: PicketPodStuck}
      - eval_time: 3m
        alertname: PicketPodStuck
        exp_alerts:
          - exp_labels: {node: n1, cause: Traced, severity: warning}
            exp_annotations: {summary: A pod on n1 will not die (Traced). `picket status` has the remedy.}
      - {eval_time: 4m, alertname: PicketNodeNotReady}
      - eval_time: 5m
        alertname: PicketNodeNotReady
        exp_alerts:
          - exp_labels: {node: n3, severity: warning}
            exp_annotations: {summary: The leader does not hear node n3.}

  # A limit of zero forbids a resource, and is not an alert.
  - interval: 1m
    input_series:
      - {series: 'picket_quota_resource{namespace="lab",quota="q",resource="cpu",state="used"}', values: 3.8+0x60}
      - {series: 'picket_quota_resource{namespace="lab",quota="q",resource="cpu",state="hard"}', values: 4+0x60}
      - {series: 'picket_quota_resource{namespace="lab",quota="q",resource="pods",state="used"}', values: 1+0x60}
      - {series: 'picket_quota_resource{namespace="lab",quota="q",resource="pods",state="hard"}', values: 0+0x60}
    alert_rule_test:
      - eval_time: 1h
        alertname: PicketQuotaNearlyFull
        exp_alerts:
          - exp_labels: {namespace: lab, quota: q, resource: cpu, severity: info}
            exp_annotations: {summary: Quota lab/q is over 90% full of cpu.}

  - interval: 1m
    input_series:
      - {series: 'picket_state_bytes{instance="n1"}', values: 80+1x30}
      - {series: 'picket_state_limit_bytes{instance="n1"}', values: 100+0x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: PicketStateNearlyFull}
      - eval_time: 30m
        alertname: PicketStateNearlyFull
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The mesh's state is over 90% of its limit, past which new objects are refused."}

  - interval: 1m
    input_series:
      - {series: 'picket_app_pods_wanted{namespace="lab",kind="Deployment",name="web"}', values: 2+0x30}
      - {series: 'picket_app_pods_ready{namespace="lab",kind="Deployment",name="web"}', values: 2+0x9 1+0x20}
    alert_rule_test:
      - {eval_time: 15m, alertname: PicketAppNotReady}
      - eval_time: 25m
        alertname: PicketAppNotReady
        exp_alerts:
          - exp_labels: {namespace: lab, kind: Deployment, name: web, severity: warning}
            exp_annotations: {summary: "Deployment lab/web lacks pods. `picket why` gives the reason."}
