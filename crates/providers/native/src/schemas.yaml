# The schemas of our own resources. The CRDs, the loader's checks and the API's description all come from here.
parts:
  match: &match
    type: object
    properties:
      kinds:
        description: >-
          Kinds, in any version: `Deployment` for one of Kubernetes' own, `Rollout.argoproj.io` for any
          other, `*.apps` for a group, `*` for all.
        <<: &some {type: array, minItems: 1, items: {type: string, minLength: 1}}
      operations:
        description: Operations. By default CREATE and UPDATE for a rule, and all for an exception.
        type: array
        minItems: 1
        items: {type: string, enum: [CREATE, UPDATE, DELETE, CONNECT]}
      subresources:
        description: >-
          Subresources, with `""` for the object itself and `*` for it and all of them. By default `""` for
          a rule, which for a Pod takes in `ephemeralcontainers` and `resize`, and `*` for an exception.
        type: array
        minItems: 1
        items: {type: string, pattern: '^([a-z][a-z0-9-]*|\*)?$'}
      podTemplates:
        description: Whether the kind Pod also stands for the pod templates of workloads. True by default.
        type: boolean
      names: {description: Names of objects., <<: *some}
      namePatterns: {description: RE2 patterns for whole names of objects., <<: *some}
      excludedNames:
        description: Names of objects to leave out.
        <<: &any {type: array, items: {type: string, minLength: 1}}
      excludedNamePatterns: {description: RE2 patterns for whole names of objects to leave out., <<: *any}
      namespaces: {description: Names of namespaces., <<: *some}
      namespacePatterns: {description: RE2 patterns for whole names of namespaces., <<: *some}
      excludedNamespaces: {description: Names of namespaces to leave out., <<: *any}
      excludedNamespacePatterns: {description: RE2 patterns for whole names of namespaces to leave out., <<: *any}
      users: {description: Names of users who make the request., <<: *some}
      userPatterns: {description: RE2 patterns for whole names of users., <<: *some}
      excludedUsers: {description: Names of users to leave out., <<: *any}
      excludedUserPatterns: {description: RE2 patterns for whole names of users to leave out., <<: *any}
      groups: {description: "Groups, of which the user must be in one.", <<: *some}
      groupPatterns: {description: RE2 patterns for whole names of groups., <<: *some}
      excludedGroups: {description: Groups whose members are left out., <<: *any}
      excludedGroupPatterns: {description: RE2 patterns for whole names of groups to leave out., <<: *any}
      labelSelector:
        description: Selects by the labels of the object or, where a pod template is judged, of that.
        <<: &selector
          type: object
          x-kubernetes-map-type: atomic
          properties:
            matchLabels:
              description: Labels that must have these values.
              type: object
              additionalProperties: {type: string}
            matchExpressions:
              description: Requirements that must all hold.
              type: array
              items:
                type: object
                required: [key, operator]
                properties:
                  key: {description: The label's key., type: string}
                  operator: {description: The test., type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                  values: {description: The values for In and NotIn., type: array, items: {type: string}}
      namespaceSelector: {description: Selects by the labels of the namespace., <<: *selector}
      conditions:
        description: CEL expressions that must all be true.
        type: array
        maxItems: 64
        items:
          type: object
          required: [name, expression]
          properties:
            name: {description: Names the condition in explanations., type: string}
            expression:
              description: "A test of `object`, `oldObject`, `request`, `namespaceObject` or `authorizer`."
              type: string
  forEach: &forEach
    description: >-
      Paths of lists or maps, each beginning with `object`, `oldObject`, `params` or `containers`. The
      expressions run once for every entry, as `item`, with its index or key as `key`.
    <<: *some
  field: &field
    description: The path of the field at fault, from the item if that is in the object, else from the object.
    type: string
  implementations: &implementations
    type: object
    minProperties: 1
    properties:
      cel:
        description: Logic in the Common Expression Language.
        type: object
        properties:
          variables:
            description: Named expressions, worked out when first read. They may use `item` and earlier ones.
            type: array
            items:
              type: object
              required: [name, expression]
              properties:
                name: {description: The name under `variables`., type: string}
                expression: {description: Its value., type: string}
          validations:
            description: Tests, each of which gives a violation wherever it is false.
            type: array
            items:
              type: object
              required: [expression]
              properties:
                forEach: *forEach
                expression: {description: True for what is allowed., type: string}
                message: {description: What is wrong and how to fix it., type: string}
                messageExpression:
                  description: An expression for the message. If it fails, `message` is used.
                  type: string
                field: *field
                fieldExpression: {description: An expression for `field`., type: string}
          mutations:
            description: Edits, made in order, as in a MutatingAdmissionPolicy.
            type: array
            items:
              type: object
              required: [patchType]
              properties:
                patchType:
                  description: Which of the two other fields is set.
                  type: string
                  enum: [ApplyConfiguration, JSONPatch]
                applyConfiguration:
                  description: An `Object{}` to merge into the object.
                  <<: &patch
                    type: object
                    required: [expression]
                    properties:
                      expression: {description: The expression that builds it., type: string}
                jsonPatch: {description: "A list of `JSONPatch{}`.", <<: *patch}
          uniqueKeys:
            description: Values that only one object of a kind may hold.
            type: array
            items:
              type: object
              required: [name, expression, field]
              properties:
                name:
                  description: What the value is, such as `host`. Keys of one name are compared.
                  type: string
                  pattern: '^[A-Za-z][A-Za-z0-9 -]*$'
                forEach: *forEach
                expression:
                  description: A string from `object`, `params`, `item` and `key`. Empty or null is no key.
                  type: string
                sharedInNamespace:
                  description: Whether the objects of one namespace may hold the key together.
                  type: boolean
                field: *field
          generations:
            description: Objects that should exist for each stored object that a rule matches, its trigger.
            type: array
            items:
              type: object
              required: [apiVersion, kind]
              properties:
                apiVersion: {description: The API version of the object., type: string, minLength: 1}
                kind: {description: Its kind., type: string, minLength: 1}
                forEach: *forEach
                condition: {description: An expression that is false where there is to be none., type: string}
                expression:
                  description: A map with its other fields. It goes into the trigger's namespace unless it names one.
                  type: string
                cloneExpression:
                  description: Or a map with the `namespace` and `name` of an object to copy into the trigger's namespace.
                  type: string
      rego:
        description: Logic in Rego, with Gatekeeper's calling convention.
        type: object
        required: [module]
        properties:
          module: {description: The module that defines `violation`., type: string}
          libraries: {description: Modules that it imports., type: array, items: {type: string}}
          version: {description: The version of the language. v1 by default., type: string, enum: [v0, v1]}
      casbin:
        description: A Casbin model and its policy lines.
        type: object
        required: [model]
        properties:
          model: {description: The model., type: string}
          policy: {description: The policy lines., type: string}
      builtin:
        description: Logic that is part of Portcullis.
        type: object
        required: [check]
        properties:
          check:
            description: Which logic.
            type: string
            enum: [pod-security, pin-image-digests, signed-images, required-attestations]
  parameterSchema: &parameterSchema
    description: A structural OpenAPI schema for the parameters of rules. Without one, any are taken.
    <<: &free {type: object, x-kubernetes-preserve-unknown-fields: true}
  defaultMatch: &defaultMatch
    description: The default match of rules. A rule's own fields replace these, and its conditions are added.
    <<: *match

status:
  description: What Portcullis made of the object.
  type: object
  properties:
    observedGeneration: {description: The generation that this is about., type: integer, format: int64}
    audit:
      description: For a Rule, what the last audit found among stored objects.
      type: object
      properties:
        observedGeneration: {description: The generation that was audited., type: integer, format: int64}
        violations: {description: How many violations there are., type: integer, format: int64}
        unread: {description: Resources that could not be read and may hold more., type: array, items: {type: string}}
        leftOut: {description: Why stored objects say nothing of this rule., type: string}
    source:
      description: For a Rule, the last good copy of its Policy and template. It judges by this while they are missing or faulty.
      type: object
      x-kubernetes-map-type: atomic
      x-kubernetes-preserve-unknown-fields: true
    conditions:
      description: The condition Ready, whose message says what is wrong.
      type: array
      x-kubernetes-list-type: map
      x-kubernetes-list-map-keys: [type]
      items:
        type: object
        required: [type, status, reason, message, lastTransitionTime]
        properties:
          type: {description: The name of the condition., type: string}
          status: {description: Whether it holds., type: string, enum: ["True", "False", Unknown]}
          reason: {description: The state in one word., type: string}
          message: {description: The state in full., type: string}
          observedGeneration: {description: The generation that this is about., type: integer, format: int64}
          lastTransitionTime: {description: When `status` last changed., type: string, format: date-time}

PolicyTemplate:
  description: A catalogue entry, from which policies are made.
  columns:
  - {name: Title, type: string, jsonPath: .spec.title}
  spec:
    description: The logic and how to use it.
    type: object
    required: [implementations]
    properties:
      title: {description: A few words for lists., type: string}
      category: {description: The heading that it is listed under., type: string}
      description: {description: What it enforces., type: string}
      controls: &controls
        description: The controls of standards that its rules serve, for reports.
        type: array
        maxItems: 64
        items:
          type: object
          required: [standard, id]
          properties:
            standard: {description: "The standard, with its version.", type: string, minLength: 1, maxLength: 100}
            id: {description: The control's number or name there., type: string, minLength: 1, maxLength: 100}
            title: {description: What it asks for., type: string, maxLength: 200}
            parameters:
              description: Only a rule whose parameters have these values serves it. Lists may be in any order.
              type: object
              x-kubernetes-preserve-unknown-fields: true
      parameterSchema: *parameterSchema
      match: *defaultMatch
      implementations: {description: "The logic, for one provider or several.", <<: *implementations}
      examples:
        description: Requests, and what the logic makes of them.
        type: array
        items:
          type: object
          required: [name]
          properties:
            name: {description: What the example shows., type: string}
            providers: {description: The providers that it holds for. By default all., <<: *some}
            parameters: {description: The parameters of the rule., <<: *free}
            operation: {description: CREATE by default., type: string, enum: [CREATE, UPDATE, DELETE, CONNECT]}
            subresource: {description: The subresource that is written., type: string}
            parentKind: {description: "The kind that has the subresource, if not the object's.", type: string}
            object: {description: The object., <<: *free}
            oldObject: {description: The stored object., <<: *free}
            inventory: {description: Other stored objects., type: array, items: *free}
            mocks: {description: "What registries answer, as in a test's case.", <<: *free}
            violations:
              description: The field of each violation. Without any, the request is admitted.
              type: array
              items: {type: string}
            result: {description: "The object after mutation, if that changes it.", <<: *free}
            generated: {description: The objects that are generated for it., type: array, items: *free}

Policy:
  description: Logic that is ready for rules to use.
  columns:
  - {name: Template, type: string, jsonPath: .spec.template}
  - {name: Provider, type: string, jsonPath: .spec.provider}
  - {name: Enabled, type: boolean, jsonPath: .spec.enabled}
  spec:
    description: A template, or source of its own.
    type: object
    properties:
      description: {description: What it is for., type: string}
      template: {description: The name of a PolicyTemplate or a built-in template., type: string, minLength: 1}
      provider:
        description: Which implementation to use. By default `cel`, or the only one that there is.
        type: string
        enum: [cel, rego, casbin, builtin]
      source: {description: "The logic, in place of a template.", maxProperties: 1, <<: *implementations}
      parameterSchema: *parameterSchema
      match: *defaultMatch
      controls: *controls
      allowNamespaceRules:
        description: Whether NamespaceRules may use it. By default they may, unless it reads other objects.
        type: boolean
      enabled: {description: False suspends every rule of the policy., type: boolean, default: true}

Rule:
  description: A policy put to work.
  columns: &ruleColumns
  - {name: Policy, type: string, jsonPath: .spec.policy}
  - {name: Action, type: string, jsonPath: .spec.action}
  - {name: Enabled, type: boolean, jsonPath: .spec.enabled}
  - {name: Violations, type: integer, jsonPath: .status.audit.violations}
  spec: &ruleSpec
    description: Which policy, for which requests, and with what result.
    type: object
    required: [policy]
    properties:
      description: {description: What it is for., type: string}
      policy: {description: The name of a Policy., type: string, minLength: 1}
      match: {description: The requests that it applies to. Every field that is set must hold., <<: *match}
      parameters: {description: Values for the policy's parameter schema., <<: *free}
      action:
        description: Whether a violation is denied, shown as a warning, or only recorded. Only `deny` mutates.
        type: string
        enum: [deny, warn, audit]
        default: deny
      failurePolicy:
        description: Whether a request that the rule cannot judge is a violation, or gets a warning.
        type: string
        enum: [Fail, Ignore]
        default: Fail
      newViolationsOnly:
        description: Whether an update may keep the violations that the stored object has.
        type: boolean
        default: false
      generation:
        description: How the objects of a policy with `generations` are kept.
        type: object
        properties:
          synchronize:
            description: Whether they are kept as the rule says, and go when it no longer does. True by default.
            type: boolean
          existing: {description: Whether triggers that are older than the rule count. False by default., type: boolean}
          orphan: {description: Whether they stay when the rule is deleted. False by default., type: boolean}
      selfService:
        description: Lets an ExceptionRequest for this rule count without approval.
        type: object
        required: [maxDuration, until]
        properties:
          maxDuration:
            description: How long after its creation a request may end, such as `4h` or `3d`.
            type: string
            pattern: '^[1-9][0-9]{0,4}[smhd]$'
          until: {description: "When self-service ends, however often a team asks again.", type: string, format: date-time}
      enabled: {description: False switches the rule off., type: boolean, default: true}

NamespaceRule:
  description: A policy put to work in one namespace. It can only add restrictions there.
  columns: *ruleColumns
  spec: *ruleSpec

RulesReview:
  description: Asks for the policies that apply to a namespace. Create it as a server-side dry run.
  type: object
  properties:
    apiVersion: {type: string}
    kind: {type: string}
    metadata:
      type: object
      # While no webhook refuses them, a viewer can store no more than one.
      properties: {name: {type: string, enum: [current]}}
    status:
      description: The answer.
      type: object
      properties:
        settings: {description: The flags that choose the rules., type: array, items: {type: string}}
        objects: {description: The policy objects that bear on the namespace., type: array, items: *free}
        withheld: {description: Why there may be more., type: array, items: {type: string}}

Exception:
  description: Requests to which some rules do not apply.
  columns:
  - {name: Expires, type: string, jsonPath: .spec.expiresAt}
  - {name: Enabled, type: boolean, jsonPath: .spec.enabled}
  - {name: Approver, type: string, jsonPath: .spec.approver, priority: 1}
  - {name: Reason, type: string, jsonPath: .spec.reason, priority: 1}
  spec:
    description: Which rules, for which requests, why and how long.
    type: object
    required: [rules, match, reason]
    properties:
      rules:
        description: The rules that it waives, of any provider, as a violation names them.
        type: array
        minItems: 1
        items:
          type: object
          minProperties: 1
          properties:
            name: {description: "The name of a Rule, a constraint, a binding or a guard.", type: string, minLength: 1}
            policy: {description: "The name of a policy: alone, it stands for all its rules.", type: string, minLength: 1}
      match: {description: The requests that it covers. Every field that is set must hold., <<: *match}
      reason: {description: Why it was granted., type: string, minLength: 1}
      expiresAt: {description: When it ends. Without this it never does., type: string, format: date-time}
      approver: {description: "Who granted it. If it is set, it must be whoever writes the spec.", type: string, minLength: 1}
      request:
        description: The ExceptionRequest that it answers. It then covers nothing outside that namespace, and waives no guard.
        type: object
        required: [namespace, name, digest]
        properties:
          namespace: {description: The request's namespace., type: string, minLength: 1}
          name: {description: The request's name., type: string, minLength: 1}
          digest: {description: Stands for the version that was answered., type: string, minLength: 1}
          declined: {description: Why the request was declined. The Exception then covers nothing., type: string, minLength: 1}
      enabled: {description: False switches the exception off., type: boolean, default: true}

ExceptionRequest:
  description: A team's request for an exception in its own namespace. It covers nothing until it is approved.
  columns:
  - {name: Expires, type: string, jsonPath: .spec.expiresAt}
  - {name: Reason, type: string, jsonPath: .spec.reason, priority: 1}
  spec:
    description: Which rules, for which requests, why and how long.
    type: object
    required: [rules, match, reason, expiresAt]
    properties:
      rules:
        description: The rules to waive, of any provider, as a violation names them.
        type: array
        minItems: 1
        items:
          type: object
          required: [name]
          properties:
            name: {description: "The name of a Rule, a constraint or a binding.", type: string, minLength: 1}
            policy: {description: "The name of its policy, where two rules have one name.", type: string, minLength: 1}
      match: {description: "The requests to cover, without the fields that select namespaces.", <<: *match}
      reason: {description: Why it is needed., type: string, minLength: 1}
      expiresAt: {description: When it ends., type: string, format: date-time}
