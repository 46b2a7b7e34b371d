# The mode of a namespace with no rollout-guard.dev/mode label: audit, warn, enforce or repair.
mode: audit
# Effects that are no violation.
tolerate: [superseded]
# Ignore lets writes through while the guard is down. Fail refuses those that change a guarded key.
failurePolicy: Ignore
# More restart markers. * is a wildcard.
markers: []
# Writes that may lose a guarded key, such as {manager: helm, namespace: "dev-*"}.
exempt: []
# More kinds with a pod template at spec.template, as PLURAL.GROUP: clonesets.apps.kruise.io.
resources: []
# More namespaces that the API server never calls the guard for.
excludeNamespaces: []
timeoutSeconds: 5

# No public image exists. Build and push your own, and name it here.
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
podAnnotations: {}
# For a control plane that cannot reach pod addresses. The restricted Pod Security level forbids it.
hostNetwork: false
ports:
  # 0 picks 10250, which a private GKE cluster's firewall lets in, or 9443 under hostNetwork, where the kubelet has 10250.
  webhook: 0
  admin: 9080
service:
  port: 443
# Renders the Namespace too, for installs that helm does not run.
createNamespace: false

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may reach each port. An empty list is anyone.
  webhookFrom: []
  adminFrom: []

# These two need the Prometheus Operator. Their labels are for its selectors.
serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}

# Runs `rollout-guard doctor` on a schedule: a dead guard that fails open looks just like an idle one.
doctor:
  enabled: false
  schedule: "*/15 * * * *"
  # A guarded namespace. The chart puts a Deployment with no replicas there, to be probed.
  namespace: default
