# What an API server requires of its own kinds. Each verdict is that of kube-apiserver 1.34.3.
name: field-deployment-without-containers
why: A pod template needs a container.
basis: observed
flags: [--validate=strict]
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: till, namespace: shop}, spec: {selector: {matchLabels: {app: till}}, template: {metadata: {labels: {app: till}}, spec: {containers: []}}}}
expect: {allowed: false, mentions: [containers]}
---
name: field-deployment-selector-misses-template
why: The selector has to match the labels of the template.
basis: observed
flags: [--validate=strict]
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: till, namespace: shop}, spec: {selector: {matchLabels: {app: till-old}}, template: {metadata: {labels: {app: till}}, spec: {containers: [{name: till, image: 'registry.example/till:3'}]}}}}
expect: {allowed: false, mentions: [labels]}
---
name: field-cronjob-restart-policy-on-container
why: restartPolicy one level too deep leaves the Job with Always.
basis: observed
flags: [--validate=strict]
object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: sweep, namespace: shop}, spec: {schedule: 5 2 * * *, jobTemplate: {spec: {template: {spec: {containers: [{name: sweep, image: 'registry.example/sweep:1', restartPolicy: OnFailure}]}}}}}}
expect: {allowed: false, mentions: [restartPolicy]}
---
name: field-port-name-too-long
why: A port name has at most 15 characters.
basis: observed
flags: [--validate=strict]
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: till, namespace: shop}, spec: {selector: {matchLabels: {app: till}}, template: {metadata: {labels: {app: till}}, spec: {containers: [{name: till, image: 'registry.example/till:3', ports: [{name: internal-admin-http, containerPort: 9000}]}]}}}}
expect: {allowed: false, mentions: ['ports[0].name']}
---
name: field-unknown-resource-name
why: A resource is standard or has a domain.
basis: observed
flags: [--validate=strict]
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {containers: [{name: till, image: 'registry.example/till:3', resources: {limits: {memroy: 64Mi}}}]}}
expect: {allowed: false, mentions: [memroy]}
---
name: field-container-without-image
why: A container needs an image.
basis: observed
flags: [--validate=strict]
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {containers: [{name: till}]}}
expect: {allowed: false, mentions: [image]}
---
name: field-mount-of-missing-volume
why: A mount names a volume of the Pod.
basis: observed
flags: [--validate=strict]
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: till, namespace: shop}, spec: {selector: {matchLabels: {app: till}}, template: {metadata: {labels: {app: till}}, spec: {containers: [{name: till, image: 'registry.example/till:3', volumeMounts: [{name: cache, mountPath: /cache}]}]}}}}
expect: {allowed: false, mentions: ['volumeMounts[0].name']}
---
name: field-service-protocol-lower-case
why: An enum of a built-in kind is case sensitive.
basis: observed
flags: [--validate=strict]
object: {apiVersion: v1, kind: Service, metadata: {name: till, namespace: shop}, spec: {ports: [{port: 80, protocol: tcp}]}}
expect: {allowed: false, mentions: [protocol]}
---
name: field-service-two-unnamed-ports
why: Several ports need names.
basis: observed
flags: [--validate=strict]
object: {apiVersion: v1, kind: Service, metadata: {name: till, namespace: shop}, spec: {ports: [{port: 80}, {port: 443}]}}
expect: {allowed: false, mentions: ['ports[0].name']}
---
name: field-deployment-without-selector
why: apps/v1 requires a selector.
basis: observed
flags: [--validate=strict]
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: till, namespace: shop}, spec: {template: {metadata: {labels: {app: till}}, spec: {containers: [{name: till, image: 'registry.example/till:3'}]}}}}
expect: {allowed: false, mentions: [selector]}
---
name: field-mode-written-in-decimal
why: 644 without its zero is above 0777.
basis: observed
flags: [--validate=strict]
object: {apiVersion: v1, kind: Pod, metadata: {name: till, namespace: shop}, spec: {volumes: [{name: conf, configMap: {name: conf, defaultMode: 644}}], containers: [{name: till, image: 'registry.example/till:3'}]}}
expect: {allowed: false, mentions: [defaultMode]}
---
name: field-tls-secret-without-key
why: A TLS Secret holds tls.key.
basis: observed
flags: [--validate=strict]
object: {apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {name: till, namespace: shop}, stringData: {tls.crt: placeholder}}
expect: {allowed: false, mentions: [tls.key]}
---
name: field-ingress-host-placeholder
why: An unfilled placeholder is no host.
basis: observed
flags: [--validate=strict]
object: {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: till, namespace: shop}, spec: {rules: [{host: __HOST__}]}}
expect: {allowed: false, mentions: [host]}
---
name: field-namespace-name-with-capitals
why: A Namespace is named by a DNS label.
basis: observed
flags: [--validate=strict]
object: {apiVersion: v1, kind: Namespace, metadata: {name: TeamSearch}}
expect: {allowed: false, mentions: [metadata.name]}
---
name: field-configmap-name-with-underscore
why: A name is a DNS subdomain.
basis: observed
flags: [--validate=strict]
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: till_settings, namespace: shop}}
expect: {allowed: false, mentions: [metadata.name]}
---
name: field-label-value-with-slash
why: A branch name is no label value.
basis: observed
flags: [--validate=strict]
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: till, namespace: shop, labels: {branch: feature/basket}}}
expect: {allowed: false, mentions: [labels]}
---
name: field-label-value-of-64-characters
why: A label value has at most 63 characters.
basis: observed
flags: [--validate=strict]
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: till, namespace: shop, labels: {digest: ab12ab12ab12ab12ab12ab12ab12ab12ab12ab12ab12ab12ab12ab12ab12ab12}}}
expect: {allowed: false, mentions: [labels]}
---
name: field-cronjob-name-of-53-characters
why: A CronJob name has at most 52 characters.
basis: observed
flags: [--validate=strict]
object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: sssssssssssssssssssssssssssssssssssssssssssssssssssss, namespace: shop}, spec: {schedule: 5 2 * * *, jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: sweep, image: 'registry.example/sweep:1'}]}}}}}}
expect: {allowed: false, mentions: [metadata.name]}
---
name: field-crd-with-rule-that-cannot-compile
why: A rule may not read metadata.namespace, so the CRD is refused.
basis: observed
flags: [--validate=strict]
object: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: streams.field.example}, spec: {group: field.example, scope: Namespaced, names: {kind: Stream, plural: streams}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-validations: [{rule: size(self.metadata.namespace) < 20}], properties: {spec: {type: object}}}}}]}}
expect: {allowed: false, mentions: [namespace]}
---
name: field-crd-type-misspelled
why: A schema names a type that does not exist.
basis: observed
flags: [--validate=strict]
object: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: typos.field.example}, spec: {group: field.example, scope: Namespaced, names: {kind: Typo, plural: typos}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {a: {type: strng}}}}}}}]}}
expect: {allowed: false, mentions: [type]}
---
name: field-vap-among-manifests-does-not-compile
why: A policy among the manifests has to compile.
basis: observed
flags: [--validate=strict]
object: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: broken}, spec: {matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}, validations: [{expression: sise(object.spec.containers) < 3, message: refused by the test policy}]}}
expect: {allowed: false, mentions: [sise]}
---
name: field-update-changes-selector
why: A Deployment keeps its selector.
basis: observed
flags: [--validate=strict]
operation: UPDATE
oldObject: {apiVersion: apps/v1, kind: Deployment, metadata: {name: till, namespace: u1}, spec: {selector: {matchLabels: {app: till}}, template: {metadata: {labels: {app: till}}, spec: {containers: [{name: till, image: 'registry.example/till:3'}]}}}}
object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: till, namespace: u1}, spec: {selector: {matchLabels: {app: till, tier: web}}, template: {metadata: {labels: {app: till, tier: web}}, spec: {containers: [{name: till, image: 'registry.example/till:3'}]}}}}
expect: {allowed: false, mentions: [selector]}
---
name: field-update-changes-immutable-configmap
why: An immutable ConfigMap keeps its data.
basis: observed
flags: [--validate=strict]
operation: UPDATE
oldObject: {apiVersion: v1, kind: ConfigMap, immutable: true, metadata: {name: frozen, namespace: shop}, data: {a: one}}
object: {apiVersion: v1, kind: ConfigMap, immutable: true, metadata: {name: frozen, namespace: shop}, data: {a: two}}
expect: {allowed: false, mentions: [immutable]}
