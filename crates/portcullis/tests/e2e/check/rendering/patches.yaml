# `base` is the `spec` of a component's output, and `patches` are the templates of its traits. The `result` is
# the `spec` that comes out, or else some words of what is `said`.
- base: 'size: *1 | int'
  patches: ['patch: spec: size: 2']
  result: {size: 2}
- base: 'size: 1'
  patches: ['patch: spec: size: *2 | int']
  result: {size: 1}
- base: 'size: *1 | int'
  patches: ['patch: spec: other: 0', 'patch: spec: size: 2']
  result: {size: 2, other: 0}
- base: 'size: *1 | int'
  patches: ['patch: spec: size: 1', 'patch: spec: size: 2']
  said: 'spec.size: conflicting values 1 and 2'
- base: 'size: *1 | int & <5'
  patches: ['patch: spec: size: 7']
  said: 'spec.size: conflicting values 1 and 7'
- base: 'size: *1 | int'
  patches: ['patch: spec: size: *2 | int']
  said: 'is not rendered: its patch leaves it open which default holds'
- base: 'size: 1'
  patches: ["// +patchStrategy=retainKeys\npatch: spec: size: 2"]
  result: {size: 2}
- base: 'mode: {kind: "a", speed: 1}'
  patches: ["patch: spec: {\n// +patchStrategy=retainKeys\nmode: {kind: \"b\"}\n}"]
  result: {mode: {kind: b}}
- base: 'mode: {kind: "a", speed: 1}'
  patches: ["patch: spec: {\n// +patchStrategy=retainKeys\nmode: kind: \"b\"\n}"]
  result: {mode: {kind: b, speed: 1}}
- base: 'args: *["a", "b"] | [...string]'
  patches: ['patch: spec: args: ["c"]']
  result: {args: [c]}
- base: 'rows: *[{id: "a"}] | [...]'
  patches: ["// +patchKey=id\npatch: spec: rows: [{id: \"b\"}]"]
  result: {rows: [{id: b}]}
- base: 'rows: [{id: "a"}, {id: "b"}]'
  patches: ['patch: spec: rows: [{on: true}, ...]']
  result: {rows: [{id: a, "on": true}, {id: b}]}
- base: 'rows: [{id: "a"}, {id: "b"}]'
  patches: ['patch: spec: rows: [{on: true}]']
  said: 'spec.rows: incompatible list lengths (2 and 1)'
- base: 'rows: [{id: "a"}, {id: "b", cells: [{id: "x"}]}]'
  patches: ["// +patchKey=id\npatch: spec: rows: [{id: \"c\"}, {id: \"b\", cells: [{id: \"y\"}]}]"]
  result: {rows: [{id: a}, {id: b, cells: [{id: x}, {id: "y"}]}, {id: c}]}
- base: 'rows: [{id: "a"}]'
  patches: ["// +patchKey=id\npatch: spec: rows: [{id: *\"b\" | string, size: 1}]"]
  result: {rows: [{id: a, size: 1}]}
- base: 'rows: [{id: "a", old: 1}, {id: "b", old: 2}]'
  patches: ["// +patchKey=id\n// +patchStrategy=retainKeys\npatch: spec: rows: [{id: \"b\", new: 3}]"]
  result: {rows: [{id: a, old: 1}, {id: b, new: 3}]}
- base: 'rows: [{ref: id: 1}]'
  patches: ["// +patchKey=ref.id\npatch: spec: rows: [{ref: id: 2}]"]
  result: {rows: [{ref: {id: 1}}, {ref: {id: 2}}]}
- base: 'args: ["a", "b"]'
  patches: ["// +patchStrategy=replace\npatch: spec: args: [\"c\"]"]
  result: {args: [c]}
- base: 'args: ["a"]'
  patches: ["// +patchStrategy=replace\npatch: spec: args: *[] | [...string]"]
  said: "is not rendered: spec.args: the patch's empty list may be only a default"
- base: 'size: 1, old: true'
  patches: ["// +patchStrategy=jsonMergePatch\npatch: {spec: {size: context.output.spec.size + 1, old: null}}"]
  result: {size: 2}
- base: 'args: ["a"]'
  patches: ["if true {\n// +patchStrategy=jsonPatch\npatch: {operations: [{op: \"add\", path: \"/spec/args/0\", value: \"z\"}]}\n}"]
  result: {args: [z, a]}
- base: 'args: ["a"]'
  patches: ["// +patchStrategy=jsonPatch\npatch: {operations: [{op: \"remove\", path: \"/spec/none\"}]}"]
  said: 'operation 0, on /spec/none: path is invalid'
- base: 'size: 1'
  patches: ["import \"list\"\n// +patchStrategy=jsonPatch\npatch: {operations: [for i in list.Range(0, 60, 1) {op: \"copy\", from: \"/spec\", path: \"/spec/\\(i)\"}]}"]
  said: 'makes the object too large or too deep'
- base: 'size: 1'
  patches:
  - 'outputs: note: {apiVersion: "v1", kind: "ConfigMap", data: colour: *"red" | string}'
  - 'patchOutputs: note: data: colour: "blue"'
  - 'patch: spec: colour: context.outputs.note.data.colour'
  result: {size: 1, colour: blue}
- base: 'size: 1'
  patches: ['outputs: a: {apiVersion: "v1", kind: "ConfigMap"}', 'outputs: a: {apiVersion: "v1", kind: "Secret"}']
  said: 'outputs.a: the component has an output of this name already'
- base: 'size: 1'
  patches: ['patch: spec: colour: string']
  said: 'is not rendered: patch.spec.colour: incomplete value string'
- base: 'size: 1'
  patches: ["if context.output.status.ready {patch: spec: size: 2}"]
  said: 'is not rendered'
- base: 'size: 1'
  patches: ["processing: http: url: \"https://shop.example\"\npatch: spec: more: 2"]
  said: 'is not rendered: its `processing` is never run (template t0, line 1)'
- base: 'size: 1'
  patches: ["import \"tool/exec\"\nrun: exec.Run & {cmd: \"true\"}"]
  said: 'is not rendered: it imports "tool/exec", which is never run (template t0, line 1)'
- base: 'rows: [{id: "a"}, {id: "b"}]'
  patches: ['patch: spec: rows: [...{size: 1}]']
  result: {rows: [{id: a, size: 1}, {id: b, size: 1}]}
- base: 'rows: [{id: "a"}] & [...{size: *1 | int}]'
  patches: ["// +patchKey=id\npatch: spec: rows: [{id: \"b\"}]", "// +patchKey=id\npatch: spec: rows: [{id: \"c\"}]"]
  result: {rows: [{id: a, size: 1}, {id: b}, {id: c}]}
- base: 'rows: [{id: "a"}, ...{size: *1 | int}]'
  patches: ["// +patchKey=id\npatch: spec: rows: [{id: \"b\"}]", "// +patchKey=id\npatch: spec: rows: [{id: \"c\"}]"]
  result: {rows: [{id: a}, {id: b, size: 1}, {id: c, size: 1}]}
- base: 'mode: speed: 1, lid?: open: true'
  patches: ['patch: spec: {mode?: kind: "b", lid: size: 1}']
  result: {mode: {kind: b, speed: 1}, lid: {open: true, size: 1}}
- base: 'size: 1'
  patches:
  - |
    parameter: {notes: *["a"] | [...string], secrets?: [...string]}
    outputs: {
      for it in parameter.secrets {(it): {apiVersion: "v1", kind: "Secret"}}
      for it in parameter.notes {(it): {apiVersion: "v1", kind: "ConfigMap"}}
    }
  - 'patch: spec: size: len(context.outputs)'
  result: {size: 1}
- base: 'rows: [{id: "a"}, ...{size: *1 | int}]'
  patches: ['patch: spec: rows: [{}]', "// +patchKey=id\npatch: spec: rows: [{id: \"b\"}]"]
  result: {rows: [{id: a}, {id: b}]}
- base: 'mode: speed: 1'
  patches: ["patch: spec: {\n// +patchStrategy=retainKeys\nmode?: {kind: 1}\n}"]
  said: 'is not rendered: it has `+patchStrategy` on an optional field (template t0, line 3)'
- base: 'rows: []'
  patches: ["// +patchKey=id\n// +patchStrategy=replace\npatch: spec: rows: [{cells: [{id: 1}, {id: 1}]}]"]
  said: 'is not rendered: spec.rows: a list has items with the same `+patchKey`, or without one'
- base: 'lid?: open: true'
  patches: ["patch: spec: {\n// +patchStrategy=retainKeys\nlid: {size: 1}\n}"]
  said: 'is not rendered: spec.lid: it cannot be told how the type that the other side gives it applies'
