use portcullis_admission::{Answer, Fact, Query};
use portcullis_cel::Declarations;

use super::*;

/// One expression a line, each of which is true.
const TRUE: &str = r#"
cel.bind(x, 2, cel.bind(y, x * x, [1, 2].map(i, i + y + x))) == [7, 8]
cel.bind(x, object.missing, has(object.missing) ? x == 1 : true)
base64.encode(b'hi?') == 'aGk/' && base64.decode('aGk') == b'hi' && base64.decode('aGk=') == b'hi'
math.greatest(1, 2.5, 2u) == 2.5 && math.least([3, 2]) == 2 && math.bitShiftRight(-1, 63) == 1
math.round(2.5) == 3.0 && math.round(1.256, 2) == 1.26 && math.round(1250.0, -2) == 1300.0
regex.replace('a-b c-d', r'(\w)-(\w)', r'\2\\\1', 1) == r'b\a c-d'
regex.extract('id:7', r'id:(\d)') == optional.of('7') && regex.extractAll('a1 b', r'[a-z](\d?)') == ['1']
object.metadata.name.orValue('x') == 'web' && object.?nothing.orValue(object.kind) == 'Pod'
image('nginx').registry() == 'index.docker.io' && image('nginx').repository() == 'library/nginx'
image('nginx').tag() == 'latest' && !image('nginx').containsDigest() && !isImage('a b')
cel.bind(i, image('r.example:5000/a/b:1@sha256:' + sha256('')), i.tag() == '' && i.identifier() == i.digest())
parseServiceAccount('system:serviceaccount:shop:cart').Name == 'cart' && user.parseServiceAccount('x').Namespace == ''
md5('a') == '0cc175b9c0f1b6a831c399e269772661' && hash.sha1('a') == '86f7e437faa5a7fce15d1ddcb9eaeaea377667b8'
sha256('a') == 'ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb'
random().matches('^[0-9a-z]{8}$') && random() != random() && random('[ab]{3}-x').matches('^[ab]{3}-x$')
type(json.unmarshal('{"a": [1]}').a[0]) == double && yaml.parse('a: [1, b]').a[1] == 'b'
json.marshal({'b': dyn(1.0), 'a': dyn('<')}) == r'{"a":"\u003c","b":1}'
gzip.decompress(gzip.compress('text')) == 'text'
gzip.decompress(base64.decode('H4sIAAAAAAAAA8vIBACsKpPYAgAAAA==')) == 'hi'
time.now() == timestamp('2026-01-02T03:04:05Z') && time.toCron(time.now()) == '4 3 2 1 5'
time.truncate(time.now(), duration('168h')) == timestamp('2025-12-29T00:00:00Z')
time.toCron(time.truncate(timestamp('2026-01-02T00:40:00+02:00'), duration('0.5h'))) == '30 0 2 1 5'
listObjToMap([{'k': 'a'}], [{'v': 1}], 'k', 'v') == {'a': 1}
resource.Get('v1', 'configmaps', 'bank', 'c').data.size == '9' && resource.get('v1', 'configmaps', 'bank', 'z') == null
resource.List('v1', 'configmaps', '').items.size() == 3
resource.list(resource.ToGVR('v1', 'ConfigMap'), 'shop', {'use': 'web'}).items.map(i, i.metadata.name) == ['a']
globalContext.Get('none') == null && resource.Get('v1', 'nothings', '', 'a') == null
json.marshal(request).contains('log:latest') && oldObject == null
size(oldObject) == 0 && request.oldObject == null
namespaceObject.metadata.labels.tier == 'gold' && exceptions.allowedImages == []
request.object.kind == 'Pod' && has(request.object) && request.?object.kind.orValue('') == 'Pod'
"#;

#[test]
fn the_functions_answer_as_kyvernos() {
    for expression in TRUE.trim().lines() {
        assert_eq!(verdict("ValidatingPolicy", expression, &stored()), "", "{expression}");
    }
}

#[test]
fn kubernetes_environment_has_none_of_them() {
    let calls = "cel.bind(x,1,x) base64.encode(b'') math.abs(1) math.least(1,2) regex.extract('','') image('a') \
        isImage('a') sha256('') random() json.marshal(1) yaml.parse('') x509.decode('') gzip.compress('') time.now() \
        parseServiceAccount('') listObjToMap([],[],'','') resource.List('','','') http.Get('') globalContext.Get('') \
        image.GetMetadata('') generator.Apply([]) exceptions";
    for call in calls.split_whitespace() {
        let refusal = Declarations::kubernetes().compile(call, &[]).unwrap_err().message;
        assert!(refusal.starts_with("undeclared reference"), "{call}: {refusal}");
    }
    assert!(Declarations::kubernetes().compile("'a'.orValue('b')", &[]).is_err());
}

#[test]
fn errors_and_refusals_say_why() {
    for (expression, said) in [
        ("object.nothing == 1", "Policy p error: error: no such key: nothing"),
        ("object.?kind.orValue(object.nothing) == 'Pod'", "no such key: nothing"),
        ("cel.bind(x, object.nothing, x == 1)", "no such key: nothing"),
        ("image('a b').tag() == ''", "could not parse reference: a b"),
        (
            "regex.replace('a', 'a', r'\\1') == ''",
            "references group 1 but regex has only 0 group(s)",
        ),
        ("gzip.decompress(b'plain text, not gzip') == ''", "gzip: invalid gzip header"),
        ("random('(') == ''", "error parsing regexp"),
        ("x509.decode('a') == null", "failed to decode PEM block"),
        ("lists.range(9000).all(a, lists.range(9000).all(b, a >= 0))", "budget"),
        ("resource.Post('v1', 'pods', 'shop', {'a': 1}) == null || true", "may post nothing but"),
        ("[1, 'a'] == []", "expected type 'int' but found 'string'"),
        ("generator.Apply([])", "undeclared reference to 'Apply'"),
        ("object.spec.hostNetwork", "must evaluate to bool but got dyn"),
    ] {
        let verdict = verdict("ValidatingPolicy", expression, &stored());
        assert!(verdict.contains(said), "{expression}: {verdict}");
    }
}

#[test]
fn a_namespaced_policy_reads_only_its_namespace() {
    for (expression, said) in [
        ("resource.Get('v1', 'configmaps', 'c') != null", "Policy p failed: no"),
        ("resource.List('v1', 'configmaps').items.size() != 2", "Policy p failed: no"),
        ("resource.Get('v1', 'configmaps', 'bank', 'c') != null", "no matching overload"),
        ("resource.List('v1', 'namespaces') != null", "could not find the requested resource"),
        (&[r"'a'.matches('\\pL{63}')"; 40].join(" || "), "patterns may take"),
        ("globalContext.Get('all') == null || true", "it may read nothing outside the namespace"),
        (
            "http.Client('').Get('http://a.example') == null",
            "http.* is not allowed in namespaced policies",
        ),
    ] {
        let verdict = verdict("NamespacedValidatingPolicy", expression, &stored());
        assert!(verdict.contains(said), "{expression}: {verdict}");
    }
}

#[test]
fn no_operator_absorbs_an_unknown_fact() {
    struct Unknowing(Discovery);
    impl Facts for Unknowing {
        fn ask(&self, _: &Query) -> Fact<Answer> {
            Fact::Unknown
        }
        fn discovery(&self) -> Option<&Discovery> {
            Some(&self.0)
        }
    }
    let expression = "['a', 'b'].all(n, resource.Get('v1', 'secrets', 'shop', n) == null) || true";
    let loaded =
        load("ValidatingPolicy", &format!("validations: [{{expression: \"{expression}\"}}]"));
    let facts = Unknowing(Discovery::kubernetes());
    let decision =
        on_pod(loaded, &facts, |rules, request, environment| rules.validate(request, environment));
    assert!(decision.violations[0].problem.contains("could not read Secret shop/a"));
    assert_eq!((decision.allowed(), decision.unknown.len()), (false, 2));
}

#[test]
fn a_failure_points_at_the_field() {
    for (expression, field) in [
        (
            "object.spec.containers.all(c, !c.image.endsWith(':latest'))",
            "spec.containers[1].image: ",
        ),
        (
            "!object.spec.containers.exists(c, c.?ports.orValue([]).exists(p, p.hostPort == 80))",
            "spec.containers[1].ports[0].hostPort: ",
        ),
        (
            "(object.spec.containers + []).all(c, has(c.resources) && has(c.resources.limits))",
            "spec.containers[0].resources: ",
        ),
        (
            "object.kind == 'Pod' && object.metadata.?labels[?'team'].hasValue()",
            "metadata.labels.team: ",
        ),
        ("!has(object.metadata.labels) || 'team' in object.metadata.labels", "metadata.labels: "),
        (
            "object.spec.containers.all(c, image(c.image).tag() != 'latest')",
            "spec.containers[1].image: ",
        ),
        (
            "object.spec.containers.all(c, resource.Get('v1', 'secrets', 'a', c.name) != null)",
            "spec.containers: ",
        ),
        ("request.operation == 'UPDATE'", ""),
    ] {
        assert_eq!(
            verdict("ValidatingPolicy", expression, &stored()),
            format!("{field}Policy p failed: no")
        );
    }
}
