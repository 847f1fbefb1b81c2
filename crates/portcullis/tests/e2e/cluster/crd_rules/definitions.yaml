# The schema of `spec`, or the `root` of a schema, with a part of our message if the CRD is refused.
definitions:
- spec: {type: integer, x-kubernetes-validations: [{rule: self > 0}]}
- spec: {type: integer, x-kubernetes-validations: [{rule: "self >"}]}
  refused: "does not compile"
- spec: {type: integer, x-kubernetes-validations: [{rule: self + 1}]}
  refused: "must evaluate to bool"
- spec: {type: integer, x-kubernetes-validations: [{rule: "self == 'a'"}]}
  refused: "no matching overload"
- spec: {type: integer, x-kubernetes-validations: [{message: a}]}
  refused: "rule: is required"
- spec: {type: integer, x-kubernetes-validations: [{rule: "authorizer.path('/').check('get').allowed()"}]}
  refused: "undeclared reference"
- spec: {type: integer, x-kubernetes-validations: [{rule: self > 0, message: " "}]}
  refused: "must not be blank"
- spec: {type: integer, x-kubernetes-validations: [{rule: self > 0, message: "a\nb"}]}
  refused: "must be one line"
- spec: {type: integer, x-kubernetes-validations: [{rule: "self >\n0"}]}
  refused: "several lines"
- spec: {type: integer, x-kubernetes-validations: [{rule: "self >\n0", message: a}]}
- spec: {type: integer, x-kubernetes-validations: [{rule: "self >\n0", messageExpression: "'a'"}]}
  refused: "several lines"
- spec: {type: integer, x-kubernetes-validations: [{rule: self > 0, messageExpression: self}]}
  refused: "must evaluate to string"
- spec: {type: integer, x-kubernetes-validations: [{rule: self > 0, messageExpression: " "}]}
  refused: "does not compile"
- spec: {type: integer, x-kubernetes-validations: [{rule: self > 0, messageExpression: "string(oldSelf)"}]}
- spec: {type: integer, x-kubernetes-validations: [{rule: self > 0, reason: FieldValueForbidden}]}
- spec: {type: integer, x-kubernetes-validations: [{rule: self > 0, reason: Forbidden}]}
  refused: "must be one of"
- spec: {type: integer, x-kubernetes-validations: [{rule: self > 0, optionalOldSelf: false}]}
  refused: "only for a rule that uses oldSelf"
- spec: {type: integer, x-kubernetes-validations: [{rule: self > oldSelf, optionalOldSelf: true}]}
  refused: "no matching overload"
- spec: {type: integer, default: 0, x-kubernetes-validations: [{rule: self > 0, message: too small}]}
  refused: "too small"
- spec: {type: integer, default: 0, x-kubernetes-validations: [{rule: self > oldSelf, message: must grow}]}
  refused: "must grow"
- spec: {type: integer, default: 1, x-kubernetes-validations: [{rule: self == oldSelf}]}
- spec: {type: integer, default: 1, x-kubernetes-validations: [{rule: oldSelf.hasValue(), optionalOldSelf: true, message: only later}]}
  refused: "only later"
- spec: {type: object, default: {}, properties: {a: {type: integer, default: 1}}, x-kubernetes-validations: [{rule: self.a > 0}]}
  refused: "no such key"
- spec: {type: object, properties: {a: {type: integer}, m: {type: object, additionalProperties: {type: string}}, l: {type: array, items: {type: integer}}, raw: {x-kubernetes-preserve-unknown-fields: true}}, x-kubernetes-validations: [{rule: has(self.b)}]}
  refused: "undefined field 'b'"
- spec: {type: object, properties: {a: {type: integer}, m: {type: object, additionalProperties: {type: string}}, l: {type: array, items: {type: integer}}, raw: {x-kubernetes-preserve-unknown-fields: true}}, x-kubernetes-validations: [{rule: has(self.raw)}]}
  refused: "undefined field 'raw'"
- spec: {type: object, properties: {a: {type: integer}, m: {type: object, additionalProperties: {type: string}}, l: {type: array, items: {type: integer}}, raw: {x-kubernetes-preserve-unknown-fields: true}}, x-kubernetes-validations: [{rule: "self.all(k, true)"}]}
  refused: "cannot be range"
- spec: {type: object, properties: {a: {type: integer}, m: {type: object, additionalProperties: {type: string}}, l: {type: array, items: {type: integer}}, raw: {x-kubernetes-preserve-unknown-fields: true}}, x-kubernetes-validations: [{rule: "size(self) > 0"}]}
  refused: "no matching overload"
- spec: {type: object, properties: {a: {type: integer}, m: {type: object, additionalProperties: {type: string}}, l: {type: array, items: {type: integer}}, raw: {x-kubernetes-preserve-unknown-fields: true}}, x-kubernetes-validations: [{rule: "true", fieldPath: .m.any}]}
- spec: {type: object, properties: {a: {type: integer}, m: {type: object, additionalProperties: {type: string}}, l: {type: array, items: {type: integer}}, raw: {x-kubernetes-preserve-unknown-fields: true}}, x-kubernetes-validations: [{rule: "true", fieldPath: ".m['a.b']"}]}
- spec: {type: object, properties: {a: {type: integer}, m: {type: object, additionalProperties: {type: string}}, l: {type: array, items: {type: integer}}, raw: {x-kubernetes-preserve-unknown-fields: true}}, x-kubernetes-validations: [{rule: "true", fieldPath: .b}]}
  refused: "must lead to a field"
- spec: {type: object, properties: {a: {type: integer}, m: {type: object, additionalProperties: {type: string}}, l: {type: array, items: {type: integer}}, raw: {x-kubernetes-preserve-unknown-fields: true}}, x-kubernetes-validations: [{rule: "true", fieldPath: ".l[0]"}]}
  refused: "must lead to a field"
- spec: {type: object, properties: {a: {type: integer}, m: {type: object, additionalProperties: {type: string}}, l: {type: array, items: {type: integer}}, raw: {x-kubernetes-preserve-unknown-fields: true}}, x-kubernetes-validations: [{rule: "true", fieldPath: a}]}
  refused: "must lead to a field"
- spec: {type: object, properties: {a: {type: object}, b: {type: object}}, x-kubernetes-validations: [{rule: self.a == self.b}]}
  refused: "no matching overload"
- spec: {type: object, additionalProperties: true, x-kubernetes-validations: [{rule: "true"}]}
- spec: {type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{rule: has(self.a)}]}
  refused: "undefined field 'a'"
- spec: {x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{rule: "true"}]}
  refused: "need a schema with a type"
- spec: {x-kubernetes-int-or-string: true, x-kubernetes-validations: [{rule: self}]}
  refused: "must evaluate to bool"
- spec: {type: array, items: {x-kubernetes-preserve-unknown-fields: true}, x-kubernetes-validations: [{rule: "size(self) > 0"}]}
  refused: "need a schema with a type"
- spec: {type: object, properties: {raw: {x-kubernetes-preserve-unknown-fields: true}}, x-kubernetes-validations: [{rule: "true", fieldPath: .raw}]}
- spec: {type: array, items: {type: string}, x-kubernetes-validations: [{rule: "self.all(x, x.contains('a string'))"}]}
  refused: "estimated cost"
- spec: {type: array, maxItems: 25, items: {type: string, maxLength: 10}, x-kubernetes-validations: [{rule: "self.all(x, x.contains('a string'))"}]}
- root: {type: object, x-kubernetes-validations: [{rule: "self.metadata.generateName != self.kind"}]}
- root: {type: object, x-kubernetes-validations: [{rule: has(self.metadata.labels)}]}
  refused: "undefined field 'labels'"
- root: {type: object, x-kubernetes-validations: [{rule: "true", fieldPath: .metadata.name}]}
  refused: "must lead to a field"
- spec: {type: object, x-kubernetes-embedded-resource: true, properties: {apiVersion: {type: string}, kind: {type: string}, metadata: {type: object, properties: {name: {type: string}, generateName: {type: string}, namespace: {type: string}}}}, x-kubernetes-validations: [{rule: has(self.metadata.namespace)}]}
- spec: {type: object, x-kubernetes-embedded-resource: true, properties: {metadata: {type: object, properties: {namespace: {type: string}}}}, x-kubernetes-validations: [{rule: has(self.metadata.namespace)}]}
  refused: "undefined field 'namespace'"
- spec: {type: array, maxItems: 9, items: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}}
  refused: cannot use oldSelf
- spec: {type: object, maxProperties: 9, additionalProperties: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}}
- spec: {type: integer, allOf: [{x-kubernetes-validations: [{rule: self > 0}]}]}
  refused: allOf
- spec: {type: object, x-kubernetes-embedded-resource: true, properties: {metadata: {type: object, x-kubernetes-validations: [{rule: has(self.name)}]}}}
  refused: undefined field 'name'
- spec:
    type: array
    maxItems: 30
    items:
      type: string
      x-kubernetes-validations: [&rule {rule: "self.matches('a')"}, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule]
  refused: together
