# Each entry of `rules` and `formats` becomes a field of `spec` in one CRD. Every value is created, and
# each value in `rules` is updated to each of the others. Those in `creates` are only created.
root:
  type: object
  x-kubernetes-validations:
  - {rule: "self.kind == 'Sample' && self.apiVersion != '' && size(self.metadata.name) < 9", message: broken_identity}
  - {rule: "!has(self.spec.root) || self.spec.root > 1", message: broken_root}
  properties:
    metadata:
      type: object
      properties:
        name: {type: string, x-kubernetes-validations: [{rule: "self != 'c0'", message: broken_name}]}
    spec: {type: object, properties: {}}
rules:
  root:
    schema: {type: integer}
    values: [1, 2]
  range:
    schema:
      type: object
      properties: {min: {type: integer}, max: {type: integer}, note: {type: string}}
      x-kubernetes-validations:
      - {rule: self.min <= self.max, message: broken_range, fieldPath: .min}
    values: [{min: 1, max: 2}, {min: 3, max: 2}, {min: 3, max: 2, note: a}, {min: 1}]
  messages:
    schema:
      type: string
      maxLength: 20
      x-kubernetes-validations:
      - {rule: "self == 'ok'", message: broken_plain, messageExpression: "self == 'blank' ? ' ' : 'broken_' + self"}
      - {rule: "self != 'fails'", message: broken_fallback, messageExpression: "{'a': 'b'}[self]"}
    values: [ok, computed, blank, "two\nlines", fails, much too long for its maxLength]
  escapes:
    schema:
      type: object
      properties:
        a-b: {type: integer}
        c.d/e: {type: integer}
        f__g: {type: integer}
        namespace: {type: integer}
        not a name: {type: integer, x-kubernetes-validations: [{rule: self > 0, message: broken_unnamed}]}
      x-kubernetes-validations:
      - {rule: "!has(self.a__dash__b) || self.a__dash__b > 0", message: broken_dash}
      - {rule: "self.?c__dot__d__slash__e.orValue(1) > 0", message: broken_dot}
      - {rule: "!has(self.f__underscores__g)", message: broken_underscores}
      - {rule: "!has(self.__namespace__) || self.namespace > 0", message: broken_reserved}
    values: [{a-b: 1, c.d/e: 1, namespace: 1}, {a-b: 0, c.d/e: 0}, {f__g: 0, namespace: 0}, {not a name: 0}]
  number:
    schema: {type: number, x-kubernetes-validations: [{rule: "type(self) == double && self / 2.0 > 1.2", message: broken_number}]}
    values: [2, 3, 2.5]
  intOrString:
    schema:
      x-kubernetes-int-or-string: true
      x-kubernetes-validations:
      - {rule: "type(self) == string ? self.endsWith('%') : self < 10", message: broken_amount}
      - {rule: "self == '5%' || self > 0", message: broken_overload}
    values: [5, 50, 5%, 6%, five]
  dateTime:
    schema:
      type: string
      format: date-time
      x-kubernetes-validations:
      - {rule: "self > timestamp('2020-01-01T00:00:00Z')", message: broken_time}
      - {rule: self == oldSelf, message: broken_same_instant}
    values: ["2021-01-01T01:00:00+01:00", "2021-01-01T00:00:00.000Z", "2019-01-01T00:00:00Z", "2021-01-01t00:00:00z", soon]
  date:
    schema:
      type: object
      properties: {day: {type: string, format: date}, plain: {type: string, format: datetime}}
      x-kubernetes-validations:
      - {rule: "!has(self.day) || self.day.getDayOfWeek() == 5", message: broken_day}
      - {rule: "!has(self.plain) || self.plain.startsWith('2021')", message: broken_plain}
    values: [{day: "2021-01-01"}, {day: "2021-01-02"}, {plain: "2020-01-01T00:00:00Z"}, {day: "2021-02-30"}]
  duration:
    schema: {type: string, format: duration, x-kubernetes-validations: [{rule: "self <= duration('48h')", message: broken_duration}]}
    values: [47h59m, 2 days, 1w, 1.5d, 1d 25 hours]
  bytes:
    schema: {type: string, format: byte, x-kubernetes-validations: [{rule: "size(self) == 3", message: broken_bytes}]}
    values: [YWJj, YQ==, +/+/]
  set:
    schema:
      type: array
      maxItems: 9
      x-kubernetes-list-type: set
      items: {type: integer}
      x-kubernetes-validations:
      - {rule: self == oldSelf, message: broken_set}
      - {rule: "self == [2, 1]", message: broken_left}
      - {rule: "[1, 2] == self", message: broken_right}
      - {rule: "size(self + [1]) == 2", message: broken_union}
    values: [[1, 2], [2, 1], [2, 3], [1], []]
  repeats:
    schema: {type: array, x-kubernetes-list-type: set, items: {type: string}}
    values: [[a], [a, a], [b, b]]
  atomic:
    schema:
      type: array
      maxItems: 9
      items: {type: integer, x-kubernetes-validations: [{rule: self < 3, message: broken_item}]}
      x-kubernetes-validations: [{rule: "size(self) != size(oldSelf) || self == oldSelf", message: broken_order}]
    values: [[1, 2], [2, 1], [3], [3, 1]]
  keyed:
    schema:
      type: array
      maxItems: 9
      x-kubernetes-list-type: map
      x-kubernetes-list-map-keys: [name]
      items:
        type: object
        required: [name]
        properties:
          name: {type: string, maxLength: 9}
          size: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf, message: broken_shrunk}, {rule: self < 5, message: broken_size}]}
      x-kubernetes-validations:
      - {rule: "size(self) != 2 || self == oldSelf", message: broken_keyed}
      - {rule: "size(oldSelf + self) < 3", message: broken_merged}
      - {rule: "self.all(i, i.name != 'b')", message: broken_b}
    values:
    - [{name: a, size: 1}, {name: b, size: 7}]
    - [{name: b, size: 7}, {name: a, size: 1}]
    - [{name: b, size: 7}, {name: a, size: 2}]
    - [{name: c, size: 1}]
    - [{name: a, size: 0}]
    - [{size: 9}]
  map:
    schema:
      type: object
      maxProperties: 9
      additionalProperties:
        type: string
        maxLength: 9
        x-kubernetes-validations: [{rule: self == oldSelf, message: broken_value}, {rule: "self != 'x'", message: broken_x}]
      x-kubernetes-validations:
      - {rule: "oldSelf.all(k, k in self)", message: broken_removed, fieldPath: "['a-b']"}
    values: [{a-b: p}, {a-b: q, c: x}, {a-b: p, c: x}, {}]
  optionalOld:
    schema:
      type: integer
      x-kubernetes-validations:
      - {rule: "self > 0 || oldSelf.hasValue() && oldSelf.value() <= 0", optionalOldSelf: true, message: broken_optional}
      - {rule: "self != 5 || oldSelf.orValue(0) == 1", optionalOldSelf: true, message: broken_five}
    values: [1, 0, -1, 5]
  nulls:
    schema:
      type: object
      properties:
        a: {type: string, nullable: true, x-kubernetes-validations: [{rule: self == oldSelf, message: broken_null}]}
        list: {type: array, maxItems: 9, items: {type: string, maxLength: 9, nullable: true}}
      x-kubernetes-validations:
      - {rule: "has(self.a) || has(self.list)", message: broken_has}
      - {rule: "!has(self.list) || self.list.all(i, type(i) == string)", message: broken_item}
      - {rule: self == oldSelf, message: broken_same}
    values: [{a: null}, {}, {a: x}, {list: [null]}]
  preserved:
    schema:
      type: object
      x-kubernetes-preserve-unknown-fields: true
      properties: {known: {type: integer}, raw: {x-kubernetes-preserve-unknown-fields: true}}
      x-kubernetes-validations:
      - {rule: self == oldSelf, message: broken_preserved}
      - {rule: "!has(self.known)", message: broken_known}
    values: [{a: 1}, {a: 2}, {b: 1}, {known: 1}, {known: 1, a: 1}, {raw: [1]}, {raw: {a: 1}}]
  embedded:
    schema:
      type: object
      x-kubernetes-embedded-resource: true
      x-kubernetes-preserve-unknown-fields: true
      x-kubernetes-validations: [{rule: "self.kind == 'Pod' && self.metadata.name == 'a'", message: broken_embedded}]
    values: [{apiVersion: v1, kind: Pod, metadata: {name: a}}, {apiVersion: v1, kind: Pod, metadata: {name: b}}, {apiVersion: v1, kind: Pod}]
  blocked:
    schema:
      type: object
      required: [a]
      properties: {a: {type: string, enum: [p, q]}, b: {type: string, pattern: ^b}, c: {type: integer, maximum: 1}}
      x-kubernetes-validations: [{rule: "has(self.b)", message: broken_blocked}]
    values: [{}, {a: r}, {a: p, c: 2}, {a: p, b: a}, {a: r, b: b}]
  costOfRule:
    schema:
      type: boolean
      x-kubernetes-validations:
      - {message: broken_costly, rule: "self || [0,1,2,3,4,5,6,7,8,9].all(a, [0,1,2,3,4,5,6,7,8,9].all(b, [0,1,2,3,4,5,6,7,8,9].all(c, [0,1,2,3,4,5,6,7,8,9].all(d, [0,1,2,3,4,5,6,7,8,9].all(e, [0,1,2,3,4,5,6,7,8,9].all(f, true))))))"}
    values: [true, false]
  costOfObject:
    schema:
      type: array
      maxItems: 10
      items:
        type: integer
        x-kubernetes-validations:
        - &costly {rule: "[0,1,2,3,4,5,6,7,8,9].all(a, [0,1,2,3,4,5,6,7,8,9].all(b, [0,1,2,3,4,5,6,7,8,9].all(c, [0,1,2,3,4,5,6,7,8,9].all(d, [0,1,2,3,4,5,6,7,8,9].all(e, true)))))"}
        - *costly
        - *costly
        - *costly
    creates: [[1, 2, 3, 4, 5, 6, 7], [1, 2, 3, 4, 5, 6, 7, 8]]
  int32:
    schema: {type: integer, format: int32}
    values: [2147483647, 2147483648, -2147483649]
formats:
  bsonobjectid: [507f1f77bcf86cd799439011, 507f1f77bcf86cd79943901]
  byte: [YQ==, YR==, YQ, "", "YQ==\n", +/+/, -_-_]
  cidr: [10.0.0.0/8, 010.0.0.1/08, 10.0.0.0/33, "::/0", "::1/129", 10.0.0.0]
  creditcard: [4111 1111 1111 1111, 4111111111111112x, 5500-0000-0000-0004, "378282246310005", "30569309025904", "6011111111111117", "0000000000000000"]
  date: ["2020-02-29", "2021-02-29", "2021-1-01", ""]
  date-time: ["2020-01-01T23:59:59Z", "2020-01-01t00:00:00z", "2020-01-01T24:00:00Z", "2020-01-01T00:00:00,5+99:99", "2020-01-01T00:00:00", "2020-01-01 00:00:00Z", ""]
  duration: [1h30m, "0", "5", 3 days, 2WK, 1 fortnight, in 5 minutes or so, 1µs, 1y, 1y2d, 99999999999999999999d, "", -1.5h, 1 secs]
  email: [a@b, a.b@c.example, A B <a@b>, a@b (A), '"a b"@c', a, a@, a..b@c, a b@c, "a@[10.0.0.1]", é@b, "a@b, c@d"]
  hexcolor: ["#fff", A0b1C2, "#ffff", "#ggg"]
  hostname: [localhost, a-b, my-host, a-, my-host.example, a.b, a.b1, -a.example, a_b.example, a+b.example, é.example, example.com., 10.0.0.1, ""]
  ipv4: [10.0.0.1, 010.0.0.1, 10.0.0.256, 10.0.1, "::ffff:10.0.0.1", "::1"]
  ipv6: ["::1", "::ffff:10.0.0.1", 10.0.0.1, "fe80::1%eth0", ":::"]
  isbn: ["0321751043", 978-0321751041, "0321751044"]
  isbn10: [0-8044-2957-X, 0-8044-2957-x, 978-0321751041]
  isbn13: [978 0321751041, 978-0321751042, "0321751043"]
  k8s-long-name: [a.b, A.b]
  k8s-short-name: [a-b, a.b]
  mac: ["00:00:5e:00:53:01", 00-00-5e-00-53-01, 0000.5e00.5301, "00:00:5e:00:53", 00005e005301]
  password: [""]
  rgbcolor: ["rgb(0, 128,255 )", "rgb(0,0,256)", "rgb(01,0,0)", "rgb(0,0)"]
  ssn: [123-45-6789, 123 45-6789, "123456789", 123-456-789]
  unheard-of: [anything]
  uri: ["https://a.example/b?c#d", /a, "mailto:a@b", a/b, "http://a b/", "http://a:b/", "http://a/%zz", "*", ""]
  uuid: [123e4567-e89b-12d3-a456-426614174000, 123E4567E89B12D3A456426614174000, 123e4567-e89b-12d3-a456-42661417400]
  uuid3: [123e4567-e89b-32d3-0456-426614174000, 123e4567-e89b-42d3-a456-426614174000]
  uuid4: [123e4567-e89b-42d3-a456-426614174000, 123e4567-e89b-42d3-0456-426614174000]
  uuid5: [123e4567-e89b-52d3-B456-426614174000, 123e4567-e89b-42d3-a456-426614174000]
