//! Drafts an Exception for a request that was denied, or for a finding.

mod bulk;
mod labels;
mod names;
mod scope;

use std::collections::{BTreeSet, HashMap, HashSet};

use portcullis_admission::{ObjectName, ObjectRef, Origin, PolicySet};
use portcullis_cluster::object_path;
use portcullis_schema::names::is_dns_subdomain;
use portcullis_schema::pod_template_path;
use portcullis_value::Document;
use serde_json::{Value as Json, json};

use crate::{Caller, Code, Kind, Result, Right, Service};
pub use bulk::{Violators, WorkloadDraft, WorkloadDrafts, end_after};
use scope::{Subject, built_in};

const MAX_NAME_BYTES: usize = 60;

/// Rules, each with why no exception can waive it.
type LeftOut = Vec<(String, &'static str)>;

/// An Exception without its reason and its end.
#[derive(Default)]
pub struct ExceptionDraft {
    /// It may be taken.
    pub name: String,
    pub spec: serde_json::Map<String, Json>,
    /// The rules that it leaves out, each with why no exception can waive it.
    pub left_out: LeftOut,
}

/// Tells why no exception can waive the rule of a name.
fn why_not(policies: &PolicySet) -> impl Fn(&str) -> Option<&'static str> + use<> {
    const ELSEWHERE: &str = "is not in force here, or is the API server's own";
    let mut reasons = HashMap::new();
    for rule in policies.rules() {
        let reason = reasons
            .entry(rule.name.clone())
            .or_insert((rule.origin == Origin::ApiServer).then_some(ELSEWHERE));
        *reason = reason.or(rule.logic.has_keys().then_some("has unique keys, which always hold"));
    }
    move |name| reasons.get(name).copied().unwrap_or(Some(ELSEWHERE))
}

fn slug(text: &str) -> String {
    let words = text.to_ascii_lowercase();
    let words = words.split(|letter: char| !letter.is_ascii_alphanumeric());
    let mut name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    name.truncate(MAX_NAME_BYTES);
    name.trim_end_matches('-').into()
}

fn draft(policies: &PolicySet, subject: &Subject, rules: BTreeSet<String>) -> ExceptionDraft {
    let why_not = why_not(policies);
    let reason = |rule: &String| Some((rule.clone(), why_not(rule)?));
    let left_out = rules.iter().filter_map(reason).collect();
    let waived: BTreeSet<_> = rules.into_iter().filter(|rule| why_not(rule).is_none()).collect();
    let scope = subject.scope(&policies.only(|rule| waived.contains(&rule.name)));
    let stem = subject.generate_name.as_ref().unwrap_or(&subject.name.name);
    let rules = waived.iter().map(|name| json!({"name": name})).collect();
    ExceptionDraft {
        name: slug(&format!("{}-{stem}", subject.name.namespace)),
        spec: [("rules".into(), rules), ("match".into(), scope)].into_iter().collect(),
        left_out,
    }
}

impl Service {
    /// Tells why no exception can waive a rule. That reads on from the rule's name.
    pub fn why_no_exception(&self) -> impl Fn(&str) -> Option<&'static str> + use<> {
        why_not(&self.config.policies.present().policies)
    }

    /// One that lets the request of a decision pass when it is made again.
    pub async fn exception_for_decision(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Result<ExceptionDraft> {
        let (record, snapshot) = (self.decision(caller, id).await?, self.config.policies.present());
        let rules = record.notice.gravest_rules().into_iter().map(str::to_owned).collect();
        Ok(draft(&snapshot.policies, &Subject::of_decision(record, &snapshot.discovery), rules))
    }

    /// Tells why no request can waive a rule. That reads on from the rule's name.
    pub fn why_no_request(&self) -> impl Fn(&str) -> Option<&'static str> + use<> {
        let policies = &self.config.policies.present().policies;
        let guards = policies.rules().iter().filter(|rule| rule.origin == Origin::Guard);
        let guards: HashSet<_> = guards.map(|rule| rule.name.clone()).collect();
        let why_not = why_not(policies);
        move |rule| {
            why_not(rule)
                .or(guards.contains(rule).then_some("is a guard, which no request can name"))
        }
    }

    /// The same as an ExceptionRequest, without its reason and its end.
    pub async fn request_for_decision(&self, caller: &Caller, id: &str) -> Result<(Json, LeftOut)> {
        let (record, snapshot) = (self.decision(caller, id).await?, self.config.policies.present());
        let rules = record.notice.gravest_rules().into_iter().map(str::to_owned);
        let (mut named, mut left_out) = (BTreeSet::new(), LeftOut::new());
        let why_no_request = self.why_no_request();
        for rule in rules {
            match why_no_request(&rule) {
                Some(why) => left_out.push((rule, why)),
                None => drop(named.insert(rule)),
            }
        }
        let is_for_namespace = record.notice.group.is_empty() && record.notice.kind == "Namespace";
        let subject = Subject::of_decision(record, &snapshot.discovery);
        let ObjectName { namespace, name } = &subject.name;
        if namespace.is_empty() || is_for_namespace {
            return Err(Code::Invalid.because("a request is only for what is in a namespace"));
        }
        let mut spec = Json::from(draft(&snapshot.policies, &subject, named).spec);
        spec["match"].as_object_mut().map(|criteria| criteria.remove("namespaces"));
        let (kind, name) =
            (Kind::ExceptionRequest, slug(subject.generate_name.as_ref().unwrap_or(name)));
        let request = json!({
            "apiVersion": kind.gvk().api_version(), "kind": kind.name(),
            "metadata": {"name": name, "namespace": namespace}, "spec": spec,
        });
        Ok((request, left_out))
    }

    /// One that lets a stored object break a rule.
    pub async fn exception_for_finding(
        &self,
        caller: &Caller,
        rule: &str,
        target: ObjectRef,
    ) -> Result<ExceptionDraft> {
        self.permit_decisions(caller).await?;
        let object = self.pod_or_workload(caller, &target).await?;
        let subject = Subject::of_stored(target, object);
        let visible = self.visible(caller).await?.snapshot;
        Ok(draft(&visible.policies, &subject, [rule.to_owned()].into()))
    }

    /// `null` for any other kind, whose name is all that a draft needs, and for what is gone.
    async fn pod_or_workload(&self, caller: &Caller, target: &ObjectRef) -> Result<Document> {
        let (kind, ObjectName { namespace, name }) = (&target.kind, &target.name);
        let has_pods = kind.kind == "Pod" || pod_template_path(&kind.group, &kind.kind).is_some();
        let is_named = is_dns_subdomain(namespace) && is_dns_subdomain(name);
        let snapshot = self.config.policies.present();
        let custom = || {
            snapshot.policies.workloads()?.custom_kinds().find(|known| *known == kind)?;
            snapshot.discovery.resources().find(|it| it.gvk.is(kind)).map(|it| (**it).clone())
        };
        let resource = built_in(kind).filter(|_| has_pods).or_else(custom);
        let Some(resource) = resource.filter(|_| is_named) else {
            return Ok(Document::default());
        };
        caller.require(&Right::list(&kind.group, &resource.plural, namespace)).await?;
        if let Some(given) = snapshot.files.get(target) {
            return Ok(Document::clone(given));
        }
        let Some(api) = caller.api() else { return Ok(Document::default()) };
        // A finding takes the right to list, which need not come with the right to get.
        let collection = object_path(&resource, namespace, "");
        let listed = api.get(&format!("{collection}?fieldSelector=metadata.name%3D{name}")).await?;
        let listed = listed.unwrap_or_default();
        Ok(listed.root().get("items").item(0).map(Document::from).unwrap_or_default())
    }
}
