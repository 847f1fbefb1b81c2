apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: required-annotations
spec:
  title: Required annotations
  category: Metadata
  description: >-
    Requires annotations that are not empty and, if a pattern is given, have a value that fits it. With the kind
    Pod, workloads need them in their pod template.
  parameterSchema:
    type: object
    required: [annotations]
    properties:
      annotations:
        title: Annotations
        description: The annotations that every object must have.
        type: array
        minItems: 1
        items:
          type: object
          required: [key]
          properties:
            key:
              title: Key
              description: The annotation's key.
              type: string
              format: label-key
            pattern:
              title: Pattern
              description: An RE2 pattern for the whole value.
              type: string
              format: regex
        example: [{key: example.com/contact, pattern: '.+@example\.com'}]
  match:
    kinds: [Deployment, StatefulSet, DaemonSet, CronJob]
  implementations:
    cel:
      variables:
      - name: value
        expression: object.?metadata.?annotations[?item.key].orValue('')
      validations:
      - forEach: [params.annotations]
        expression: variables.value != ''
        fieldExpression: "'metadata.annotations[' + item.key + ']'"
        messageExpression: >-
          'the annotation "%s" is required; add it, with a value'.format([item.key])
      - forEach: [params.annotations]
        expression: >-
          variables.value == '' || !has(item.pattern) || variables.value.matches('^(?:' + item.pattern + ')$')
        fieldExpression: "'metadata.annotations[' + item.key + ']'"
        messageExpression: >-
          '"%s" is not allowed here; use a value that matches %s'.format([variables.value, item.pattern])
  examples:
  - name: The annotation is there
    parameters: &wanted
      annotations: [{key: example.com/contact, pattern: '.+@example\.com'}]
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, annotations: {example.com/contact: shop@example.com}}
  - name: No annotations
    parameters: *wanted
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
    violations: ["metadata.annotations[example.com/contact]"]
  - name: A value of which only a part fits
    parameters: *wanted
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, annotations: {example.com/contact: shop@example.com.evil.io}}
    violations: ["metadata.annotations[example.com/contact]"]
