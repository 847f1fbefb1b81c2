# Each is the `spec` of an Application, under a rule that trusts only registry.example. `says` is every line
# that the sender gets. With `before`, it is an update of that.
- spec:
    components:
    - {name: web, type: server, properties: {image: registry.example/web, ports: [{number: 80}]}}
  says: []
- spec:
    components:
    - {name: web, type: server, properties: {image: evil.example/web}}
  says:
  - >-
    [registries] spec.components[0].properties.image: Deployment shop/web of component web:
    spec.template.spec.containers[0].image: image "evil.example/web" is not from a trusted registry; use one from
    registry.example
- spec:
    components:
    - name: web
      type: server
      properties: {image: registry.example/web}
      traits:
      - {type: copies, properties: {count: 3}}
      - {type: helper, properties: {name: log, image: evil.example/log}}
  says:
  - >-
    [registries] spec.components[0].traits[1].properties.image: Deployment shop/web of component web:
    spec.template.spec.containers[1].image: image "evil.example/log" is not from a trusted registry; use one from
    registry.example
- spec:
    components:
    - name: web
      type: server
      properties: {image: 7, copies: 12, pull: Sometimes, ports: [{number: "80"}]}
  says:
  - >-
    [kubevela-properties] spec.components[0].properties.copies: fits none of the choices: conflicting values 1 and
    12; invalid value 12 (out of bound <10) (template server, line 5)
  - >-
    [kubevela-properties] spec.components[0].properties.image: conflicting values string and 7 (mismatched types
    string and int) (template server, line 4)
  - >-
    [kubevela-properties] spec.components[0].properties.ports[0].number: conflicting values "80" and int (mismatched
    types string and int) (template server, line 9)
  - >-
    [kubevela-properties] spec.components[0].properties.pull: fits none of the choices: conflicting values "Always"
    and "Sometimes"; conflicting values "Never" and "Sometimes" (template server, line 6)
- spec:
    components:
    - {name: web, type: server, properties: {imgae: registry.example/web, ports: [{nmber: 80}]}}
  says:
  - >-
    [kubevela-properties] spec.components[0].properties.image: must be set (template server, line 4)
  - >-
    [kubevela-properties] spec.components[0].properties.ports[0].number: must be set (template server, line 9)
  - >-
    Warning: [kubevela-properties] spec.components[0].properties.imgae: server has no such parameter; did you mean
    "image"?
  - >-
    Warning: [kubevela-properties] spec.components[0].properties.ports[0].nmber: server has no such parameter; did
    you mean "number"?
- spec:
    components:
    - name: web
      type: server
      properties: {image: registry.example/web, copies: 2}
      traits: [{type: copies, properties: {count: 3}}]
    - name: db
      type: server
      properties: {image: registry.example/db}
      traits: [{type: helper, properties: {name: root, image: registry.example/log}}]
  says:
  - >-
    [kubevela-properties] spec.components[0].traits[0]: spec.replicas: conflicting values 2 and 3 (template copies)
  - >-
    [kubevela-properties] spec.components[1].traits[0]: no helper may be called root (template helper)
- spec:
    components:
    - {name: web, type: server, properties: {image: registry.example/web}}
    policies:
    - {name: live, type: override, properties: {components: [{name: "w*", properties: {image: evil.example/web}}]}}
    - {name: there, type: topology, properties: {clusters: [west], namespace: live}}
  says:
  - >-
    [registries] spec.policies[0].properties.components[0].properties.image: Deployment live/web of component web
    (overridden by live): spec.template.spec.containers[0].image: image "evil.example/web" is not from a trusted
    registry; use one from registry.example
  - >-
    Warning: [kubevela-render] spec.policies[1]: its clusters are not applied, so rules judge the objects as in this
    one
- spec:
    components:
    - {name: web, type: server}
    policies:
    - {name: unused, type: override, properties: {components: [{properties: {image: evil.example/web}}]}}
    - {name: live, type: override, properties: {components: [{properties: {image: registry.example/web}}]}}
    workflow:
      steps: [{name: go, type: deploy, properties: {policies: [live]}}]
  says: []
- spec:
    components: []
    policies: [{name: extra, type: companion, properties: {image: evil.example/extra}}]
    workflow:
      steps:
      - {name: migrate, type: run-pod, properties: {image: evil.example/migrate}}
      - {name: go, type: deploy, properties: {policies: 3}}
      - {name: again, type: clone}
  says:
  - >-
    [kubevela-application] spec.workflow.steps[1].properties.policies: must be a list, not an integer
  - >-
    [kubevela-properties] spec.workflow.steps[1].properties.policies: conflicting values [...string] and 3
    (mismatched types list and int) (template deploy, line 3)
  - >-
    [registries] spec.policies[0].properties.image: Pod shop/extra of policy extra: spec.containers[0].image: image
    "evil.example/extra" is not from a trusted registry; use one from registry.example
  - >-
    [registries] spec.workflow.steps[0].properties.image: Pod default/migrate of step migrate:
    spec.containers[0].image: image "evil.example/migrate" is not from a trusted registry; use one from
    registry.example
  - >-
    [kubevela-unrendered] spec.workflow.steps[2]: step again is not rendered: it calls #Apply of "vela/kube", which
    is never run (template clone, line 5); rules cannot judge what it deploys
- spec:
    components:
    - {name: page, type: download, properties: {url: "https://shop.example"}}
    - {name: blank, type: download}
    - {name: web, type: server, inputs: [{from: built, parameterKey: image}]}
  says:
  - >-
    [kubevela-properties] spec.components[1].properties.url: must be set (template download, line 3)
  - >-
    [kubevela-unrendered] spec.components[0]: component page is not rendered: it imports "vela/http", which is never
    run (template download, line 1); rules cannot judge what it deploys
  - >-
    [kubevela-unrendered] spec.components[1]: component blank is not rendered: it imports "vela/http", which is
    never run (template download, line 1); rules cannot judge what it deploys
  - >-
    [kubevela-unrendered] spec.components[2].inputs: component web is not rendered: it gets properties while the
    workflow runs; rules cannot judge what it deploys
- before:
    components:
    - {name: web, type: server, properties: {image: registry.example/web, disk: 1Gi}}
  spec:
    components:
    - {name: web, type: server, properties: {image: registry.example/web, disk: 2Gi}}
  says:
  - >-
    [kubevela-properties] spec.components[0].properties.disk: is immutable, and has to stay "1Gi"; the annotation
    app.oam.dev/force-param-mutations: "true" waives this
- before:
    components:
    - {name: web, type: server, properties: {image: evil.example/web}}
  spec:
    components:
    - {name: web, type: server, properties: {image: evil.example/web, copies: 2}}
  says:
  - >-
    Warning: [registries] spec.components[0].properties.image: Deployment shop/web of component web:
    spec.template.spec.containers[0].image: image "evil.example/web" is not from a trusted registry; use one from
    registry.example
- spec:
    components:
    - {name: web, type: server, properties: {image: registry.example/web}}
    policies:
    - {name: live, type: override, properties: {components: [{Properties: {image: evil.example/web}}]}}
  says:
  - >-
    [kubevela-unrendered] spec.policies[0].properties.components[0].Properties: a key in another letter case is not
    applied; rules cannot judge what it deploys
- spec:
    components:
    - {name: web, type: server, properties: {image: registry.example/web}}
    workflow:
      steps:
      - name: go
        type: builtin-apply-component
        properties: {component: web, value: {name: web, type: server, properties: {image: evil.example/web}}}
  says:
  - >-
    [kubevela-unrendered] spec.workflow.steps[0]: the component in its `value` is not rendered; rules cannot judge
    what it deploys
- spec:
    components:
    - {name: web, type: server, properties: {image: evil.example/web}}
    policies:
    - {name: live, type: override, properties: {components: [{properties: {image: registry.example/web}}]}}
    - {name: live, type: debug}
  says:
  - >-
    [kubevela-unrendered] spec.policies[0]: KubeVela applies a later policy of the same name in its place; rules
    cannot judge what it deploys
