# Prometheus rules. Each installation is one `job`.
groups:
- name: portcullis
  rules:
  - alert: PortcullisNoReplicaReady
    expr: max by (job) (portcullis_ready) == 0 or absent(portcullis_ready)
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No replica is ready, so the API server denies what the denying rules cover.
  - alert: PortcullisReplicaNotReady
    expr: portcullis_ready == 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The replica is not ready. Its /readyz says why.
  - alert: PortcullisRuleNotInForce
    expr: max by (job, kind, state) (portcullis_rules{kind!~"NamespaceRule|ExceptionRequest", state!~"Active|Disabled|Suspended|Shadow|Expired"}) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: A rule is not enforced as it is written. Its status and /readyz say why.
  - alert: PortcullisOutOfTouch
    expr: portcullis_troubles > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The replica cannot watch, read or register something. Its /readyz says what.
  - alert: PortcullisSlowReviews
    expr: histogram_quantile(0.99, sum by (job, stage, le) (rate(portcullis_review_duration_seconds_bucket[5m]))) > 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: More than one review in a hundred takes over a second.
  - alert: PortcullisRequestsRefused
    expr: sum by (job, status) (rate(portcullis_refused_requests_total{status!="403"}[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Requests get no verdict. The log has the reason of each.
  - alert: PortcullisMostReviewsDenied
    expr: |
      sum by (job) (rate(portcullis_reviews_total{stage="validate", verdict="denied"}[5m])) > 0.1
      and
      sum by (job) (rate(portcullis_reviews_total{stage="validate", verdict="denied"}[5m]))
        / sum by (job) (rate(portcullis_reviews_total{stage="validate"}[5m])) > 0.5
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: More than half of the reviews are denied. A rule may be blocking everything.
  - alert: PortcullisReloadFailed
    expr: increase(portcullis_reload_failures_total[1h]) > 0
    labels: {severity: warning}
    annotations:
      summary: A changed file could not be loaded, so its last good version is in force.
  - alert: PortcullisCertificateExpiring
    expr: portcullis_certificate_expiry_timestamp_seconds - time() < 14 * 86400
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: The serving certificate expires within 14 days.
  - alert: PortcullisNoLeader
    expr: max by (job) (portcullis_leader) == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: No replica leads, so registration, rotation, statuses and audits stand still.
  - alert: PortcullisControllerReports
    expr: max by (job) (portcullis_controller_reports) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: A controller has found something that it cannot fix. The leader's log says what.
  - alert: PortcullisNoticesDropped
    expr: sum by (job, sink) (increase(portcullis_dropped_notices_total[15m])) > 0
    labels: {severity: warning}
    annotations:
      summary: Notices of denials did not reach a sink.
  - alert: PortcullisAuditStale
    expr: time() - max by (job) (portcullis_audit_finished_timestamp_seconds > 0) > 3600
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: No audit has finished for an hour.
  - alert: PortcullisAuditIncomplete
    expr: |
      portcullis_audit_unread_kinds > 0
      and on (job, instance) topk by (job) (1, portcullis_audit_finished_timestamp_seconds)
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The audit cannot read some kinds, so its findings are not all that there are.
