# The part of the OpenAPI document that is not generated. Paths, the four kinds and limits are added to it.
openapi: 3.0.3
info:
  title: Portcullis
  description: Manages policies, tries objects and shows recent decisions.
security: [{token: []}]
components:
  securitySchemes:
    token:
      description: Standalone, the file `token` in the data folder. In a cluster, a Kubernetes token.
      type: http
      scheme: bearer
  responses:
    Error:
      description: It was refused, or it failed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  parameters:
    page: {name: page, in: query, description: "Which page, from 1.", schema: {type: integer, format: int64, minimum: 1, default: 1}}
    limit: {name: limit, in: query, description: The length of a page., schema: {type: integer, minimum: 1}}
    template: {name: template, in: query, description: Only those made from this template., schema: &text {type: string}}
    provider: {name: provider, in: query, description: Only those that use or offer this provider., schema: *text}
    state: {name: state, in: query, description: Only those in this state., schema: *text}
    search: {name: search, in: query, description: "Words, in any order, or parts of them.", schema: *text}
    labelSelector: {name: labelSelector, in: query, description: "Only those with these labels, as kubectl's `-l` takes them.", schema: *text}
    dryRun: {name: dryRun, in: query, description: "Check the change and answer as usual, but store nothing.", schema: {type: string, enum: [All]}}
    cascade: {name: cascade, in: query, description: Delete the policy's rules too., schema: {type: boolean, default: false}}
    outcome: {name: outcome, in: query, description: Only this outcome., schema: &outcome {type: string, enum: [denied, warned, audited]}}
    action: {name: action, in: query, description: Only this action., schema: &action {type: string, enum: [deny, warn, audit]}}
    policy: {name: policy, in: query, description: Only those with a violation of this policy., schema: *text}
    rule: {name: rule, in: query, description: Only those with a violation of this rule., schema: *text}
    kind: {name: kind, in: query, description: The kind of the object., schema: *text}
    namespace: {name: namespace, in: query, description: "The namespace of the object or, in a list of a cluster-scoped kind, one that it bears on.", schema: *text}
    name: {name: name, in: query, description: The name of the object., schema: *text}
    user: {name: user, in: query, description: Who made the request., schema: *text}
    after: {name: after, in: query, description: Only those after the decision with this id., schema: *text}
    until: {name: until, in: query, description: Only those up to the decision with this id., schema: *text}
    since: {name: since, in: query, description: "Only those from this time on: RFC 3339 in UTC, or an age such as `2h`.", schema: *text}
    before: {name: before, in: query, description: "Only those that began before this time, or age.", schema: *text}
    revision: {name: revision, in: query, description: Undo this change and all after it. By default the latest., schema: {type: integer, minimum: 1}}
    latest: {name: latest, in: query, description: Refuse if this is no longer the latest revision., schema: {type: integer, minimum: 1}}
    minutes: {name: minutes, in: query, description: How far back., schema: {type: integer, minimum: 1, default: 60}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message, details]
          properties:
            code: {description: "The sort of error, such as `Invalid` or `InUse`.", type: string}
            message: *text
            details:
              description: Each fault in what was sent.
              type: array
              items:
                type: object
                required: [message]
                properties:
                  message: *text
                  field: {description: The field or parameter at fault., type: string}
                  line: {description: Where it is in the text that was sent., type: integer}
                  column: &number {type: integer}
                  within:
                    description: Where the fault is in the source that the field holds.
                    type: object
                    properties: {line: *number, column: *number}
    Metadata:
      type: object
      properties:
        name: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'}
        labels: &map {type: object, additionalProperties: *text}
        annotations: *map
        resourceVersion: {description: "If given, an update of a later version is refused.", type: string}
    Entry:
      description: An object as it is stored, of our own kinds or of another provider's, with a status.
      type: object
      required: [metadata, status]
      properties:
        apiVersion: *text
        kind: *text
        metadata: &object {type: object}
        spec: *object
        status: {$ref: "#/components/schemas/Status"}
    Status:
      type: object
      required: [id, state, origin, readOnly, providers]
      properties:
        id: {description: The object's name in paths., type: string}
        state: *text
        origin: {type: string, enum: [store, cluster, file, built-in]}
        file: {description: The file that it comes from., type: string}
        readOnly: {description: Whether it has to be changed somewhere else., type: boolean}
        providers: &texts {type: array, items: *text}
        template: *text
        policy: {description: "For a rule, the id of its policy.", type: string}
        observedGeneration: *number
    MergePatch:
      description: "RFC 7386. A `uid`, `resourceVersion` or `generation` in its `metadata` must be the stored one."
      type: object
      example: {metadata: {labels: {team: shop}}}
    JsonPatch:
      description: RFC 6902.
      type: array
      maxItems: 100
      items:
        type: object
        required: [op, path]
        properties: {op: {type: string, enum: [add, remove, replace, move, copy, test]}, path: *text, from: *text, value: {nullable: true}}
    Answer:
      type: object
      required: [digest]
      properties:
        digest: {description: That of the review which was looked at., type: string}
        reason: {description: "To decline: why, for the team to read.", type: string}
    RequestReview:
      type: object
      required: [request, digest, exception]
      properties:
        request: {$ref: "#/components/schemas/Entry"}
        digest: {description: Stands for this version of the request., type: string}
        exception: {description: What approval would store., type: object}
        objection: {description: Why it cannot be approved., type: string}
        preview: {$ref: "#/components/schemas/Preview"}
    RequestDraft:
      type: object
      required: [request, leftOut]
      properties:
        request: {description: "An ExceptionRequest, without its reason and its end.", type: object}
        leftOut:
          description: The rules that no request can waive.
          type: array
          items: {type: object, properties: {rule: *text, reason: *text}}
    Standards:
      type: object
      required: [total, items]
      properties:
        total: {type: integer}
        items:
          type: array
          items:
            type: object
            required: [name, title, objects]
            properties:
              name: *text
              title: *text
              objects: {description: Its Policies and Rules., type: array, items: {type: object}}
    Adoption:
      type: object
      required: [created, kept]
      properties:
        created: {description: Kinds and names., type: array, items: *text}
        kept: {description: "Those whose names were taken, and that are left as they are.", type: array, items: *text}
    Totals:
      description: How many workloads came to each result.
      type: object
      required: [failed, noVerdict, excepted, passed, notMatched]
      additionalProperties: {type: integer}
    Report:
      type: object
      required: [auditedAt, objects, workloads, gaps, leftOut, exemptNamespaces, controls, rules, namespaces, items]
      properties:
        auditedAt: {type: string, format: date-time}
        namespace: {description: The only one that was audited., type: string}
        objects: {description: How many were read., type: integer}
        workloads: {$ref: "#/components/schemas/Totals"}
        gaps: {description: What was not read., type: array, items: *text}
        leftOut:
          description: The rules that were not run.
          type: array
          items: {type: object, properties: {policy: *text, rule: *text, reason: *text}}
        exemptNamespaces: {type: array, items: *text}
        controls: &reportRows
          type: array
          items:
            type: object
            required: [name, title, result, workloads]
            properties:
              name: *text
              title: *text
              result: &reportResult {type: string, enum: [noEvidence, passed, excepted, incomplete, failed]}
              workloads: {$ref: "#/components/schemas/Totals"}
              rules: {description: Those of a control., type: array, items: *text}
              controls: {description: Those of a rule., type: array, items: *text}
              action: *action
        rules: *reportRows
        namespaces: *reportRows
        items:
          description: One for each workload and each rule that it has not passed.
          type: array
          items:
            type: object
            required: [namespace, kind, name, rule, result, messages, abridged, exceptions]
            properties:
              namespace: *text
              kind: *text
              name: *text
              rule: *text
              result: *reportResult
              messages: {type: array, items: *text}
              abridged: {description: Whether there are more messages., type: boolean}
              exceptions:
                type: array
                items:
                  type: object
                  required: [name, reason]
                  properties: {name: *text, reason: *text, approver: *text, expiresAt: *text}
    WorkloadDrafts:
      type: object
      required: [items, gaps]
      properties:
        items:
          type: array
          items:
            type: object
            required: [name, namespace, workload, spec]
            properties:
              name: *text
              namespace: *text
              workload: {description: Its kind and name., type: string}
              spec: {description: "That of an Exception, without its reason and its end.", type: object}
        gaps: {description: Why there may be more., type: array, items: *text}
    Provider:
      type: object
      required: [name, description, writable]
      properties:
        name: *text
        description: *text
        writable: {description: Whether a Policy can use it., type: boolean}
    Given:
      description: An object, or its text in YAML or JSON. Lines then count from the start of that text.
      oneOf: [*object, *text]
    Trial:
      type: object
      required: [object]
      additionalProperties: false
      properties:
        object: &given {$ref: "#/components/schemas/Given"}
        oldObject: *given
        operation: {type: string, enum: [APPLY, CREATE, UPDATE, DELETE], default: APPLY}
        namespace: {description: For an object that names none., type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
        user:
          description: Who sends the object. By default the caller.
          type: object
          required: [username]
          additionalProperties: false
          properties: {username: {type: string, minLength: 1}, groups: *texts}
        policy: *given
        rule: *given
        drafts: {description: "Further policy objects, of any provider.", type: array, maxItems: 14, items: *given}
      example:
        object: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: nginx}]}}
    Violation:
      type: object
      required: [policy, rule, action]
      properties:
        policy: *text
        rule: *text
        action: {type: string, enum: [deny, warn, audit]}
        message: {description: It is not recorded for a Secret., type: string}
        field: *text
        line: *number
    Evaluation:
      type: object
      required: [allowed, violations, warnings, rules, mutations, withheld]
      properties:
        apiVersion: *text
        kind: *text
        namespace: *text
        name: *text
        operation: *text
        line: *number
        allowed: &flag {type: boolean}
        violations: &violations {type: array, items: {$ref: "#/components/schemas/Violation"}}
        warnings: *texts
        object: {description: The object after defaults and mutation., type: object, nullable: true}
        created: {description: What rules would create beside it., type: array, items: *object}
        auditAnnotations: *map
        mutations: {description: A JSON patch., type: array, items: *object}
        rules:
          description: "For every rule, whether it matched and why not."
          type: array
          items:
            type: object
            required: [policy, rule, matched]
            properties: {policy: *text, rule: *text, matched: *flag, reason: *text, detail: *text}
        withheld: {description: What was needed and not read. The webhook's verdict may then differ., <<: *texts}
    Partial: {description: Whether some replica's part may be missing., type: boolean}
    Decision:
      type: object
      required: [id, time, outcome, user, operation, kind, namespace, name, violations]
      properties:
        id: {description: Ids sort by time., type: string}
        time: &time {type: string, format: date-time}
        replica: *text
        stage: {type: string, enum: [mutate, validate]}
        outcome: *outcome
        shadow: {description: Whether the outcome was only recorded., type: boolean}
        dryRun: *flag
        uid: *text
        user: *text
        groups: *texts
        operation: *text
        apiVersion: *text
        kind: *text
        group: *text
        resource: *text
        subresource: *text
        namespace: *text
        name: *text
        generateName: *text
        violations: *violations
        omitted: {description: How many more violations there were., type: integer}
        replayable: {description: "Whether the request was kept, and the caller may see it.", type: boolean}
        count: {description: How many tries it stands for. All else is of the last., type: integer}
        firstTime: {description: "When the first was, if there were several.", <<: *time}
        review: {description: "The AdmissionReview, when one decision is asked for.", type: object}
    Change:
      type: object
      required: [revision, operation, time, author, late, before, after, diff, undoable]
      properties:
        kind: {description: In a list of deletions., type: string}
        id: {description: In a list of deletions., type: string}
        revision: *number
        operation: {type: string, enum: [created, updated, deleted, found]}
        time: *time
        author: {description: Null if it is not known., type: string, nullable: true}
        late: {description: "Whether it was only noticed at that time, and may stand for several changes.", type: boolean}
        before: &version {description: "Null if there was none, or it was too large to keep.", type: object, nullable: true}
        after: *version
        diff: {description: A JSON patch from the one to the other., type: array, nullable: true, items: *object}
        undoable: *flag
    Period:
      type: object
      required: [start, allowed, warned, denied]
      properties:
        start: *time
        allowed: *number
        warned: *number
        denied: *number
        deniedDryRuns: {description: Those among the denied that were dry runs., type: integer}
        p50Ms: {description: The median time to answer a review., type: number}
        p99Ms: {type: number}
    Overview:
      type: object
      required: [total, minutes, rules, namespaces, troubles, partial]
      properties:
        total: &period {$ref: "#/components/schemas/Period"}
        minutes: {type: array, items: *period}
        rules: &top
          description: Where most was denied.
          type: array
          items: {type: object, required: [name, denied], properties: {name: *text, denied: *number}}
        namespaces: *top
        unranked: {description: Denials that are counted by neither rule nor namespace., type: integer}
        since: {description: When the newest replica started. Earlier counts may be missing., <<: *time}
        keptSince: {description: From when on decisions are kept., <<: *time}
        droppedBefore: {description: Decisions before this time have had to make room., <<: *time}
        troubles: *texts
        partial: {$ref: "#/components/schemas/Partial"}
    Findings:
      type: object
      required: [total, items, actions, rules, audit, withheld, partial]
      properties:
        total: {description: How many the caller may see in all pages., type: integer}
        items:
          type: array
          items:
            type: object
            required: [group, version, kind, namespace, name, policy, rule, action, message]
            properties: {group: *text, version: *text, kind: *text, namespace: *text, name: *text, policy: *text, rule: *text, action: *action, field: *text, message: *text}
        actions: {description: The total by action., type: object, properties: {deny: *number, warn: *number, audit: *number}}
        rules: {description: The total by rule., type: array, items: {type: object, properties: {policy: *text, rule: *text, count: *number}}}
        audit:
          type: object
          required: [enabled, running, troubles]
          properties:
            enabled: *flag
            running: *flag
            troubles: {description: "Why the last attempt failed, or what it could not write.", <<: *texts}
            last:
              description: The last audit that was finished.
              type: object
              required: [startedAt, finishedAt, objects, dropped, unread, leftOut]
              properties:
                startedAt: *time
                finishedAt: *time
                objects: {description: How many were judged., type: integer}
                dropped: {description: Findings that were counted but not kept., type: integer}
                unread: &unread
                  description: The kinds that could not be read.
                  type: array
                  items: {type: object, properties: {resource: *text, forbidden: *flag, reason: *text}}
                leftOut: &leftOut
                  description: The rules of which stored objects say nothing.
                  type: array
                  items: {type: object, properties: {policy: *text, rule: *text, reason: *text}}
        withheld: {description: Whether there may be findings about objects that the caller may not list., type: boolean}
        partial: {description: "Whether there may be more findings: withheld, not read, not kept, not audited yet, or with a replica that did not answer.", type: boolean}
    Proposal:
      description: At least one draft is required.
      type: object
      additionalProperties: false
      properties:
        rule: *given
        policy: *given
        drafts: {description: "Further policy objects, of any provider.", type: array, maxItems: 14, items: *given}
        namespace: {description: Only this namespace., type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
        timeoutSeconds: {description: When to stop. With 0 the objects are only counted., type: integer, minimum: 0, maximum: 60, default: 10}
    Impact:
      type: object
      required: [judged, refused, warned, alreadyRefused, alreadyWarned, undecided, notReached, groups, ungrouped]
      properties:
        judged: *number
        refused: {description: "Those that a rule would deny, and does not now.", type: integer}
        refusedByOthers: {description: At least this many of those are denied by another rule now., type: integer}
        warned: {description: Those that would newly get a warning or a record., type: integer}
        alreadyRefused: {description: Those that the same rules deny now., type: integer}
        alreadyWarned: {description: Those that the same rules warn of or record now., type: integer}
        undecided: {description: Those whose verdict needs something that could not be read., type: integer}
        notReached: {description: Those that there was no time for., type: integer}
        tooLarge: {description: Requests that were too large to keep., type: integer}
        ungrouped: {description: Those denied or warned that are beyond the 500 groups., type: integer}
        groups:
          type: array
          items:
            type: object
            required: [namespace, owner, refused, warned, examples]
            properties:
              namespace: *text
              owner: {type: object, properties: {kind: *text, name: *text}}
              refused: *number
              warned: *number
              examples:
                type: array
                items: {type: object, properties: {kind: *text, name: *text, user: *text, operation: *text, violations: *violations}}
    Preview:
      type: object
      required: [rules, objects, requests, unread, leftOut, complete]
      properties:
        rules: {description: The rules that the drafts bring or change., <<: *texts}
        objects: &impact {$ref: "#/components/schemas/Impact"}
        requests: *impact
        unread: *unread
        leftOut: *leftOut
        complete: {description: Whether everything got a verdict., type: boolean}
    Selection:
      type: object
      required: [selected, exempt, others]
      properties: {selected: *texts, exempt: *texts, others: *texts}
