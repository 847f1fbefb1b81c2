use std::sync::Mutex;

use portcullis_admission::{
    Answer, Environment, Exemptions, Fact, Facts, Findings, Inventory, Logic, Match, Needs,
    Operation, PolicySet, Query, Request, Rule, namespaces,
};
use portcullis_schema::Discovery;
use portcullis_value::Source;

use super::*;

const OBJECTS: &str = "
- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
- {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: shop, labels: {tier: web}}, type: x}
- {apiVersion: v1, kind: Secret, metadata: {name: b, namespace: shop}}
- {apiVersion: v1, kind: Secret, metadata: {name: c, namespace: bank, labels: {tier: db}}}
- {apiVersion: a.example/v1, kind: Till, metadata: {name: t, namespace: shop}}
- {apiVersion: kyverno.io/v2, kind: GlobalContextEntry, metadata: {name: secrets}, spec: {
   kubernetesResource: {version: v1, resource: secrets}, projections: [{name: last, jmesPath: '[-1]'}]}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a},
   roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: Group, name: staff}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a, namespace: bank},
   roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: User, name: clerk}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b, namespace: bank},
   roleRef: {kind: Role, name: teller}, subjects: [{kind: User, name: clerk}]}
";

fn world() -> (Lookups, Inventory) {
    let mut inventory = Inventory::new(&PolicySet::default(), Discovery::kubernetes());
    let mut objects = Vec::new();
    let text = Source::decode(OBJECTS.as_bytes()).unwrap();
    for object in text.parse(&text.pieces()[0]).unwrap().root().items() {
        let gvk = Gvk::parse(object.get("apiVersion").text(), object.get("kind").text()).unwrap();
        let object = PolicyObject { gvk, document: Arc::new(object.into()) };
        inventory.discovery.meet(&object.gvk);
        inventory.insert(object.identity(), object.document.clone());
        objects.push(object);
    }
    (Lookups::new(&Arc::default(), &objects), inventory)
}

/// Runs `work` in a rule, on a request in `shop`. The rule is not confined, so only the look-ups are.
fn in_rule(
    facts: &dyn Facts,
    work: impl Fn(&Context<'_>) -> String + Send + Sync + 'static,
) -> String {
    let said = Arc::new(Mutex::new(String::new()));
    let logic = Logic::of((work, said.clone()), Needs::NOTHING).validating(
        |(work, said), context: &Context<'_>, _: &mut Findings| {
            *said.lock().unwrap() = work(context);
            Ok(())
        },
    );
    let rule = Rule::new("a", "a", Match::of(namespaces(), &[Operation::Create]), logic.build());
    let review = Document::from(
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "kind": {"version": "v1", "kind": "Namespace"}, "operation": "CREATE", "namespace": "shop",
            "name": "shop", "object": {}, "userInfo": {"username": "clerk", "groups": ["staff"]},
        }}),
    );
    let environment =
        Environment { facts, deadline: None, now: std::time::UNIX_EPOCH, seed: [0; 16] };
    let request = Request::from_review(review.root(), 0).unwrap();
    PolicySet::new(vec![rule], Exemptions::default()).validate(&request, environment);
    said.lock().unwrap().clone()
}

/// The names of the objects, or what kind of failure it is and why.
fn in_words(found: Found) -> String {
    let name = |object: Value<'_>| object.at(&["metadata", "name"]).text().to_owned();
    match found {
        Ok(found) => match found.root().find("items").unwrap_or(found.root()) {
            list if list.is_list() => Vec::from_iter(list.items().map(name)).join(" "),
            one if one.find("metadata").is_some() => name(one),
            other => format!("{other:?}"),
        },
        Err(Failure::Error(message)) => format!("error: {}", message.rsplit(": ").next().unwrap()),
        Err(Failure::Abort(abort)) => format!("abort: {abort}"),
    }
}

fn call(namespace: Option<&str>, method: &'static str, path: &'static str) -> String {
    let (lookups, inventory) = world();
    let lookups = lookups.for_policy(namespace);
    in_rule(&inventory, move |context| {
        in_words(lookups.url_path(context, method, path, Value::null()))
    })
}

#[test]
fn a_path_is_answered_as_an_api_server_answers_it() {
    let unserved = "error: the server could not find the requested resource";
    for (path, expected) in [
        ("/api/v1/secrets", "c a b"),
        ("/api/v1/namespaces/shop", "shop"),
        ("/api/v1/namespaces/shop/status", "shop"),
        ("/api/v1/namespaces/shop/secrets/", "a b"),
        ("/api/v1/namespaces/shop/secrets/%61", "a"),
        ("/api/v1/namespaces/shop/secrets/c", "error: secrets \"c\" not found"),
        ("/api/v1/secrets/a", unserved),
        ("/api/v1/namespaces/shop/nodes", unserved),
        ("/apis/apps/v1/tills", unserved),
        ("/apis/a.example/v1/namespaces/shop/tills/t", "t"),
        ("/apis/a.example/v1/drawers", ""),
        ("/api/v1/secrets?labelSelector=tier%3Dweb", "a"),
        ("/api/v1/secrets?labelSelector=tier!=web", "c b"),
        ("/api/v1/secrets?labelSelector=tier+in+(web,db),!other", "c a"),
        ("/api/v1/secrets?labelSelector=a+b", "error: \"a b\""),
        ("/api/v1/secrets?fieldSelector=type=x", "a"),
        ("/api/v1/secrets?fieldSelector=metadata.name!=a&limit=1", "c"),
        ("/api/v1/secrets?fieldSelector=data.key=x", "error: data.key"),
        ("/api/v1/secrets?watch=1", "abort: a look-up may neither watch nor continue a list"),
        ("/api/v1/nodes/a/proxy/x", "abort: a look-up may not read the subresource \"proxy/x\""),
        ("/metrics", "abort: \"/metrics\" is not a path of objects or of discovery"),
        ("/api", r#"{"kind":"APIVersions","versions":["v1"]}"#),
        ("/apis/nothing.example/v1", unserved),
    ] {
        assert_eq!(call(None, "GET", path), expected, "{path}");
    }
    let refused = call(None, "POST", "/api/v1/namespaces/shop/secrets");
    assert_eq!(refused, format!("abort: {}", reviews::ONLY_REVIEWS));
}

#[test]
fn a_namespaced_policy_reads_only_its_namespace() {
    assert_eq!(call(Some("shop"), "GET", "/api/v1/namespaces/shop"), "shop");
    assert_eq!(call(Some("shop"), "GET", "/api/v1/namespaces/shop/secrets"), "a b");
    let outside = "abort: it may read nothing outside the namespace \"shop\"";
    for path in [
        "/api/v1/secrets",
        "/api/v1/secrets?x=/namespaces/shop/",
        "/api/v1/secrets#/namespaces/shop/",
        "/api/v1/namespaces",
        "/api/v1/namespaces//secrets",
        "/api/v1/namespaces/bank",
        "/api/v1/namespaces/bank/secrets/c",
        "/api/v1/namespaces/shop/../bank/secrets/c",
        "/api/v1/namespaces/shop/%2e%2e%2fbank/secrets/c",
        "/api/v1/namespaces/bank/secrets/c/namespaces/shop",
        "/version",
    ] {
        assert_eq!(call(Some("shop"), "GET", path), outside, "{path}");
    }
    let (lookups, inventory) = world();
    let lookups = lookups.for_policy(Some("shop"));
    let said = in_rule(&inventory, move |context| {
        let call = HttpCall {
            method: "",
            url: "http://127.0.0.1:1",
            headers: &[],
            body: Value::null(),
            ca_bundle: "",
        };
        let all = [
            lookups.list(context, "v1", "secrets", "", &[]),
            lookups.config_map(context, "bank", "a"),
            lookups.get(context, "v1", "secrets", "bank", "c"),
            lookups.global(context, "secrets", "").map(Option::unwrap_or_default),
            lookups.http(context, &call),
        ];
        all.map(in_words).join("\n")
    });
    assert_eq!(said, ["a b", outside, outside, outside, outside].join("\n"));
}

#[test]
fn entries_and_roles_come_from_stored_objects() {
    let (lookups, inventory) = world();
    let said = in_rule(&inventory, move |context| {
        let entry = |part| in_words(lookups.global(context, "secrets", part).map(Option::unwrap));
        let Roles { roles, cluster_roles } = &*lookups.roles(context).unwrap();
        format!("{:?} {roles:?} {cluster_roles:?}", ["", "last", "first"].map(entry))
    });
    assert_eq!(
        said,
        r#"["c a b", "b", "error: projection \"first\" not found"] ["bank:teller"] ["view"]"#
    );
}

#[test]
fn needs_follow_from_a_path_with_variables() {
    let (lookups, inventory) = world();
    for (path, kinds, right) in [
        ("/api/v1/namespaces/{{ a.{{b}} }}/secrets/{{c}}", 1, "get  secrets  "),
        ("/api/v1/namespaces/shop/secrets/a", 1, "get  secrets shop a"),
        ("/api/v1/pods?labelSelector={{ a || 'b/c' }}", 1, "list  pods  "),
        ("/apis/batch/v1/namespaces/shop/{{a}}", 2, "list batch * shop "),
        ("{{a}}", inventory.discovery.resources().count(), "list * *  "),
    ] {
        let mut reads = Reads::default();
        reads.url_path("GET", path).unwrap();
        let needs = lookups.needs(&reads, &inventory.discovery);
        let it = &needs.rights[0];
        let said = [&it.verb, &it.group, &it.resource, &it.namespace, &it.name].map(String::as_str);
        assert_eq!((needs.reads_live.len(), said.join(" ").as_str()), (kinds, right), "{path}");
    }
    let refused = Reads::default().url_path("POST", "/api/v1/namespaces/{{a}}/pods");
    assert_eq!(refused, Err(reviews::ONLY_REVIEWS.into()));
}

/// A server that has only `/found`, and a registry that has one image.
struct Outside;

impl Facts for Outside {
    fn ask(&self, query: &Query) -> Fact<Answer> {
        let Query::External(asked) = query else { return Fact::Unknown };
        let answer = match &asked.question {
            it if it.contains("/found") => json!({"status": 200, "body": r#"{"a": 1}"#}),
            it if it.contains("/lost") => json!({"status": 404, "body": "gone"}),
            it if it.contains("Contents") => {
                json!({"digest": "sha256:1", "platforms": [{"manifest": {}, "config": {"os": "linux"}}]})
            }
            it if it.contains("Digest") => json!("sha256:1"),
            _ => return Fact::Unknown,
        };
        Fact::Found(Answer::Document(Arc::new(answer.into())))
    }
}

#[test]
fn servers_and_registries_answer_in_the_shape_of_each_family() {
    let (lookups, _) = world();
    let said = in_rule(&Outside, move |context| {
        let urls = ["found", "lost", "silent"].map(|path| format!("http://127.0.0.1:1/{path}"));
        let [found, lost, silent] = urls.each_ref().map(|url| HttpCall {
            method: "",
            url,
            headers: &[],
            body: Value::null(),
            ca_bundle: "",
        });
        let all = [
            lookups.http(context, &found),
            lookups.http(context, &lost),
            lookups.http(context, &silent),
            lookups.http_with_status(context, &found),
            lookups.http_with_status(context, &lost),
            lookups.image_registry(context, "cart"),
        ];
        all.map(in_words).join("\n")
    });
    let image = json!({
        "image": "cart", "resolvedImage": "index.docker.io/library/cart@sha256:1", "identifier": "latest",
        "registry": "index.docker.io", "repository": "library/cart",
        "manifestList": null, "manifest": {}, "configData": {"os": "linux"},
    });
    let expected = [
        r#"{"a":1}"#,
        "error: gone",
        "abort: it could not read the URL \"http://127.0.0.1:1/silent\"",
        r#"{"a":1,"statusCode":200}"#,
        r#"{"body":null,"statusCode":404}"#,
        &format!("{:?}", Document::from(image).root()),
    ];
    assert_eq!(said, expected.join("\n"));
}
