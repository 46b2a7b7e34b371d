# The built-in restart markers. The binary, the chart's filter and the table in docs/rules.md are made from this list.
#
#   location        template-annotation, env or field
#   key             the annotation, the variable's name or the field's path. In the first two, * stands for any text
#   hidden          the value derives from a Secret, and is never printed
#   group, kind     the kind that has the field
#   doneWhenEquals  the field into which the controller copies the value when the restart is over
#   writtenBy       who restarts this way, for the docs
- {location: template-annotation, key: kubectl.kubernetes.io/restartedAt, writtenBy: "kubectl, Argo CD, k9s, Lens"}
- {location: template-annotation, key: kube.kubernetes.io/restartedAt, writtenBy: other clients}
- {location: template-annotation, key: aptakube.com/restartedAt, writtenBy: Aptakube}
- {location: template-annotation, key: cattle.io/timestamp, writtenBy: Rancher}
- {location: template-annotation, key: openshift.openshift.io/restartedAt, writtenBy: the OpenShift console}
- {location: template-annotation, key: cloudwatch.aws.amazon.com/restartedAt, writtenBy: the CloudWatch operator}
- {location: template-annotation, key: vso.secrets.hashicorp.com/restartedAt, writtenBy: the Vault Secrets Operator}
- {location: template-annotation, key: operator.1password.io/last-restarted, writtenBy: the 1Password operator}
- {location: template-annotation, key: secrets.doppler.com/secretsupdate.*, hidden: true, writtenBy: Doppler}
- {location: template-annotation, key: secrets.infisical.com/managed-secret.*, hidden: true, writtenBy: Infisical}
- {location: template-annotation, key: reloader.stakater.com/last-reloaded-from, hidden: true, writtenBy: "Reloader, with its annotation strategy"}
- {location: template-annotation, key: wave.pusher.com/config-hash, hidden: true, writtenBy: Wave}
- {location: template-annotation, key: keel.sh/update-time, writtenBy: Keel}
- {location: env, key: STAKATER_*, hidden: true, writtenBy: "Reloader, by default"}
- {location: env, key: RESTARTED_AT, writtenBy: OpenKruise's kubectl plugin}
- {location: field, key: spec.restartAt, group: argoproj.io, kind: Rollout, doneWhenEquals: status.restartedAt, writtenBy: "Argo Rollouts' kubectl plugin, Argo CD"}
