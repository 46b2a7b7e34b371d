# Rendered from deploy/chart by scripts/render-manifests. Edit the chart, not this file.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - install.yaml
# No public image exists. In your overlay, give this one a newName.
images:
  - name: rollout-guard
    newTag: "0.1.0"
