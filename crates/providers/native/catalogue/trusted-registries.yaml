apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: trusted-registries
spec:
  title: Trusted registries
  category: Images
  description: >-
    Admits only images from the listed registries, in containers of every kind and in image volumes. Names
    are read as a container runtime reads them, so `nginx` is `docker.io/library/nginx`. An entry matches
    whole path segments: `registry.example` admits neither `registry.example.evil.io/app` nor
    `registry.example:5000/app`.
  parameterSchema:
    type: object
    required: [registries]
    properties:
      registries:
        title: Registries
        description: Hosts, each with its port if it has one, and optionally a path below the host.
        type: array
        minItems: 1
        items:
          type: string
          format: registry
          pattern: '^(localhost|[a-z0-9-]+:[0-9]+|[a-z0-9-]+(\.[a-z0-9-]+)+(:[0-9]+)?)(/[a-z0-9._-]+)*/?$'
        example: [registry.example, docker.io/library]
  match:
    kinds: [Pod]
  implementations:
    cel:
      variables:
      - name: image
        expression: >-
          !has(item.image) ? '' : type(item.image) == string ? item.image : item.image.?reference.orValue('')
      - name: name
        expression: variables.image.split('@')[0]
      - name: host
        expression: >-
          variables.name.matches('^(localhost|[^/]*[.:A-Z][^/]*)/') ? variables.name.split('/')[0] : ''
      - name: path
        expression: >-
          variables.name.substring(variables.host == '' ? 0 : size(variables.host) + 1).split(':')[0]
      - name: repository
        expression: >-
          variables.host in ['', 'docker.io', 'index.docker.io']
            ? 'docker.io/' + (variables.path.contains('/') ? '' : 'library/') + variables.path
            : variables.host + '/' + variables.path
      - name: isTrusted
        expression: >-
          params.registries.exists(entry, variables.repository == entry
            || variables.repository.startsWith(entry.endsWith('/') ? entry : entry + '/'))
      - name: complaint
        expression: >-
          'image "%s" is not from a trusted registry; use one from %s'.format([variables.image, params.registries.join(', ')])
      validations:
      - forEach: [containers]
        expression: variables.isTrusted
        field: image
        messageExpression: variables.complaint
      - forEach: [object.spec.volumes]
        expression: "!has(item.image) || variables.isTrusted"
        field: image.reference
        messageExpression: variables.complaint
    rego:
      module: |
        package trusted_registries

        violation contains {"msg": msg, "details": {"field": field}} if {
          some field, image in images
          not is_trusted(image)
          msg := sprintf(
            `image "%v" is not from a trusted registry; use one from %s`,
            [image, concat(", ", input.parameters.registries)],
          )
        }

        images[field] := object.get(container, "image", "") if {
          some list in ["initContainers", "containers", "ephemeralContainers"]
          some index, container in input.review.object.spec[list]
          field := sprintf("spec.%s[%d].image", [list, index])
        }

        images[field] := object.get(volume.image, "reference", "") if {
          some index, volume in input.review.object.spec.volumes
          field := sprintf("spec.volumes[%d].image.reference", [index])
        }

        is_trusted(image) if repository(image) in input.parameters.registries

        is_trusted(image) if {
          some entry in input.parameters.registries
          startswith(repository(image), concat("", [trim_suffix(entry, "/"), "/"]))
        }

        repository(image) := qualified(host, path) if {
          name := split(image, "@")[0]
          host := host_of(name)
          path := split(trim_prefix(trim_prefix(name, host), "/"), ":")[0]
        }

        host_of(name) := split(name, "/")[0] if {
          regex.match(`^(localhost|[^/]*[.:A-Z][^/]*)/`, name)
        } else := ""

        qualified(host, path) := concat("/", [host, path]) if {
          not host in {"", "docker.io", "index.docker.io"}
        } else := concat("/", ["docker.io", path]) if {
          contains(path, "/")
        } else := concat("/", ["docker.io/library", path])
    casbin:
      model: |
        [request_definition]
        r = image, params

        # The full name of an image of this form is prefix, then what the * of rest stands for.
        [policy_definition]
        p = form, unless, rest, prefix

        [policy_effect]
        e = some(where (p.eft == allow))

        # An entry ends at a slash or, if it has a path, at a tag or a digest.
        [matchers]
        m = regexMatch(r.image, p.form) && !regexMatch(r.image, p.unless) && \
          some(entry in r.params.registries, some(end in ("", "/", ":", "@"), \
            (end == "" ? endsWith(entry, "/") : (end == "/" || regexMatch(entry, "/"))) && \
            startsWith(p.prefix + keyGet(r.image, p.rest) + ":", entry + end)))

        [violation]
        message = 'image "' + r.image + '" is not from a trusted registry; ' + \
          "use one from a registry that the rule lists"
      policy: |
        p, ., /, *, docker.io/library/
        p, ^docker\.io/, /.*/, docker.io/*, docker.io/library/
        p, ^index\.docker\.io/, /.*/, index.docker.io/*, docker.io/library/
        p, ^index\.docker\.io/, ^[^/]*/[^/]*$, index.docker.io/*, docker.io/
        p, /, ^(localhost|[^/]*[.:A-Z][^/]*)/, *, docker.io/
        p, ^(localhost|[^/]*[.:A-Z][^/]*)/, ^(index\.docker\.io/|docker\.io/[^/]*$), *,
  examples:
  - name: Images from the registries
    parameters: &registries
      registries: [registry.example, "mirror.example:5000/", ghcr.io/shop, docker.io/library/nginx]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
        - {name: a, image: "registry.example/shop/web:1.4"}
        - {name: b, image: "mirror.example:5000/web"}
        - {name: c, image: "ghcr.io/shop/web@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}
        - {name: d, image: "nginx:1.27"}
        - {name: e, image: docker.io/nginx}
        - {name: f, image: "index.docker.io/library/nginx:1.27"}
        - {name: g, image: library/nginx}
        - {name: h, image: "index.docker.io/nginx:1.27"}
        volumes: [{name: scratch, emptyDir: {}}]
  - name: An image volume from one of them
    parameters: *registries
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: nginx}]
        volumes: [{name: model, image: {reference: "registry.example/model:3"}}]
  - name: A host that only begins like a trusted one
    parameters: *registries
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: registry.example.evil.io/web}]
    violations: ["spec.containers[0].image"]
  - name: A path that only begins like a trusted one
    parameters: *registries
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: ghcr.io/shoplifter/web}]
    violations: ["spec.containers[0].image"]
  - name: Another port
    parameters: *registries
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: "registry.example:8443/web"}]
    violations: ["spec.containers[0].image"]
  - name: A Docker Hub image that is named like a trusted host
    parameters: *registries
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: "registry.example:latest"}]
    violations: ["spec.containers[0].image"]
  - name: A Docker Hub account that is named like a trusted image
    parameters: *registries
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        initContainers: [{name: setup, image: nginx/setup}]
        containers: [{name: web, image: nginx}]
    violations: ["spec.initContainers[0].image"]
  - name: The node's own registry, when Docker Hub is trusted
    parameters: {registries: [docker.io]}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: a, image: shop/web}, {name: b, image: localhost/web}]
    violations: ["spec.containers[1].image"]
  - name: An image volume from elsewhere
    parameters: *registries
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: web, image: nginx}]
        volumes: [{name: tools, image: {reference: evil.example/tools}}]
    violations: ["spec.volumes[0].image.reference"]
