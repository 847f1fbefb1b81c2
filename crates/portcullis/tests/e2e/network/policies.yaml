apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: vouched}
spec:
  crd: {spec: {names: {kind: Vouched}}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    rego: |
      package vouched
      violation[{"msg": msg}] {
        images := {image | image := input.review.object.spec.containers[_].image}
        answer := external_data({"provider": "signatures", "keys": images})
        count(answer.errors) > 0
        msg := sprintf("%v", [answer])
      }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Vouched
metadata: {name: vouched}
spec: {match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}}
