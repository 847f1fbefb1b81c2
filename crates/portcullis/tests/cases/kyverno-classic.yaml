# Acceptance cases for Kyverno's ClusterPolicy, Policy and their PolicyExceptions.
# The expectations follow the source of Kyverno 1.19, but for those whose name says that they differ.
---
name: kyverno-classic-pattern-names-its-field
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: ['[p:first] spec.containers[0].image: validation error: Pin the image. rule first failed at path /spec/containers/0/image/']}
---
name: kyverno-classic-audits-by-default
policies:
- apiVersion: kyverno.io/v2beta1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 1, warns: false}
---
name: kyverno-classic-emits-a-warning
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    emitWarning: true
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, warns: true}
---
name: kyverno-classic-without-admission
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    admission: false
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-override-enforces
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureActionOverrides: [{action: Enforce, namespaces: ['sh*']}]
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [Pin the image]}
---
name: kyverno-classic-override-audits
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    validationFailureActionOverrides: [{action: Audit, namespaces: ['sh*']}]
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 1}
---
name: kyverno-classic-rule-overrules-policy
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureActionOverrides: [{action: Audit, namespaces: ['sh*']}]
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {failureAction: Enforce, message: closed, deny: {}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-classic-error-denies
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {deny: {conditions: [{key: '{{ request.object.spec.nothing }}', operator: Equals, value: 1}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: ['Unknown key "nothing" in path']}
---
name: kyverno-classic-error-is-ignored
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    webhookConfiguration: {failurePolicy: Ignore}
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {deny: {conditions: [{key: '{{ request.object.spec.nothing }}', operator: Equals, value: 1}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, warns: true}
---
name: kyverno-classic-error-is-audited-under-an-override
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    validationFailureActionOverrides: [{action: Audit, namespaces: ['sh*']}]
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {deny: {conditions: [{key: '{{ request.object.spec.nothing }}', operator: Equals, value: 1}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 1}
---
name: kyverno-classic-webhook-condition
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    webhookConfiguration: {matchConditions: [{name: a, expression: object.metadata.name != 'web'}]}
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-autogen
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:latest'}]}}}}
expect: {allowed: false, mentions: ['rule autogen-first failed at path /spec/template/spec/containers/0/image/']}
---
name: kyverno-classic-autogen-foreach-in-a-cron-job
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        message: '{{ element.name }} is not pinned'
        foreach: [{list: request.object.spec.initContainers, deny: {}}, {list: request.object.spec.containers, deny: {conditions: {any: [{key: '{{ element.image }}', operator: Equals, value: '*:latest'}]}}}]
object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: web, namespace: shop}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:1'}, {name: b, image: 'b:latest'}]}}}}}}
expect: {allowed: false, mentions: ['[p:autogen-cronjob-first] spec.jobTemplate.spec.template.spec.containers[1].image: validation failure: b is not pinned']}
---
name: kyverno-classic-autogen-none
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p, annotations: {pod-policies.kyverno.io/autogen-controllers: none}}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:latest'}]}}}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-autogen-is-off-beside-a-name
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
    - name: second
      match: {any: [{resources: {kinds: [Secret], names: [a]}}]}
      validate: {message: closed, deny: {}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:latest'}]}}}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-any-pattern
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {anyPattern: [{metadata: {labels: {a: '?*'}}}, {spec: {hostPID: true}}]}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: ['validation error: rule first[0] failed at path /metadata/labels/ rule first[1] failed at path /spec/hostPID/']}
---
name: kyverno-classic-precondition
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
      preconditions: {all: [{key: '{{ request.operation }}', operator: Equals, value: UPDATE}]}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-delete-reads-the-stored-object
operation: DELETE
oldObject: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: '{{ request.object.metadata.name }} stays', deny: {}}
expect: {allowed: false, mentions: [web stays]}
---
name: kyverno-classic-existing-violation
operation: UPDATE
oldObject: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {a: b}}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-existing-violation-forbidden
operation: UPDATE
oldObject: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {allowExistingViolations: false, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {a: b}}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [failed at path]}
---
name: kyverno-classic-differs-a-variable-does-not-make-a-violation-old
operation: UPDATE
oldObject: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {tier: tin}}, spec: {containers: [{name: app, image: 'app:latest'}]}}
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      context: [{name: tier, variable: {jmesPath: request.object.metadata.labels.tier}}]
      validate: {message: closed, deny: {conditions: [{key: '{{ tier }}', operator: Equals, value: gold}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {tier: gold}}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-classic-selector-with-wildcards
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod], selector: {matchLabels: {'app.*': 'w?b'}}}}]}
      validate: {message: closed, deny: {}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {app.name: web}}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-classic-namespace-selector
inventory: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold}}}]
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod], namespaceSelector: {matchLabels: {tier: gold}}}}]}
      validate: {message: closed, deny: {}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-classic-excluded-namespace
inventory: [{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: gold}}}]
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      exclude: {any: [{resources: {namespaceSelector: {matchLabels: {tier: 'g*'}}}}]}
      validate: {message: closed, deny: {}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-excluded-role
inventory: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}, subjects: [{kind: Group, name: ops}]}]
userInfo: {username: one, groups: [ops]}
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    background: false
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      exclude: {any: [{clusterRoles: [admin]}]}
      validate: {message: closed, deny: {}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-other-role
inventory: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}, subjects: [{kind: Group, name: ops}]}]
userInfo: {username: one, groups: [dev]}
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    background: false
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      exclude: {any: [{clusterRoles: [admin]}]}
      validate: {message: closed, deny: {}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-classic-service-account
userInfo: {username: 'system:serviceaccount:ci:builder'}
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    background: false
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}, subjects: [{kind: ServiceAccount, namespace: ci, name: '*'}]}]}
      validate: {message: 'not {{ serviceAccountName }}', deny: {}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [not builder]}
---
name: kyverno-classic-policy-keeps-to-its-namespace
policies:
- apiVersion: kyverno.io/v1
  kind: Policy
  metadata: {name: p, namespace: bank}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-config-map
inventory: [{apiVersion: v1, kind: ConfigMap, metadata: {name: images, namespace: shop}, data: {names: '["db"]'}}]
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      context: [{name: allowed, configMap: {name: images, namespace: shop}}]
      validate: {message: closed, deny: {conditions: {any: [{key: '{{ images.containers.*.name }}', operator: AnyNotIn, value: '{{ allowed.data.names }}'}]}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-classic-cel
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin it, cel: {expressions: [{expression: "object.spec.containers.all(c, !c.image.endsWith(':latest'))"}, {expression: 'false'}]}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:latest'}]}}}}
expect: {allowed: false, violations: 1, mentions: ['spec.template.spec.containers[0].image: Pin it']}
---
name: kyverno-classic-cel-precondition
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      celPreconditions: [{name: any words, expression: 'false'}]
      validate: {cel: {expressions: [{expression: 'false'}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-cel-message-that-does-not-compile
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: closed, cel: {expressions: [{expression: 'false', messageExpression: object.metadata.name}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-classic-cel-parameters
inventory: [{apiVersion: v1, kind: ConfigMap, metadata: {name: gate, namespace: shop}, data: {state: closed}}]
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {cel: {paramKind: {apiVersion: v1, kind: ConfigMap}, paramRef: {name: gate, parameterNotFoundAction: Deny}, expressions: [{expression: 'false', messageExpression: string(params.data.state)}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-classic-pod-security-excluded
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {podSecurity: {level: baseline, version: latest, exclude: [{controlName: Capabilities, images: ['app:*'], restrictedField: 'spec.containers[*].securityContext.capabilities.add', values: [NET_ADMIN]}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:1', securityContext: {capabilities: {add: [NET_ADMIN]}}}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-pod-security
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {podSecurity: {level: baseline, version: latest, exclude: [{controlName: Capabilities, images: ['app:*'], restrictedField: 'spec.containers[*].securityContext.capabilities.add', values: [NET_ADMIN]}]}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:1', securityContext: {capabilities: {add: [NET_ADMIN, SYS_ADMIN]}}}]}}
expect: {allowed: false, mentions: ['It violates PodSecurity "baseline:latest"', 'forbidden values found: SYS_ADMIN']}
---
name: kyverno-classic-exception
flags: [--kyverno-exception-namespace=waivers]
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
- apiVersion: kyverno.io/v2
  kind: PolicyException
  metadata: {name: spare, namespace: waivers}
  spec:
    exceptions: [{policyName: p, ruleNames: ['*first']}]
    match: {any: [{resources: {namespaces: [shop]}}]}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:latest'}]}}}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-exception-condition
flags: [--kyverno-exception-namespace=waivers]
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
- apiVersion: kyverno.io/v2
  kind: PolicyException
  metadata: {name: spare, namespace: waivers}
  spec:
    exceptions: [{policyName: p, ruleNames: ['*first']}]
    match: {any: [{resources: {namespaces: [shop]}}]}
    conditions: {all: [{key: '{{ request.object.nothing }}', operator: NotEquals, value: a}]}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [Pin the image]}
---
name: kyverno-classic-differs-an-exception-keeps-to-its-operations
flags: [--kyverno-exception-namespace=waivers]
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: Pin the image, pattern: {spec: {containers: [{image: '!*:latest'}]}}}
- apiVersion: kyverno.io/v2
  kind: PolicyException
  metadata: {name: spare, namespace: waivers}
  spec:
    exceptions: [{policyName: p, ruleNames: ['*first']}]
    match: {any: [{resources: {namespaces: [shop], operations: [UPDATE]}}]}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [Pin the image]}
---
name: kyverno-classic-exception-lifts-a-control
flags: [--kyverno-exception-namespace=waivers]
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {podSecurity: {level: baseline}}
- apiVersion: kyverno.io/v2
  kind: PolicyException
  metadata: {name: spare, namespace: waivers}
  spec:
    exceptions: [{policyName: p, ruleNames: ['*first']}]
    match: {any: [{resources: {kinds: [Pod]}}]}
    podSecurity: [{controlName: Capabilities, images: ['app:*'], restrictedField: 'spec.containers[*].securityContext.capabilities.add', values: [NET_ADMIN]}]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:1', securityContext: {capabilities: {add: [NET_ADMIN]}}}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-exception-lifts-no-other
flags: [--kyverno-exception-namespace=waivers]
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {podSecurity: {level: baseline}}
- apiVersion: kyverno.io/v2
  kind: PolicyException
  metadata: {name: spare, namespace: waivers}
  spec:
    exceptions: [{policyName: p, ruleNames: ['*first']}]
    match: {any: [{resources: {kinds: [Pod]}}]}
    podSecurity: [{controlName: Capabilities, images: ['app:*'], restrictedField: 'spec.containers[*].securityContext.capabilities.add', values: [NET_ADMIN]}]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:1', securityContext: {capabilities: {add: [SYS_ADMIN]}}}]}}
expect: {allowed: false, mentions: [SYS_ADMIN]}
---
name: kyverno-classic-one-validation
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    applyRules: One
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {pattern: {metadata: {name: web}}}
    - name: second
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: closed, deny: {}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-one-validation-after-a-skip
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    applyRules: One
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {pattern: {metadata: {(name): db}}}
    - name: second
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {message: closed, deny: {}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-classic-one-mutation
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    applyRules: One
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate: {patchStrategicMerge: {metadata: {labels: {a: x}}}}
    - name: second
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate: {patchStrategicMerge: {metadata: {labels: {b: x}}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, fields: {/metadata/labels/a: x}, absent: [/metadata/labels/b]}
---
name: kyverno-classic-mutations-see-each-other
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate: {patchStrategicMerge: {metadata: {labels: {a: x}}}}
    - name: second
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate: {patchStrategicMerge: {metadata: {labels: {b: '{{ request.object.metadata.labels.a }}y'}}}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, fields: {/metadata/labels/b: xy}}
---
name: kyverno-classic-mutate-foreach-keeps-the-order
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate: {foreach: [{list: request.object.spec.containers, patchStrategicMerge: {spec: {containers: [{name: '{{ element.name }}', image: 'mirror.example/{{ element.image }}'}]}}}]}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}, {name: b, image: b}]}}}}
expect: {allowed: true, fields: {/spec/template/spec/containers/0/image: mirror.example/a, /spec/template/spec/containers/1/name: b}}
---
name: kyverno-classic-json-patch
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchesJson6902: |
          - op: add
            path: /metadata/labels/owner
            value: {{ request.object.metadata.annotations.owner }}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, annotations: {owner: sales}}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, fields: {/metadata/labels/owner: sales}}
---
name: kyverno-classic-json-patch-from-a-variable
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate: {patchesJson6902: "{{ to_string([{op: 'add', path: '/metadata/labels/a', value: 'x'}]) }}"}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, fields: {/metadata/labels/a: x}}
---
name: kyverno-classic-differs-a-value-adds-no-operations
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchesJson6902: |
          - op: add
            path: /metadata/labels/owner
            value: {{ request.object.metadata.annotations.owner }}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, annotations: {owner: "a\n- {op: add, path: /spec/hostPID, value: true}"}}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [changes the operations of the patch]}
---
name: kyverno-classic-one-audit-does-not-stop-an-enforced-rule
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    applyRules: One
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {failureAction: Audit, pattern: {metadata: {name: web}}}
    - name: second
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate: {failureAction: Enforce, message: closed, deny: {}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: app}]}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-classic-a-change-is-no-old-violation
operation: UPDATE
oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, data: {owner: a}}
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [ConfigMap]}}]}
      context: [{name: was, variable: {jmesPath: request.oldObject.data.owner, default: none}}]
      validate: {message: closed, deny: {conditions: [{key: '{{ request.object.data.owner }}', operator: NotEquals, value: '{{ was }}'}]}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, data: {owner: b}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-classic-an-old-violation-with-the-old-object-in-the-context
operation: UPDATE
oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, data: {owner: a}}
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [ConfigMap]}}]}
      context: [{name: owner, variable: {jmesPath: request.object.data.owner || request.oldObject.data.owner}}]
      validate: {deny: {conditions: [{key: '{{ owner }}', operator: Equals, value: a}]}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, data: {owner: a, more: x}}
expect: {allowed: true, violations: 0}
---
name: kyverno-classic-differs-a-malformed-image-hides-no-other
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        foreach:
        - list: request.object.spec.containers
          preconditions: [{key: '{{ images.containers.{{ element.name }}.registry }}', operator: NotEquals, value: registry.example}]
          deny: {}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: app}, {name: decoy, image: 'A!'}]}}
expect: {allowed: false, mentions: [the rule reached no verdict, 'A!']}
---
name: kyverno-classic-differs-an-error-quotes-no-secret
inventory: [{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: bank}, data: {token: c2VjcmV0}}]
policies:
- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: p}
  spec:
    validationFailureAction: Enforce
    rules:
    - name: first
      match: {any: [{resources: {kinds: [ConfigMap]}}]}
      context: [{name: secret, apiCall: {urlPath: /api/v1/namespaces/bank/secrets/s}}]
      validate: {deny: {conditions: [{key: '{{ to_upper(secret.data) }}', operator: Equals, value: x}]}}
    - name: second
      match: {any: [{resources: {kinds: [ConfigMap]}}]}
      context: [{name: secret, apiCall: {urlPath: /api/v1/namespaces/bank/secrets/s}}]
      validate: {anyPattern: [{^(absent): [{a: b}], data: {token: '{{ secret.data.token }}'}}]}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, data: {token: guess}}
expect: {allowed: false, mentions: ['no verdict: the error is withheld', 'rule second[0] failed: the error is withheld']}
