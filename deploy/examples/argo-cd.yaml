# Installs the chart with Argo CD. Change repoURL and image.repository; docs/install.md explains the rest.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: rollout-guard
  namespace: argocd
spec:
  # The project must allow cluster-wide objects: webhook configurations, a ClusterRole and its binding.
  project: default
  source:
    # Your copy of this repository.
    repoURL: https://git.example/platform/rollout-guard.git
    targetRevision: main
    path: deploy/chart
    helm:
      valueFiles: [../profiles/audit.yaml]
      valuesObject:
        image:
          repository: registry.example/rollout-guard
  destination:
    server: https://kubernetes.default.svc
    namespace: rollout-guard
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    # Never add Replace=true: each sync would wipe the caBundle that the guard patches in.
    syncOptions: [CreateNamespace=true]
