# Acceptance cases for Kyverno's ValidatingPolicy, MutatingPolicy and their PolicyExceptions.
# The expectations follow the source of Kyverno 1.19.
---
name: kyverno-cel-denies-by-default-and-stops-at-the-first-failure
policies:
- apiVersion: policies.kyverno.io/v1alpha1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    validations: [{expression: 'false', messageExpression: "'no ' + object.metadata.name"}, {expression: 'false'}]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, violations: 1, mentions: ['Policy rule failed: no web']}
---
name: kyverno-cel-warn-admits
policies:
- apiVersion: policies.kyverno.io/v1beta1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    validationActions: [Warn, Audit]
    validations: [{expression: 'false'}]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, warns: true, mentions: [CEL expression validation failed at index 0]}
---
name: kyverno-cel-error-in-a-validation-denies-under-ignore
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    failurePolicy: Ignore
    validations: [{expression: object.nothing == 1}]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: ['Policy rule error: error: no such key: nothing']}
---
name: kyverno-cel-error-in-a-condition-skips-under-ignore
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    failurePolicy: Ignore
    matchConditions: [{name: a, expression: object.nothing == 1}]
    validations: [{expression: 'false', message: closed}]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-cel-error-in-a-condition-denies
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    matchConditions: [{name: a, expression: object.nothing == 1}]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: ['failed to load context: no such key: nothing']}
---
name: kyverno-cel-autogen-names-the-field-in-the-template
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    validations: [{expression: "object.spec.containers.all(c, !c.image.endsWith(':latest') || c.image in exceptions.allowedImages)", message: pin it}]
object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: web, namespace: shop}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: 'app:latest'}]}}}}}}
expect: {allowed: false, mentions: ['spec.jobTemplate.spec.template.spec.containers[0].image: Policy rule failed: pin it']}
---
name: kyverno-cel-autogen-keeps-the-namespace
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    validations: [{expression: "object.metadata.namespace != 'shop' || object.metadata.labels.app != 'web'", message: not here}]
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:latest'}]}}}}
expect: {allowed: false, mentions: [not here]}
---
name: kyverno-cel-autogen-is-off-with-an-object-selector
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}], objectSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]}}
    validations: [{expression: 'false', message: closed}]
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:latest'}]}}}}
expect: {allowed: true, violations: 0}
---
name: kyverno-cel-namespaced-policy-judges-its-namespace
policies:
- apiVersion: policies.kyverno.io/v1
  kind: NamespacedValidatingPolicy
  metadata: {name: rule, namespace: shop}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    validations: [{expression: 'false', message: closed}]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-cel-namespaced-policy-judges-no-other
policies:
- apiVersion: policies.kyverno.io/v1
  kind: NamespacedValidatingPolicy
  metadata: {name: rule, namespace: bank}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    validations: [{expression: 'false', message: closed}]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-cel-exception-exempts
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    validations: [{expression: "object.spec.containers.all(c, !c.image.endsWith(':latest') || c.image in exceptions.allowedImages)", message: pin it}]
- {apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: web, namespace: waivers}, spec: {policyRefs: [{kind: ValidatingPolicy, name: rule}], matchConditions: [{name: a, expression: object.metadata.name == 'web'}]}}
flags: [--kyverno-exception-namespace, waivers]
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:latest'}]}}}}
expect: {allowed: true, violations: 0}
---
name: kyverno-cel-exception-for-others-exempts-nothing
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    validations: [{expression: "object.spec.containers.all(c, !c.image.endsWith(':latest') || c.image in exceptions.allowedImages)", message: pin it}]
- {apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: web, namespace: waivers}, spec: {policyRefs: [{kind: ValidatingPolicy, name: rule}], matchConditions: [{name: a, expression: object.metadata.name == 'db'}]}}
flags: [--kyverno-exception-namespace, waivers]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [pin it]}
---
name: kyverno-cel-exception-expires
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    validations: [{expression: "object.spec.containers.all(c, !c.image.endsWith(':latest') || c.image in exceptions.allowedImages)", message: pin it}]
- {apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: web, namespace: waivers}, spec: {policyRefs: [{kind: ValidatingPolicy, name: rule}], expiresAt: '2020-01-01T00:00:00Z'}}
flags: [--kyverno-exception-namespace, waivers]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [pin it]}
---
name: kyverno-cel-exception-hands-over-its-images
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    validations: [{expression: "object.spec.containers.all(c, !c.image.endsWith(':latest') || c.image in exceptions.allowedImages)", message: pin it}]
- {apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: web, namespace: waivers}, spec: {policyRefs: [{kind: ValidatingPolicy, name: rule}], images: ['app:latest']}}
flags: [--kyverno-exception-namespace, waivers]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, violations: 0}
---
name: kyverno-cel-exception-with-values-does-not-exempt
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    validations: [{expression: "object.spec.containers.all(c, !c.image.endsWith(':latest') || c.image in exceptions.allowedImages)", message: pin it}]
- {apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: web, namespace: waivers}, spec: {policyRefs: [{kind: ValidatingPolicy, name: rule}], allowedValues: [a]}}
flags: [--kyverno-exception-namespace, waivers]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: [pin it]}
---
name: kyverno-cel-autogen-moves-an-apply-configuration
policies:
- apiVersion: policies.kyverno.io/v1
  kind: MutatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'first': object.spec.containers[0].name}}}"}}]
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:latest'}]}}}}
expect: {allowed: true, fields: {/spec/template/metadata/labels/first: app}, absent: [/metadata/labels]}
---
name: kyverno-cel-atomic-fields-are-refused
policies:
- apiVersion: policies.kyverno.io/v1
  kind: MutatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'app', args: ['run']}]}}"}}]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: false, mentions: ['Policy rule: failed to evaluate policy: error applying patch', atomic]}
---
name: kyverno-cel-server-side-apply-replaces-atomic-fields
policies:
- apiVersion: policies.kyverno.io/v1
  kind: MutatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    evaluation: {useServerSideApply: true}
    mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'app', args: ['run']}]}}"}}]
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, fields: {/spec/containers/0/args: [run]}}
---
name: kyverno-cel-mutations-see-earlier-edits-and-variables-keep-their-value
policies:
- apiVersion: policies.kyverno.io/v1
  kind: MutatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    variables: [{name: image, expression: 'object.spec.containers[0].image'}]
    matchConditions: [{name: a, expression: variables.image != ''}]
    mutations:
    - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'replace', path: '/spec/containers/0/image', value: 'app:1'}]"}}
    - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/annotations', value: {'was': variables.image, 'is': object.spec.containers[0].image}}]"}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, fields: {/metadata/annotations/was: 'app:latest', /metadata/annotations/is: 'app:1'}}
---
name: kyverno-cel-failed-mutation-under-ignore-changes-nothing
policies:
- apiVersion: policies.kyverno.io/v1
  kind: MutatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
    failurePolicy: Ignore
    mutations:
    - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/labels', value: {'a': 'b'}}]"}}
    - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'remove', path: '/spec/nothing'}]"}}
object: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, warns: true, absent: [/metadata/labels]}
---
name: kyverno-cel-a-generated-name-counts-by-its-prefix
policies:
- apiVersion: policies.kyverno.io/v1
  kind: MutatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods], resourceNames: [web]}]}
    mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'a': 'b'}}}"}}]
object: {apiVersion: v1, kind: Pod, metadata: {generateName: web-, namespace: shop}, spec: {containers: [{name: app, image: 'app:latest'}]}}
expect: {allowed: true, fields: {/metadata/labels/a: b}}
---
name: kyverno-cel-an-absent-object-is-empty
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
    validations: [{expression: "size(oldObject) == 0 && !('data' in oldObject) && request.oldObject == null", message: closed}]
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, data: {token: guess}}
expect: {allowed: true, violations: 0}
---
name: kyverno-cel-differs-an-absent-object-is-null-where-it-is-compared-with-null
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
    validations: [{expression: "oldObject != null || object.data.token == 'right'", message: closed}]
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, data: {token: guess}}
expect: {allowed: false, mentions: [closed]}
---
name: kyverno-cel-differs-an-error-quotes-no-secret
inventory: [{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: bank}, data: {token: c2VjcmV0}}]
policies:
- apiVersion: policies.kyverno.io/v1
  kind: ValidatingPolicy
  metadata: {name: rule}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
    validations: [{expression: "object.data[resource.Get('v1', 'secrets', 'bank', 's').data.token] == 'x'", message: closed}]
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, data: {token: guess}}
expect: {allowed: false, mentions: ['error: the error is withheld']}
