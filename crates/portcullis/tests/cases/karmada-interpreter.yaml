# ResourceInterpreterCustomization. The format is described in ../e2e/support/case.rs.
name: ric-first-for-target
why: The first customization of a kind may define all eight operations.
basis: observed
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: till-all},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {retention: {luaScript: "function Retain(want, seen) return want end"}, replicaResource: {luaScript: "function GetReplicas(o) return o.spec.size, nil end"}, componentResource: {luaScript: "function GetComponents(o) return {} end"}, replicaRevision: {luaScript: "function ReviseReplica(o, n) o.spec.size = n return o end"}, statusReflection: {luaScript: "function ReflectStatus(o) return o.status end"}, statusAggregation: {luaScript: "function AggregateStatus(o, items) return o end"}, healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}, dependencyInterpretation: {luaScript: "function GetDependencies(o) return {} end"}}}}
expect: {allowed: true, creates: []}
---
name: ric-conflict-retention
why: A target has at most one retention script.
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {retention: {luaScript: "function Retain(want, seen) return want end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {retention: {luaScript: "function Retain(want, seen) return want end"}}}}
expect: {allowed: false, mentions: [incumbent, retention]}
---
name: ric-conflict-replica-resource
why: A target has at most one replicaResource script.
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {replicaResource: {luaScript: "function GetReplicas(o) return o.spec.size, nil end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {replicaResource: {luaScript: "function GetReplicas(o) return o.spec.size, nil end"}}}}
expect: {allowed: false, mentions: [incumbent, replicaResource]}
---
name: ric-conflict-component-resource
why: A target has at most one componentResource script.
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {componentResource: {luaScript: "function GetComponents(o) return {} end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {componentResource: {luaScript: "function GetComponents(o) return {} end"}}}}
expect: {allowed: false, mentions: [incumbent, componentResource]}
---
name: ric-conflict-replica-revision
why: A target has at most one replicaRevision script.
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {replicaRevision: {luaScript: "function ReviseReplica(o, n) o.spec.size = n return o end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {replicaRevision: {luaScript: "function ReviseReplica(o, n) o.spec.size = n return o end"}}}}
expect: {allowed: false, mentions: [incumbent, replicaRevision]}
---
name: ric-conflict-status-reflection
why: A target has at most one statusReflection script.
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {statusReflection: {luaScript: "function ReflectStatus(o) return o.status end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {statusReflection: {luaScript: "function ReflectStatus(o) return o.status end"}}}}
expect: {allowed: false, mentions: [incumbent, statusReflection]}
---
name: ric-conflict-status-aggregation
why: A target has at most one statusAggregation script.
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {statusAggregation: {luaScript: "function AggregateStatus(o, items) return o end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {statusAggregation: {luaScript: "function AggregateStatus(o, items) return o end"}}}}
expect: {allowed: false, mentions: [incumbent, statusAggregation]}
---
name: ric-conflict-health-interpretation
why: A target has at most one healthInterpretation script.
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
expect: {allowed: false, mentions: [incumbent, healthInterpretation]}
---
name: ric-dependency-may-repeat
why: Dependency scripts add up, so several may share a target.
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {dependencyInterpretation: {luaScript: "function GetDependencies(o) return {} end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {dependencyInterpretation: {luaScript: "function GetDependencies(o) return {} end"}}}}
expect: {allowed: true}
---
name: ric-disjoint-operations
why: Two objects may split the operations of one target between them.
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {retention: {luaScript: "function Retain(want, seen) return want end"}, replicaResource: {luaScript: "function GetReplicas(o) return o.spec.size, nil end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
expect: {allowed: true}
---
name: ric-other-kind
why: The same operation on another kind is no conflict.
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Shelf}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
expect: {allowed: true}
---
name: ric-other-version
why: Each API version is a target of its own.
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v2, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
expect: {allowed: true}
---
name: ric-empty-script-claims-nothing
why: An empty script does not occupy its operation.
basis: observed
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: ""}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
expect: {allowed: true}
---
name: ric-update-own-script
why: An object never conflicts with its own stored version.
basis: observed
operation: UPDATE
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
oldObject: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return false end"}}}}
expect: {allowed: true}
---
name: ric-update-adds-taken-operation
why: An update cannot take an operation that another object holds.
basis: observed
operation: UPDATE
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {retention: {luaScript: "function Retain(want, seen) return want end"}}}}
oldObject: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {retention: {luaScript: "function Retain(want, seen) return want end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {retention: {luaScript: "function Retain(want, seen) return want end"}, healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
expect: {allowed: false, mentions: [incumbent]}
---
name: ric-update-moves-to-taken-target
why: Changing the target is checked against the new target.
basis: observed
operation: UPDATE
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
    spec: {target: {apiVersion: shop.example/v1, kind: Shelf}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
oldObject: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Shelf}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
expect: {allowed: false, mentions: [incumbent]}
---
name: ric-delete-is-free
why: Deleting is how a stored conflict gets resolved.
basis: observed
operation: DELETE
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
oldObject: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
expect: {allowed: true}
---
name: ric-dry-run-sees-conflict
why: A dry run gets the verdict that a real request would.
basis: observed
dryRun: true
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
expect: {allowed: false, mentions: [incumbent]}
---
name: ric-core-group-spelling
why: Karmada runs /v1 and v1 as one target; upstream compares the text and admits both.
basis: design
inventory:
  - {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: incumbent},
    spec: {target: {apiVersion: v1, kind: Pod}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: newcomer},
  spec: {target: {apiVersion: "/v1", kind: Pod}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}}}}
expect: {allowed: false, mentions: [incumbent]}
---
name: ric-lua-unclosed-function
why: A script that does not parse is refused.
basis: observed
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: broken},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true"}}}}
expect: {allowed: false, mentions: [healthInterpretation]}
---
name: ric-lua-dependency-is-checked
why: Dependency scripts may repeat but must still parse.
basis: observed
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: broken},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) return true end"}, dependencyInterpretation: {luaScript: "function GetDependencies(o) return {{ end"}}}}
expect: {allowed: false, mentions: [dependencyInterpretation]}
---
name: ric-lua-is-not-run
why: Scripts are compiled only, so an endless loop and a missing entry point both pass.
basis: observed
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: idle},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "while true do end"}}}}
expect: {allowed: true}
---
name: ric-lua-goto
why: The dialect is Lua 5.1 plus goto and labels.
basis: observed
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: jumpy},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o)\n for _, c in ipairs(o.status.conditions) do\n if c.ok then goto skip end\n do return false end\n ::skip::\n end\n return true\nend"}}}}
expect: {allowed: true}
---
name: ric-lua-floor-division
why: Operators from Lua 5.3 are not in the dialect.
basis: observed
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: modern},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {replicaResource: {luaScript: "function GetReplicas(o) return o.spec.size // 2, nil end"}}}}
expect: {allowed: false, mentions: [replicaResource]}
---
name: ric-lua-break-outside-loop
why: The check is a full compile, which goes beyond the grammar.
basis: observed
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: stray},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) break end"}}}}
expect: {allowed: false, mentions: [healthInterpretation]}
---
name: ric-lua-unavailable-function
why: Karmada admits the script, and each call then raises an error.
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: tidy},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o)\n return o.status.phase:gsub(' ', '') == 'Up'\nend"}}}}
expect: {allowed: true, mentions: ["line 2: string.gsub raises an error in Karmada"]}
---
name: ric-lua-swap
why: In Karmada both locals end up as 2.
object: {apiVersion: config.karmada.io/v1alpha1, kind: ResourceInterpreterCustomization, metadata: {name: swap},
  spec: {target: {apiVersion: shop.example/v1, kind: Till}, customizations: {healthInterpretation: {luaScript: "function InterpretHealth(o) local a, b = 1, 2 a, b = b, a return a > b end"}}}}
expect: {allowed: true, mentions: ["line 1: Karmada may get this assignment wrong"]}
