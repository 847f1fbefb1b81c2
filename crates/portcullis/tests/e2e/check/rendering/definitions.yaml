apiVersion: core.oam.dev/v1beta1
kind: ComponentDefinition
metadata: {name: server, namespace: vela-system}
spec:
  workload: {type: autodetects.core.oam.dev}
  schematic:
    cue:
      template: |
        import "strconv"

        parameter: {
          image:  string
          copies: *1 | int & <10
          pull?:  "Always" | "Never"
          // +immutable
          disk?: string
          ports?: [...{number: int, public: *false | bool}]
          env?: [string]: string
        }
        output: {
          apiVersion: "apps/v1"
          kind:       "Deployment"
          spec: {
            replicas: parameter.copies
            selector: matchLabels: app: context.name
            template: {
              metadata: labels: app: context.name
              spec: containers: [{
                name:  context.name
                image: parameter.image
                if parameter.pull != _|_ {imagePullPolicy: parameter.pull}
                if parameter.env != _|_ {env: [for k, v in parameter.env {name: k, value: v}]}
              }]
            }
          }
        }
        if parameter.ports != _|_ {
          outputs: service: {
            apiVersion: "v1"
            kind:       "Service"
            metadata: name: context.name
            spec: ports: [for p in parameter.ports {name: "p" + strconv.FormatInt(p.number, 10), port: p.number}]
          }
        }
---
apiVersion: core.oam.dev/v1beta1
kind: ComponentDefinition
metadata: {name: download, namespace: vela-system}
spec:
  workload: {type: autodetects.core.oam.dev}
  schematic:
    cue:
      template: |
        import "vela/http"

        parameter: url: string
        page: http.#Get & {$params: url: parameter.url}
        output: page.$returns.body
---
apiVersion: core.oam.dev/v1beta1
kind: ComponentDefinition
metadata: {name: greedy, namespace: vela-system}
spec:
  workload: {type: autodetects.core.oam.dev}
  schematic:
    cue:
      template: |
        import ("list", "strings")

        parameter: {turns: int, megabytes: int}
        let all = list.Range(0, parameter.turns, 1)
        output: {
          apiVersion: "v1"
          kind:       "ConfigMap"
          data: size: "\(len(strings.Repeat(strings.Repeat("x", 1000000), parameter.megabytes)))"
          data: {for a in all for b in all for c in all for d in all if a+b+c+d < 0 {never: ""}}
        }
---
apiVersion: core.oam.dev/v1beta1
kind: TraitDefinition
metadata: {name: helper, namespace: vela-system}
spec:
  schematic:
    cue:
      template: |
        parameter: {name: string, image: string}
        // +patchKey=name
        patch: spec: template: spec: containers: [parameter]
        if parameter.name == "root" {errs: ["no helper may be called root"]}
---
apiVersion: core.oam.dev/v1beta1
kind: TraitDefinition
metadata: {name: copies, namespace: vela-system}
spec:
  schematic:
    cue:
      template: |
        parameter: count: int
        patch: spec: replicas: parameter.count
---
apiVersion: core.oam.dev/v1beta1
kind: PolicyDefinition
metadata: {name: companion, namespace: vela-system}
spec:
  schematic:
    cue:
      template: |
        parameter: image: string
        output: {apiVersion: "v1", kind: "Pod", spec: containers: [{name: "main", image: parameter.image}]}
---
apiVersion: core.oam.dev/v1beta1
kind: WorkflowStepDefinition
metadata: {name: deploy, namespace: vela-system}
spec:
  schematic:
    cue:
      template: |
        import "vela/multicluster"

        parameter: policies: [...string]
        run: multicluster.#Deploy & {$params: parameter}
---
apiVersion: core.oam.dev/v1beta1
kind: WorkflowStepDefinition
metadata: {name: run-pod, namespace: vela-system}
spec:
  schematic:
    cue:
      template: |
        import "vela/kube"

        parameter: image: string
        pod: kube.#Apply & {
          $params: value: {
            apiVersion: "v1"
            kind:       "Pod"
            metadata: name: context.stepName
            spec: containers: [{name: "main", image: parameter.image}]
          }
        }
---
apiVersion: core.oam.dev/v1beta1
kind: WorkflowStepDefinition
metadata: {name: clone, namespace: vela-system}
spec:
  schematic:
    cue:
      template: |
        import "vela/kube"

        parameter: {}
        old: kube.#Read & {$params: value: {apiVersion: "v1", kind: "Pod", metadata: name: "old"}}
        new: kube.#Apply & {$params: value: old.$returns.value}
