//! What a team can and cannot get by writing an ExceptionRequest.

use portcullis_admission::{Kind, PolicyObject, State};
use portcullis_native::API_VERSION;
use serde_json::{Value as Json, json};

use crate::support::*;

const OFFER: &str = "selfService: {maxDuration: 2h, until: '2030-01-01T03:00:00Z'}";
const IN_AN_HOUR: &str = "2030-01-01T01:00:00Z";

/// The rule `r`, which refuses every kind, with further fields.
fn rule(fields: &str) -> Vec<PolicyObject> {
    let policy = "source: {cel: {validations: [{expression: 'false', message: refused}]}}";
    with_rule(policy, &format!("match: {{kinds: ['*']}}, {fields}"))
}

/// `shop/cart`, made just now.
fn asking(criteria: &str) -> Json {
    json!({
        "apiVersion": API_VERSION, "kind": "ExceptionRequest",
        "metadata": {
            "name": "cart", "namespace": "shop", "uid": "1", "creationTimestamp": "2030-01-01T00:00:00Z",
        },
        "spec": {
            "rules": [{"name": "r"}], "match": yaml(&format!("{{{criteria}}}")),
            "reason": "We are moving.", "expiresAt": IN_AN_HOUR,
        },
    })
}

/// It lacks `namespaces`, so that only its `request` confines it.
fn approval(request: &Json) -> Json {
    let mut spec = request["spec"].clone();
    spec["request"] =
        json!({"namespace": "shop", "name": "cart", "digest": policy_object(request).digest()});
    spec["approver"] = "ada".into();
    json!({"apiVersion": API_VERSION, "kind": "Exception", "metadata": {"name": "shop.cart"}, "spec": spec})
}

/// The state and the message of the first request, and the gate.
fn outcome(mut objects: Vec<PolicyObject>, more: &[&Json]) -> (State, String, Gate) {
    objects.extend(more.iter().copied().map(policy_object));
    let edition = load(objects);
    let request = edition
        .standings
        .iter()
        .find(|one| Kind::of(&one.object.gvk) == Some(Kind::ExceptionRequest));
    let request = request.unwrap();
    (request.state(now()), request.message(now()), Gate::of(edition))
}

fn service(namespace: &str, name: &str) -> Json {
    let metadata = json!({"name": name, "namespace": namespace, "labels": {"app": "web"}});
    create(with(object("v1", "Service", ""), &["metadata"], metadata))
}

#[test]
fn nothing_that_a_team_writes_is_an_approval() {
    let request = asking("names: [web]");
    let forged = approval(&request)["spec"].take();
    let ready = json!({"conditions": [{"type": "Ready", "status": "True", "reason": "Active"}]});
    for (path, value, state) in [
        (&["spec", "reason"][..], json!("Approved."), State::Requested),
        (&["status"], ready, State::Requested),
        (&["metadata", "labels"], json!({"approver": "ada"}), State::Requested),
        (&["metadata", "annotations"], json!({"approver": "ada"}), State::Requested),
        (&["spec", "approver"], forged["approver"].clone(), State::Invalid),
        (&["spec", "request"], forged["request"].clone(), State::Invalid),
        (&["spec", "selfService"], yaml(OFFER)["selfService"].take(), State::Invalid),
    ] {
        let (found, message, gate) = outcome(rule(""), &[&with(request.clone(), path, value)]);
        assert_eq!(found, state, "{path:?}: {message}");
        assert!(gate.refuses(&service("shop", "web")), "{path:?}");
    }
}

#[test]
fn an_approval_is_for_one_version() {
    let request = asking("names: [web]");
    let approved = approval(&request);
    let (state, message, gate) = outcome(rule(""), &[&request, &approved]);
    assert_eq!(state, State::Active);
    assert_eq!(
        message,
        format!(r#"approved by "ada" until {IN_AN_HOUR}, as the Exception "shop.cart""#)
    );
    assert!(!gate.refuses(&service("shop", "web")));
    for (path, value) in [
        (&["spec", "match", "names"][..], json!(["web", "other"])),
        (&["spec", "rules"], json!([{"name": "r"}, {"name": "s"}])),
        (&["spec", "expiresAt"], json!("2040-01-01T00:00:00Z")),
        (&["metadata", "uid"], json!("2")),
    ] {
        let (state, message, gate) =
            outcome(rule(""), &[&with(request.clone(), path, value), &approved]);
        assert_eq!(state, State::Requested, "{path:?}");
        assert!(message.contains("an earlier version was approved"), "{message}");
        assert!(!gate.refuses(&service("shop", "web")) && gate.refuses(&service("shop", "other")));
    }
    let theirs = with(request, &["metadata", "namespace"], "bank");
    let (_, message, gate) = outcome(rule(""), &[&theirs, &approved]);
    assert_eq!(message, "it covers nothing until it is approved");
    assert!(gate.refuses(&service("bank", "web")));
}

#[test]
fn a_refusal_covers_nothing_even_if_it_is_switched_on() {
    let request = asking("names: [web]");
    let declined = with(approval(&request), &["spec", "request", "declined"], "Pin the tag.");
    let (state, message, gate) = outcome(rule(OFFER), &[&request, &declined]);
    assert_eq!((state, &*message), (State::Declined, r#"declined by "ada": Pin the tag."#));
    assert!(gate.refuses(&service("shop", "web")));
}

#[test]
fn no_match_reaches_out_of_the_namespace() {
    let cluster_scoped = |api_version, kind, name| {
        let metadata = json!({"name": name, "labels": {"app": "web"}});
        create(with(object(api_version, kind, ""), &["metadata"], metadata))
    };
    let outside = [
        service("bank", "web"),
        cluster_scoped("v1", "Namespace", "shop"),
        cluster_scoped("v1", "Namespace", "bank"),
        cluster_scoped("rbac.authorization.k8s.io/v1", "ClusterRole", "web"),
    ];
    let own = "must not be set: a request is for its own namespace";
    let authorizer =
        "conditions: [{name: a, expression: \"authorizer.path('/').check('get').allowed()\"}]";
    for (criteria, fault) in [
        ("kinds: ['*']", ""),
        ("kinds: [Service, '*.rbac.authorization.k8s.io']", ""),
        ("names: [web, shop, bank]", ""),
        ("namePatterns: ['.*']", ""),
        ("excludedNames: [x], excludedNamePatterns: [x]", ""),
        ("operations: [CREATE], subresources: ['*'], podTemplates: true", ""),
        ("users: [ada], userPatterns: ['.*'], excludedUsers: [x], excludedUserPatterns: [x]", ""),
        (
            "groups: [staff], groupPatterns: ['.*'], excludedGroups: [x], excludedGroupPatterns: [x]",
            "",
        ),
        ("labelSelector: {matchLabels: {app: web}}", ""),
        ("conditions: [{name: a, expression: 'true'}]", ""),
        ("namespaces: [bank]", own),
        ("namespacePatterns: ['.*']", own),
        ("excludedNamespaces: [shop]", own),
        ("excludedNamespacePatterns: [shop]", own),
        ("namespaceSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]}", own),
        ("kinds: [Namespace]", "Namespace is not in a namespace"),
        ("kinds: [ClusterRole]", "ClusterRole is not in a namespace"),
        (authorizer, "must not use `authorizer`"),
    ] {
        let request = asking(criteria);
        let (state, message, by_itself) = outcome(rule(OFFER), &[&request]);
        assert_eq!(state == State::Active, fault.is_empty(), "{criteria}: {message}");
        assert!(message.contains(fault), "{criteria}: {message}");
        assert_eq!(by_itself.refuses(&service("shop", "web")), !fault.is_empty(), "{criteria}");
        // Even if someone approves it by hand, faults and all.
        let (.., approved) = outcome(rule(""), &[&request, &approval(&request)]);
        for request in &outside {
            assert!(
                by_itself.refuses(request) && approved.refuses(request),
                "{criteria}: {request}"
            );
        }
    }
}

#[test]
fn self_service_ends_however_a_request_is_renewed() {
    let too_long =
        "allows self-service only for 2h from the request's creation, and until 2030-01-01T03";
    for (created, end, state, words) in [
        (json!("2030-01-01T00:00:00Z"), "02:00:00", State::Active, "needs no approval"),
        (json!("2030-01-01T00:00:00Z"), "02:00:01", State::Requested, too_long),
        // An edit, an hour and a half on.
        (json!("2029-12-31T22:30:00Z"), "01:00:00", State::Requested, too_long),
        (json!("2029-12-31T22:30:00Z"), "00:00:00", State::Expired, "has expired"),
        // Deleted and made again.
        (json!("2030-01-01T02:00:00Z"), "03:00:01", State::Requested, too_long),
        (Json::Null, "01:00:00", State::Requested, "until it is approved"),
    ] {
        let request = with(asking("names: [web]"), &["metadata", "creationTimestamp"], created);
        let request = with(request, &["spec", "expiresAt"], format!("2030-01-01T{end}Z"));
        let (found, message, gate) = outcome(rule(OFFER), &[&request]);
        assert!(found == state && message.contains(words), "{end}: {found:?} {message}");
        assert_eq!(gate.refuses(&service("shop", "web")), state != State::Active, "{end}");
    }
}

#[test]
fn a_request_learns_nothing_of_the_rules_of_others() {
    let mut objects = rule(OFFER);
    let theirs = format!("{{policy: p, match: {{kinds: [Service], namespaces: [bank]}}, {OFFER}}}");
    objects.push(own("Rule", "for-bank", &theirs));
    let naming = |rules: Json| {
        let (state, message, gate) =
            outcome(objects.clone(), &[&with(asking("names: [web]"), &["spec", "rules"], rules)]);
        assert!(gate.refuses(&service("shop", "web")));
        (state, message)
    };
    assert_eq!(naming(json!([{"name": "for-bank"}])), naming(json!([{"name": "for-nobody"}])));
    // One rule's self-service does not go for another.
    assert_eq!(naming(json!([{"name": "r"}, {"name": "s"}])).0, State::Requested);
    assert!(naming(json!([{"name": "bank/r"}])).1.contains("a rule of another namespace"));
    assert_eq!(naming(json!([{"policy": "p"}])).0, State::Invalid);
}

#[test]
fn a_costly_condition_does_not_make_a_rule_fail_open() {
    let nested = (0..7).fold("true".to_owned(), |inner, depth| {
        format!("[0,1,2,3,4,5,6,7,8,9].all(x{depth}, {inner})")
    });
    let request = asking(&format!("conditions: [{{name: a, expression: '{nested}'}}]"));
    let (state, _, gate) = outcome(rule("failurePolicy: Ignore"), &[&request, &approval(&request)]);
    assert_eq!(state, State::Active);
    assert_eq!(gate.judge(&service("shop", "web")), ["deny refused"]);
}

#[test]
fn a_request_starts_no_watch_and_a_namespace_has_only_so_many() {
    let request = asking("kinds: [Secret], labelSelector: {matchLabels: {app: web}}");
    let numbered = |number| with(request.clone(), &["metadata", "name"], format!("r{number}"));
    let requests = (10..61).map(|number| policy_object(&numbered(number)));
    let edition = load(rule(OFFER).into_iter().chain(requests).collect());
    assert_eq!(edition.exceptions.len(), 50);
    assert!(edition.exceptions.iter().all(|one| one.scope.needs().reads.is_empty()));
    let fault = "fault r60: metadata.namespace: may have at most 50 ExceptionRequests";
    assert!(remarks(&edition).contains(&fault.into()));
}
