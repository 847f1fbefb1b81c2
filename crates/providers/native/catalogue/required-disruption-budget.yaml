apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: required-disruption-budget
spec:
  title: Required disruption budget
  category: Resources
  description: >-
    Requires a PodDisruptionBudget that selects the Pods of a Deployment or StatefulSet with several replicas, so that draining
    nodes does not stop them all. Apply the budget first. Scaling through the subresource `scale`, and deleting
    the budget, are not refused; an audit finds the workloads that are left without one.
  parameterSchema:
    type: object
    properties:
      minReplicas:
        title: Replicas that need a budget
        description: A workload with fewer needs none. One without `replicas` has one.
        type: integer
        minimum: 1
        default: 2
        example: 1
  match:
    kinds: [Deployment, StatefulSet]
  implementations:
    rego:
      module: |
        package required_disruption_budget

        workload := input.review.object

        labels := object.get(workload, ["spec", "template", "metadata", "labels"], {})

        violation contains {"msg": msg, "details": {"field": "spec.template.metadata.labels"}} if {
          object.get(workload, ["spec", "replicas"], 1) >= input.parameters.minReplicas
          not is_covered
          msg := "no PodDisruptionBudget in the namespace selects these labels; apply one first"
        }

        # An empty selector takes every Pod, and a missing one takes none.
        is_covered if {
          some budget in data.inventory.namespace[input.review.namespace]["policy/v1"].PodDisruptionBudget
          selector := budget.spec.selector
          is_object(selector)
          every key, value in object.get(selector, "matchLabels", {}) { labels[key] == value }
          every requirement in object.get(selector, "matchExpressions", []) { holds(requirement) }
        }

        is_listed(requirement) if labels[requirement.key] in requirement.values

        holds(requirement) if {
          requirement.operator == "In"
          is_listed(requirement)
        }

        holds(requirement) if {
          requirement.operator == "NotIn"
          not is_listed(requirement)
        }

        holds(requirement) if {
          requirement.operator == "Exists"
          labels[requirement.key]
        }

        holds(requirement) if {
          requirement.operator == "DoesNotExist"
          not labels[requirement.key]
        }
  examples:
  - name: A budget that selects the Pods
    inventory:
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web, namespace: default}
      spec:
        maxUnavailable: 1
        selector:
          matchLabels: {app: web}
          matchExpressions:
          - {key: app, operator: In, values: [web, api]}
          - {key: app, operator: Exists}
          - {key: track, operator: NotIn, values: [canary]}
          - {key: batch, operator: DoesNotExist}
    object: &web
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: default}
      spec:
        replicas: 3
        selector: &selector {matchLabels: {app: web}}
        template: &template
          metadata: {labels: {app: web}}
          spec: {containers: [{name: web, image: web}]}
  - name: One replica
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: default}
      spec: {selector: *selector, template: *template}
  - name: Budgets for other Pods, for none, and in another namespace
    inventory:
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: api, namespace: default}
      spec: {maxUnavailable: 1, selector: {matchLabels: {app: api}}}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: others, namespace: default}
      spec: {maxUnavailable: 1, selector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: none, namespace: default}
      spec: {maxUnavailable: 1}
    - apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web, namespace: blog}
      spec: {maxUnavailable: 1, selector: *selector}
    object: *web
    violations: [spec.template.metadata.labels]
