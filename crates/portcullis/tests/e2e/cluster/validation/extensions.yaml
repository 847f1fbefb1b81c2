apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: barns.farm.example}
spec:
  group: farm.example
  scope: Namespaced
  names: {kind: Barn, listKind: BarnList, plural: barns, singular: barn, shortNames: [bn], categories: [farm]}
  conversion: {strategy: None}
  versions:
    - name: v1beta1
      served: true
      storage: false
      deprecated: true
      deprecationWarning: use v1
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    - name: v1
      served: true
      storage: true
      subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .status.selector}}
      additionalPrinterColumns: [{name: Size, type: integer, format: int32, jsonPath: .spec.size, priority: 1}]
      selectableFields: [{jsonPath: .spec.colour}]
      schema:
        openAPIV3Schema:
          type: object
          description: A barn.
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object, properties: {name: {type: string, maxLength: 20}}}
            status: {type: object, properties: {size: {type: integer}, selector: {type: string}}}
            spec:
              type: object
              oneOf: [{required: [size]}, {properties: {colour: {minLength: 1}}}]
              x-kubernetes-validations:
                - {rule: self.size <= self.limit, message: too big, reason: FieldValueForbidden, fieldPath: .size}
                - {rule: "!has(self.built) || self.built > timestamp('1900-01-01T00:00:00Z')", messageExpression: "'too old: ' + self.colour"}
              properties:
                size: {type: integer, format: int32, minimum: 1, maximum: 10, default: 2}
                limit: {type: integer, x-kubernetes-validations: [{rule: "self >= oldSelf.orValue(0)", optionalOldSelf: true}]}
                colour: {type: string, enum: [red, green], maxLength: 10, default: red, x-kubernetes-validations: [{rule: self == oldSelf}]}
                code: {type: string, pattern: "^[a-z]+$", nullable: true}
                built: {type: string, format: date-time}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                labels: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: granular}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set, uniqueItems: false}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                stalls:
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, width: {type: number}}}
---
# Its webhook is never called: a CRD with one is only ever sent as a dry run.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: silos.farm.k8s.io
  annotations: {api-approved.kubernetes.io: "https://review.example/1"}
spec:
  group: farm.k8s.io
  scope: Cluster
  names: {kind: Silo, plural: silos}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: shop, name: convert, path: /convert, port: 443}}}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: barns}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {matchLabels: {team: farm}}
    objectSelector: {matchExpressions: [{key: old, operator: DoesNotExist}]}
    resourceRules: [{apiGroups: [farm.example], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [barns, barns/status], scope: Namespaced}]
    excludeResourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"], resourceNames: [old]}]
  matchConditions: [{name: example.com/people, expression: "!request.userInfo.username.startsWith('system:')"}]
  variables: [{name: size, expression: object.spec.size}, {name: most, expression: int(params.data.most)}]
  validations:
    - {expression: variables.size <= variables.most, message: too big, reason: Forbidden}
    - {expression: "authorizer.path('/barns').check('get').allowed()", messageExpression: "'not in ' + namespaceObject.metadata.name"}
  auditAnnotations: [{key: size, valueExpression: string(variables.size)}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: barns}
spec:
  policyName: barns
  validationActions: [Deny, Audit]
  paramRef: {name: barns, namespace: shop, parameterNotFoundAction: Deny}
  matchResources: {resourceRules: [{apiGroups: [farm.example], apiVersions: [v1], operations: [CREATE], resources: [barns]}]}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: barns}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  matchConstraints: {resourceRules: [{apiGroups: [farm.example], apiVersions: [v1], operations: [CREATE], resources: [barns]}]}
  matchConditions: [{name: small, expression: object.spec.size < 3}]
  variables: [{name: colour, expression: "'red'"}]
  mutations:
    - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{colour: variables.colour}}"}}
    - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/size', value: 3}]"}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: barns}
spec: {policyName: barns, paramRef: {selector: {matchLabels: {for: barns}}, parameterNotFoundAction: Allow}}
