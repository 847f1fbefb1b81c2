apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: starter}
spec:
  rules:
  - name: data
    match: &teams {any: [{resources: {kinds: [Namespace], names: [team-*]}}]}
    generate:
      synchronize: true
      apiVersion: v1
      kind: Secret
      name: login
      namespace: "{{ request.object.metadata.name }}"
      data:
        stringData: {user: "{{ request.object.metadata.name }}", password: "{{ random('[a-z]{20}') }}"}
  - name: clone
    match: *teams
    generate:
      synchronize: true
      apiVersion: v1
      kind: Secret
      name: registry
      namespace: "{{ request.object.metadata.name }}"
      clone: {namespace: vault, name: registry}
  - name: list
    match: *teams
    generate:
      synchronize: true
      namespace: "{{ request.object.metadata.name }}"
      cloneList: {namespace: vault, kinds: [v1/ConfigMap], selector: {matchLabels: {shared: "yes"}}}
  - name: word
    match: {any: [{resources: {kinds: [ConfigMap], names: [wants-word]}}]}
    context: [{name: secret, apiCall: {urlPath: /api/v1/namespaces/vault/secrets/registry}}]
    generate: {apiVersion: v1, kind: ConfigMap, name: word, namespace: vault, data: {data: {word: "{{ secret.data.word }}"}}}
---
# Each run appends, and the first rule's target is its trigger.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: tally}
spec:
  rules:
  - name: itself
    match: {any: [{resources: {kinds: [ConfigMap], names: [tally]}}]}
    mutate:
      targets: [{apiVersion: v1, kind: ConfigMap, namespace: vault, name: tally}]
      patchStrategicMerge: {data: {runs: "{{ target.data.runs }}x"}}
  - name: teams
    match: {any: [{resources: {kinds: [Namespace], names: [team-*]}}]}
    mutate:
      targets: [{apiVersion: v1, kind: ConfigMap, namespace: vault, name: teams}]
      patchStrategicMerge: {data: {runs: "{{ target.data.runs }}x"}}
---
apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata: {name: accounts}
spec:
  evaluation: {synchronize: {enabled: true}}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]
  matchConditions: [{name: asks, expression: "object.metadata.name == 'wants-account'"}]
  generate:
  - expression: >-
      generator.Apply(object.data.place, [{'apiVersion': dyn('v1'), 'kind': dyn('ServiceAccount'),
        'metadata': dyn({'name': 'robot', 'labels': dyn({'job': object.data.job})})}])
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: own, namespace: vault}
spec:
  rules:
  - name: own
    match: {any: [{resources: {kinds: [ConfigMap], names: [wants-account]}}]}
    generate: {apiVersion: v1, kind: Secret, name: by-team, namespace: vault, data: {stringData: {a: b}}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: on-delete}
spec:
  rules:
  - name: note
    match: {any: [{resources: {kinds: [ConfigMap], operations: [DELETE]}}]}
    generate: {apiVersion: v1, kind: Secret, name: note, namespace: vault, data: {stringData: {a: b}}}
