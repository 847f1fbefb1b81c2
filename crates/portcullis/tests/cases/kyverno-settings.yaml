# Kyverno's filters, and which exceptions count. source: read in Kyverno 1.19's source and chart.
---
name: kyverno-default-filters
why: Neither family sees kube-public.
basis: source
policies:
- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: closed}, spec: {rules: [{name: all, match: {resources: {kinds: [ConfigMap]}}, validate: {failureAction: Enforce, message: the gate is closed, deny: {}}}]}}
- {apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: closed}, spec: {matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}, validations: [{expression: 'false'}]}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: kube-public}}
expect: {allowed: true}
---
name: kyverno-filters-are-replaced
why: The flag replaces the default filters.
basis: source
flags: ['--kyverno-resource-filters=[Secret,*,*] [ConfigMap,kube-public,other]']
policies:
- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: closed}, spec: {rules: [{name: all, match: {resources: {kinds: [ConfigMap]}}, validate: {failureAction: Enforce, message: the gate is closed, deny: {}}}]}}
- {apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: closed}, spec: {matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}, validations: [{expression: 'false'}]}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: kube-public}}
expect: {allowed: false, violations: 2, mentions: ['[closed:all] the gate is closed', '[ValidatingPolicy.closed] ']}
---
name: kyverno-filter-by-name
why: A filter has wildcards in each part.
basis: source
flags: ['--kyverno-resource-filters=[v1/Config*,sh?p,set*]']
policies:
- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: closed}, spec: {rules: [{name: all, match: {resources: {kinds: [ConfigMap]}}, validate: {failureAction: Enforce, message: the gate is closed, deny: {}}}]}}
- {apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: closed}, spec: {matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}, validations: [{expression: 'false'}]}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
expect: {allowed: true}
---
name: kyverno-nodes-are-left-out
why: No policy sees the requests of a node.
basis: source
userInfo: {username: 'system:node:one', groups: ['system:nodes']}
policies:
- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: closed}, spec: {rules: [{name: all, match: {resources: {kinds: [ConfigMap]}}, validate: {failureAction: Enforce, message: the gate is closed, deny: {}}}]}}
- {apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: closed}, spec: {matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}, validations: [{expression: 'false'}]}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
expect: {allowed: true}
---
name: kyverno-no-group-is-left-out
why: An empty flag leaves nobody out.
basis: source
userInfo: {username: 'system:node:one', groups: ['system:nodes']}
flags: ['--kyverno-exclude-groups=']
policies:
- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: closed}, spec: {rules: [{name: all, match: {resources: {kinds: [ConfigMap]}}, validate: {failureAction: Enforce, message: the gate is closed, deny: {}}}]}}
- {apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: closed}, spec: {matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}, validations: [{expression: 'false'}]}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
expect: {allowed: false, violations: 2, mentions: ['[closed:all] the gate is closed', '[ValidatingPolicy.closed] ']}
---
name: kyverno-exception-in-another-namespace
why: A team cannot exempt itself.
basis: source
flags: [--kyverno-exception-namespace, waivers]
policies:
- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: closed}, spec: {rules: [{name: all, match: {resources: {kinds: [ConfigMap]}}, validate: {failureAction: Enforce, message: the gate is closed, deny: {}}}]}}
- {apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: mine, namespace: shop}, spec: {exceptions: [{policyName: closed, ruleNames: [all]}], match: {any: [{resources: {kinds: [ConfigMap]}}]}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
expect: {allowed: false, mentions: [the gate is closed]}
---
name: kyverno-exception-in-a-named-namespace
why: The flag takes a wildcard.
basis: source
flags: [--kyverno-exception-namespace, 'sh*']
policies:
- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: closed}, spec: {rules: [{name: all, match: {resources: {kinds: [ConfigMap]}}, validate: {failureAction: Enforce, message: the gate is closed, deny: {}}}]}}
- {apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: mine, namespace: shop}, spec: {exceptions: [{policyName: closed, ruleNames: [all]}], match: {any: [{resources: {kinds: [ConfigMap]}}]}}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
expect: {allowed: true}
---
name: kyverno-our-exception-keeps-kinds-apart
why: It waives the ClusterPolicy, and not the ValidatingPolicy of that name.
basis: source
policies:
- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: closed}, spec: {rules: [{name: all, match: {resources: {kinds: [ConfigMap]}}, validate: {failureAction: Enforce, message: the gate is closed, deny: {}}}]}}
- {apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: closed}, spec: {matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}, validations: [{expression: 'false'}]}}
- {apiVersion: portcullis.dev/v1alpha1, kind: Exception, metadata: {name: ours}, spec: {rules: [{policy: closed}], match: {namespaces: [shop]}, reason: a test}}
object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
expect: {allowed: false, violations: 1, mentions: ['[ValidatingPolicy.closed] ']}
