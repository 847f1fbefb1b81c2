apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: barns.farm.example}
spec:
  group: farm.example
  scope: Cluster
  names: {kind: Barn, plural: barns}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, properties: {mood: {type: string, enum: [good]}}}
          spec:
            type: object
            required: [size]
            properties:
              size: {type: integer, default: 1, minimum: 1, maximum: 10, exclusiveMaximum: true}
              small: {type: integer, format: int32}
              ratio: {type: number, multipleOf: 0.1}
              colour: {type: string, enum: [red, green]}
              word: {type: string, minLength: 2, maxLength: 3, pattern: '^\pL+$'}
              note: {type: string, nullable: true, minLength: 1}
              port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true, maxProperties: 1}
              owner: {type: object, required: [name], properties: {name: {type: string}}}
              tags: {type: array, x-kubernetes-list-type: set, minItems: 1, maxItems: 2, items: {type: string}}
              doors:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [side]
                items: {type: object, properties: {side: {type: string, default: north}}}
              one: {type: object, properties: {a: {type: integer}, b: {type: integer}}, oneOf: [{required: [a]}, {required: [b]}]}
              odd: {type: integer, not: {multipleOf: 2}, anyOf: [{maximum: 3}, {minimum: 9}], allOf: [{minimum: 0}]}
              byte: {type: string, format: byte}
              cidr: {type: string, format: cidr}
              date: {type: string, format: date}
              email: {type: string, format: email}
              host: {type: string, format: hostname}
              ipv4: {type: string, format: ipv4}
              ipv6: {type: string, format: ipv6}
              mac: {type: string, format: mac}
              other: {type: string, format: other}
              time: {type: string, format: date-time}
              short: {type: string, format: k8s-short-name}
              uri: {type: string, format: uri}
              uuid: {type: string, format: uuid}
---
valid: [
  {}, {size: null, colour: null, note: null}, {size: 9, ratio: 0.3, colour: red, word: éèê}, {port: 80}, {short: A}, {small: 3000000000}, {port: http},
  {free: {a: [null]}}, {tags: [a, b]}, {doors: [{}, {side: south}]}, {one: {a: 1}}, {odd: 1}, {odd: 11}, {byte: aGk=},
  {cidr: 10.0.0.1/8}, {cidr: '::/0'}, {date: '2028-02-29'}, {email: a.b@c.example}, {email: A <a@b>}, {host: a-b.example},
  {host: localhost}, {ipv4: 010.0.0.1}, {ipv6: '::1'}, {mac: 00-11-22-33-44-aa}, {other: a}, {time: '2030-01-01t00:00:00.5+01:00'},
  {uri: 'https://a.example/b?c'}, {uri: /a}, {uuid: 01234567-89ab-cdef-0123-456789ABCDEF}]
invalid: [
  {size: 0}, {size: 10}, {size: 1.5}, {size: '1'}, {sise: 1}, {Size: 1}, {ratio: 0.35}, {colour: blue}, {word: a}, {word: abcd},
  {word: a1}, {note: ''}, {port: true}, {free: {a: 1, b: 2}}, {owner: {}}, {owner: {name: null}}, {tags: []}, {tags: [a, b, c]},
  {tags: [a, a]}, {tags: [null]}, {doors: [{}, {side: north}]}, {one: {}}, {one: {a: 1, b: 2}}, {odd: 2}, {odd: 5}, {odd: -1},
  {byte: a}, {cidr: 10.0.0.1/33}, {cidr: 10.0.0.1}, {date: '2029-02-29'}, {email: a}, {host: -a}, {host: a.b_c}, {ipv4: 1.2.3},
  {ipv6: 1.2.3.4}, {mac: '00:11'}, {time: '2030-01-01'}, {uri: a/b}, {uuid: 01234567-89ab}]
