# The mode of a namespace with no rollout-guard.dev/mode label: audit, warn, enforce or repair.
mode: audit
# Effects that are no violation.
tolerate: [superseded]
# Ignore lets writes through while the guard is down. Fail refuses those that change a guarded key.
failurePolicy: Ignore
# More restart markers: an annotation such as example.com/restarted-at, or {env: RESTART_NONCE}. * is a wildcard.
markers: []
# Markers not to guard, built-in ones too: an annotation, {env: STAKATER_*} or {field: spec.restartAt}.
ignoreMarkers: []
# Kinds that keep their marker annotations outside a pod template. Each kind also needs an entry in `resources`.
# Such as {group: postgresql.cnpg.io, kind: Cluster, annotations: metadata.annotations}.
locations: []
# Whether a team may exempt its own workload, with the annotation rollout-guard.dev/exempt.
allowOptOut: true
# Writes that may lose a guarded key, such as {manager: helm, namespace: "dev-*"}.
exempt: []
# More kinds, with a pod template at spec.template or in `locations`, as PLURAL.GROUP: clonesets.apps.kruise.io.
resources: []
# More namespaces that the API server never calls the guard for.
excludeNamespaces: []
# A label selector. When set, the API server calls the guard only for workloads whose own labels match, before or after
# the write.
objectSelector: {}
# How long the API server waits for the guard.
timeoutSeconds: 5

# Push the release's image where your nodes can pull it, and name it here.
image:
  repository: rollout-guard
  # The chart's appVersion when empty.
  tag: ""
  # When set, it is used in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

certificates:
  # self-managed, cert-manager or secret.
  source: self-managed
  # With cert-manager: an issuer that fills in ca.crt. When empty, the chart makes a CA of its own.
  issuerRef: {}
  # With secret: a kubernetes.io/tls Secret in the release's namespace, and the PEM of its CA.
  secretName: ""
  caBundle: ""
  # The PEM of a CA. When set, only callers with a certificate from it get in.
  clientCA: ""

replicas: 2
containerResources:
  requests: {cpu: 10m, memory: 24Mi}
  limits: {memory: 128Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# For the webhook's pods. The monitor, the restarter and the CronJobs get only its nodeAffinity.
affinity: {}
# When empty, the replicas prefer different nodes. A constraint with no labelSelector gets that of the replicas.
topologySpreadConstraints: []
# Labels for every object and pod of the chart, and for its pods only. Neither replaces the chart's own labels.
commonLabels: {}
podLabels: {}
podAnnotations: {}
# error, warn, info or debug. When empty, it is info.
logLevel: ""
# More arguments for `rollout-guard serve`, and more variables for its container, such as {name: TZ, value: UTC}.
extraArgs: []
env: []
# For a control plane that cannot reach pod addresses. The restricted Pod Security level forbids it.
hostNetwork: false
ports:
  # 0 picks 10250, which a private GKE cluster's firewall lets in, or 9443 under hostNetwork, where the kubelet has 10250.
  # On EKS Fargate, set 9443: there the kubelet has 10250 on every pod's own address.
  webhook: 0
  admin: 9080
service:
  port: 443
# Renders the Namespace too, for installs that helm does not run.
createNamespace: false

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may reach each port. An empty list is anyone. Egress stays open.
  webhookFrom: []
  adminFrom: []

# These two need the Prometheus Operator. Their labels are for its selectors.
serviceMonitor:
  enabled: false
  labels: {}
  # Such as 30s. When empty, Prometheus's own interval holds.
  interval: ""
alerts:
  enabled: false
  labels: {}
  # The `severity` label of every alert, and of single alerts, such as {RolloutGuardUnreachable: critical}.
  severity: warning
  severityOf: {}

# A Grafana dashboard, as a ConfigMap with the label grafana_dashboard: "1", which Grafana's sidecar looks for.
dashboard:
  enabled: false
  # Where the sidecar looks. When empty, the release's namespace.
  namespace: ""
  labels: {}
  # Such as {grafana_folder: Platform}.
  annotations: {}

# Runs `rollout-guard doctor` on a schedule: a dead guard that fails open looks just like an idle one.
doctor:
  enabled: false
  schedule: "*/15 * * * *"
  # A guarded namespace. The chart puts a Deployment with no replicas there, to be probed.
  namespace: default

# Runs `rollout-guard scan -A --report` on a schedule, which writes a PolicyReport in each namespace that has results.
# The cluster needs the PolicyReport or the OpenReports CRD. The job's account may list workloads, pods and Events.
scan:
  enabled: false
  # A report names an offender from its Event, which by default expires after an hour.
  schedule: "*/30 * * * *"
  # A scan holds the workloads in memory, so it needs more than the webhook does.
  containerResources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}

# Runs `rollout-guard monitor`, which answers the questions of `scan` and `stale` all the time, as metrics and Events.
monitor:
  # Its account may list and watch workloads, revisions, pods, Nodes and Events.
  enabled: false
  # Finds stale pods. Its account may then READ EVERY SECRET and ConfigMap in the namespaces that it watches.
  recordSources: false
  # When set, it watches only these, with Roles in place of a ClusterRole.
  namespaces: []
  containerResources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}

# Runs `rollout-guard restarter`, which replaces the stale pods of workloads with the annotation rollout-guard.dev/restart-on.
# It covers the monitor's namespaces. Its account may set a workload's restart marker, and cannot read a Secret.
restarter:
  # It needs monitor.enabled and monitor.recordSources.
  enabled: false
  # auto, manual or disabled. A namespace's label rollout-guard.dev/restarter overrides it.
  mode: auto
  # A source must have kept its value for this long.
  quietPeriod: 30s
  # How many namespaces may have a restart under way at once.
  parallel: 5
  # Whether its account may evict pods, for workloads with rollout-guard.dev/restart-allow: evict.
  mayEvict: false
  # Whether Reloader's annotations opt a workload in too.
  reloaderAnnotations: false
  containerResources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}

# As a subchart it also accepts `global`, and `enabled` for the parent's `condition`. The chart reads neither.
