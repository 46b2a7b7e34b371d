# Chart values for a certificate of your own. It must be valid for rollout-guard.NAMESPACE.svc.
#
#   kubectl create secret tls rollout-guard-own-tls -n rollout-guard --cert tls.crt --key tls.key
#   helm upgrade --install rollout-guard deploy/chart -n rollout-guard \
#     -f certs/bring-your-own.yaml --set-file certificates.caBundle=ca.crt
certificates:
  source: secret
  secretName: rollout-guard-own-tls
