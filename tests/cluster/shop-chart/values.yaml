image: app:1
replicas: 3
maxUnavailable: 25%
# Without any, the template renders `annotations: null`.
podAnnotations: {}
