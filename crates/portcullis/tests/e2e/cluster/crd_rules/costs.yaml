# Each rule is put on an object with these fields, in a list of BOUND such objects.
fields:
  count: {type: integer}
  text: {type: string, maxLength: BOUND}
  choice: {type: string, enum: [short, a much longer one]}
  raw: {type: string, format: byte, maxLength: BOUND}
  time: {type: string, format: date-time}
  amount: {x-kubernetes-int-or-string: true, maxLength: BOUND}
  namespace: {type: string, maxLength: BOUND}
  texts: {type: array, maxItems: BOUND, items: {type: string, maxLength: 40}}
  numbers: {type: array, maxItems: BOUND, items: {type: integer}}
  labels: {type: object, maxProperties: BOUND, additionalProperties: {type: string, maxLength: 40}}
  groups:
    type: array
    maxItems: 8
    items: {type: object, properties: {size: {type: integer}, members: {type: array, maxItems: BOUND, items: {type: integer}}}}
# For these, check has to refuse whenever the API server does.
estimated:
- self.text.matches('^[a-z]+(-[a-z]+)*$')
- self.text.contains(self.choice) || self.text.startsWith(self.text)
- self.text.lowerAscii() == self.text.trim()
- "self.count > 0 ? self.text + 'a' < self.text : self.raw == self.raw"
- self.time > self.time || self.time == self.time || self.text in self.texts
- self.texts.all(a, self.texts.exists_one(b, a == b))
- self.texts.exists(a, a.endsWith('x') && !has(self.count))
- self.numbers.map(n, n * 2).size() > 0
- self.numbers.filter(n, n > 2).all(n, true)
- self.labels.all(k, k.matches('^a') && self.labels[k].matches('^[ab]+$'))
- self.texts.all(i, t, t.contains('a'))
- self.texts.isSorted() && self.numbers.sum() > 0
- self.texts.join(',').matches('a')
- self.text.split('/').size() < 4 && self.text.find('[0-9]+') != ''
- sets.contains(self.texts, self.texts)
- isIP(self.text) || isQuantity(self.text) || isURL(self.text)
- format.dns1123Label().validate(self.text).hasValue()
- self.groups.all(g, g.members.all(m, m > 0))
# For these it may admit what the API server refuses.
underestimated:
- self.groups.all(g, g.members.all(m, m != g.size))
- self.text.split('/').all(part, part.matches('^[a-z]+$'))
- self.texts.filter(t, t != '').all(t, t.matches('^a'))
- self.?text.orValue('').matches('^a')
- self.namespace.matches('^a')
- self.text.replace('a', 'bb').contains('b')
- type(self.amount) == string && self.amount.matches('^[0-9]+%$')
- ('a' + string(self.count)).size() > 0
- self.labels.transformMap(k, v, v + 'a').size() > 0
