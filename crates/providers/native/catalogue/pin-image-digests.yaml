apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: pin-image-digests
spec:
  title: Pin tags to digests
  category: Images
  description: >-
    Asks for the digest of each new image and appends it, so that every node runs the same image even if the tag
    is moved. An image that an update leaves unchanged stays as it is.
  parameterSchema:
    type: object
    properties:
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
      check: pin-image-digests
  examples:
  - name: An image that has a digest
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: "registry.example/web:1.4@sha256:0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a"}]
  - name: A tag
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
    result:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: "registry.example/web:1.4@sha256:0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a0a"}]
  - name: A tag that does not exist
    mocks:
      images:
        registry.example/web:1.4:
          digest: null
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: "registry.example/web:1.4"}]
    violations: ["spec.containers[0].image"]
