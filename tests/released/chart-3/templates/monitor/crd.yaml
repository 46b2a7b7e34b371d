{{- /* It is a template, because Helm installs the folder crds/ only once and never on an upgrade. */}}
{{- if and (.Values.monitor).enabled (.Values.monitor).recordSources }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
{{ include "rollout-guard.clusterMetadata" (list . "sourcerecords.rollout-guard.dev") }}
spec:
  group: rollout-guard.dev
  scope: Namespaced
  names: {kind: SourceRecord, listKind: SourceRecordList, plural: sourcerecords, singular: sourcerecord}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Version, type: string, jsonPath: .spec.resourceVersion}
        - {name: Seen, type: date, jsonPath: .spec.lastSeen}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: When each key of a Secret or ConfigMap last changed. It holds no value.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [source, uid, resourceVersion, keyId, firstSeen, lastSeen]
              properties:
                source:
                  type: object
                  required: [kind, name]
                  properties:
                    kind: {type: string, enum: [Secret, ConfigMap]}
                    name: {type: string}
                uid: {type: string, description: The source's uid when it was last seen.}
                resourceVersion: {type: string, description: The source's resourceVersion when it was last seen.}
                keyId: {type: string, description: Tells which key made the fingerprints.}
                firstSeen: {type: string, format: date-time, description: When the record began.}
                lastSeen: {type: string, format: date-time, description: When the monitor first saw that resourceVersion.}
                keys:
                  type: object
                  additionalProperties:
                    type: object
                    required: [basis]
                    properties:
                      fingerprint: {type: string, description: An HMAC of the value. A key that was removed has none.}
                      changed: {type: string, format: date-time, description: 'When it was last added, changed or removed.'}
                      basis: {type: string, enum: [created, estimated, observed], description: Where that time comes from.}
                earlierRemoval: {type: string, format: date-time, description: When a key may have been removed before the record began.}
                deleted: {type: string, format: date-time, description: Set while the source does not exist.}
                absence:
                  description: Covers the time when the source had been deleted and not yet created again.
                  type: object
                  required: [from, until]
                  properties:
                    from: {type: string, format: date-time}
                    until: {type: string, format: date-time}
                unneededSince: {type: string, format: date-time, description: Set while no pod names the source.}
{{- end }}
