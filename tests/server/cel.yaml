# The server runs a schema's rules on its default, so one CRD asks both whether a rule compiles and what it gives.
- object: &crd
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: probes.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Probe, plural: probes}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  x-kubernetes-validations: [{rule: "true"}]
                  properties:
                    text: {type: string, maxLength: 20}
                    absent: {type: string}
                    count: {type: integer}
                    ratio: {type: number}
                    port: {x-kubernetes-int-or-string: true}
                    wait: {type: string, format: duration}
                    at: {type: string, format: date-time}
                    blob: {type: string, format: byte}
                    list: {type: array, maxItems: 9, items: {type: integer}}
                    set: {type: array, maxItems: 9, items: {type: integer}, x-kubernetes-list-type: set}
                    map: {type: object, maxProperties: 9, additionalProperties: {type: string, maxLength: 9}}
                    inner: {type: object, properties: {a-b: {type: string}, max_size: {type: integer}, if: {type: integer}}}
                    other: {type: object, properties: {max_size: {type: integer}}}
                    free: {x-kubernetes-preserve-unknown-fields: true}
                    words: {type: array, maxItems: 9, items: {type: string, maxLength: 9}}
                    texts: {type: array, items: {type: string}}
                  default:
                    text: héllo
                    count: 3
                    ratio: 1
                    port: 80
                    wait: 2d
                    at: "2030-01-31T12:00:00+02:00"
                    blob: aGk=
                    list: [1, 2, 3]
                    set: [1, 2]
                    map: {a: x, b.c: z}
                    inner: {a-b: x, max_size: 1, if: 2}
                    other: {}
                    words: [a, b]
                    texts: [a]
  within: &rule spec.versions[0].schema.openAPIV3Schema.properties.spec.x-kubernetes-validations[0]
  admitted:
    - rule: self.count / 2 == 1 && self.count % 2 == 1 && -self.count < 0 && 2u * 3u == 6u
    - rule: self.ratio / 2.0 == 0.5 && self.ratio < 2 && 1u < 1.5
    - rule: type(self.port) == int && self.port != 'http' && type(self.text) == string
    - rule: self.wait == duration('48h') && self.wait.getHours() == 48 && string(duration('90s')) == '90s'
    - rule: self.at.getHours() == 10 && self.at.getHours('-01:00') == 9 && self.at.getMonth() == 0 && self.at.getDayOfWeek() == 4
    - rule: self.at + duration('1h') - timestamp('2030-01-31T10:00:00Z') == duration('60m')
    - rule: self.blob == b'hi' && string(self.blob) == 'hi' && type(self.at) == google.protobuf.Timestamp
    - rule: self.inner.a__dash__b == 'x' && self.inner.max_size == 1 && self.inner.__if__ == 2
    - rule: "!has(self.absent) && has(self.map.a) && !has(self.map.c) && 'b.c' in self.map && self.map['b.c'] == 'z'"
    - rule: self.absent == 'x' || true
    - rule: "!(self.absent == 'x' && false)"
    - rule: self.list.exists(i, 6 / (i - 1) == 3) && !self.list.all(i, 6 / (i - 1) == 3)
    - rule: self.list.exists_one(i, i > 2) && self.map.all(key, key.size() < 4)
    - rule: self.list.map(i, i * 2) == [2, 4, 6] && self.list.filter(i, i > 1) == [2, 3] && self.list.map(i, i < 2, -i) == [-1]
    - rule: self.set == [2, 1] && self.list != [3, 2, 1] && size(self.set + [2, 3]) == 3 && size(self.list + [3]) == 4
    - rule: self.list.isSorted() && self.list.sum() == 6 && self.list.min() == 1 && self.list.max() == 3 && self.list.indexOf(2) == 1
    - rule: size(self.text) == 5 && self.text.charAt(1) == 'é' && self.text.indexOf('l') == 2 && self.text.lastIndexOf('l') == 3
    - rule: self.text.substring(1, 3) == 'él' && self.text.upperAscii() == 'HéLLO' && ' a '.trim() == 'a' && self.text.lastIndexOf('l', 2) == 2
    - rule: "'a,b,c'.split(',', 2) == ['a', 'b,c'] && 'abc'.split('') == ['a', 'b', 'c'] && 'abc'.split('', 2) == ['a', 'bc'] && ''.split(',') == ['']"
    - rule: self.text.replace('l', 'L', 1) == 'héLlo' && self.words.join('-') == 'a-b' && self.text.contains('ll')
    - rule: "!self.text.matches('^\\\\w+$') && 'a1b22'.find('[0-9]+') == '1' && 'a1b22'.findAll('[0-9]+') == ['1', '22']"
    - rule: int('-7') == -7 && int(2.9) == 2 && double('1.5') == 1.5 && string(1.5) == '1.5' && bool('true') && uint(1) == 1u
    - rule: self.?absent.orValue('x') == 'x' && self.?inner.max_size.value() == 1 && !self.list[?5].hasValue() && self.map[?'a'].value() == 'x'
    - rule: "[?self.?absent, ?self.?text].size() == 1 && {?'a': self.?absent}.size() == 0 && !optional.ofNonZeroValue('').hasValue()"
    - rule: self.?count.optMap(n, n + 1).value() == 4 && self.?absent.or(self.?text).hasValue()
    - rule: url('https://example.com:443/a b?k=1&k=2').getPort() == '443' && url('/a b').getEscapedPath() == '/a%20b' && !isURL('example.com')
    - rule: url('HTTP://[::1]:80/').getHostname() == '::1' && url('HTTP://a/').getScheme() == 'http' && url('/?k=1&k=a+b').getQuery()['k'] == ['1', 'a b']
    - rule: quantity('1Gi').isGreaterThan(quantity('1G')) && quantity('500m').add(1).compareTo(quantity('1.5')) == 0 && quantity('2k').asInteger() == 2000 && !isQuantity('1GB')
    - rule: "(self.count > 2 ? 'many' : 'few') == 'many' && self.inner != null"
    - rule: self.texts.all(text, text.startsWith('a'))
    - {rule: self == oldSelf, messageExpression: "'was ' + oldSelf.text", reason: FieldValueForbidden, fieldPath: ".map['b.c']"}
  refused:
    - rule: {rule: self.count >}
    - rule: {rule: " "}
    - rule: {rule: slef.count > 0}
    - rule: {rule: self.cuont > 0}
    - rule: {rule: has(self.inner.nope)}
    - rule: {rule: has(self.free)}
    - rule: {rule: has(self.list.a)}
    - rule: {rule: self.count}
    - rule: {rule: self.count == '3'}
    - rule: {rule: self.count == 3.0}
    - rule: {rule: self.text != null}
    - rule: {rule: self.inner == self.other}
    - rule: {rule: self.ratio * 2 > 1.0}
    - rule: {rule: self.wait < '1h'}
    - rule: {rule: self.text && true}
    - rule: {rule: self.count.size() > 0}
    - rule: {rule: size(self.inner) > 0}
    - rule: {rule: self.text.startWith('h')}
    - rule: {rule: "self.list['a'] == 1"}
    - rule: {rule: "self.count in ['a']"}
    - rule: {rule: "self.list.all(i, i)"}
    - rule: {rule: "self.inner.all(key, true)"}
    - rule: {rule: "self.list.all(i, j > 0)"}
    - rule: {rule: "size([1, 'a']) == 2"}
    - rule: {rule: "(true ? 1 : 'a') == 1"}
    - rule: {rule: "self.?count.orValue('a') == 'a'"}
    - rule: {rule: self.text.matches('(')}
    - rule: {rule: self.wait > duration('1d')}
    - rule: {rule: "self.texts.all(text, text.matches('^[a-z]+$'))"}
    - rule: {rule: "self.texts.all(a, self.texts.exists_one(b, a == b))"}
    - messageExpression: {messageExpression: self.count}
    - messageExpression: {messageExpression: "'is ' + string(self.count)"}
    - message: {rule: "true &&\ntrue"}
    - message: {message: "two\nlines"}
    - reason: {reason: Invalid}
    - fieldPath: {fieldPath: .nope}
    - fieldPath: {fieldPath: ".list[0]"}

# Rules that compile, and then are false or fail.
- object: *crd
  within: *rule
  refused:
    - &default /spec.versions[0].schema.openAPIV3Schema.properties.spec.default: {rule: self.count > 3}
    - *default : {rule: self.count > oldSelf.count}
    - *default : {rule: self.absent == 'x'}
    - *default : {rule: self.absent == 'x' && true}
    - *default : {rule: "self.list[3] == 0"}
    - *default : {rule: "self.map['c'] == ''"}
    - *default : {rule: self.count / (self.count - 3) == 0}
    - *default : {rule: self.count + 9223372036854775807 > 0}
    - *default : {rule: int(self.text) == 0}
    - *default : {rule: self.port.startsWith('h')}
    - *default : {rule: "self.text.substring(2, 9) != ''"}
    - *default : {rule: "self.?absent.value() == ''"}
    - *default : {rule: url(self.text).getHost() == ''}

- object: *crd
  within: *rule
  since: 30
  admitted:
    - rule: "sets.contains(self.list, self.set) && sets.equivalent([1, 1], [1]) && !sets.intersects(self.list, [9])"
    - rule: "'%s has %d, %.1f%%'.format([self.text, self.count, self.ratio]) == 'héllo has 3, 1.0%' && strings.quote('a\\n') == '\"a\\\\n\"'"
    - {rule: "!oldSelf.hasValue() || oldSelf.value().count == 3", optionalOldSelf: true}
  refused:
    - optionalOldSelf: {optionalOldSelf: true}

- object: *crd
  within: *rule
  since: 31
  admitted:
    - rule: isIP('::1') && !isIP('010.0.0.1') && !isIP('::ffff:10.0.0.1') && !ip.isCanonical('FD00::1') && ip('10.0.0.1').isGlobalUnicast()
    - rule: cidr('10.0.0.1/8').containsIP('10.9.9.9') && !cidr('10.0.0.0/16').containsCIDR('10.0.0.0/8') && string(cidr('10.0.0.1/8').masked()) == '10.0.0.0/8'

- object: *crd
  within: *rule
  since: 32
  admitted:
    - rule: format.dns1123Label().validate(self.text).hasValue() && !format.named('dns1123LabelPrefix').value().validate('a-').hasValue()

- object: *crd
  within: *rule
  since: 33
  admitted:
    - rule: self.list.all(i, v, v == i + 1) && self.map.exists(k, v, k == 'a' && v == 'x') && self.list.transformList(i, v, i > 0, v) == [2, 3]
    - rule: "self.map.transformMap(k, v, size(v)) == {'a': 1, 'b.c': 1} && self.map.transformMapEntry(k, v, {v: k})['x'] == 'a'"
    - rule: self.list.first().value() == 1 && self.list.last().value() == 3

- object: *crd
  within: *rule
  since: 34
  admitted:
    - rule: semver('1.2.3-rc.1').isLessThan(semver('1.2.3')) && !isSemver('v1.2') && semver('v01.2', true).minor() == 2

- object: *crd
  within: *rule
  since: 35
  admitted:
    - rule: self.list.reverse().sort() == self.list && self.list.sortBy(i, -i)[0] == 3 && self.list.slice(1, 2) == [2]
    - rule: "[[1], [1, 2]].flatten().distinct() == [1, 2] && lists.range(2) == [0, 1]"
