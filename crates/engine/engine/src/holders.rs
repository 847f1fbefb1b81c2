//! A denial names the object that holds a unique key. That may be another team's.

use std::collections::HashMap;
use std::ops::Range;

use portcullis_admission::{AccessQuery, Answer, Decision, Query, Request, User};

use crate::FactSource;

/// For the holders beyond these, no right is asked for or assumed.
const MAX_QUESTIONS: usize = 8;

/// The namespace of a holder outside `own`, and where a problem has its quoted name.
fn holder_elsewhere<'p>(problem: &'p str, own: &str) -> Option<(&'p str, Range<usize>)> {
    let (_, rest) = problem.rsplit_once(" is already held by ")?;
    let (kind, name) = rest.split_once('"')?;
    let (name, start) = (name.split_once('"')?.0, problem.len() - rest.len() + kind.len());
    let (namespace, _) = name.split_once('/').filter(|(namespace, _)| *namespace != own)?;
    Some((namespace, start..start + name.len() + 2))
}

/// Takes the name of a holder in another namespace than `own` out of a message.
pub fn withhold_holder(message: &mut String, own: &str) {
    if let Some((_, name)) = holder_elsewhere(message, own) {
        message.replace_range(name, "in another namespace");
    }
}

/// The namespaces in which the sender of a request may list its kind, of those with a holder.
pub async fn listable_holders(
    facts: &dyn FactSource,
    request: &Request<'_>,
    decision: &Decision,
) -> Vec<String> {
    let mut questions = HashMap::new();
    for violation in &decision.violations {
        if let Some((namespace, _)) = holder_elsewhere(&violation.problem, request.namespace)
            && questions.len() < MAX_QUESTIONS
        {
            let question = AccessQuery {
                user: User::of(request.user),
                verb: "list".into(),
                group: request.resource_group.into(),
                resource: request.resource.into(),
                namespace: namespace.into(),
                ..AccessQuery::default()
            };
            questions.insert(Query::Access(question.into()), namespace.to_owned());
        }
    }
    if questions.is_empty() {
        return Vec::new();
    }
    let answers = facts.read(questions.keys().cloned().collect()).await.into_iter();
    let allowed =
        answers.filter(|(_, it)| matches!(it, Ok(Some(Answer::Access(it))) if it.allowed));
    allowed.filter_map(|(question, _)| questions.remove(&question)).collect()
}

/// Withholds the holders in all other namespaces than `own` and `listable`.
pub fn withhold_holders(decision: &mut Decision, own: &str, listable: &[String]) {
    for problem in decision.violations.iter_mut().map(|violation| &mut violation.problem) {
        let is_hidden = |(namespace, _)| !listable.iter().any(|name| name == namespace);
        if holder_elsewhere(problem, own).is_some_and(is_hidden) {
            withhold_holder(problem, own);
        }
    }
}

#[test]
fn only_a_holder_in_another_namespace_is_withheld() {
    use portcullis_admission::{ObjectName, UniqueKey};

    let description = "the host \"a/b\"".into();
    let (id, field, is_shared_in_namespace) = Default::default();
    let key = UniqueKey { id, field, description, is_shared_in_namespace };
    for (namespace, expected) in
        [("bank", "in another namespace"), ("shop", "\"shop/web\""), ("", "\"web\"")]
    {
        let mut message = key.held_by("Ingress", &ObjectName::new(namespace, "web")) + ", so";
        withhold_holder(&mut message, "shop");
        assert_eq!(message, format!("the host \"a/b\" is already held by Ingress {expected}, so"));
    }
}
