apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: signed-images
spec:
  title: Signed images
  category: Images
  description: >-
    Requires a cosign signature, by a key or keyless, on each new image of a container or a volume. It pins the
    tag to its digest first, so that what was verified is what runs.
  parameterSchema:
    type: object
    required: [authorities]
    properties:
      authorities:
        title: Authorities
        description: >-
          One of them has to have signed. Each has a key or identities. The guide to images lists all their fields.
        type: array
        minItems: 1
        maxItems: 16
        items:
          type: object
          x-kubernetes-preserve-unknown-fields: true
        example:
        - identities: [{issuer: "https://token.actions.githubusercontent.com", subjectPattern: 'https://github\.com/example/.+'}]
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
      check: signed-images
  examples:
  - name: An image from elsewhere
    parameters: &parameters
      registries: [registry.example]
      authorities: [{identities: [{issuer: "https://id.example", subject: release@example.com}]}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: "nginx:1"}]
  - name: A signed image
    parameters: *parameters
    mocks:
      images:
        registry.example/web:1.4:
          digest: "sha256:0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a"
          signed: true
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
  - name: An image without a signature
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
