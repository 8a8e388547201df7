# Prometheus rules. Every threshold is a starting point, and docs/kubernetes.md says what to do about each alert.
groups:
  - name: legato
    rules:
      - alert: LegatoDown
        expr: absent(legato_workers > 0)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No Legato worker is serving, or none is scraped. Answers stream on the clients' built-in plan.

      - alert: LegatoStoreUnavailable
        # An average, because with one shard of a cluster down the breaker opens and closes many times a minute.
        expr: avg_over_time(legato_store_available[2m]) < 0.9
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis. It serves default profiles and refuses writes."

      - alert: LegatoStoreRefusingWrites
        expr: |
          sum(rate(legato_store_duration_seconds_count{db_operation_name="write", legato_outcome="error"}[5m]))
            / sum(rate(legato_store_duration_seconds_count{db_operation_name="write"}[5m])) > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of writes to Redis fail. Its memory or disk may be full."

      - alert: LegatoCallsFailing
        expr: |
          sum by (rpc_method) (rate(rpc_server_call_duration_seconds_count{
            rpc_method=~"legato.v1.QoeService/.*", rpc_response_status_code=~"INTERNAL|UNKNOWN|UNAVAILABLE"}[5m]))
            / sum by (rpc_method) (rate(rpc_server_call_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.rpc_method }} calls fail on the service's side."

      - alert: LegatoShedding
        expr: |
          1 - sum(rate(legato_calls_total{legato_stage="accepted"}[5m]))
            / sum(rate(legato_calls_total{legato_stage="received"}[5m])) > 0.01
          or sum(rate(rpc_server_call_duration_seconds_count{
            rpc_method=~"legato.v1.QoeService/.*", rpc_response_status_code="RESOURCE_EXHAUSTED"}[5m]))
            / sum(rate(rpc_server_call_duration_seconds_count{rpc_method=~"legato.v1.QoeService/.*"}[5m])) > 0.01
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Legato is overloaded, and sheds {{ $value | humanizePercentage }} of calls."

      - alert: LegatoSlow
        # The main calls answer within 100 ms even while Redis hangs.
        expr: |
          histogram_quantile(0.99, sum by (le, rpc_method) (rate(rpc_server_call_duration_seconds_bucket{
            rpc_method=~"legato.v1.QoeService/(Predict|RecommendPacing)"}[5m]))) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The p99 of {{ $labels.rpc_method }} is {{ $value | humanizeDuration }}."

      - alert: LegatoWorkersRestarting
        expr: increase(legato_worker_restarts_total[15m]) > 2
        labels:
          severity: warning
        annotations:
          summary: "Workers on {{ $labels.instance }} keep dying or hanging."

      - alert: LegatoModelsDiffer
        expr: count(count by (legato_model_version) (legato_model_info == 1)) > 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Replicas have served different model versions for longer than a rollout takes.

      - alert: LegatoPredictedScoresFell
        # A quarter of a point is one bucket. Under a hundred answers, the mean is too noisy to compare.
        expr: |
          sum(rate(legato_predicted_score_sum{legato_score="recorded_paced"}[30m]))
            / sum(rate(legato_predicted_score_count{legato_score="recorded_paced"}[30m]))
          < sum(rate(legato_predicted_score_sum{legato_score="recorded_paced"}[1d]))
            / sum(rate(legato_predicted_score_count{legato_score="recorded_paced"}[1d])) - 0.25
          and sum(increase(legato_predicted_score_count{legato_score="recorded_paced"}[30m])) > 100
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The model scores recent answers well below the day's mean. An LLM backend may be slow or stalling.

      - alert: LegatoBackendScoreFell
        # Each backend against its own previous day, with late changes of score. A small one may not move the overall mean.
        expr: |
          (sum by (legato_backend) (rate(legato_backend_score_sum[30m]))
            + sum by (legato_backend) (rate(legato_backend_points_total{legato_points="raised"}[30m]))
            - sum by (legato_backend) (rate(legato_backend_points_total{legato_points="lowered"}[30m])))
            / sum by (legato_backend) (rate(legato_backend_score_count[30m]))
          < (sum by (legato_backend) (rate(legato_backend_score_sum[1d] offset 30m))
            + sum by (legato_backend) (rate(legato_backend_points_total{legato_points="raised"}[1d] offset 30m))
            - sum by (legato_backend) (rate(legato_backend_points_total{legato_points="lowered"}[1d] offset 30m)))
            / sum by (legato_backend) (rate(legato_backend_score_count[1d] offset 30m)) - 0.25
          and sum by (legato_backend) (increase(legato_backend_score_count[30m])) > 100
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The predicted score of {{ $labels.legato_backend }} fell to {{ $value | humanize }}. `legato backends` says why."
