apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: default-labels
spec:
  title: Default labels
  category: Metadata
  description: Adds labels that an object lacks. It never changes one that is there.
  parameterSchema:
    type: object
    required: [labels]
    properties:
      labels:
        title: Labels
        description: Keys, and the values to give them.
        type: object
        format: labels
        minProperties: 1
        additionalProperties:
          type: string
          format: label-value
        example: {environment: production}
  match:
    kinds: [Deployment, StatefulSet, DaemonSet, CronJob]
  implementations:
    cel:
      variables:
      - name: lacking
        expression: params.labels.transformMap(key, value, !object.?metadata.?labels[?key].hasValue(), value)
      mutations:
      - patchType: ApplyConfiguration
        applyConfiguration:
          expression: "Object{metadata: Object.metadata{labels: variables.lacking}}"
  examples:
  - name: The labels are there
    parameters: &defaults
      labels: {environment: production, example.com/tier: standard}
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, labels: {environment: test, example.com/tier: gold}}
  - name: One is lacking
    parameters: *defaults
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, labels: {environment: test}}
    result:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, labels: {environment: test, example.com/tier: standard}}
  - name: No labels
    parameters: *defaults
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
    result:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, labels: {environment: production, example.com/tier: standard}}
