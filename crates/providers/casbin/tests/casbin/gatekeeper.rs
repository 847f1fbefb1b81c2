use std::sync::Arc;

use portcullis_admission::{Edition, Library, PolicyObject};
use portcullis_casbin::{CASBIN_GROUP, CasbinLoader};
use portcullis_schema::{Discovery, Gvk};
use serde_json::{Value as Json, json};

use crate::{ALLOW, DENY, create, decide, model};

fn object(kind: &str, namespace: &str, spec: &Json) -> PolicyObject {
    let document = json!({"metadata": {"name": "gate", "namespace": namespace}, "spec": spec});
    PolicyObject { gvk: Gvk::new(CASBIN_GROUP, "v1", kind), document: Arc::new(document.into()) }
}

fn pair(namespace: &str, model: &str, policy: &str) -> Vec<PolicyObject> {
    vec![
        object("CasbinModel", namespace, &json!({"enabled": true, "modelText": model})),
        object("CasbinPolicy", namespace, &json!({"policyItem": policy})),
    ]
}

fn library() -> Library {
    Library::new(vec![Arc::new(CasbinLoader::default())])
}

fn load(objects: Vec<PolicyObject>) -> Edition {
    library().load(objects, &Discovery::default())
}

fn remarks(edition: &Edition) -> Vec<String> {
    let remarks = edition.standings.iter().map(|standing| &standing.remarks);
    let all = remarks.flat_map(|said| said.faults.iter().chain(&said.missing).chain(&said.notices));
    all.map(ToString::to_string).collect()
}

fn denial(matcher: &str, request: &Json) -> String {
    let edition = load(pair("", &model("obj", "x", ALLOW, matcher), ""));
    assert_eq!(remarks(&edition), [""; 0]);
    decide(&edition.rules.to_vec(), request).denial()
}

fn pod() -> Json {
    let container = json!({
        "image": "cart:1", "resources": {"limits": {"cpu": "1500m", "memory": "1Ki"}},
        "livenessProbe": {"httpGet": {"port": "web"}}, "ports": [{"containerPort": 80}],
    });
    let metadata = json!({"name": "cart", "labels": {"team": "shop"}, "creationTimestamp": "1970-01-01T00:01:00Z"});
    let spec = json!({"containers": [container], "hostPID": true, "restartPolicy": "Never", "hostIPC": "no"});
    create("Pod", "pods", &json!({"kind": "Pod", "metadata": metadata, "spec": spec}))
}

#[test]
fn objects_look_as_they_do_in_go() {
    for matcher in [
        "${OBJECT}.ObjectMeta.Name == 'cart' && ${OBJECT}.Name == ${OBJECT}.GetName() && ${OBJECT}.Kind == 'Pod'",
        "${OBJECT}.Spec.HostPID && !${OBJECT}.Spec.HostNetwork",
        "${OBJECT}.Spec.NodeName == '' && ${OBJECT}.Generation == 0 && ${OBJECT}.Status.PodIP == ''",
        "len(${OBJECT}.Spec.Volumes) == 0 && isNil(${OBJECT}.Spec.SecurityContext) && !isNil(${OBJECT}.Annotations)",
        "access(${OBJECT}, 'Labels', 'team') == 'shop' && ${OBJECT}.CreationTimestamp.Unix() == 60",
        "access(C, 'Resources', 'Limits', 'cpu', 'Value') == 2",
        "access(C, 'Resources', 'Limits', 'cpu', 'MilliValue') == 1500",
        "parseFloat(access(C, 'Resources', 'Limits', 'memory', 'Value')) == 1024",
        "access(C, 'LivenessProbe', 'HTTPGet', 'Port', 'StrVal') == 'web'",
        "contain(split(accessWithWildcard(${OBJECT}.Spec.Containers, '*', 'Image'), ':', 1), '1')",
        "${OBJECT}.Spec.RestartPolicy == 'Never' && r.obj.Request.Operation == 'CREATE'",
        "access(C, 'Ports', 0, 'ContainerPort') == 80 && ${OBJECT}.spec.hostPID",
        "'shop' in r.obj.Request.UserInfo.Groups && isNil(r.obj.Request.OldObject.Object)",
    ] {
        let matcher = matcher.replace("(C,", "(${OBJECT}.Spec.Containers, 0,");
        assert_eq!(denial(&matcher, &pod()), "", "{matcher}");
    }
}

#[test]
fn an_error_is_a_rejection_with_its_cause() {
    assert_eq!(denial("false", &pod()), "[gate] gate rejected the request");
    for (matcher, cause) in [
        ("access(${OBJECT}, 'Annotations', 'owner') != ''", r#"the key "owner" is missing"#),
        ("${OBJECT}.Spec.HostPIDs", r#"there is no field "HostPIDs"; did you mean HostPID?"#),
        ("isNil(get(${OBJECT}.Spec, 'Nonsense'))", r#"there is no field "Nonsense""#),
        ("${OBJECT}.Spec.SecurityContext.RunAsUser != 0", r#"there is no "RunAsUser" in nil"#),
        ("!${OBJECT}.Spec.HostIPC", "found a string where Go has a bool"),
    ] {
        let found = denial(matcher, &pod());
        assert!(
            found.starts_with("[gate] gate rejected the request: ") && found.ends_with(cause),
            "{found}"
        );
    }
    let unknown = denial("${RESOURCE} != 'tills'", &create("Till", "", &json!({})));
    assert!(unknown.ends_with("the plural of this kind is not known: give its CRD"), "{unknown}");
}

#[test]
fn a_model_judges_its_own_namespace_and_never_its_own_kinds() {
    let rules = load(pair("shop", &model("obj", "x", ALLOW, "false"), "")).rules.to_vec();
    let mut request = pod();
    assert!(decide(&rules, &request).allowed());
    request["namespace"] = json!("shop");
    assert_eq!(decide(&rules, &request).denial(), "[shop/gate] gate rejected the request");
    request["resource"] = json!({"group": CASBIN_GROUP, "resource": "casbinmodels"});
    assert!(decide(&rules, &request).allowed());
}

#[test]
fn asks_only_for_the_resources_that_it_can_deny() {
    let all = "every kind";
    for (effect, eft, matcher, expected) in [
        (DENY, "deny", "${NAMESPACE} == 'default' && ${RESOURCE} == 'pods' && TEST", "pods"),
        (DENY, "deny", "${RESOURCE} in ('pods', 'services', '*') && TEST", "pods services"),
        (DENY, "deny", "${NAMESPACE} == 'other' && TEST", ""),
        (ALLOW, "allow", "${RESOURCE} == 'pods' && TEST || ${RESOURCE} != 'pods'", "pods"),
        (ALLOW, "deny", "${RESOURCE} == 'pods' && TEST || ${RESOURCE} != 'pods'", all),
        (DENY, "deny", "${RESOURCE} == 'pods' && TEST || ${RESOURCE} != 'pods'", all),
        (ALLOW, "allow", "${RESOURCE} == 'pods' && TEST", all),
        (DENY, "deny", "TEST && ${RESOURCE} == 'pods'", all),
        (DENY, "deny", "${RESOURCE} == p.x", all),
    ] {
        let model =
            model("obj", "x, eft", effect, &matcher.replace("TEST", "${OBJECT}.Name == p.x"));
        let rules = load(pair("", &model, &format!("p, a, {eft}"))).rules;
        let names: Vec<_> =
            rules[0].scope.targets.iter().map(|target| target.subject.name()).collect();
        assert_eq!(names.join(" "), expected, "{effect} {matcher}");
    }
}

#[test]
fn says_what_is_wrong_with_an_object() {
    let good = pair("", &model("obj", "x", ALLOW, "true"), "");
    let of_model = |spec| vec![object("CasbinModel", "", &spec), good[1].clone()];
    for (objects, expected) in [
        (
            good[..1].to_vec(),
            r#"metadata.name: there is no CasbinPolicy "gate" in namespace default"#,
        ),
        (good[1..].to_vec(), r#"metadata.name: there is no CasbinModel "gate""#),
        (vec![object("CasbinRule", "", &json!({}))], "kind: auth.casbin.org has the kinds"),
        (of_model(json!({"modelText": ""})), "spec.enabled: is required"),
        (of_model(json!({"enabled": "true"})), "spec.enabled: must be a boolean"),
        (
            pair("", &model("obj", "x", ALLOW, "1 +"), ""),
            "spec.modelText: line 11, column 8: expected",
        ),
        (
            pair("", &model("a, b", "x", ALLOW, "true"), ""),
            "line 2, column 8: the request of a CasbinModel",
        ),
    ] {
        let edition = load(objects);
        // A model with faults fails closed.
        assert_eq!(
            edition.rules.len(),
            usize::from(!expected.contains("there is no") && !expected.starts_with("kind")),
            "{expected}"
        );
        assert!(remarks(&edition)[0].contains(expected), "{:?}", remarks(&edition));
    }
    let toothless = load(pair("", &model("obj", "x", DENY, "true"), ""));
    assert!(toothless.rules.len() == 1 && remarks(&toothless)[0].ends_with("it allows everything"));
}

#[test]
fn a_disabled_model_makes_no_rule() {
    let spec = json!({"enabled": false, "modelText": model("obj", "x", ALLOW, "false")});
    let edition = load(vec![object("CasbinModel", "", &spec), pair("", "", "").remove(1)]);
    assert_eq!((edition.rules.len(), edition.disabled.len(), remarks(&edition).len()), (0, 1, 0));
}

#[test]
fn an_edit_that_parts_a_model_from_its_lines_keeps_the_last_good_rule() {
    let with_columns = |columns| model("obj", columns, DENY, "${OBJECT}.Name == p.x");
    for (columns, policy) in [("x, y, eft", "p, cart, deny"), ("x, eft", "p, cart")] {
        let library = library();
        library.load(pair("", &with_columns("x, eft"), "p, cart, deny"), &Discovery::default());
        let edition = library.load(pair("", &with_columns(columns), policy), &Discovery::default());
        assert_eq!(
            decide(&edition.rules.to_vec(), &pod()).denial(),
            "[gate] gate rejected the request"
        );
        let said = remarks(&edition);
        assert!(said.len() == 1 && said[0].contains("line 1, column 1: p has"), "{said:?}");
    }
}
