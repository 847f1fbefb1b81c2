# Karmada's kinds other than its policies and customizations. The format is described in ../e2e/support/case.rs.
name: fhpa-defaults
why: It gets one replica at least and a target for CPU, but no behavior.
basis: observed
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: FederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 1, metrics: []}}
expect:
  allowed: true
  absent: [/spec/behavior]
  fields:
    /spec/minReplicas: 1
    /spec/metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]
---
name: fhpa-behavior-defaults
why: A behavior is filled in for both directions, and keeps its tolerance, which Karmada drops.
basis: design
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: FederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3, behavior: {scaleDown: {tolerance: 50m}}}}
expect:
  allowed: true
  fields:
    /spec/behavior/scaleUp: {selectPolicy: Max, stabilizationWindowSeconds: 0, policies: [{type: Pods, value: 4, periodSeconds: 15}, {type: Percent, value: 100, periodSeconds: 15}]}
    /spec/behavior/scaleDown: {selectPolicy: Max, tolerance: 50m, policies: [{type: Percent, value: 100, periodSeconds: 15}]}
---
name: fhpa-valid
why: Four types of metric pass, as do the greatest window and period. The target needs no apiVersion.
basis: observed
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: FederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {kind: Deployment, name: web}, minReplicas: 2, maxReplicas: 2,
    behavior: {scaleUp: {selectPolicy: Disabled, stabilizationWindowSeconds: 3600, policies: [{type: Pods, value: 1, periodSeconds: 1800}]}},
    metrics: [
      {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}, external: {metric: {name: ignored}, target: {type: Value}}},
      {type: ContainerResource, containerResource: {name: cpu, container: app, target: {type: Utilization, averageUtilization: 1}}},
      {type: Pods, pods: {metric: {name: orders}, target: {type: AverageValue, averageValue: 5}}},
      {type: Object, object: {describedObject: {kind: Till, name: a}, metric: {name: queue}, target: {type: Value, value: 1m}}}]}}
expect: {allowed: true, fields: {/spec/minReplicas: 2, /spec/behavior/scaleUp/selectPolicy: Disabled}}
---
name: fhpa-zero-and-target
why: It cannot scale to zero, and its target must be a reference.
basis: observed
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: FederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {kind: "..", name: a/b}, minReplicas: 0, maxReplicas: 2147483648}}
expect:
  allowed: false
  violations: 4
  mentions:
    - 'spec.minReplicas: must be at least 1'
    - 'spec.maxReplicas: must be from 1 to'
    - 'scaleTargetRef.kind: ".." must be neither'
    - 'scaleTargetRef.name: "a/b" must have no'
---
name: fhpa-replicas-out-of-order
why: The maximum is at least the minimum.
basis: observed
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: FederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 3, maxReplicas: 2}}
expect:
  allowed: false
  violations: 1
  mentions:
    - 'spec.maxReplicas: must not be below minReplicas'
---
name: fhpa-bad-metrics
why: Each metric has the source of its type, with a positive target of the right sort.
basis: observed
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: FederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 2, metrics: [
      {type: External, external: {metric: {name: queue}, target: {type: Value, value: 1}}},
      {type: Pods},
      {type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: "0"}}, pods: {metric: {name: a}, target: {type: AverageValue, averageValue: 1}}},
      {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 5, averageValue: 1}}},
      {type: Pods, pods: {metric: {name: a}, target: {type: Value, value: 1}}},
      {type: Object, object: {describedObject: {kind: Till, name: a}, metric: {name: a}, target: {type: Value}}},
      {type: ContainerResource, containerResource: {name: gpu, container: App, target: {type: AverageValue, averageValue: lots}}}]}}
expect:
  allowed: false
  violations: 10
  mentions:
    - 'metrics[0].type: cannot be External'
    - 'metrics[1].pods: is required'
    - 'metrics[2].pods: cannot go with resource'
    - 'metrics[2].resource.target.averageValue: must be above zero'
    - 'metrics[3].resource.target.averageValue: cannot go with averageUtilization'
    - 'metrics[4].pods.target.averageValue: is required'
    - 'metrics[5].object.target: needs value or averageValue'
    - '"gpu" is not a resource'
    - '"App" must consist of'
    - '"lots" must be a quantity'
---
name: fhpa-bad-behavior
why: Windows, policies and periods have bounds.
basis: observed
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: FederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 2, behavior: {
      scaleUp: {stabilizationWindowSeconds: 3601, selectPolicy: Most, policies: [{type: Nodes, value: 0, periodSeconds: 1801}]},
      scaleDown: {policies: []}}}}
expect:
  allowed: false
  violations: 6
  mentions:
    - 'stabilizationWindowSeconds: must be from 0 to 3600'
    - 'selectPolicy: must be Max, Min or Disabled'
    - 'type: must be Pods or Percent'
    - 'value: must be at least 1'
    - 'periodSeconds: must be from 1 to 1800'
    - 'scaleDown.policies: must have at least one item'
---
name: cron-workload
why: A workload may be scaled to zero, in any time zone.
basis: observed
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: CronFederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, rules: [
    {name: night, schedule: "0 22 * * MON-FRI", timeZone: Asia/Shanghai, targetReplicas: 0},
    {name: day, schedule: "@daily", timeZone: Local, targetReplicas: 3}]}}
expect: {allowed: true}
---
name: cron-federated-hpa
why: A FederatedHPA takes either bound, or both.
basis: observed
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: CronFederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: FederatedHPA, name: web}, rules: [
    {name: a, schedule: "*/5 * * * *", targetMinReplicas: 1},
    {name: b, schedule: "0 0 1 1 *", targetMinReplicas: 2, targetMaxReplicas: 2}]}}
expect: {allowed: true}
---
name: cron-bad-rules
why: Names are unique, zones exist, and a workload needs a count.
basis: observed
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: CronFederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {kind: Deployment, name: "."}, rules: [
    {name: a, schedule: "61 * * * *", timeZone: Mars/Base},
    {name: a, schedule: "@daily", targetReplicas: -1}]}}
expect:
  allowed: false
  violations: 6
  mentions:
    - 'scaleTargetRef.name: "." must be neither'
    - 'rules[1].name: "a" is there twice'
    - 'must have minutes from 0 to 59'
    - 'must be the name of a time zone'
    - 'rules[0].targetReplicas: is required'
    - 'rules[1].targetReplicas: must be at least 0'
---
name: cron-bad-bounds
why: Of Karmada's own kinds only a FederatedHPA is scaled, by positive bounds in order.
basis: observed
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: CronFederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: Till, name: web}, rules: [
    {name: a, schedule: "@daily", targetReplicas: 1},
    {name: b, schedule: "@daily", targetMinReplicas: 0, targetMaxReplicas: 0},
    {name: c, schedule: "@daily", targetMinReplicas: 3, targetMaxReplicas: 2}]}}
expect:
  allowed: false
  violations: 5
  mentions:
    - 'scaleTargetRef.kind: must be FederatedHPA'
    - 'rules[0]: needs targetMinReplicas or targetMaxReplicas'
    - 'rules[1].targetMinReplicas: must be at least 1'
    - 'rules[1].targetMaxReplicas: must be at least 1'
    - 'rules[2].targetMaxReplicas: must not be below'
---
name: cron-schedule-that-never-runs
why: Karmada admits these, and its controller cannot run them.
basis: design
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: CronFederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, rules: [
    {name: a, schedule: "0 0 0 * * *", targetReplicas: 1},
    {name: b, schedule: "0 0 L * *", targetReplicas: 1},
    {name: c, schedule: "0 0 * * 7", targetReplicas: 1},
    {name: d, schedule: "@5minutes", targetReplicas: 1}]}}
expect:
  allowed: false
  violations: 4
  mentions:
    - 'must have five fields'
    - 'must have days from 1 to 31'
    - 'must have weekdays from 0 to 6'
    - '"@5minutes" must be @yearly'
---
name: cron-schedule-that-runs
why: Karmada's controller can run this one, although its webhook refuses it.
basis: design
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: CronFederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, rules: [
    {name: a, schedule: "@every 90m", targetReplicas: 1}]}}
expect: {allowed: true}
---
name: cron-stored-schedule
why: A stored schedule that cannot run blocks no edit outside spec.
basis: design
operation: UPDATE
oldObject: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: CronFederatedHPA, metadata: {name: web, namespace: shop},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, rules: [
    {name: a, schedule: "0 0 L * *", targetReplicas: 1}]}}
object: {apiVersion: autoscaling.karmada.io/v1alpha1, kind: CronFederatedHPA, metadata: {name: web, namespace: shop, labels: {team: a}},
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, rules: [
    {name: a, schedule: "0 0 L * *", targetReplicas: 1}]}}
expect: {allowed: true}
---
name: mcs-valid
why: A given id is kept, and ports need no name.
basis: observed
object: {apiVersion: networking.karmada.io/v1alpha1, kind: MultiClusterService, metadata: {name: web, namespace: shop, labels: {multiclusterservice.karmada.io/permanent-id: given}},
  spec: {types: [LoadBalancer], ports: [{port: 1}, {port: 2}, {name: web, port: 65535}],
    providerClusters: [{name: east}], consumerClusters: [{name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]}}
expect: {allowed: true, fields: {/metadata/labels/multiclusterservice.karmada.io~1permanent-id: given}}
---
name: mcs-invalid
why: Its name, types, ports and clusters are checked.
basis: observed
object: {apiVersion: networking.karmada.io/v1alpha1, kind: MultiClusterService, metadata: {name: 1st, namespace: shop},
  spec: {types: [CrossCluster, LoadBalancer, NodePort], ports: [{name: a, port: 0}, {name: a, port: 65536}, {name: B, port: 1}],
    providerClusters: [{name: East}], consumerClusters: [{name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]}}
expect:
  allowed: false
  violations: 9
  mentions:
    - 'metadata.name: "1st" must begin with a letter'
    - 'types[1]: differs from the first type'
    - 'types[2]: must be CrossCluster or LoadBalancer'
    - 'ports[0].port: must be from 1 to 65535'
    - 'ports[1].port: must be from 1 to 65535'
    - 'ports[1].name: "a" is there twice'
    - 'ports[2].name: "B" must consist of'
    - 'providerClusters[0].name: "East" must consist of'
    - 'consumerClusters[0].name: must be at most 48'
---
name: mcs-types-are-fixed
why: The types never change.
basis: observed
operation: UPDATE
oldObject: {apiVersion: networking.karmada.io/v1alpha1, kind: MultiClusterService, metadata: {name: web, namespace: shop},
  spec: {types: [CrossCluster]}}
object: {apiVersion: networking.karmada.io/v1alpha1, kind: MultiClusterService, metadata: {name: web, namespace: shop},
  spec: {types: [LoadBalancer]}}
expect:
  allowed: false
  violations: 1
  mentions:
    - 'spec.types: is fixed at creation'
---
name: mcs-dropped-id
why: An update that drops the id gets the stored one back, where Karmada draws a new one.
basis: design
operation: UPDATE
oldObject: {apiVersion: networking.karmada.io/v1alpha1, kind: MultiClusterService, metadata: {name: web, namespace: shop, labels: {multiclusterservice.karmada.io/permanent-id: stored}},
  spec: {types: [CrossCluster]}}
object: {apiVersion: networking.karmada.io/v1alpha1, kind: MultiClusterService, metadata: {name: web, namespace: shop},
  spec: {types: [CrossCluster], ports: [{port: 80}]}}
expect: {allowed: true, fields: {/metadata/labels/multiclusterservice.karmada.io~1permanent-id: stored}}
---
name: mci-valid
why: It is an Ingress, in which an empty string is unset.
basis: observed
object: {apiVersion: networking.karmada.io/v1alpha1, kind: MultiClusterIngress, metadata: {name: web, namespace: shop},
  spec: {ingressClassName: nginx, tls: [{hosts: ["*.shop.example"], secretName: ""}],
    defaultBackend: {resource: {apiGroup: shop.example, kind: Bucket, name: pages}},
    rules: [{host: "", http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: web, port: {name: "", number: 80}}}}]}}]}}
expect: {allowed: true}
---
name: mci-empty
why: It needs somewhere to send requests.
basis: observed
object: {apiVersion: networking.karmada.io/v1alpha1, kind: MultiClusterIngress, metadata: {name: web, namespace: shop},
  spec: {rules: []}}
expect:
  allowed: false
  violations: 1
  mentions:
    - 'spec: needs rules or defaultBackend'
---
name: mci-invalid
why: Hosts, paths and backends follow an Ingress's rules.
basis: observed
object: {apiVersion: networking.karmada.io/v1alpha1, kind: MultiClusterIngress, metadata: {name: web, namespace: shop},
  spec: {ingressClassName: Nginx, tls: [{hosts: [a.*.example], secretName: A}], defaultBackend: {},
    rules: [{host: 10.0.0.1, http: {paths: [{path: /a//b, pathType: Exact, backend: {service: {name: 1web, port: {name: http, number: 80}}}}]}}]}}
expect:
  allowed: false
  violations: 8
  mentions:
    - 'ingressClassName: "Nginx" must'
    - 'must have `*` only as its whole first label'
    - 'secretName: "A" must'
    - 'defaultBackend: needs service or resource'
    - 'must be a DNS name, and not an address'
    - 'must have no `//`'
    - '"1web" must begin with a letter'
    - 'port.name: cannot go with number'
---
name: frq-valid
why: Assignments may use up all that there is, in other units.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: FederatedResourceQuota, metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, namespace: shop},
  spec: {overall: {cpu: 2, memory: 1Gi, example.com/gpu: 1},
    staticAssignments: [{clusterName: east, hard: {cpu: 1500m, memory: 1024Mi}}, {clusterName: west, hard: {cpu: 500m}}]}}
expect: {allowed: true}
---
name: frq-invalid
why: Its name, resources, amounts and assignments are checked.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: FederatedResourceQuota, metadata: {name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, namespace: shop},
  spec: {overall: {cpu: 2, gpu: 1, memory: -1, pods: 1500m},
    staticAssignments: [{clusterName: East, hard: {cpu: 1500m, secrets: 1}}, {clusterName: west, hard: {cpu: 501m}}]}}
expect:
  allowed: false
  violations: 7
  mentions:
    - 'metadata.name: must be at most 63'
    - '"gpu" is not a resource'
    - 'overall.memory: must not be negative'
    - 'overall.pods: must be a whole number'
    - 'clusterName: "East" must consist of'
    - 'hard.secrets: is not in spec.overall'
    - 'overall.cpu: is below 2001m'
---
name: taints-valid
why: Taints with different keys pass.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterTaintPolicy, metadata: {name: web},
  spec: {taints: [{key: a, effect: NoSchedule}, {key: b, effect: NoSchedule}]}}
expect: {allowed: true}
---
name: taints-invalid
why: No two share a key and an effect, and NoExecute needs its flag.
basis: observed
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterTaintPolicy, metadata: {name: web},
  spec: {taints: [{key: a, effect: NoSchedule}, {key: a, effect: NoSchedule, value: b}, {key: a, effect: NoExecute}]}}
expect:
  allowed: false
  violations: 2
  mentions:
    - 'taints[1]: has the key and the effect of an earlier taint'
    - '--karmada-no-execute-taints'
---
name: taints-no-execute
why: With its flag, NoExecute passes.
basis: observed
flags: [--karmada-takeover, --karmada-no-execute-taints, --karmada-multiple-pod-templates]
object: {apiVersion: policy.karmada.io/v1alpha1, kind: ClusterTaintPolicy, metadata: {name: web},
  spec: {taints: [{key: a, effect: NoSchedule}, {key: a, effect: NoExecute}]}}
expect: {allowed: true}
---
name: interpreter-webhook-valid
why: A webhook has a URL or a Service, whose port may be left out.
basis: observed
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterWebhookConfiguration, metadata: {name: web},
  webhooks: [
    {name: tills.example, timeoutSeconds: 30, clientConfig: {url: "https://tills.example:8443/a"}, interpreterContextVersions: [v1alpha1],
      rules: [{operations: ["*"], apiGroups: [""], apiVersions: ["*"], kinds: [Pod, Service]}]},
    {name: carts.example, clientConfig: {caBundle: YQ==, service: {namespace: shop, name: carts, path: /a/b}}, interpreterContextVersions: [v2, v1alpha1],
      rules: [{operations: [Retain, InterpretComponent], apiGroups: ["*"], apiVersions: [v1], kinds: ["*"]}]}]}
expect: {allowed: true}
---
name: interpreter-webhook-bad-addresses
why: Names are unique domains, and each webhook has one valid address.
basis: observed
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterWebhookConfiguration, metadata: {name: web},
  webhooks: [
    {name: tills, timeoutSeconds: 31, clientConfig: {}, interpreterContextVersions: [v1alpha1]},
    {name: a.example, clientConfig: {url: "http://a.example", caBundle: "!"}, interpreterContextVersions: [v1alpha1]},
    {name: a.example, clientConfig: {url: "https://me@a.example"}, interpreterContextVersions: [v1alpha1]},
    {name: b.example, clientConfig: {service: {namespace: "", name: b, port: 0, path: b}}, interpreterContextVersions: [v1alpha1]}]}
expect:
  allowed: false
  violations: 10
  mentions:
    - 'must be a domain of at least two labels'
    - 'timeoutSeconds: must be from 1 to 30'
    - 'clientConfig: needs service or url'
    - 'must be a URL of the form'
    - 'must be base64'
    - '"a.example" is there twice'
    - 'must have no user, query or fragment'
    - 'service.namespace: is required'
    - 'service.port: must be from 1 to 65535'
    - 'service.path: "b" must begin with `/`'
---
name: interpreter-webhook-bad-rules
why: No list is empty, `*` stands alone, and v1alpha1 is among the versions.
basis: observed
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterWebhookConfiguration, metadata: {name: web},
  webhooks: [
    {name: a.example, clientConfig: {url: "https://a.example"}, interpreterContextVersions: [v2, v2, "3"],
      rules: [{operations: [Prune], apiGroups: [], apiVersions: [""], kinds: ["*", Pod]}]}]}
expect:
  allowed: false
  violations: 7
  mentions:
    - 'must have v1alpha1'
    - '"v2" is there twice'
    - '"3" must begin with a letter'
    - 'not "Prune"'
    - 'apiGroups: must have at least one item'
    - 'apiVersions[0]: must not be empty'
    - 'kinds: must have nothing beside `*`'
---
name: binding-beside-karmada-webhook
why: Before a takeover, bindings are left to karmada-webhook.
basis: design
object: {apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {name: web, namespace: shop, annotations: {resourcebinding.karmada.io/dependencies: '['}},
  spec: {resource: {apiVersion: apps/v1, kind: Deployment, name: web}}}
expect: {allowed: true, absent: [/metadata/labels]}
---
name: binding-valid
why: Its dependencies are references, and its components have names of their own.
basis: observed
flags: [--karmada-takeover, --karmada-no-execute-taints, --karmada-multiple-pod-templates]
object: {apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {name: web, namespace: shop, labels: {resourcebinding.karmada.io/permanent-id: given}, annotations: {resourcebinding.karmada.io/dependencies: '[{"apiVersion": "v1", "kind": "Secret", "name": "a"}]'}},
  spec: {resource: {apiVersion: apps/v1, kind: Deployment, name: web}, components: [{name: a}, {name: b}]}}
expect: {allowed: true, fields: {/metadata/labels/resourcebinding.karmada.io~1permanent-id: given}}
---
name: binding-invalid
why: It is judged in an exempt namespace too.
basis: observed
flags: [--karmada-takeover, --karmada-no-execute-taints, --karmada-multiple-pod-templates]
object: {apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {name: web, namespace: kube-system, annotations: {resourcebinding.karmada.io/dependencies: '[{"Name": 1}]'}},
  spec: {resource: {apiVersion: apps/v1, kind: Deployment, name: web}, components: [{name: a}, {name: a}, {name: ""}]}}
expect:
  allowed: false
  violations: 3
  mentions:
    - 'must be a JSON list of object references: [0].name must be a string'
    - 'components[1].name: "a" is there twice'
    - 'components[2].name: is required'
---
name: binding-dependencies-not-json
why: The annotation must be JSON.
basis: observed
flags: [--karmada-takeover, --karmada-no-execute-taints, --karmada-multiple-pod-templates]
object: {apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {name: web, namespace: shop, annotations: {resourcebinding.karmada.io/dependencies: '['}},
  spec: {resource: {apiVersion: apps/v1, kind: Deployment, name: web}}}
expect:
  allowed: false
  violations: 1
  mentions:
    - 'must be a JSON list of object references: EOF'
---
name: binding-dropped-id
why: An update that drops the id gets the stored one back.
basis: design
flags: [--karmada-takeover, --karmada-no-execute-taints, --karmada-multiple-pod-templates]
operation: UPDATE
oldObject: {apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {name: web, namespace: shop, labels: {resourcebinding.karmada.io/permanent-id: stored}},
  spec: {resource: {apiVersion: apps/v1, kind: Deployment, name: web}}}
object: {apiVersion: work.karmada.io/v1alpha2, kind: ResourceBinding, metadata: {name: web, namespace: shop},
  spec: {resource: {apiVersion: apps/v1, kind: Deployment, name: web}}}
expect: {allowed: true, fields: {/metadata/labels/resourcebinding.karmada.io~1permanent-id: stored}}
---
name: cluster-binding-dropped-id
why: An update that drops the id gets the stored one back.
basis: design
flags: [--karmada-takeover, --karmada-no-execute-taints, --karmada-multiple-pod-templates]
operation: UPDATE
oldObject: {apiVersion: work.karmada.io/v1alpha2, kind: ClusterResourceBinding, metadata: {name: web, labels: {clusterresourcebinding.karmada.io/permanent-id: stored}},
  spec: {resource: {apiVersion: apps/v1, kind: Deployment, name: web}}}
object: {apiVersion: work.karmada.io/v1alpha2, kind: ClusterResourceBinding, metadata: {name: web},
  spec: {resource: {apiVersion: apps/v1, kind: Deployment, name: web}}}
expect: {allowed: true, fields: {/metadata/labels/clusterresourcebinding.karmada.io~1permanent-id: stored}}
---
name: work-is-pruned
why: Each manifest loses what belongs to the control plane, in an exempt namespace too.
basis: design
flags: [--karmada-takeover, --karmada-no-execute-taints, --karmada-multiple-pod-templates]
object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {name: web, namespace: kube-system, labels: {work.karmada.io/permanent-id: given}},
  spec: {workload: {manifests: [
    {apiVersion: apps/v1, kind: Deployment, status: {replicas: 1}, metadata: {name: web, uid: a, generation: 2, resourceVersion: "3", finalizers: [a.example/b], labels: {z: a}, annotations: {team: a, deployment.kubernetes.io/revision: "1"}}},
    {apiVersion: batch/v1, kind: Job, spec: {ttlSecondsAfterFinished: 1, selector: {matchLabels: {controller-uid: a}}, template: {metadata: {labels: {app: a, job-name: a, batch.kubernetes.io/controller-uid: a}}}}},
    {apiVersion: batch/v1, kind: Job, spec: {manualSelector: true, selector: {matchLabels: {controller-uid: a}}}},
    {apiVersion: v1, kind: Service, spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1]}},
    {apiVersion: v1, kind: Service, spec: {clusterIP: None}},
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: web}, secrets: [{name: web-token-a}, {name: web-token-b}, {name: mine}]},
    {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.uid: a}}, data: {token: YQ==}},
    {apiVersion: v1, kind: Secret, data: {token: YQ==}},
    {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {annotations: {volume.kubernetes.io/selected-node: a}}}]}}}
expect:
  allowed: true
  fields:
    /spec/workload/manifests/0/metadata:
      name: web
      labels: {work.karmada.io/permanent-id: given, z: a}
      annotations:
        team: a
        resourcetemplate.karmada.io/managed-labels: work.karmada.io/permanent-id,z
        resourcetemplate.karmada.io/managed-annotations: resourcetemplate.karmada.io/managed-annotations,resourcetemplate.karmada.io/managed-labels,team
    /spec/workload/manifests/1/spec: {selector: {matchLabels: {}}, template: {metadata: {labels: {app: a}}}}
    /spec/workload/manifests/2/spec/selector/matchLabels: {controller-uid: a}
    /spec/workload/manifests/3/spec: {}
    /spec/workload/manifests/4/spec: {clusterIP: None}
    /spec/workload/manifests/5/secrets: [{name: mine}]
    /spec/workload/manifests/7/data: {token: YQ==}
  absent:
    - /spec/workload/manifests/0/status
    - /spec/workload/manifests/6/data/token
    - /spec/workload/manifests/6/metadata/annotations/kubernetes.io~1service-account.uid
    - /spec/workload/manifests/8/metadata/annotations/volume.kubernetes.io~1selected-node
---
name: work-unreadable-manifests
why: A manifest needs a kind, and the fields that Karmada reads need their types.
basis: design
flags: [--karmada-takeover, --karmada-no-execute-taints, --karmada-multiple-pod-templates]
object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {name: web, namespace: shop},
  spec: {workload: {manifests: [
    {apiVersion: v1},
    {apiVersion: a/b/c, kind: Till},
    {apiVersion: batch/v1, kind: Job, spec: {parallelism: many}},
    {apiVersion: v1, kind: ConfigMap, metadata: {labels: {a: 1}}}]}}}
expect:
  allowed: false
  violations: 4
  mentions:
    - 'manifests[0].kind: is required'
    - 'manifests[1].apiVersion: must have at most one'
    - 'manifests[2].spec.parallelism: must be an integer'
    - 'manifests[3].metadata.labels.a: must be a string'
---
name: deletion-protected
why: The label protects an object of any kind, in an exempt namespace too.
basis: observed
operation: DELETE
oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: kept, namespace: kube-system, labels: {resourcetemplate.karmada.io/deletion-protected: Always}}}
expect:
  allowed: false
  violations: 1
  mentions:
    - 'protects this object from deletion; remove the label first'
---
name: deletion-label-of-another-value
why: Only Always protects. Karmada passes over another value in silence.
basis: design
operation: DELETE
oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: kept, namespace: shop, labels: {resourcetemplate.karmada.io/deletion-protected: always}}}
expect: {allowed: true, warns: true, mentions: ['"always" protects nothing']}
---
name: deletion-without-the-label
why: Another label protects nothing.
basis: observed
operation: DELETE
oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: kept, namespace: shop, labels: {protected: Always}}}
expect: {allowed: true, warns: false}
---
name: work-of-the-wrong-shape
why: Manifests that are not a list would go out unpruned.
basis: observed
flags: [--karmada-takeover, --validate=ignore]
object: {apiVersion: work.karmada.io/v1alpha1, kind: Work, metadata: {name: web, namespace: shop}, spec: {workload: {manifests: {kind: Job}}}}
expect: {allowed: false, violations: 1, mentions: ['spec.workload.manifests: must be a list']}
