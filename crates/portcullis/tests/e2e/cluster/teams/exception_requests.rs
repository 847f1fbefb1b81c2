//! Two teams ask for exceptions. One control plane serves all that is asserted here.

use std::time::{Duration, SystemTime};

use reqwest::Method;
use serde_json::{Value as Json, json};

use crate::api::client::{Api, pod};
use crate::browser::url;
use crate::cluster::console::{forbid_latest, signed_in};
use crate::cluster::control_plane::{Answer, collection, path};
use crate::cluster::installation::Installation;
use crate::support::case::items;
use crate::support::server::Server;
use crate::support::{Run, documents, eventually, own, portcullis, run};

const EXCEPTIONS: &str = "/apis/portcullis.dev/v1alpha1/exceptions";

/// Has the shipped role in its own namespace, and the right to write a request's status too.
struct Team<'a> {
    site: &'a Installation,
    namespace: &'static str,
    token: String,
}

fn kubectl(site: &Installation, arguments: &str) -> String {
    site.kubectl(&Vec::from_iter(arguments.split(' ')), "").succeeded().stdout
}

fn after(seconds: u64) -> String {
    humantime::format_rfc3339_seconds(SystemTime::now() + Duration::from_secs(seconds)).to_string()
}

impl<'a> Team<'a> {
    fn new(site: &'a Installation, namespace: &'static str) -> Self {
        for command in [
            "create serviceaccount dev",
            "create role work --verb=* --resource=pods,exceptionrequests.portcullis.dev/status",
            "create rolebinding work --role=work --serviceaccount=NS:dev",
            "create rolebinding edit --clusterrole=portcullis-edit --serviceaccount=NS:dev",
        ] {
            kubectl(site, &format!("{command} -n NS").replace("NS", namespace));
        }
        let token = kubectl(site, &format!("create token dev -n {namespace}")).trim().into();
        Self { site, namespace, token }
    }

    fn kubectl(&self, arguments: &str, input: &Json) -> Run {
        let all = format!("--token={} -n {} {arguments}", self.token, self.namespace);
        self.site.kubectl(&Vec::from_iter(all.split(' ')), &input.to_string())
    }

    fn try_pod(&self, name: &str) -> Answer {
        let pod = pod(self.namespace, name, "a:latest");
        self.site.send(&self.token, Method::POST, &format!("{}?dryRun=All", collection(&pod)), &pod)
    }

    #[track_caller]
    fn is_denied(&self, name: &str) {
        let pod = pod(self.namespace, name, "a:latest");
        self.site
            .send(&self.token, Method::POST, &collection(&pod), &pod)
            .assert_denied("[no-latest]");
    }

    /// For the Pod of the same name.
    fn ask(&self, name: &str, seconds: u64) -> Json {
        let spec = json!({
            "rules": [{"name": "no-latest"}], "match": {"kinds": ["Pod"], "names": [name]},
            "reason": "There is no other tag.", "expiresAt": after(seconds),
        });
        let mut request = own("ExceptionRequest", name, &spec);
        request["metadata"]["namespace"] = self.namespace.into();
        self.kubectl("apply -f-", &request).succeeded();
        request
    }

    #[track_caller]
    fn expect(&self, request: &Json, state: &str, words: &str) {
        self.site.wait_for_state(request, state);
        let name = request["metadata"]["name"].as_str().unwrap();
        let listed = self.kubectl(&format!("get exceptionrequests {name} -o wide"), &Json::Null);
        assert!(listed.stdout.contains(words), "{}{}", listed.stdout, listed.stderr);
    }
}

fn approve(site: &Installation, name: &str, typed: &str) -> Run {
    run(site.program(portcullis()).args(["approve", "-n", "shop", name]), typed)
}

#[track_caller]
fn refuses_another_name(site: &Installation, method: Method, path: &str, body: &Json) {
    let refusal = site.send("seeder", method, path, body).body;
    let message = refusal["message"].as_str().unwrap_or("");
    assert!(message.contains(r#"spec.approver: must be "seeder""#), "{refusal}");
}

#[test]
fn a_rejection_leads_to_a_request_an_approval_a_pass_and_an_end() {
    let site = Installation::new();
    site.create_namespace("bank");
    let [server] = site.replicas(&[]);
    for namespace in ["shop", "bank"] {
        site.add_default_account(namespace);
        site.create(&pod(namespace, "cart", "a:latest")).ok();
    }
    let [shop, bank] = ["shop", "bank"].map(|namespace| Team::new(&site, namespace));
    let controllers = site.start_controller("deployment,replicaset");
    kubectl(&site, "create deployment old -n bank --image=a:latest --replicas=2");
    eventually("it has its Pods", || kubectl(&site, "get pods -n bank").lines().count() == 4);
    // The next step makes it again.
    kubectl(&site, "delete serviceaccount default -n shop");
    forbid_latest(&site);

    with_kubectl(&site, &shop, &bank);
    no_team_approves_or_learns_of_another(&site, &server, &shop, &bank);
    in_the_console(&site, &server, &shop);
    by_self_service(&site, &shop, &bank);
    no_finalizer_keeps_anything_in_force(&site, &server, &shop);
    in_bulk(&site, &server);
    drop(controllers);
}

fn with_kubectl(site: &Installation, shop: &Team<'_>, bank: &Team<'_>) {
    shop.is_denied("cart");
    let mut request = shop.ask("cart", 3600);
    shop.expect(&request, "Requested", "it covers nothing until it is approved");
    let shown = approve(site, "cart", "").failed_with(2, "nothing was changed");
    assert!(
        shown.stdout.ends_with("match:\n#   Pod shop/cart, from no-latest\n"),
        "{}",
        shown.stdout
    );
    assert!(!shown.stderr.contains("History"), "{}", shown.stderr);
    let digest = shown.stderr.split_whitespace().last().unwrap();

    // It is widened between the look and the answer.
    request["spec"]["match"]["names"] = json!(["cart", "till"]);
    shop.kubectl("apply -f-", &request).succeeded();
    let late = site.portcullis(&["approve", "-n", "shop", "cart", "--digest", digest]);
    late.failed_with(2, "has changed since it was read");
    let decline = ["decline", "-n", "shop", "cart", "--reason", "Not the till."];
    run(site.program(portcullis()).args(decline), "y\n").succeeded();
    shop.expect(&request, "Declined", r#"declined by "admin": Not the till."#);
    shop.is_denied("cart");

    let mut request = shop.ask("cart", 3600);
    approve(site, "cart", "y\n").succeeded();
    shop.expect(&request, "Active", r#"approved by "admin" until"#);
    // It is stored already, and that is found out after admission.
    eventually("it passes", || shop.try_pod("cart").status == 409);
    bank.is_denied("cart");

    request["spec"]["match"] = json!({"kinds": ["*"]});
    shop.kubectl("apply -f-", &request).succeeded();
    shop.expect(&request, "Requested", "an earlier version was approved");
    shop.is_denied("till");
    let declined = run(site.program(portcullis()).args(decline), "y\n").succeeded();
    assert!(declined.stderr.contains(r#""shop.cart" is not for this"#), "{}", declined.stderr);
    shop.kubectl("delete -f-", &request).succeeded();
    shop.kubectl("apply -f-", &request).succeeded();
    shop.expect(&request, "Requested", "an earlier version was approved");
    shop.is_denied("till");
}

fn no_team_approves_or_learns_of_another(
    site: &Installation,
    server: &Server,
    shop: &Team<'_>,
    bank: &Team<'_>,
) {
    let (request, admin) = (shop.ask("till", 3600), Api::new(server, "admin"));
    let mut review = admin.get("namespaces/shop/exceptionrequests/till/review").ok();
    let (exception, answer) =
        (review["exception"].take(), json!({"digest": review["digest"], "reason": "a"}));
    assert!(review["preview"]["requests"]["refused"].as_u64() > Some(0), "{review}");
    shop.kubectl("create -f-", &exception).failed_with(1, "forbidden");
    refuses_another_name(site, Method::POST, EXCEPTIONS, &exception);
    let ready = json!({"status": {"conditions": [{
        "type": "Ready", "status": "True", "reason": "Active", "message": "", "lastTransitionTime": after(0),
    }]}});
    site.send(&shop.token, Method::PATCH, &format!("{}/status", path(&request)), &ready).ok();
    shop.is_denied("till");
    shop.expect(&request, "Requested", "until it is approved");

    let [shops, banks] = [shop, bank].map(|team| Api::new(server, &team.token));
    let rejection = shops.get("decisions").ok()["items"][0]["id"].take();
    let draft = format!("decisions/{}/exceptionrequest", rejection.as_str().unwrap());
    assert_eq!(shops.get(&draft).ok()["request"]["spec"]["match"]["names"], json!(["till"]));
    assert_eq!(banks.get(&draft).status, 404);
    // Whether it exists makes no difference.
    for name in ["till", "none"] {
        for (method, step) in [("GET", "/review"), ("POST", "/approve"), ("POST", "/decline")] {
            let route = format!("namespaces/shop/exceptionrequests/{name}{step}");
            for team in [&shops, &banks] {
                team.send(method, &route, &answer).refused(403, "may not create exceptions");
            }
        }
        for step in ["", "/export", "/history"] {
            banks
                .get(&format!("namespaces/shop/exceptionrequests/{name}{step}"))
                .refused(403, "may not");
        }
    }
    banks.get("findings/exceptions?rule=no-latest&namespace=shop").refused(403, "may not");
    for route in ["exceptionrequests", "exceptions", "findings/exceptions?rule=no-latest"] {
        let answer = banks.get(route).ok().to_string();
        assert!(!answer.contains("shop"), "{route}: {answer}");
    }

    let mut other = request;
    let mut large = other.clone();
    let condition = |name| json!({"name": name, "expression": r"'a'.matches(r'\pL{6}')"});
    large["spec"]["match"]["conditions"] = json!(["a", "b", "c", "d", "e", "f"].map(condition));
    shop.kubectl("apply -f-", &large).failed_with(1, "KiB once compiled");
    other["spec"]["rules"] = json!([{"name": "karmada-interpreter"}]);
    shop.kubectl("apply -f-", &other).failed_with(1, "is a guard");
    other["spec"]["rules"] = json!([{"name": "to-come"}]);
    shop.kubectl("apply -f-", &other).succeeded();
    approve(site, "till", "y\n").failed_with(2, r#"no rule "to-come" is in force"#);
    admin
        .post("namespaces/shop/exceptionrequests/till/approve", &answer)
        .refused(409, "has changed");
}

fn in_the_console(site: &Installation, server: &Server, shop: &Team<'_>) {
    shop.is_denied("scale");
    let (team, approver) = (signed_in(server, &shop.token), signed_in(server, "admin"));
    team.open(&url(server, "/rejections?search=scale"));
    team.click("#results a.name");
    team.press("Request an exception");
    team.fill("reason", "The vendor is late.");
    team.press("Send request");
    team.expect("#outcome", "Requested");
    assert_eq!(team.count("[value=approve], [value=decline]"), 0);

    approver.open(&url(server, "/exceptionrequests?state=Requested"));
    approver.press("shop/scale");
    approver.expect("#impact", "would newly be covered");
    approver.fill("reason", "A week is too long.");
    approver.press("Decline");
    approver.expect("#outcome", "Declined");
    team.reload();
    team.expect("#outcome", "A week is too long.");

    let shorter = format!(
        r#"patch exceptionrequest scale --type=merge -p {{"spec":{{"expiresAt":"{}"}}}}"#,
        after(3600)
    );
    shop.kubectl(&shorter, &Json::Null).succeeded();
    approver.press("Approve");
    approver.expect("#problem", "has changed since it was read");
    shop.is_denied("scale");
    assert_eq!(approver.count("[value=approve]"), 0);
    approver.press("Look at it again");
    approver.press("Approve");
    approver.expect("#outcome", "Active");
    eventually("it passes", || shop.try_pod("scale").is_ok());
    team.reload();
    team.expect("#outcome", r#"Approved by "admin""#);

    // To bring its end forward is a change, so another administrator has to sign it.
    let (exception, mut soon) =
        (format!("{EXCEPTIONS}/shop.scale"), json!({"spec": {"expiresAt": after(2)}}));
    refuses_another_name(site, Method::PATCH, &exception, &soon);
    soon["spec"]["approver"] = "seeder".into();
    site.send("seeder", Method::PATCH, &exception, &soon).ok();
    eventually("it ends", || !shop.try_pod("scale").is_ok());
    shop.is_denied("scale");
    team.reload();
    team.expect("#outcome", "Expired");
    let listed = || shop.kubectl("get exceptionrequests scale", &Json::Null).stdout;
    eventually("kubectl says so too", || listed().contains("Expired"));
    team.assert_no_errors(&[]);
    approver.assert_no_errors(&[409]);

    site.delete(&exception).ok();
    eventually("it is back", || site.portcullis(&["undo", "exception/shop.scale"]).code == 0);
    assert_eq!(site.get(&exception).ok()["spec"]["approver"], "admin");
}

fn by_self_service(site: &Installation, shop: &Team<'_>, bank: &Team<'_>) {
    // Or the widened one that still waits would be short enough to count.
    shop.kubectl("delete exceptionrequests --all", &Json::Null).succeeded();
    let terms = json!({"spec": {"selfService": {"maxDuration": "1h", "until": after(86_400)}}});
    site.patch("/apis/portcullis.dev/v1alpha1/rules/no-latest", &terms).ok();
    let mut request = shop.ask("fix", 1800);
    shop.expect(&request, "Active", "needs no approval");
    eventually("it passes", || shop.try_pod("fix").is_ok());
    bank.is_denied("fix");

    request["metadata"]["creationTimestamp"] = after(7000).into();
    request["spec"]["expiresAt"] = after(7200).into();
    shop.kubectl("delete -f-", &request).succeeded();
    shop.kubectl("create -f-", &request).succeeded();
    shop.expect(&request, "Requested", "allows self-service only for 1h");
    shop.is_denied("fix");
}

fn no_finalizer_keeps_anything_in_force(site: &Installation, server: &Server, shop: &Team<'_>) {
    let request = shop.ask("held", 1800);
    let policy = site.get("/apis/portcullis.dev/v1alpha1/rules/no-latest").ok();
    let spec = json!({"policy": policy["spec"]["policy"], "match": {"names": ["held"]}});
    let rule = super::namespace_rule("shop", "held", &spec);
    site.create(&rule).ok();
    eventually("only the team's rule denies", || {
        let denial = shop.try_pod("held").denial().to_owned();
        denial.contains("[shop/held]") && !denial.contains("[no-latest]")
    });
    for (object, plural) in [(&rule, "namespacerules"), (&request, "exceptionrequests")] {
        site.patch(&path(object), &json!({"metadata": {"finalizers": ["shop.example/a"]}})).ok();
        Api::new(server, "admin").delete(&format!("namespaces/shop/{plural}/held")).ok();
        assert_eq!(shop.try_pod("held").is_ok(), object == &rule);
        site.wait_for_state(object, "Disabled");
    }
    shop.is_denied("held");
}

fn in_bulk(site: &Installation, server: &Server) {
    let drafted =
        site.portcullis(&["audit", "--draft-exceptions", "no-latest", "--days", "7"]).succeeded();
    // The Pod in shop has its exception.
    let matches = documents(&drafted.stdout).into_iter().map(|one| one["spec"]["match"].clone());
    let found = matches.map(|one| json!([one["namespaces"], one["names"], one["kinds"]]));
    let wanted = json!([
        [["bank"], ["old"], ["Deployment", "ReplicaSet", "Pod"]],
        [["bank"], ["cart"], ["Pod"]],
    ]);
    assert_eq!(found.collect::<Json>(), wanted);
    site.kubectl(&["create", "--dry-run=server", "-f-"], &drafted.stdout).succeeded();
    site.portcullis(&["audit", "--draft-exceptions", "none"]).failed_with(2, "is not in force");

    let browser = signed_in(server, "admin");
    browser.open(&url(server, "/findings?rule=no-latest"));
    browser.press("Draft exceptions");
    browser.expect("#drafts", "2 workloads");
    browser.fill("reason", "It was there first.");
    browser.press("Create exceptions");
    browser.expect("main", "Nothing is left to waive");
    browser.assert_no_errors(&[]);
    site.portcullis(&["audit"]).succeeded();
    kubectl(site, "rollout restart deployment old -n bank");
    let pods = || items(&site.get("/api/v1/namespaces/bank/pods").ok()["items"]).len();
    eventually("the next rollout gets a Pod", || pods() > 3);
    let sibling = ["create", "deployment", "old-too", "-n", "bank", "--image=a:latest"];
    site.kubectl(&sibling, "").failed_with(1, "[no-latest]");
}
