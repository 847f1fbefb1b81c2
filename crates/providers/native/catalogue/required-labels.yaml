apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: required-labels
spec:
  title: Required labels
  category: Metadata
  description: >-
    Requires labels that are not empty and, if a pattern is given, have a value that fits it. With the kind
    Pod, workloads need them in their pod template.
  parameterSchema:
    type: object
    required: [labels]
    properties:
      labels:
        title: Labels
        description: The labels that every object must have.
        type: array
        minItems: 1
        items:
          type: object
          required: [key]
          properties:
            key:
              title: Key
              description: The label's key.
              type: string
              format: label-key
            pattern:
              title: Pattern
              description: An RE2 pattern for the whole value.
              type: string
              format: regex
        example: [{key: team, pattern: '[a-z]+'}]
  match:
    kinds: [Deployment, StatefulSet, DaemonSet, CronJob]
  implementations:
    cel:
      variables:
      - name: value
        expression: object.?metadata.?labels[?item.key].orValue('')
      validations:
      - forEach: [params.labels]
        expression: variables.value != ''
        fieldExpression: "'metadata.labels[' + item.key + ']'"
        messageExpression: >-
          'the label "%s" is required; add it, with a value'.format([item.key])
      - forEach: [params.labels]
        expression: >-
          variables.value == '' || !has(item.pattern) || variables.value.matches('^(?:' + item.pattern + ')$')
        fieldExpression: "'metadata.labels[' + item.key + ']'"
        messageExpression: >-
          '"%s" is not allowed here; use a value that matches %s'.format([variables.value, item.pattern])
  examples:
  - name: The label is there
    parameters: &wanted
      labels: [{key: team, pattern: '[a-z]+'}]
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, labels: {team: shop}}
  - name: No labels
    parameters: *wanted
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
    violations: ["metadata.labels.team"]
  - name: A value of which only a part fits
    parameters: *wanted
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, labels: {team: shop-2}}
    violations: ["metadata.labels.team"]
