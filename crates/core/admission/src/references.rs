//! How objects of our own kinds bear on each other, so that a change has to load only a few.
//!
//! | Kind | Rests on |
//! |---|---|
//! | Policy | Templates |
//! | Rule | Its Policy or, to suggest another, all of them |
//! | NamespaceRule | Its Policy, and the others in its namespace, since their number is limited |
//! | Exception | The Rules that it names |
//! | ExceptionRequest | The rules that it names, its answers, and the others in its namespace |

use std::collections::HashSet;

use portcullis_value::Value;

use crate::{Kind, PolicyObject, PolicyObjects};

const RULES: [Kind; 2] = [Kind::Rule, Kind::NamespaceRule];

fn spec<'o>(object: &'o PolicyObject, key: &str) -> Value<'o> {
    object.document.root().at(&["spec", key])
}

fn is(object: &PolicyObject, kinds: &[Kind]) -> bool {
    Kind::of(&object.gvk).is_some_and(|kind| kinds.contains(&kind))
}

fn among<'o>(objects: &[&'o PolicyObject], kinds: &[Kind]) -> Vec<&'o PolicyObject> {
    objects.iter().copied().filter(|object| is(object, kinds)).collect()
}

/// The namespace of a request, or of the request that an Exception answers.
fn requester(object: &PolicyObject) -> Option<&str> {
    match Kind::of(&object.gvk)? {
        Kind::ExceptionRequest => object.own_namespace(),
        Kind::Exception => Some(spec(object, "request").present()?.get("namespace").text()),
        _ => None,
    }
}

impl PolicyObjects {
    fn all(&self, kind: Kind) -> impl Iterator<Item = &PolicyObject> {
        self.starting_at(kind.gvk().group_kind(), "")
    }

    fn named(&self, kind: Kind, id: &str) -> Option<&PolicyObject> {
        self.get(&kind.identity(id))
    }

    fn in_namespaces(&self, kind: Kind, namespaces: &HashSet<&str>) -> Vec<&PolicyObject> {
        let mut found = Vec::new();
        for namespace in namespaces {
            let from_there = self.starting_at(kind.gvk().group_kind(), namespace);
            found.extend(from_there.take_while(|one| one.identity().name.namespace == *namespace));
        }
        found
    }

    fn namespace_rules_beside(&self, objects: &[&PolicyObject]) -> Vec<&PolicyObject> {
        let rules = among(objects, &[Kind::NamespaceRule]).into_iter();
        let namespaces = rules.filter_map(PolicyObject::own_namespace).collect();
        self.in_namespaces(Kind::NamespaceRule, &namespaces)
    }

    /// A file can give a namespace to a cluster-scoped object, which then cannot be found by its name.
    pub(crate) fn has_misplaced(&self) -> bool {
        let mut kinds = Kind::ALL.into_iter().filter(|kind| !kind.is_namespaced());
        kinds.any(|kind| self.starting_at(kind.gvk().group_kind(), "\0").next().is_some())
    }

    /// The objects that may come to something else because of `changed`, which holds the old versions
    /// and the new. A change to a template is not followed.
    pub(crate) fn affected_by<'o>(&'o self, changed: &[&'o PolicyObject]) -> Vec<&'o PolicyObject> {
        let mut found = changed.to_vec();
        let policies: HashSet<_> =
            among(&found, &[Kind::Policy]).into_iter().map(PolicyObject::name).collect();
        if !policies.is_empty() {
            let rules = RULES.into_iter().flat_map(|kind| self.all(kind));
            found.extend(rules.filter(|rule| policies.contains(spec(rule, "policy").text())));
        }
        found.extend(self.namespace_rules_beside(&found));

        let rules = among(&found, &RULES);
        if !rules.is_empty() {
            let ids: HashSet<_> = rules.iter().map(|rule| rule.id()).collect();
            let policies: HashSet<_> =
                rules.iter().map(|rule| spec(rule, "policy").text()).collect();
            let names_one = |entry: Value<'_>| match entry.get("name").as_str() {
                Some(id) => ids.contains(id),
                None => policies.contains(entry.get("policy").text()),
            };
            let exceptions = self.all(Kind::Exception).chain(self.all(Kind::ExceptionRequest));
            found.extend(exceptions.filter(|one| spec(one, "rules").items().any(names_one)));
        }
        let requesters = found.iter().copied().filter_map(requester).collect();
        found.extend(self.in_namespaces(Kind::ExceptionRequest, &requesters));
        found
    }

    /// `objects`, which are of our own kinds, with all that they rest on. Among these they load just as
    /// they do among all.
    pub fn needed_by<'o>(&'o self, objects: &[&'o PolicyObject]) -> Self {
        let mut found = objects.to_vec();
        if self.has_misplaced() {
            // What other teams have written must not show in the check of a team's object.
            let own: HashSet<_> = objects.iter().map(|object| object.own_namespace()).collect();
            let all = Kind::ALL.into_iter().flat_map(|kind| self.all(kind));
            let is_near = |one: &&PolicyObject| {
                one.own_namespace().is_none() || own.contains(&one.own_namespace())
            };
            return all.filter(is_near).chain(found).cloned().collect();
        }
        let requests = among(&found, &[Kind::ExceptionRequest]);
        let requesters: HashSet<_> = requests.into_iter().filter_map(requester).collect();
        found.extend(self.in_namespaces(Kind::ExceptionRequest, &requesters));

        let mut waived = HashSet::new();
        for exception in among(&found, &[Kind::Exception, Kind::ExceptionRequest]) {
            let own = exception.own_namespace();
            let is_near = |rule: &&PolicyObject| own.is_none() || rule.own_namespace() == own;
            for entry in spec(exception, "rules").items() {
                if let Some(id) = entry.get("name").as_str() {
                    found.extend(self.named(Kind::Rule, id));
                    found.extend(self.named(Kind::NamespaceRule, id).filter(is_near));
                } else if requester(exception).is_none() {
                    waived.insert(entry.get("policy").text());
                }
            }
        }
        if !waived.is_empty() {
            let rules = self.all(Kind::Rule);
            found.extend(rules.filter(|rule| waived.contains(spec(rule, "policy").text())));
        }
        if !requesters.is_empty() {
            let answers = |one: &&PolicyObject| {
                requester(one).is_some_and(|namespace| requesters.contains(namespace))
            };
            found.extend(self.all(Kind::Exception).filter(answers));
        }
        found.extend(self.namespace_rules_beside(&found));

        let mut lacks_policy = false;
        for rule in among(&found, &RULES) {
            let policy = self.named(Kind::Policy, spec(rule, "policy").text());
            lacks_policy |= rule.own_namespace().is_none()
                && policy.is_none_or(|policy| !is(policy, &[Kind::Policy]));
            found.extend(policy);
        }
        if lacks_policy {
            found.extend(self.all(Kind::Policy));
        }
        if found.iter().any(|object| is(object, &[Kind::Policy])) {
            found.extend(self.all(Kind::PolicyTemplate));
        }
        let mut seen = HashSet::new();
        found.into_iter().filter(|one| seen.insert(std::ptr::from_ref(*one))).cloned().collect()
    }

    /// The Rules that a change to a Policy or a template can break.
    pub fn rules_resting_on(&self, changed: &PolicyObject) -> Vec<&PolicyObject> {
        let rules = self.all(Kind::Rule);
        match Kind::of(&changed.gvk) {
            Some(Kind::PolicyTemplate) => rules.collect(),
            Some(Kind::Policy) => {
                rules.filter(|rule| spec(rule, "policy").text() == changed.name()).collect()
            }
            _ => Vec::new(),
        }
    }
}
