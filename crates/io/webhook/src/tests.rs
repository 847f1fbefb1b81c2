//! The webhook on a socket, with rules and a backend that misbehave on demand.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, Barrier, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::RwLock;
use portcullis_admission::{
    Abort, Answer, Context, Controller, Decision, Effect, Exemptions, Fact, Facts, FailurePolicy,
    Filter, Finding, Findings, Inventory, Library, Logic, Mismatch, Needs, ObjectName, ObjectRef,
    Obstacle, PolicySet, Query, Request, Rule, Stage, Violation,
};
use portcullis_engine::{Fetched, Fetchers, MAX_QUERIES, Reader};
use portcullis_schema::{Discovery, GroupKind, Gvk, Resource, Scope};
use portcullis_value::{Budget, Document, Exhausted};
use serde_json::{Value as Json, json};
use tokio::runtime::{Builder, Runtime};

use portcullis_engine::*;
use portcullis_http::*;

use crate::*;

fn rule(
    name: &str,
    judge: impl Fn(&Context<'_>, &mut Findings) -> Result<(), Abort> + Send + Sync + 'static,
) -> Rule {
    let tills = Resource::new(Gvk::new("shop.example", "v1", "Till"), "tills", Scope::Cluster);
    let logic = Logic::of(judge, Needs::NOTHING)
        .validating(|judge, context, findings| judge(context, findings));
    Rule::guard(name, tills, logic.build())
}

/// Refuses a name that ends in `bad`.
fn strict() -> Rule {
    rule("strict", |context, findings| {
        if context.request.name.ends_with("bad") {
            findings.report(Finding::new("it is bad"));
        }
        Ok(())
    })
}

/// An empty cluster of which nothing is cached. It panics when it records the name `unrecordable`,
/// and with `wordy` it meets the test and then waits at the gate.
struct Stub;

static RECORDING: Barrier = Barrier::new(2);
static RECORDING_GATE: RwLock<()> = RwLock::new(());

impl Backend for Stub {
    fn control(&self, _: Vec<Arc<dyn Controller>>) {}

    fn obstacles(&self, _: &Rule) -> Vec<Obstacle> {
        Vec::new()
    }

    fn fact_source(
        &self,
        _: &Arc<PolicySet>,
        _: &Inventory,
        _: Vec<ObjectRef>,
    ) -> Arc<dyn FactSource> {
        Arc::new(Self)
    }
}

impl Facts for Stub {
    fn ask(&self, _: &Query) -> Fact<Answer> {
        Fact::Unknown
    }
}

#[async_trait::async_trait]
impl Reader for Stub {
    async fn read(&self, queries: Vec<Query>) -> Vec<(Query, Fetched)> {
        queries.into_iter().map(|query| (query, Ok(None))).collect()
    }
}

#[async_trait::async_trait]
impl FactSource for Stub {
    fn facts(&self) -> Arc<dyn Facts> {
        Arc::new(Self)
    }

    async fn carry_out(&self, _: &[Effect]) -> Vec<Violation> {
        tokio::time::sleep(Duration::from_millis(20)).await;
        Vec::new()
    }
}

impl Recorder for Stub {
    fn record(&self, _: Stage, request: &Request<'_>, _: &Decision, _: Duration) {
        assert_ne!(request.name, "unrecordable");
        if request.name == "wordy" {
            RECORDING.wait();
            drop(RECORDING_GATE.read());
        }
    }
}

struct Running {
    address: SocketAddr,
    runtime: Runtime,
    policies: Arc<Policies>,
}

fn listen(runtime: &Runtime, handler: Arc<dyn Handler>, lifecycle: Lifecycle) -> SocketAddr {
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(serve(listener, Transport::Plain, handler, lifecycle));
    address
}

impl Running {
    fn with(rules: Vec<Rule>) -> Self {
        let inventory = Inventory::new(&PolicySet::default(), Discovery::default());
        let stub = Arc::new(Stub);
        let config = PoliciesConfig {
            fetchers: Fetchers::default(),
            library: Library::new(Vec::new()).into(),
            assemble: Box::new(move |_| {
                PolicySet::new(rules.clone(), Exemptions::default()).into()
            }),
            is_served: Box::new(|_| false),
            is_shadow: false,
            backend: stub.clone(),
        };
        let lifecycle = Lifecycle::default();
        lifecycle.mark_loaded();
        let policies = Arc::new(Policies::new(config, Files { policies: Vec::new(), inventory }));
        let webhook = Arc::new(Webhook::new(WebhookConfig {
            policies: policies.clone(),
            recorder: Some(stub),
            project_paths: Vec::new(),
            takeovers: Vec::new(),
            callers: Callers::new(true).into(),
            is_shadow: false,
            metrics: Arc::default(),
            lifecycle: lifecycle.clone(),
        }));
        // As on two cores, whatever holds this thread holds every review.
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        Self { address: listen(&runtime, webhook, lifecycle), runtime, policies }
    }

    /// The whole HTTP answer to the review of a Till.
    fn send(&self, name: &str, seconds: u32) -> JoinHandle<String> {
        let socket = self.begin(name, seconds, 0);
        std::thread::spawn(|| answer_on(socket))
    }

    /// Sends a whole review, in a body that is declared to go on for `missing` bytes.
    fn begin(&self, name: &str, seconds: u32, missing: usize) -> TcpStream {
        self.begin_with(name, seconds, missing, &json!({}))
    }

    /// The same with `more` fields in the request.
    fn begin_with(&self, name: &str, seconds: u32, missing: usize, more: &Json) -> TcpStream {
        let mut body = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": "1", "operation": "CREATE", "name": name, "object": {},
            "kind": {"group": "shop.example", "version": "v1", "kind": "Till"},
        }});
        body["request"].as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let (body, mut socket) = (body.to_string(), TcpStream::connect(self.address).unwrap());
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let head = format!(
            "POST /validate?timeout={seconds}s HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n",
            body.len() + missing
        );
        socket.write_all((head + &body).as_bytes()).unwrap();
        socket
    }

    fn ask(&self, name: &str) -> Json {
        response(self.send(name, 30))
    }
}

fn answer_on(mut socket: TcpStream) -> String {
    let mut answer = String::new();
    socket.read_to_string(&mut answer).unwrap();
    answer
}

fn response(sent: JoinHandle<String>) -> Json {
    let answer = sent.join().unwrap();
    let review = answer.split_once("\r\n\r\n").and_then(|(_, body)| body.parse::<Json>().ok());
    review.unwrap_or_else(|| panic!("{answer}"))["response"].take()
}

/// On a name that begins with `costly` it needs more than a trial, says that it has got it, and waits at the gate.
fn costly(gate: &Arc<RwLock<()>>) -> (Rule, mpsc::Receiver<()>) {
    let (gate, (arrived, arrivals)) = (gate.clone(), mpsc::channel());
    let judge = move |context: &Context<'_>, _: &mut Findings| {
        if context.request.name.starts_with("costly") {
            context.budget.charge(5_000_000)?;
            let _ = arrived.send(());
            drop(gate.read());
        }
        Ok(())
    };
    (rule("costly", judge), arrivals)
}

fn ignoring(rule: Rule) -> Rule {
    Rule { failure_policy: FailurePolicy::Ignore, ..rule }
}

fn licence() -> ObjectRef {
    let kind = GroupKind { group: "shop.example".into(), kind: "Licence".into() };
    ObjectRef { kind, name: ObjectName::new("", "trade") }
}

/// More than any lane has slots.
fn crowd() -> usize {
    2 * std::thread::available_parallelism().unwrap().get() + 4
}

#[test]
fn a_panic_takes_no_other_review_with_it() {
    let gate = Arc::default();
    let (costly, arrivals) = costly(&gate);
    let fragile = rule("fragile", |context, _| {
        assert_ne!(context.request.name, "unjudgeable");
        Ok(())
    });
    let server = Running::with(vec![fragile, costly, strict()]);
    let closed = gate.write();
    let bystander = server.send("costly", 30);
    arrivals.recv().unwrap();

    for _ in 0..crowd() {
        assert_eq!(
            server.ask("unjudgeable")["status"]["message"],
            "[fragile] the rule reached no verdict: it hit a bug in Portcullis"
        );
        let answer = server.send("unrecordable", 30).join().unwrap();
        assert!(answer.starts_with("HTTP/1.1 500") && answer.contains("hit a bug"), "{answer}");
    }
    assert_eq!(server.ask("bad")["status"]["message"], "[strict] it is bad");
    drop(closed);
    assert_eq!(response(bystander)["allowed"], true);
}

#[test]
fn quick_reviews_pass_costly_ones_however_many() {
    let gate = Arc::default();
    let (costly, arrivals) = costly(&gate);
    let server = Running::with(vec![costly]);
    let closed = gate.write();
    let waiting: Vec<_> = (0..crowd()).map(|_| server.send("costly", 30)).collect();
    arrivals.recv().unwrap();
    for _ in 0..crowd() {
        assert_eq!(server.ask("good")["allowed"], true);
    }
    assert!(!waiting.iter().any(JoinHandle::is_finished));
    drop(closed);
    waiting.into_iter().for_each(|sent| assert_eq!(response(sent)["allowed"], true));
}

#[test]
fn a_rule_that_is_late_neither_fails_nor_excuses_another() {
    let gate = Arc::default();
    let content = rule("content", |_, _| Ok(()));
    let server = Running::with(vec![ignoring(costly(&gate).0), ignoring(strict()), content]);
    let _closed = gate.write();
    let [fair, bad] = ["costly", "costly and bad"].map(|name| server.send(name, 7)).map(response);
    let late = "[costly] the rule reached no verdict: it could not finish before the deadline";
    assert_eq!((&fair["allowed"], &fair["warnings"]), (&json!(true), &json!([late])));
    assert_eq!(bad["status"]["message"], "[strict] it is bad");
}

#[test]
fn a_rule_that_is_late_keeps_neither_facts_nor_effects_from_another() {
    let gate = Arc::default();
    let reader = rule("reader", |context, findings| {
        if context.request.name.ends_with("bad") && context.object(&licence())?.is_none() {
            findings.report(Finding::new("it has no licence"));
        }
        Ok(())
    });
    let maker = rule("maker", |_, findings| {
        findings.create(licence(), Document::default());
        Ok(())
    });
    let server = Running::with(vec![ignoring(costly(&gate).0), ignoring(reader), maker]);
    let _closed = gate.write();
    let [fair, bad] = ["costly", "costly and bad"].map(|name| server.send(name, 11)).map(response);
    assert_eq!(fair["allowed"], true, "{fair}");
    assert_eq!(bad["status"]["message"], "[reader] it has no licence");
}

/// It excludes everything. On a long name it takes many steps, says so, and waits at the gate.
struct SlowPatterns(Arc<RwLock<()>>, mpsc::Sender<()>);

impl Filter for SlowPatterns {
    fn excludes(
        &self,
        request: &Request<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        if request.name.len() > 4096 {
            budget.charge(100 * request.name.len())?;
            let _ = self.1.send(());
            drop(self.0.read());
        }
        Ok(Some(Mismatch::Name))
    }
}

#[test]
fn matching_a_long_name_holds_up_neither_other_reviews_nor_its_own_answer() {
    let (gate, (arrived, arrivals)) = (Arc::<RwLock<()>>::default(), mpsc::channel());
    let mut picky = rule("picky", |_, _| Ok(()));
    picky.scope =
        picky.scope.filtered(Arc::new(SlowPatterns(gate.clone(), arrived)), Needs::NOTHING);
    let server = Running::with(vec![picky, ignoring(strict())]);
    let long = "a".repeat(5000);
    let closed = gate.write();
    let held: Vec<_> = (0..crowd()).map(|_| server.send(&long, 4)).collect();
    arrivals.recv().unwrap();
    assert_eq!(server.ask("bad")["status"]["message"], "[strict] it is bad");
    // A large review, and one from a caller in hundreds of groups.
    for more in [
        json!({"object": {"text": "a".repeat(70_000)}}),
        json!({"userInfo": {"groups": vec!["a".repeat(36); 200]}}),
    ] {
        let socket = server.begin_with("bad", 30, 0, &more);
        let answer = response(std::thread::spawn(|| answer_on(socket)));
        assert_eq!(answer["status"]["message"], "[strict] it is bad");
    }
    for answer in held.into_iter().map(response) {
        let late = "[picky] the rule reached no verdict: it could not finish before the deadline";
        assert_eq!(answer["status"]["message"], late);
    }
    drop(closed);
    assert_eq!(server.ask(&long), json!({"uid": "1", "allowed": true}));
}

#[test]
fn writing_out_a_long_verdict_holds_up_no_other_review() {
    let wordy = rule("wordy", |context, findings| {
        if context.request.name == "wordy" {
            findings.report(Finding::new("a".repeat(100_000)));
        }
        Ok(())
    });
    let server = Running::with(vec![wordy, ignoring(strict())]);
    let closed = RECORDING_GATE.write();
    let held = server.send("wordy", 30);
    RECORDING.wait();
    assert_eq!(server.ask("bad")["status"]["message"], "[strict] it is bad");
    drop(closed);
    assert_eq!(response(held)["status"]["message"], format!("[wordy] {}…", "a".repeat(32_711)));
}

#[test]
fn the_probes_fail_while_the_webhook_is_stuck() {
    let (server, lifecycle) = (Running::with(Vec::new()), Lifecycle::default());
    lifecycle.mark_loaded();
    lifecycle.mark_registered();
    let probes = Probes {
        policies: server.policies.clone(),
        metrics: Arc::default(),
        lifecycle: lifecycle.clone(),
        webhook_runtime: server.runtime.handle().clone(),
    };
    let general = Runtime::new().unwrap();
    let address = listen(&general, Arc::new(probes), lifecycle);
    let expect = |status: &str, body: &str| {
        for path in ["/healthz", "/readyz"] {
            let mut socket = TcpStream::connect(address).unwrap();
            write!(socket, "GET {path} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n").unwrap();
            let answer = answer_on(socket);
            assert!(answer.starts_with(status) && answer.ends_with(body), "{path}: {answer}");
        }
    };
    let (release, held) = mpsc::channel::<()>();
    server.runtime.spawn(async move { held.recv() });
    expect("HTTP/1.1 503", "the webhook is stuck\n");
    drop(release);
    expect("HTTP/1.1 200", "ok\n");
}

#[test]
fn lookups_that_depend_on_each_other_are_followed_up_to_the_limit() {
    let chain = rule("chain", |context, findings| {
        for link in 0..context.request.name.parse::<usize>().unwrap() {
            let name = ObjectName::new("", &link.to_string());
            context.object(&ObjectRef { name, ..licence() })?;
        }
        findings.report(Finding::new("all were read"));
        Ok(())
    });
    let server = Running::with(vec![chain]);
    let message = |links: usize| server.ask(&links.to_string())["status"]["message"].to_string();
    assert_eq!(message(MAX_QUERIES), r#""[chain] all were read""#);
    let beyond = message(MAX_QUERIES + 1);
    assert!(beyond.contains(&format!("Licence {MAX_QUERIES}")), "{beyond}");
}

#[test]
fn a_costly_rule_gets_its_facts_too() {
    let reader = rule("reader", |context, findings| {
        context.budget.charge(5_000_000)?;
        if context.object(&licence())?.is_none() {
            findings.report(Finding::new("it has no licence"));
        }
        Ok(())
    });
    let server = Running::with(vec![ignoring(reader)]);
    assert_eq!(server.ask("any")["status"]["message"], "[reader] it has no licence");
}

#[test]
#[cfg(target_os = "linux")]
fn half_sent_reviews_keep_no_other_out_and_are_never_judged() {
    let server = Running::with(vec![strict()]);
    // By its first answer the server has raised this process's limit on open files.
    assert_eq!(server.ask("good")["allowed"], true);
    let half_sent: Vec<_> =
        (0..places::MAX_IN_FLIGHT + 50).map(|_| server.begin("good", 30, 1)).collect();
    assert_eq!(server.ask("bad")["status"]["message"], "[strict] it is bad");
    for socket in half_sent {
        let _ = socket.shutdown(std::net::Shutdown::Write);
        let answer = answer_on(socket);
        assert!(!answer.contains("allowed"), "{answer}");
    }
}
