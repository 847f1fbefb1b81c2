# Each is about the objects whose names begin with its own, or that have its name as the label `case`.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: pattern
  annotations: {policies.kyverno.io/severity: high, policies.kyverno.io/category: Images}
spec:
  rules:
  - name: tag
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      failureAction: Enforce
      message: Pin the image.
      pattern: {spec: {containers: [{image: "!*:latest"}]}}
---
apiVersion: kyverno.io/v2beta1
kind: ClusterPolicy
metadata: {name: kinds}
spec:
  validationFailureAction: Enforce
  rules:
  - name: any
    match: {any: [{resources: {kinds: [ConfigMap], names: [any-*]}}]}
    validate:
      message: Name an owner.
      anyPattern: [{data: {team: "?*"}}, {data: {owner: "?*"}}]
  - name: deny
    match: {any: [{resources: {kinds: [ConfigMap], names: [deny-*]}}]}
    validate:
      message: "Not {{ request.object.data.note }}."
      deny: {conditions: {all: [{key: "{{ request.object.data.note }}", operator: NotEquals, value: fine}]}}
  - name: cel
    match: {any: [{resources: {kinds: [ConfigMap], names: [cel-*]}}]}
    validate:
      cel: {expressions: [{expression: size(object.data) < 2, message: One key at most.}]}
  - name: each
    match: {any: [{resources: {kinds: [Pod], names: [each-*]}}]}
    validate:
      message: "{{ element.name }} is no name."
      foreach:
      - list: request.object.spec.containers
        deny: {conditions: {any: [{key: "{{ element.name }}", operator: Equals, value: tmp*}]}}
  - name: baseline
    match: {any: [{resources: {kinds: [Pod], names: [baseline-*]}}]}
    validate: {podSecurity: {level: baseline, version: latest}}
  - name: named
    match: {any: [{resources: {kinds: [Namespace], names: [bank]}}]}
    validate: {failureAction: Audit, message: Name a team., pattern: {metadata: {labels: {team: "?*"}}}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: lookups}
spec:
  validationFailureAction: Enforce
  background: false
  rules:
  - name: map
    match: {any: [{resources: {kinds: [ConfigMap], names: [map-*]}}]}
    context: [{name: settings, configMap: {namespace: bank, name: settings}}]
    validate:
      message: "Only {{ settings.data.colour }}."
      pattern: {data: {colour: "{{ settings.data.colour }}"}}
  - name: count
    match: {any: [{resources: {kinds: [ConfigMap], names: [count-*]}}]}
    context:
    - name: peers
      apiCall:
        urlPath: /api/v1/namespaces/{{ request.namespace }}/serviceaccounts?labelSelector=tier%3D{{ request.object.data.tier }}
        jmesPath: length(items)
    validate:
      message: "There are {{ peers }} already."
      deny: {conditions: {all: [{key: "{{ peers }}", operator: GreaterThan, value: 0}]}}
  - name: absent
    match: {any: [{resources: {kinds: [ConfigMap], names: [absent-*]}}]}
    context:
    - name: account
      apiCall:
        urlPath: /api/v1/namespaces/shop/serviceaccounts/{{ request.object.data.account }}
        jmesPath: metadata.name
        default: none
    validate:
      message: There is no such account.
      deny: {conditions: {all: [{key: "{{ account }}", operator: Equals, value: none}]}}
  - name: review
    match: {any: [{resources: {kinds: [ConfigMap], names: [review-*]}}]}
    context:
    - name: may
      apiCall:
        method: POST
        urlPath: /apis/authorization.k8s.io/v1/subjectaccessreviews
        data:
        - {key: spec, value: {user: "{{ request.object.data.user }}", resourceAttributes: {verb: get, resource: pods, namespace: shop}}}
        jmesPath: status.allowed
    validate:
      message: That user may not.
      deny: {conditions: {all: [{key: "{{ may }}", operator: Equals, value: false}]}}
  - name: entry
    match: {any: [{resources: {kinds: [ConfigMap], names: [entry-*]}}]}
    context: [{name: known, globalReference: {name: namespaces.names}}]
    validate:
      message: There is no such namespace.
      deny: {conditions: {all: [{key: "{{ request.object.data.target }}", operator: AnyNotIn, value: "{{ known }}"}]}}
  - name: roles
    match: {any: [{resources: {kinds: [ConfigMap], names: [roles-*]}, clusterRoles: [pod-reader]}]}
    validate: {message: Not for readers., deny: {}}
  - name: creates
    match: {any: [{resources: {kinds: [ConfigMap], names: [creates-*]}}]}
    context:
    - name: made
      apiCall:
        method: POST
        urlPath: "{{ request.object.data.path }}"
        data: [{key: metadata, value: {name: made}}]
        default: {}
    validate:
      deny: {conditions: {all: [{key: "{{ length(made) }}", operator: LessThan, value: 0}]}}
---
apiVersion: kyverno.io/v2
kind: GlobalContextEntry
metadata: {name: namespaces}
spec:
  kubernetesResource: {version: v1, resource: namespaces}
  projections: [{name: names, jmesPath: "[].metadata.name"}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: patches}
spec:
  rules:
  - name: merge
    match: {any: [{resources: {kinds: [ConfigMap], names: [merge-*]}}]}
    mutate: {patchStrategicMerge: {data: {+(colour): blue, copy: "{{ request.object.data.note }}"}}}
  - name: json
    match: {any: [{resources: {kinds: [ConfigMap], names: [json-*]}}]}
    mutate: {patchesJson6902: "- {op: add, path: /data/place, value: '{{ request.namespace }}'}"}
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: own, namespace: shop}
spec:
  validationFailureAction: Enforce
  rules:
  - name: reads
    match: {any: [{resources: {kinds: [ConfigMap], names: [own-*]}}]}
    context:
    - name: colour
      apiCall: {urlPath: "/api/v1/namespaces/{{ request.object.data.from }}/configmaps/settings", jmesPath: data.colour, default: none}
    validate:
      message: "It is {{ colour }}."
      deny: {conditions: {all: [{key: "{{ colour }}", operator: NotEquals, value: none}]}}
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: counts, namespace: waivers}
spec:
  exceptions: [{policyName: pattern, ruleNames: [tag]}]
  match: {any: [{resources: {kinds: [Pod], names: [waived]}}]}
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: self-made, namespace: shop}
spec:
  exceptions: [{policyName: pattern, ruleNames: [tag]}]
  match: {any: [{resources: {kinds: [Pod], names: [self-waived]}}]}
---
apiVersion: portcullis.dev/v1alpha1
kind: Exception
metadata: {name: ours}
spec:
  rules: [{name: "pattern:tag"}]
  match: {namespaces: [shop], labelSelector: {matchLabels: {case: ours}}}
  reason: The vendor has no other tag.
  expiresAt: "2099-01-01T00:00:00Z"
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: colours}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
    objectSelector: {matchLabels: {case: colours}}
  variables: [{name: settings, expression: "resource.Get('v1', 'configmaps', 'bank', 'settings')"}]
  validations: [{expression: object.data.colour == variables.settings.data.colour, message: Wrong colour.}]
---
apiVersion: policies.kyverno.io/v1alpha1
kind: MutatingPolicy
metadata: {name: stamp}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
    objectSelector: {matchLabels: {case: stamp}}
  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: 'Object{data: {"stamp": "yes"}}'}}]
---
apiVersion: policies.kyverno.io/v1
kind: NamespacedValidatingPolicy
metadata: {name: local, namespace: shop}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
    objectSelector: {matchLabels: {case: local}}
  validations:
  - {expression: "object.data.colour == resource.Get('v1', 'configmaps', 'settings').data.colour", message: Not our colour.}
---
apiVersion: policies.kyverno.io/v1
kind: NamespacedMutatingPolicy
metadata: {name: mark, namespace: shop}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
    objectSelector: {matchLabels: {case: mark}}
  mutations: [{patchType: JSONPatch, jsonPatch: {expression: '[JSONPatch{op: "add", path: "/data/mark", value: "yes"}]'}}]
