apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: required-attestations
spec:
  title: Required attestations
  category: Images
  description: >-
    Requires a signed in-toto attestation, such as provenance or a scan, on each new image of a container or a
    volume, and tests its predicate. It pins the tag to its digest first.
  parameterSchema:
    type: object
    required: [authorities, predicateType]
    properties:
      authorities:
        title: Authorities
        description: >-
          Whose attestations count. Each has a key or identities. The guide to images lists all their fields.
        type: array
        minItems: 1
        maxItems: 16
        items:
          type: object
          x-kubernetes-preserve-unknown-fields: true
        example:
        - identities: [{issuer: "https://token.actions.githubusercontent.com", subjectPattern: 'https://github\.com/example/.+'}]
      predicateType:
        title: Predicate type
        description: The URI of the kind of attestation.
        type: string
        minLength: 1
        example: https://slsa.dev/provenance/v1
      conditions:
        title: Conditions
        description: What has to hold of an attestation.
        type: array
        maxItems: 64
        items:
          type: object
          required: [expression]
          properties:
            expression: {description: "CEL, in which `predicate` is the attestation's predicate.", type: string}
            message: {description: What to say if it does not hold., type: string}
        default: []
        example: [{expression: "predicate.runDetails.builder.id == 'https://ci.example'"}]
      oneIsEnough:
        title: One is enough
        description: Whether only one attestation of the type has to meet the conditions, and not all.
        type: boolean
        default: false
        example: true
      registries:
        title: Registries
        description: >-
          Only the images from these hosts, each with its port if it has one, and optionally a path below the host.
          They may be private. By default all images.
        type: array
        items: &registry {type: string, format: registry}
        default: []
        example: [registry.example/team]
      excludedRegistries:
        title: Excluded registries
        description: Not the images from these.
        type: array
        items: *registry
        default: []
        example: [registry.k8s.io]
  match:
    kinds: [Pod]
  implementations:
    builtin:
      check: required-attestations
  examples:
  - name: An image from elsewhere
    parameters: &parameters
      registries: [registry.example]
      authorities: [{identities: [{issuer: "https://id.example", subject: release@example.com}]}]
      predicateType: https://example.com/scan
      conditions: [{expression: predicate.critical == 0, message: fix the critical findings}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: "nginx:1"}]
  - name: A clean scan
    parameters: *parameters
    mocks:
      images:
        registry.example/web:1.4:
          digest: "sha256:0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a"
          attestations:
          - {predicateType: "https://example.com/scan", predicate: {critical: 0}}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: "registry.example/web:1.4"}]
    result:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: "registry.example/web:1.4@sha256:0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a"}]
  - name: A clean scan, and one that is not
    parameters: *parameters
    mocks:
      images:
        registry.example/web:1.4:
          digest: "sha256:0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a"
          attestations:
          - {predicateType: "https://example.com/scan", predicate: {critical: 0}}
          - {predicateType: "https://example.com/scan", predicate: {critical: 2}}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: "registry.example/web:1.4"}]
    violations: ["spec.containers[0].image"]
  - name: No scan
    parameters: *parameters
    mocks:
      images:
        registry.example/web:1.4:
          digest: "sha256:0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a"
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: "registry.example/web:1.4"}]
    violations: ["spec.containers[0].image"]
