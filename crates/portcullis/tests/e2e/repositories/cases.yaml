# Folders as people keep them. `files` and `links` are laid out, and `run` is run at their top, or `in` a folder.
# `exit` lists the right exit codes, and the output has all that it `mentions` and nothing that it `lacks`.
# A file that is a list has several documents.
parts:
  limits: &limits |
    {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: limits}, spec: {template: resource-limits}}
    ---
    {apiVersion: portcullis.dev/v1alpha1, kind: Rule, metadata: {name: limits}, spec: {policy: limits}}
  tags: &tags |
    apiVersion: portcullis.dev/v1alpha1
    kind: Policy
    metadata: {name: tags}
    spec: {template: image-tags}
  tagsRule: &tagsRule |
    apiVersion: portcullis.dev/v1alpha1
    kind: Rule
    metadata: {name: tags}
    spec: {policy: tags}
  prodRule: &prodRule |
    apiVersion: portcullis.dev/v1alpha1
    kind: Rule
    metadata: {name: tags}
    spec: {policy: tags, match: {namespaceSelector: {matchLabels: {env: prod}}}}
  good: &good |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: till, namespace: shop}
    spec:
      selector: {matchLabels: {app: till}}
      template:
        metadata: {labels: {app: till}}
        spec:
          containers:
          - name: till
            image: registry.example/till:3
            resources: {limits: {memory: 1Gi}}
  unlimited: &unlimited |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: till, namespace: shop}
    spec:
      selector: {matchLabels: {app: till}}
      template:
        metadata: {labels: {app: till}}
        spec:
          containers:
          - name: till
            image: registry.example/till:3
  latest: &latest |
    apiVersion: v1
    kind: Pod
    metadata: {name: till, namespace: shop}
    spec:
      containers:
      - {name: till, image: "registry.example/till:latest", securityContext: {privileged: true}}
  constraint: &constraint |
    apiVersion: constraints.gatekeeper.sh/v1beta1
    kind: Closed
    metadata: {name: closed}
    spec: {match: {kinds: [{apiGroups: [""], kinds: [Pod, Service]}]}}
  chart: &chart "{apiVersion: v2, name: till, version: 1.0.0}\n"
  hosts: &hosts |
    {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: hosts}, spec: {template: unique-ingress-host}}
    ---
    {apiVersion: portcullis.dev/v1alpha1, kind: Rule, metadata: {name: hosts}, spec: {policy: hosts}}
  ingress: &ingress "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {rules: [{host: a.example}]}}\n"
  rival: &rival "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: b}, spec: {rules: [{host: a.example}]}}\n"
  prod: &prod "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {env: prod}}}\n"
  lab: &lab "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {env: lab}}}\n"
  all: &all "resources: [all.yaml]\n"
  podTemplate: &podTemplate |
    {{- if .Values.tag }}
    apiVersion: v1
    kind: Pod
    metadata:
      name: {{ .Release.Name }}
    spec:
      containers:
      {{- range list "first" "second" }}
      - name: {{ . }}
        image: registry.example/{{ . }}:{{ eq . "first" | ternary "1" $.Values.tag }}
      {{- end }}
    {{- end }}

cases:
# What is stored must not hide what a change removes. Helm and server-side apply remove the field.
- name: removed-limit-with-inventory
  files: {p.yaml: *limits, main.yaml: *good, change.yaml: *unlimited}
  run: check -p p.yaml change.yaml --inventory main.yaml
  exit: [1]
  mentions: ["[limits]"]
- name: removed-limit-with-old
  files: {p.yaml: *limits, main.yaml: *good, change.yaml: *unlimited}
  run: check -p p.yaml change.yaml --old main.yaml --new-violations-only
  exit: [1]
  mentions: ["[limits]"]
- name: old-violation-behind-a-new-sidecar
  files:
    p.yaml: *limits
    main.yaml: *unlimited
    change.yaml: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: till, namespace: shop}
      spec:
        selector: {matchLabels: {app: till}}
        template:
          metadata: {labels: {app: till}}
          spec:
            containers:
            - {name: proxy, image: "registry.example/proxy:1", resources: {limits: {memory: 64Mi}}}
            - {name: till, image: "registry.example/till:3"}
  run: check -p p.yaml change.yaml --old main.yaml --new-violations-only
  exit: [0]

# Kustomize and Helm.
- name: overlay-is-judged
  files:
    p.yaml: [*tags, *tagsRule]
    d/base/till.yaml: *good
    d/base/kustomization.yaml: "resources: [till.yaml]\n"
    d/prod/kustomization.yaml: "resources: [../base]\nimages: [{name: registry.example/till, newTag: latest}]\n"
  run: check -p p.yaml d
  exit: [1]
  mentions: ["till:latest", "in d/prod:", "d/prod/kustomization.yaml:2:"]
- name: patches-are-no-manifests
  files:
    p.yaml: *limits
    d/base/till.yaml: *good
    d/base/kustomization.yaml: "resources: [till.yaml]\n"
    d/prod/kustomization.yaml: |
      resources: [../base]
      patches:
      - path: env.yaml
      - {path: scale.yaml, target: {kind: Deployment}}
    d/prod/env.yaml: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: till, namespace: shop}
      spec: {template: {spec: {containers: [{name: till, env: [{name: MODE, value: prod}]}]}}}
    d/prod/scale.yaml: "- {op: add, path: /spec/replicas, value: 3}\n"
  run: check -p p.yaml d
  exit: [0]
- name: chart-is-rendered
  files:
    p.yaml: [*tags, *tagsRule]
    d/till/Chart.yaml: "{apiVersion: v2, name: till, version: 1.0.0}\n"
    d/till/values.yaml: "tag: latest\n"
    d/till/templates/pod.yaml: |
      apiVersion: v1
      kind: Pod
      metadata:
        name: till
      spec:
        containers:
        - name: till
          image: registry.example/till:{{ .Values.tag }}
  run: check -p p.yaml d
  exit: [1]
  mentions: ["till:latest", "d/till/templates/pod.yaml:8:"]

# Other files live in a repository too.
- name: other-files-are-passed-over
  files:
    p.yaml: *limits
    d/till.yaml: *good
    d/.github/workflows/ci.yaml: "on: push\njobs: {}\n"
    d/mkdocs.yml: "site_name: Shop\n"
    d/dashboards/till.json: '{"title": "Till", "panels": []}'
  links: {"d/.#till.yaml": someone@host.4711}
  run: check -p p.yaml d
  exit: [0]
  mentions: ["their names (2): d/.#till.yaml, d/.github", "objects (2): d/dashboards/till.json, d/mkdocs.yml"]
- name: other-files-beside-policies
  files: {p/limits.yaml: *limits, p/artifacthub-pkg.yml: "version: 1.0.0\nname: limits\n", till.yaml: *unlimited}
  run: check -p p till.yaml
  exit: [1]
- name: a-slip-in-a-manifest-is-not-another-file
  files: {p.yaml: *limits, d/till.yaml: *good, d/slip.yaml: "apiversion: v1\nkind: Pod\nmetadata: {name: a}\n"}
  run: check -p p.yaml d
  exit: [2]
  mentions: [slip.yaml]
- name: sops-secret
  files:
    d/pin.yaml: |
      apiVersion: v1
      kind: Secret
      metadata: {name: pin, namespace: shop}
      data: {pin: "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"}
      sops: {version: 3.9.0, mac: "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"}
  run: check d
  exit: [0]
  mentions: [SOPS]

# The order of files decides nothing.
- name: crd-after-its-object
  files:
    d/crate.yaml: "{apiVersion: shop.example/v1, kind: Crate, metadata: {name: a}, spec: {sise: 3}}\n"
    d/setup/crd.yaml: |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: crates.shop.example}
      spec:
        group: shop.example
        scope: Namespaced
        names: {kind: Crate, plural: crates}
        versions:
        - name: v1
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}
  run: check d
  exit: [1]
  mentions: [sise]
- name: pod-security-namespace-after-its-pod
  files:
    d/app.yaml: *latest
    d/namespace.yaml: "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}\n"
  run: check d
  exit: [1]
  mentions: [privileged]
- name: selected-namespace-after-its-pod
  files:
    p.yaml: [*tags, *prodRule]
    d/app.yaml: *latest
    d/namespace.yaml: "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {env: prod}}}\n"
  run: check -p p.yaml d
  exit: [1]
- name: budget-after-its-deployment
  files:
    p.yaml: |
      apiVersion: portcullis.dev/v1alpha1
      kind: Policy
      metadata: {name: budget}
      spec:
        match: {kinds: [Deployment]}
        source:
          rego:
            module: |
              package budget
              has_budget if data.inventory.namespace[input.review.namespace]["policy/v1"].PodDisruptionBudget[input.review.name]
              violation contains {"msg": "add a disruption budget"} if not has_budget
      ---
      {apiVersion: portcullis.dev/v1alpha1, kind: Rule, metadata: {name: budget}, spec: {policy: budget}}
    app.yaml:
    - *good
    - |
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: till, namespace: shop}
      spec: {maxUnavailable: 1, selector: {matchLabels: {app: till}}}
  run: check -p p.yaml app.yaml
  exit: [0]

# A gate does not pass by accident.
- name: guessed-namespace-spares-a-violator
  files: {p.yaml: [*tags, *prodRule], app.yaml: *latest}
  run: check -p p.yaml app.yaml
  exit: [2]
  mentions: [shop]
- name: guessed-namespace-spares-nobody
  files: {p.yaml: [*tags, *prodRule], app.yaml: *good}
  run: check -p p.yaml app.yaml
  exit: [0]
- name: referential-constraint-without-syncset # `gator test` denies.
  files:
    p.yaml:
    - |
      apiVersion: templates.gatekeeper.sh/v1
      kind: ConstraintTemplate
      metadata: {name: closed}
      spec:
        crd: {spec: {names: {kind: Closed}}}
        targets:
        - target: admission.k8s.gatekeeper.sh
          rego: |
            package closed
            violation[{"msg": "the name is taken elsewhere"}] {
              data.inventory.namespace[other]["v1"]["Service"][input.review.object.metadata.name]
              other != input.review.object.metadata.namespace
            }
    - *constraint
    stored.yaml: "{apiVersion: v1, kind: Service, metadata: {name: till, namespace: lab}, spec: {ports: [{port: 80}]}}\n"
    app.yaml: "{apiVersion: v1, kind: Service, metadata: {name: till, namespace: shop}, spec: {ports: [{port: 80}]}}\n"
  run: check -p p.yaml --inventory stored.yaml app.yaml
  exit: [1]
  mentions: [taken elsewhere]
- name: policies-that-yield-no-rule
  files: {p.yaml: *tags, app.yaml: *latest}
  run: check -p p.yaml app.yaml
  exit: [2]
  mentions: [no rule in force]
- name: emptied-policy-file
  files: {p/limits.yaml: *limits, p/tags.yaml: "", app.yaml: *good}
  run: check -p p app.yaml
  exit: [2]
  mentions: [tags.yaml]
- name: empty-named-input
  files: {p.yaml: *limits, rendered.yaml: "", app.yaml: *good}
  run: check -p p.yaml rendered.yaml app.yaml
  exit: [2]
  mentions: [rendered.yaml]
- name: link-to-a-missing-folder
  files: {p.yaml: *limits, d/till.yaml: *good}
  links: {d/base: ../nowhere}
  run: check -p p.yaml d
  exit: [2]
  mentions: [base]
- name: admission-configuration-beside-policies
  files:
    p/budget.yaml: |
      {apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: ports}, spec: {template: node-port-services}}
      ---
      {apiVersion: portcullis.dev/v1alpha1, kind: Rule, metadata: {name: ports}, spec: {policy: ports}}
    p/admission.yaml: |
      apiVersion: apiserver.config.k8s.io/v1
      kind: AdmissionConfiguration
      plugins:
      - name: PodSecurity
        configuration: {apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration, defaults: {enforce: restricted}}
    app.yaml: *latest
  run: check -p p app.yaml
  exit: [2]
  mentions: [AdmissionConfiguration, --pod-security]
- name: another-version-of-a-judged-kind
  files:
    p.yaml: |
      apiVersion: portcullis.dev/v1alpha1
      kind: Policy
      metadata: {name: headroom}
      spec:
        match: {kinds: [HorizontalPodAutoscaler]}
        source:
          cel:
            validations:
            - forEach: [object.spec.metrics]
              expression: item.?resource.target.averageUtilization.orValue(0) <= 80
              message: at most 80 percent
      ---
      {apiVersion: portcullis.dev/v1alpha1, kind: Rule, metadata: {name: headroom}, spec: {policy: headroom}}
    app.yaml: |
      apiVersion: autoscaling/v1
      kind: HorizontalPodAutoscaler
      metadata: {name: till, namespace: shop}
      spec: {maxReplicas: 3, targetCPUUtilizationPercentage: 99, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: till}}
  run: check -p p.yaml app.yaml
  exit: [1]
  mentions: [at most 80 percent]

# Gatekeeper refuses these templates, which would admit everything.
- name: rego-in-conftests-shape
  files:
    p.yaml:
    - |
      apiVersion: templates.gatekeeper.sh/v1
      kind: ConstraintTemplate
      metadata: {name: closed}
      spec:
        crd: {spec: {names: {kind: Closed}}}
        targets: [{target: admission.k8s.gatekeeper.sh, rego: "package closed\nviolation[m] { m := sprintf(\"%v is closed\", [input.review.name]) }"}]
    - *constraint
    app.yaml: *latest
  run: check -p p.yaml app.yaml
  exit: [2]
  mentions: ["ConstraintTemplate closed"]
- name: rego-message-under-another-key
  files:
    p.yaml:
    - |
      apiVersion: templates.gatekeeper.sh/v1
      kind: ConstraintTemplate
      metadata: {name: closed}
      spec:
        crd: {spec: {names: {kind: Closed}}}
        targets: [{target: admission.k8s.gatekeeper.sh, rego: "package closed\nviolation[{\"message\": \"closed\"}] { true }"}]
    - *constraint
    app.yaml: *latest
  run: check -p p.yaml app.yaml
  exit: [2]
  mentions: ["ConstraintTemplate closed"]
- name: rego-adds-strings
  files:
    p.yaml:
    - |
      apiVersion: templates.gatekeeper.sh/v1
      kind: ConstraintTemplate
      metadata: {name: closed}
      spec:
        crd: {spec: {names: {kind: Closed}}}
        targets: [{target: admission.k8s.gatekeeper.sh, rego: "package closed\nviolation[{\"msg\": m}] { m := \"no \" + input.review.name }"}]
    - *constraint
    app.yaml: *latest
  run: check -p p.yaml app.yaml
  exit: [2]
  mentions: ["ConstraintTemplate closed"]

# A violation points at the line that has to be edited.
- name: the-base-has-the-violation
  files:
    p.yaml: *limits
    d/base/all.yaml: [*prod, *unlimited]
    d/base/kustomization.yaml: *all
    d/prod/kustomization.yaml: "{resources: [../base], namePrefix: prod-, patches: [{path: env.yaml}]}\n"
    d/prod/env.yaml: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: till, namespace: shop}
      spec: {template: {spec: {containers: [{name: log, image: "log:1", resources: {limits: {memory: 1Gi}}}, {name: till, args: [a]}]}}}
  run: check -p p.yaml d
  exit: [1]
  mentions: ["shop/prod-till in d/prod", "d/base/all.yaml:12:", "1 allowed (1 under no rule), 1 denied"]
- name: a-patch-adds-the-violator
  files:
    p.yaml: *limits
    d/base/all.yaml: *good
    d/base/kustomization.yaml: *all
    d/prod/kustomization.yaml: "{resources: [../base], components: [../log]}\n"
    d/log/kustomization.yaml: "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, patches: [{path: log.yaml}]}\n"
    d/log/log.yaml: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: till, namespace: shop}
      spec:
        template:
          spec:
            containers:
            - {name: log, image: "log:1"}
  run: check -p p.yaml d
  exit: [1]
  mentions: ["d/log/log.yaml:8:", "0 allowed, 1 denied"]
- name: an-inline-patch-removes-the-limit
  files:
    p.yaml: *limits
    d/all.yaml: *good
    d/kustomization.yaml: |
      resources: [all.yaml]
      patches:
      - target: {kind: Deployment}
        patch: |
          - {op: add, path: /spec/replicas, value: 2}
          - op: remove
            path: /spec/template/spec/containers/0/resources
  run: check -p p.yaml d
  exit: [1]
  mentions: ["d/kustomization.yaml:7:"]
- name: a-loop-in-a-template
  files: {p.yaml: [*tags, *tagsRule], c/Chart.yaml: *chart, c/values.yaml: "tag: latest\n", c/templates/pod.yaml: *podTemplate}
  run: check -p p.yaml c
  exit: [1]
  mentions: ["second:latest", "c/templates/pod.yaml:10:"]

# What is rendered, and how.
- name: values-and-namespace-by-flag
  files: {p.yaml: [*tags, *tagsRule], c/Chart.yaml: *chart, c/values.yaml: "tag: '1'\n", "a,b.yaml": "tag: latest\n", c/templates/pod.yaml: *podTemplate}
  run: check -p p.yaml c --values a,b.yaml -n shop --release-name cart
  exit: [1]
  mentions: ["Pod shop/cart in c"]
- name: settings-give-a-chart-two-releases
  files:
    .git/HEAD: ""
    .portcullis.yaml: |
      policies: [p.yaml]
      exclude: [samples]
      charts:
      - {path: c, namespace: lab}
      - {path: c, namespace: shop, values: [envs/prod.yaml]}
    p.yaml: [*tags, *tagsRule]
    samples/bad.yaml: *latest
    envs/prod.yaml: "{tag: latest, kind: Pod, spec: {}}\n"
    c/Chart.yaml: *chart
    c/values.yaml: "tag: '1'\n"
    c/templates/pod.yaml: *podTemplate
  in: envs
  run: check
  exit: [1]
  mentions: ["Pod shop/till in ../c (envs/prod.yaml)", "3 allowed, 1 denied", "(1): ../samples"]
- name: a-slip-in-the-settings
  files: {.portcullis.yaml: "polices: [p.yaml]\n", p.yaml: [*tags, *tagsRule], app.yaml: *latest}
  run: check
  exit: [2]
  mentions: [".portcullis.yaml:1:1: unknown field; did you mean \"policies\""]
- name: settings-can-be-ignored
  files: {.portcullis.yaml: "exclude: [app.yaml]\n", p.yaml: [*tags, *tagsRule], app.yaml: *latest}
  run: check -p p.yaml . --no-config
  exit: [1]
- name: a-failed-render
  files: {c/Chart.yaml: *chart, c/templates/pod.yaml: "{{ required \"give a tag\" .Values.tag }}\n"}
  run: check c
  exit: [2]
  mentions: ["c/Chart.yaml: cannot render the chart", "give a tag"]
- name: a-failed-build
  files: {d/kustomization.yaml: "resources: [gone.yaml]\n", d/other.yaml: *good}
  run: check d
  exit: [2]
  mentions: ["d/kustomization.yaml: cannot build", gone.yaml]
- name: kustomizations-in-a-circle
  files: {d/a/kustomization.yaml: "resources: [../b, all.yaml]\n", d/a/all.yaml: *latest, d/b/kustomization.yaml: "resources: [../a]\n"}
  run: check d
  exit: [2]
  mentions: [cycle]
- name: plugins-are-off
  files:
    d/kustomization.yaml: "generators: [run.yaml]\n"
    d/run.yaml: "{apiVersion: a.example/v1, kind: Run, metadata: {name: a, annotations: {config.kubernetes.io/function: 'exec: {path: ./absent}'}}}\n"
  run: check d
  exit: [2]
  mentions: [external plugins disabled]
- name: a-file-outside-the-folder-as-flux-allows
  files: {p.yaml: [*tags, *tagsRule], d/all.yaml: *latest, d/prod/kustomization.yaml: "{resources: [../all.yaml], namePrefix: a-}\n"}
  run: check -p p.yaml d
  exit: [1]
  mentions: ["0 allowed, 1 denied"]
- name: a-file-outside-the-repository-is-not-read
  files: {outside.txt: "private", d/kustomization.yaml: "configMapGenerator: [{name: a, files: [../outside.txt]}]\n"}
  in: d
  run: check . -o json
  exit: [2]
  mentions: [is not in or below]
  lacks: [private]
- name: manifests-beside-a-chart-and-a-kustomization
  files:
    p.yaml: [*tags, *tagsRule]
    d/Chart.yaml: *chart
    d/deploy/pod.yaml: *latest
    d/k/kustomization.yaml: *all
    d/k/all.yaml: *good
    d/k/unlisted.yaml: *latest
  run: check -p p.yaml d
  exit: [1]
  mentions: ["1 allowed, 2 denied"]
- name: an-unused-component-has-its-resources-judged
  files:
    p.yaml: *limits
    d/kustomization.yaml: "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [all.yaml], patches: [{path: patch.yaml}]}\n"
    d/all.yaml: *latest
    d/patch.yaml: *unlimited
  run: check -p p.yaml d
  exit: [1]
  mentions: ["0 allowed, 1 denied", no kustomization uses]
- name: an-excluded-base-is-judged-through-its-overlay
  files: {p.yaml: [*tags, *tagsRule], d/base/all.yaml: *latest, d/base/kustomization.yaml: *all, d/prod/kustomization.yaml: "resources: [../base]\n"}
  run: check -p p.yaml d --exclude d/base
  exit: [1]

# Each root is a cluster.
- name: roots-do-not-conflict
  files: {p.yaml: *hosts, d/a/all.yaml: *ingress, d/a/kustomization.yaml: *all, d/b/all.yaml: *rival, d/b/kustomization.yaml: *all}
  run: check -p p.yaml d
  exit: [0]
- name: both-rivals-in-a-root-are-denied
  files: {p.yaml: *hosts, d/all.yaml: [*ingress, *rival], d/kustomization.yaml: *all}
  run: check -p p.yaml d
  exit: [1]
  mentions: ["0 allowed, 2 denied"]
- name: another-roots-namespace-counts
  files: {p.yaml: [*tags, *prodRule], d/app/all.yaml: *latest, d/app/kustomization.yaml: *all, d/setup/all.yaml: *prod, d/setup/kustomization.yaml: *all}
  run: check -p p.yaml d
  exit: [1]
- name: a-roots-own-namespace-comes-first
  files: {p.yaml: [*tags, *prodRule], d/lab/all.yaml: [*latest, *lab], d/lab/kustomization.yaml: *all, d/prod/all.yaml: *prod, d/prod/kustomization.yaml: *all}
  run: check -p p.yaml d
  exit: [0]
- name: a-namespace-in-two-forms
  files: {p.yaml: [*tags, *prodRule], d/a.yaml: *prod, d/b.yaml: *lab, d/c.yaml: *latest}
  run: check -p p.yaml d
  exit: [1]
  mentions: ["Namespace shop is given in 2 forms (d/b.yaml, d/a.yaml)"]
- name: a-mutated-namespace-counts
  files:
    p.yaml:
    - *tags
    - *prodRule
    - "{apiVersion: portcullis.dev/v1alpha1, kind: Policy, metadata: {name: env}, spec: {template: default-labels}}\n"
    - "{apiVersion: portcullis.dev/v1alpha1, kind: Rule, metadata: {name: env}, spec: {policy: env, parameters: {labels: {env: prod}}, match: {kinds: [Namespace]}}}\n"
    app.yaml: [*latest, "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n"]
  run: check -p p.yaml app.yaml
  exit: [1]
  mentions: ["till:latest"]
- name: each-root-has-its-own-old-objects
  files:
    p.yaml: *limits
    main/lab/all.yaml: *unlimited
    main/lab/kustomization.yaml: *all
    main/a-prod/all.yaml: *good
    main/a-prod/kustomization.yaml: *all
    new/lab/all.yaml: *unlimited
    new/lab/kustomization.yaml: *all
    new/a-prod/all.yaml: *unlimited
    new/a-prod/kustomization.yaml: *all
  run: check -p p.yaml new --old main --new-violations-only
  exit: [1]
  mentions: ["denied[limits]: Deployment shop/till in new/a-prod", "1 allowed, 1 denied"]

# More ways to pass by accident.
- name: a-violator-beside-the-policies-is-not-old
  files: {d/p.yaml: *limits, d/till.yaml: *unlimited}
  run: check -p d d
  exit: [1]
- name: a-stray-separator-is-not-another-file
  files: {p.yaml: *limits, d/till.yaml: ["{apiVersion: v1, kind: Pod, metadata: {name: a}}\n", "spec: {containers: [{name: a}]}\n"]}
  run: check -p p.yaml d
  exit: [2]
  mentions: ["d/till.yaml:3:"]
- name: broken-and-misspelled-manifests-are-not-other-files
  files:
    d/till.yaml: *good
    d/a.yaml: "apiVersion: v1\nkind: [\n"
    d/b.yaml: "{apiVerison: v1, knd: Pod}\n"
    d/c.json: '[{"apiVersion": "v1", "kind": "Pod"}]'
    d/d.yaml: "apiVersion:v1\nkind:Pod\n"
    d/e.yaml: "{apiVersion: v1, kind: Pod}\n"
  run: check d
  exit: [2]
  mentions: [5 input errors]
- name: tools-have-files-too
  files:
    d/till.yaml: *good
    d/kind.yaml: "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster, nodes: []}\n"
    d/skaffold.yaml: "{apiVersion: skaffold/v3, kind: Config, metadata: {name: till}, build: {}}\n"
    d/datasource.yaml: "{apiVersion: 1, datasources: []}\n"
    d/tsconfig.json: "{\"a\": 1, // a comment\n}"
    d/playbook.yml: "- hosts: all\n"
  run: check d
  exit: [0]
  mentions: ["no Kubernetes objects (5)"]
- name: excluded-under-policies
  files: {p/limits.yaml: *limits, p/samples/broken.yaml: "apiVersion: [", till.yaml: *unlimited}
  run: check -p p till.yaml --exclude p/samples
  exit: [1]
- name: guessed-namespace-behind-an-exception
  files:
    p.yaml:
    - *tags
    - *tagsRule
    - |
      apiVersion: portcullis.dev/v1alpha1
      kind: Exception
      metadata: {name: lab}
      spec: {reason: labs, rules: [{name: tags}], match: {namespaceSelector: {matchExpressions: [{key: env, operator: NotIn, values: [prod]}]}}}
    app.yaml: *latest
  run: check -p p.yaml app.yaml
  exit: [2]
  mentions: ["the Namespace \"shop\" is not given", "\"tags\""]
- name: guessed-namespace-in-an-expression
  files:
    p.yaml: &byExpression |
      apiVersion: portcullis.dev/v1alpha1
      kind: Policy
      metadata: {name: bare}
      spec:
        match: {kinds: [Pod]}
        source:
          cel:
            validations:
            - expression: namespaceObject.metadata.?labels.?env.orValue('') != 'prod' || !object.spec.containers[0].image.endsWith('latest')
      ---
      {apiVersion: portcullis.dev/v1alpha1, kind: Rule, metadata: {name: bare}, spec: {policy: bare}}
    app.yaml: *latest
  run: check -p p.yaml app.yaml
  exit: [2]
  mentions: ["the Namespace \"shop\" is not given"]
- name: guessed-namespace-that-an-expression-does-not-need
  files: {p.yaml: *byExpression, app.yaml: *good}
  run: check -p p.yaml app.yaml
  exit: [0]
- name: guessed-namespace-in-a-condition
  files:
    p.yaml:
    - *tags
    - |
      apiVersion: portcullis.dev/v1alpha1
      kind: Rule
      metadata: {name: tags}
      spec: {policy: tags, match: {conditions: [{name: prod, expression: "'env' in namespaceObject.metadata.labels"}]}}
    app.yaml: [*good, *latest]
  run: check -p p.yaml app.yaml
  exit: [2]
  mentions: ["1 allowed (1 under no rule), 0 denied, 1 input error"]
- name: a-namespaces-name-is-no-guess
  files:
    p.yaml:
    - *tags
    - "{apiVersion: portcullis.dev/v1alpha1, kind: Rule, metadata: {name: tags}, spec: {policy: tags, match: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: lab, env: prod}}}}}\n"
    app.yaml: *latest
  run: check -p p.yaml app.yaml
  exit: [0]
- name: a-kind-without-its-crd-is-synced-too
  files:
    p.yaml:
    - |
      apiVersion: templates.gatekeeper.sh/v1
      kind: ConstraintTemplate
      metadata: {name: closed}
      spec:
        crd: {spec: {names: {kind: Closed}}}
        targets:
        - target: admission.k8s.gatekeeper.sh
          rego: |
            package closed
            violation[{"msg": "a route has this name"}] { data.inventory.namespace[_][_].Route[input.review.name] }
    - *constraint
    app.yaml: [*latest, "{apiVersion: routes.example/v1, kind: Route, metadata: {name: till, namespace: shop}}\n"]
  run: check -p p.yaml app.yaml
  exit: [1]
  mentions: [a route has this name]
- name: a-renamed-container-has-no-old-violation
  files:
    p.yaml: *limits
    main.yaml: "{apiVersion: v1, kind: PodTemplate, metadata: {name: a}, template: {spec: {containers: [{name: a, image: 'a:1'}]}}}\n"
    change.yaml: "{apiVersion: v1, kind: PodTemplate, metadata: {name: a}, template: {spec: {containers: [{name: b, image: 'a:1'}]}}}\n"
  run: check -p p.yaml change.yaml --old main.yaml --new-violations-only
  exit: [1]

# Flux and SOPS.
- name: a-variable-of-the-wrong-type
  files: {d/till.yaml: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {replicas: '${REPLICAS:=2}'}}\n"}
  run: check d
  exit: [2]
  mentions: ["\"${REPLICAS:=2}\" is a variable for Flux"]
- name: a-variable-that-may-hide-a-violation
  files:
    p.yaml: [*tags, *tagsRule]
    app.yaml: "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: 'a:${TAG}', args: ['${HOME}']}]}}\n"
  run: check -p p.yaml app.yaml
  exit: [0]
  mentions: ["for Flux to substitute was judged as it is written: ${TAG} in app.yaml"]
  lacks: [HOME]
- name: a-sops-secret-is-printed-as-it-is
  files:
    pin.yaml: "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {pin: 'ENC[AES256_GCM,data:AAAA]'}, sops: {mac: a}}\n"
  run: check pin.yaml -o yaml
  exit: [0]
  mentions: ["data:AAAA", "mac: a"]
- name: other-ciphertext-cannot-be-judged
  files:
    p.yaml: [*tags, *tagsRule]
    app.yaml: "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: 'ENC[AES256_GCM,data:AAAA]'}]}, sops: {mac: a}}\n"
  run: check -p p.yaml app.yaml
  exit: [2]
  mentions: [sops decrypt]

# What is deployed as it is, is a root.
- name: a-named-base-is-a-root
  files: &fixedByOverlay
    p.yaml: [*tags, *tagsRule]
    staging/all.yaml: *latest
    staging/kustomization.yaml: *all
    prod/kustomization.yaml: "resources: [../staging]\nimages: [{name: registry.example/till, newTag: '3'}]\n"
  run: check -p p.yaml staging prod
  exit: [1]
  mentions: ["in staging:"]
  lacks: ["in prod:"]
- name: a-base-that-flux-deploys-is-a-root
  files:
    <<: *fixedByOverlay
    flux.yaml: "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: a}, spec: {path: ./staging}}\n"
  run: check -p p.yaml .
  exit: [1]
  mentions: ["in staging:"]
- name: a-base-that-argo-deploys-is-a-root
  files:
    <<: *fixedByOverlay
    argo.yaml: "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a}, spec: {sources: [{path: staging}]}}\n"
  run: check -p p.yaml .
  exit: [1]
  mentions: ["in staging:"]
- name: a-base-that-an-app-of-apps-deploys
  files:
    <<: *fixedByOverlay
    apps/Chart.yaml: *chart
    apps/templates/a.yaml: "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: a}\nspec:\n  source:\n    path: {{ print \"stag\" \"ing\" }}\n"
  run: check -p p.yaml .
  exit: [1]
  mentions: ["in staging:"]
- name: a-base-that-an-application-set-finds
  files:
    <<: *fixedByOverlay
    argo.yaml: "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: a}, spec: {generators: [{git: {directories: [{path: 's*'}]}}], template: {spec: {source: {path: '{{ .path.path }}'}}}}}\n"
  run: check -p p.yaml .
  exit: [1]
  mentions: ["in staging:"]
- name: a-base-that-an-application-set-leaves-out
  files:
    <<: *fixedByOverlay
    .github/bad.yaml: *latest
    argo.yaml:
    - "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: a}, spec: {generators: [{git: {directories: [{path: '*'}, {path: staging, exclude: true}]}}], template: {spec: {source: {path: '{{path}}'}}}}}\n"
    - "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: b}, spec: {generators: [{git: {directories: [{path: 's*'}]}}], template: {spec: {source: {path: 'envs/{{path.basename}}'}}}}}\n"
  run: check -p p.yaml .
  exit: [0]
- name: what-flux-finds-in-a-plain-folder
  files:
    p.yaml: [*tags, *tagsRule]
    apps/pod.yaml: *latest
    apps/base/all.yaml: "{apiVersion: v1, kind: Pod, metadata: {name: b}, spec: {containers: [{name: a, image: 'registry.example/till:latest'}]}}\n"
    apps/base/kustomization.yaml: *all
    prod/kustomization.yaml: "resources: [../apps/pod.yaml, ../apps/base]\nimages: [{name: registry.example/till, newTag: '3'}]\n"
    .hidden/pod.yaml: *latest
    flux.yaml:
    - "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: a}, spec: {path: ./apps}}\n"
    - "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: b}, spec: {path: ./.hidden}}\n"
  run: check -p p.yaml .
  exit: [1]
  mentions: ["in apps/base:", "apps/pod.yaml:6", ".hidden/pod.yaml:6"]
  lacks: ["in prod:"]
- name: a-deployed-base-has-its-old-violations
  files:
    <<: *fixedByOverlay
    .old/staging/all.yaml: *latest
    .old/staging/kustomization.yaml: *all
    .old/prod/kustomization.yaml: "resources: [../staging]\n"
  run: check -p p.yaml staging prod --old .old --new-violations-only
  exit: [0]
- name: the-old-violation-of-a-plain-file
  files:
    p.yaml: [*tags, *tagsRule]
    .old/lab/pod.yaml: *latest
    .old/prod/all.yaml: *good
    .old/prod/kustomization.yaml: *all
    prod/all.yaml: [*good, *latest]
    prod/kustomization.yaml: *all
  run: check -p p.yaml . --old .old --new-violations-only
  exit: [1]
  mentions: ["in prod:"]
- name: a-violator-is-promoted-to-another-plain-folder
  files: {p.yaml: [*tags, *tagsRule], .old/staging/pod.yaml: *latest, staging/pod.yaml: *latest, prod/pod.yaml: *latest}
  run: check -p p.yaml . --old .old --new-violations-only
  exit: [1]
  mentions: ["1 denied, 1 warning", "denied[tags]"]
- name: each-plain-folder-has-its-own-past
  files:
    p.yaml: [*tags, *tagsRule]
    .old/staging/pod.yaml: *latest
    staging/pod.yaml: *latest
    .old/prod/pod.yaml: &untagged "{apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {containers: [{name: till, image: a}]}}\n"
    prod/pod.yaml: *untagged
  run: check -p p.yaml . --old .old --new-violations-only
  exit: [0]
- name: a-moved-file-keeps-its-past
  files: {p.yaml: [*tags, *tagsRule], .old/a/pod.yaml: *latest, b/pod.yaml: *latest}
  run: check -p p.yaml . --old .old --new-violations-only
  exit: [0]
- name: a-past-in-two-forms-is-none
  files: {p.yaml: [*tags, *tagsRule], old.yaml: [*untagged, *latest], pod.yaml: *latest}
  run: check -p p.yaml pod.yaml --old old.yaml --new-violations-only
  exit: [1]
  mentions: ["in several forms, so they count as new: Pod shop/till"]
- name: each-overlay-with-its-own-old
  files: &twoOverlays
    p.yaml: [*tags, *tagsRule]
    .git/HEAD: ""
    prod/all.yaml: *untagged
    prod/kustomization.yaml: *all
    staging/all.yaml: *latest
    staging/kustomization.yaml: *all
    .old/prod/all.yaml: *untagged
    .old/prod/kustomization.yaml: *all
    .old/staging/all.yaml: *latest
    .old/staging/kustomization.yaml: *all
  run: check -p p.yaml prod staging --old .old/prod --old .old/staging --new-violations-only
  exit: [0]
- name: one-overlay-with-the-whole-checkout
  files: *twoOverlays
  in: prod
  run: check -p ../p.yaml . --old ../.old --new-violations-only
  exit: [0]
- name: the-old-violation-of-a-deleted-root
  files:
    p.yaml: [*tags, *tagsRule]
    .old/lab/all.yaml: *latest
    .old/lab/kustomization.yaml: *all
    prod/pod.yaml: *latest
  run: check -p p.yaml . --old .old --new-violations-only
  exit: [1]
  mentions: ["prod/pod.yaml:6"]
- name: two-settings-files
  files: {.portcullis.yaml: "exclude: [a]\n", .portcullis.yml: "policies: [p.yaml]\n", till.yaml: *latest}
  run: check
  exit: [2]
  mentions: [there are both .portcullis.yaml and .portcullis.yml]
- name: a-chart-below-a-library
  files:
    p.yaml: [*tags, *tagsRule]
    Chart.yaml: "{apiVersion: v2, name: common, version: 1.0.0, type: library}\n"
    charts/till/Chart.yaml: *chart
    charts/till/templates/pod.yaml: *latest
  run: check -p p.yaml .
  exit: [1]
  mentions: ["in charts/till:"]
- name: a-listed-chart-outside-the-paths
  files:
    .portcullis.yml: "{policies: [p.yaml], paths: [d], charts: [{path: .c}]}\n"
    p.yaml: [*tags, *tagsRule]
    d/till.yaml: *good
    .c/Chart.yaml: *chart
    .c/templates/pod.yaml: *latest
  run: check
  exit: [1]
  mentions: ["in .c:"]
- name: manifests-in-the-folders-of-a-chart
  files:
    p.yaml: [*tags, *tagsRule]
    Chart.yaml: *chart
    templates/a.yaml: "{{ tpl (.Files.Get \"files/for-tpl.yaml\") . }}\n"
    values.yaml: "image: a:1\n"
    files/pod.yaml: *latest
    values-pod.yaml: *latest
    files/for-tpl.yaml: "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: '{{ .Values.image }}'}]}}\n"
    ci/small-values.yaml: "{kind: DaemonSet, metadata: {labels: {}}}\n"
  run: check -p p.yaml .
  exit: [1]
  mentions: ["files/pod.yaml:6", "values-pod.yaml:6", "(2): ci/small-values.yaml, files/for-tpl.yaml"]
- name: braces-in-a-file-that-no-template-renders
  files: {p.yaml: [*tags, *tagsRule], Chart.yaml: *chart, ci/pod.yaml: [*latest, "# {{ $labels.instance }}\n"]}
  run: check -p p.yaml .
  exit: [1]
  mentions: ["ci/pod.yaml:6"]
- name: a-chart-that-asks-what-is-served
  files:
    p.yaml: [*tags, *tagsRule]
    c/Chart.yaml: *chart
    c/templates/pod.yaml: |
      {{- $has := .Capabilities.APIVersions }}
      {{- if and ($has.Has "policy/v1/PodDisruptionBudget") ($has.Has "a.example/v1") ($has.Has "b.example/v1/B") ($has.Has "c.example/v1/C") }}
      {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: "a:latest"}]}}
      {{- end }}
    a.yaml: "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.a.example}, spec: {group: a.example, scope: Cluster, names: {kind: A, plural: as}, versions: [{name: v1, served: true, storage: true}]}}\n"
    other/Chart.yaml: *chart
    other/crds/b.yaml: "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: bs.b.example}, spec: {group: b.example, scope: Cluster, names: {kind: B, plural: bs}, versions: [{name: v1, served: true, storage: true}]}}\n"
    stored.yaml: "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: cs.c.example}, spec: {group: c.example, scope: Cluster, names: {kind: C, plural: cs}, versions: [{name: v1, served: true, storage: true}]}}\n"
  run: check -p p.yaml c other a.yaml --inventory stored.yaml
  exit: [1]
  mentions: ["a:latest"]
- name: the-old-violation-of-another-root
  files:
    p.yaml: [*tags, *tagsRule]
    old/lab/all.yaml: *latest
    old/lab/kustomization.yaml: *all
    new/prod/all.yaml: *latest
    new/prod/kustomization.yaml: *all
  run: check -p p.yaml new --old old --new-violations-only
  exit: [1]
  mentions: ["in new/prod:"]
- name: a-list-that-calls-itself-a-kustomization
  files:
    p.yaml: [*tags, *tagsRule]
    d/till.yaml: *good
    d/list.yaml: "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: List, items: [{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: 'a:latest'}]}}]}\n"
  run: check -p p.yaml d
  exit: [1]
  mentions: ["a:latest"]
- name: kustomize-drops-local-configuration
  files:
    p.yaml: [*tags, *tagsRule]
    d/all.yaml: [*good, "{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {config.kubernetes.io/local-config: 'true'}}, spec: {containers: [{name: a, image: 'a:latest'}]}}\n"]
    d/kustomization.yaml: *all
  run: check -p p.yaml d
  exit: [0]
  mentions: ["1 allowed"]
- name: a-listed-file-outside-the-repository-is-not-shown
  files:
    private.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {pin: hush}}\n"
    repo/.git/HEAD: ""
    repo/kustomization.yaml: "resources: [../private.yaml]\n"
  in: repo
  run: check . -o yaml
  exit: [2]
  mentions: [cannot build the kustomization]
  lacks: [hush]
- name: the-git-folder-is-not-shown
  files:
    .git/config: "token = hush\n"
    kustomization.yaml: "configMapGenerator: [{name: a, files: [.git/config]}]\n"
  run: check . -o yaml
  exit: [2]
  mentions: [it uses a file in .git]
  lacks: [hush]
- name: a-setting-given-twice
  files: {.portcullis.yaml: "policies: [p.yaml]\npolicies: [q.yaml]\n", till.yaml: *latest}
  run: check
  exit: [2]
  mentions: [".portcullis.yaml:2:1", "\"policies\" is given twice"]
- name: policies-that-are-commented-out
  files: {.portcullis.yaml: "policies:\n# - p.yaml\n", till.yaml: *latest}
  run: check
  exit: [2]
  mentions: ["`policies` lists no path"]

# A Namespace that is bare, or not given.
- name: a-bare-namespace-keeps-its-stored-labels
  files:
    p.yaml: [*tags, *prodRule]
    stored.yaml: *prod
    all.yaml: ["{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n", *latest]
  run: check -p p.yaml all.yaml --inventory stored.yaml
  exit: [1]
  mentions: ["till:latest", "all.yaml with the stored labels"]
- name: an-old-manifest-does-not-erase-stored-labels
  files:
    p.yaml: [*tags, *prodRule]
    stored.yaml: *prod
    old.yaml: &bare "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n"
    all.yaml: [*bare, *latest]
  run: check -p p.yaml all.yaml --inventory stored.yaml --old old.yaml
  exit: [1]
  mentions: ["till:latest"]
- name: a-namespace-among-the-policies-does-not-erase-stored-labels
  files: {p.yaml: [*tags, *prodRule, *bare], stored.yaml: *prod, all.yaml: *latest}
  run: check -p p.yaml all.yaml --inventory stored.yaml
  exit: [1]
  mentions: ["till:latest"]
- name: another-roots-namespace-does-not-erase-stored-labels
  files:
    p.yaml: [*tags, *prodRule]
    stored.yaml: *prod
    d/lab/all.yaml: *lab
    d/lab/kustomization.yaml: *all
    d/prod/all.yaml: *latest
    d/prod/kustomization.yaml: *all
  run: check -p p.yaml d --inventory stored.yaml
  exit: [1]
  mentions: ["in d/prod:"]
- name: a-bare-namespace-keeps-its-pod-security
  files:
    stored.yaml: "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}\n"
    all.yaml: ["{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n", *latest]
  run: check all.yaml --inventory stored.yaml
  exit: [1]
  mentions: [privileged]
- name: a-namespace-loses-the-label-that-kubectl-gave-it
  files:
    p.yaml: [*tags, *prodRule]
    stored.yaml: |
      apiVersion: v1
      kind: Namespace
      metadata:
        name: shop
        labels: {env: prod}
        annotations:
          kubectl.kubernetes.io/last-applied-configuration: '{"metadata": {"name": "shop", "labels": {"env": "prod"}}}'
    all.yaml: ["{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n", *latest]
  run: check -p p.yaml all.yaml --inventory stored.yaml
  exit: [0]
- name: guessed-namespace-in-rego
  files:
    p.yaml:
    - |
      {apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, metadata: {name: closed},
       spec: {crd: {spec: {names: {kind: Closed}}}, targets: [{target: admission.k8s.gatekeeper.sh, rego:
         "package closed\nviolation[{\"msg\": \"no\"}] { input.review.namespaceObject.metadata.labels.env == \"prod\" }"}]}}
    - *constraint
    till.yaml: *latest
  run: check -p p.yaml till.yaml
  exit: [2]
  mentions: ["the Namespace \"shop\" is not given"]
- name: guessed-namespace-in-the-inventory-of-rego
  files: &namespaceInRego
    p.yaml:
    - |
      {apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, metadata: {name: closed},
       spec: {crd: {spec: {names: {kind: Closed}}}, targets: [{target: admission.k8s.gatekeeper.sh, rego:
         "package closed\nviolation[{\"msg\": \"no\"}] { data.inventory.cluster.v1.Namespace[input.review.namespace].metadata.labels.env == \"prod\" }"}]}}
    - *constraint
    till.yaml: *latest
    lab.yaml: *lab
    other.yaml: "{apiVersion: v1, kind: Namespace, metadata: {name: other}}\n"
  run: check -p p.yaml till.yaml
  exit: [2]
  mentions: ["the Namespace \"shop\" is not given"]
- name: another-namespace-in-the-inventory-of-rego
  files: *namespaceInRego
  run: check -p p.yaml till.yaml other.yaml
  exit: [2]
  mentions: ["the Namespace \"shop\" is not given"]
- name: its-own-namespace-in-the-inventory-of-rego
  files: *namespaceInRego
  run: check -p p.yaml till.yaml lab.yaml
  exit: [0]
- name: guessed-namespace-before-a-mutation
  files:
    p.yaml:
    - *tags
    - *tagsRule
    - |
      apiVersion: mutations.gatekeeper.sh/v1alpha1
      kind: AssignImage
      metadata: {name: newest}
      spec:
        applyTo: [{groups: [""], versions: [v1], kinds: [Pod]}]
        match: {namespaceSelector: {matchLabels: {env: lab}}}
        location: "spec.containers[name:*].image"
        parameters: {assignTag: ":latest"}
    till.yaml: "{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: 'a:1'}]}}\n"
  run: check -p p.yaml till.yaml
  exit: [2]
  mentions: ["whether the rule \"tags\" denies"]
- name: guessed-namespace-before-a-repair
  files:
    p.yaml:
    - *tags
    - *tagsRule
    - |
      apiVersion: mutations.gatekeeper.sh/v1alpha1
      kind: AssignImage
      metadata: {name: pinned}
      spec:
        applyTo: [{groups: [""], versions: [v1], kinds: [Pod]}]
        match: {namespaceSelector: {matchExpressions: [{key: env, operator: DoesNotExist}]}}
        location: "spec.containers[name:*].image"
        parameters: {assignTag: ":1"}
    till.yaml: *latest
  run: check -p p.yaml till.yaml
  exit: [2]
  mentions: ["whether the rule \"tags\" denies"]
- name: flux-forces-what-it-is-told-to
  files:
    new/.git/HEAD: ""
    new/clusters/app.yaml: "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: app}, spec: {path: ./app, force: true}}\n"
    new/app/job.yaml: "{apiVersion: batch/v1, kind: Job, metadata: {name: forced}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:2'}]}}}}\n"
    new/other/job.yaml: "{apiVersion: batch/v1, kind: Job, metadata: {name: kept}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:2'}]}}}}\n"
    new/other/wider.yaml: "{apiVersion: batch/v1, kind: Job, metadata: {name: wider}, spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:1'}]}}}}\n"
    old.yaml: |
      {apiVersion: batch/v1, kind: Job, metadata: {name: forced}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:1'}]}}}}
      ---
      {apiVersion: batch/v1, kind: Job, metadata: {name: kept}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:1'}]}}}}
      ---
      {apiVersion: batch/v1, kind: Job, metadata: {name: wider}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:1'}]}}}}
  run: check new --inventory old.yaml
  exit: [1]
  mentions: ["Job default/kept", "is immutable", "1 denied"]
- name: flux-variables-in-keys-and-secrets-only-warn
  files:
    d/secret.yaml: '{apiVersion: v1, kind: Secret, metadata: {name: s}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "${DOCKER}"}}'
    d/settings.yaml: '{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {"${DOMAIN}/x": a}}, data: {"${APP}.conf": x}}'
    d/kubeconfig.yaml: "{apiVersion: v1, kind: Config, clusters: []}\n"
  run: check d
  exit: [0]
  mentions: ["must hold a JSON object", "no Kubernetes objects (1)"]
- name: a-group-without-its-dots-is-no-tools
  files: {d/till.yaml: *good, d/certificate.yaml: "{apiVersion: certmanager/v1, kind: Certificate, metadata: {name: c}}\n"}
  run: check d
  exit: [1]
  mentions: ["does not serve kind \"Certificate\""]
