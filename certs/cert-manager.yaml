# Chart values for a certificate from cert-manager, whose CA injector then keeps caBundle.
#
#   helm upgrade --install rollout-guard deploy/chart -n rollout-guard -f certs/cert-manager.yaml
certificates:
  source: cert-manager
  # Without this, the chart makes a ten-year CA of its own. Another issuer must fill in ca.crt.
  # issuerRef: {kind: ClusterIssuer, name: internal-ca}
