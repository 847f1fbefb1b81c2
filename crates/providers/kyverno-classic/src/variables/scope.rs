//! The names that an expression can use.

use std::cell::OnceCell;
use std::sync::Arc;

use portcullis_admission::{Abort, Context, Operation};
use portcullis_cel_admission::path_to;
use portcullis_jmespath::{Arena, Env, Val};
use portcullis_value::{Budget, Document, FieldPath, Value};

use super::{Entry, Held, images};
use crate::environment::Environment;
use crate::fault::Fault;
use crate::rule::Rule;

/// How many entries of a `context` may be waiting for each other.
const MAX_LOADING: usize = 24;

/// `None` where a name has no value of its own.
type Loaded = OnceCell<Option<Arc<Document>>>;

/// What holds for one run of a rule.
struct Run<'r> {
    rule: &'r Rule,
    env: Env<'r>,
    images: Loaded,
    /// What a suite writes into the context: for the policy, and for this rule.
    values: [Option<Arc<Document>>; 2],
}

#[derive(Clone, Copy)]
enum Binding<'s> {
    Nothing,
    Entries(&'s [Entry], &'s [Loaded]),
    /// With its index.
    Element(Value<'s>, usize),
    Target(Value<'s>),
    /// Each key of a map is a name.
    Names(Value<'s>),
}

#[derive(Clone, Copy)]
pub(crate) struct Scope<'s> {
    pub(crate) context: &'s Context<'s>,
    pub(crate) environment: &'s Environment,
    run: &'s Run<'s>,
    /// `request.object`.
    object: Value<'s>,
    binding: Binding<'s>,
    outer: Option<&'s Scope<'s>>,
    loading: usize,
}

impl<'s> Scope<'s> {
    pub(crate) fn enter<T>(
        context: &Context<'_>,
        environment: &Environment,
        rule: &Rule,
        work: impl FnOnce(&Scope<'_>) -> T,
    ) -> T {
        let (arena, suite) = (Arena::default(), environment.settings.suite.as_ref());
        let env = Env {
            now: context.now(),
            seed: context.seed(),
            salt: &rule.name,
            normalize_image: Some(&images::normalize),
            ..Env::new(&arena, context.budget)
        };
        let values = suite.map(|it| [it.values(), it.rule_values(&rule.name)]).unwrap_or_default();
        let run = &Run { rule, env, images: Loaded::new(), values };
        let (object, binding) = (context.request.object, Binding::Nothing);
        work(&Scope { context, environment, run, object, binding, outer: None, loading: 0 })
    }

    pub(crate) fn budget(&self) -> &'s Budget {
        self.context.budget
    }

    pub(super) fn env(&self) -> &'s Env<'s> {
        &self.run.env
    }

    fn with(&'s self, binding: Binding<'s>) -> Self {
        Self { binding, outer: Some(self), ..*self }
    }

    /// Each is loaded when an expression first names it.
    pub(crate) fn with_entries<T>(
        &self,
        entries: &[Entry],
        work: impl FnOnce(&Scope<'_>) -> T,
    ) -> T {
        let loaded = vec![Loaded::new(); entries.len()];
        work(&self.with(Binding::Entries(entries, &loaded)))
    }

    pub(crate) fn with_element(&'s self, element: Value<'s>, index: usize) -> Result<Self, Fault> {
        self.budget().charge(4)?;
        Ok(self.with(Binding::Element(element, index)))
    }

    pub(crate) fn with_target(&'s self, target: Value<'s>) -> Self {
        self.with(Binding::Target(target))
    }

    pub(crate) fn with_names(&'s self, names: Value<'s>) -> Self {
        self.with(Binding::Names(names))
    }

    pub(crate) fn with_object(&self, object: Value<'s>) -> Self {
        Self { object, ..*self }
    }

    /// For another request. The entries in scope are still worked out for this one.
    pub(crate) fn about(&'s self, context: &'s Context<'s>) -> Self {
        Self { context, object: context.request.object, ..self.with(Binding::Nothing) }
    }

    /// From the inside out.
    fn frames(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    fn elements(&self) -> impl Iterator<Item = (Value<'s>, usize)> {
        self.frames().filter_map(|scope| match scope.binding {
            Binding::Element(element, index) => Some((element, index)),
            _ => None,
        })
    }

    pub(crate) fn element(&self) -> Option<Value<'s>> {
        self.elements().next().map(|(element, _)| element)
    }

    pub(crate) fn has_target(&self) -> bool {
        self.frames().any(|scope| matches!(scope.binding, Binding::Target(_)))
    }

    /// Where a value is in the request's object, if it is a part of that.
    pub(crate) fn path_to(&self, value: Value<'_>) -> Option<FieldPath> {
        self.budget().charge(self.context.request.size / 256).ok()?;
        path_to(self.context.request.object.present()?, value)
    }

    /// A built-in value, with what a suite has written over it.
    fn overlaid(&self, name: &str, mut value: Option<Val<'s>>) -> Result<Option<Val<'s>>, Fault> {
        for written in
            self.run.values.iter().flatten().filter_map(|values| values.root().find(name))
        {
            let base = value.unwrap_or(Value::null().into());
            value = Some(self.env().overlay(base, &[], written.into())?);
        }
        Ok(value)
    }

    /// `request`, with those of its keys that are wanted.
    pub(super) fn request(
        &self,
        is_wanted: &dyn Fn(&str) -> bool,
        is_variable: bool,
    ) -> Result<Val<'s>, Fault> {
        let (request, env) = (&self.context.request, self.env());
        let is_deleted = is_variable && request.operation == Operation::Delete;
        let own = [
            ("object", if is_deleted { request.old_object } else { self.object }.into()),
            ("oldObject", request.old_object.into()),
            ("operation", request.operation.as_str().into()),
        ];
        let mut roles = Vec::new();
        if is_wanted("roles") || is_wanted("clusterRoles") {
            let held = self.environment.lookups.roles(self.context)?;
            for (key, names) in [("roles", &held.roles), ("clusterRoles", &held.cluster_roles)] {
                let names =
                    names.iter().map(|name| env.string(name)).collect::<Result<Vec<_>, _>>()?;
                roles.push((
                    key,
                    if names.is_empty() { Value::null().into() } else { env.list(names)? },
                ));
            }
        }
        // Kyverno's own command sets it even for an object that is in none.
        let namespace = self.environment.settings.suite.as_ref().map(|_| ("namespace", "".into()));
        let sent = request.attributes.entries().map(|(key, value)| (key, value.into()));
        let entries = namespace.into_iter().chain(sent).chain(own).chain(roles);
        let request = env.map(entries.filter(|(key, _)| is_wanted(key)))?;
        Ok(self.overlaid("request", Some(request))?.unwrap_or(request))
    }

    /// Any other name.
    pub(super) fn look_up(&'s self, name: &str) -> Result<Option<Val<'s>>, Fault> {
        for scope in self.frames() {
            match scope.binding {
                Binding::Target(target) if name == "target" => return Ok(Some(target.into())),
                Binding::Names(names) if let Some(value) = names.find(name) => {
                    return Ok(Some(value.into()));
                }
                Binding::Entries(entries, loaded) => {
                    self.budget().charge(1 + entries.len() / 8)?;
                    for (position, entry) in
                        entries.iter().enumerate().rev().filter(|it| *it.1.name == *name)
                    {
                        // An entry sees those before it.
                        let binding = Binding::Entries(&entries[..position], &loaded[..position]);
                        let before = Scope { binding, loading: self.loading + 1, ..*scope };
                        if let Some(value) =
                            before.load(&loaded[position], |scope| entry.load(scope))?
                        {
                            return Ok(Some(value.into()));
                        }
                    }
                }
                _ => {}
            }
        }
        let value = match name {
            "serviceAccountNamespace" => Some(self.service_account().0.into()),
            "serviceAccountName" => Some(self.service_account().1.into()),
            "images" => self.load(&self.run.images, |scope| scope.images())?.map(Val::from),
            _ => name.strip_prefix("element").and_then(|rest| self.of_element(rest)),
        };
        self.overlaid(name, value)
    }

    fn load<'l>(
        &self,
        loaded: &'l Loaded,
        load: impl FnOnce(&Self) -> Result<Option<Arc<Document>>, Fault>,
    ) -> Result<Option<Value<'l>>, Fault> {
        if self.loading > MAX_LOADING {
            let problem = format!(
                "more than {MAX_LOADING} entries of its context depend on each other in a row"
            );
            return Err(Abort::Failed(problem).into());
        } else if loaded.get().is_none() {
            loaded.set(load(self)?).ok();
        }
        Ok(loaded.get().and_then(Option::as_deref).map(Document::root))
    }

    fn images(&self) -> Result<Option<Arc<Document>>, Fault> {
        let scope = Scope { loading: self.loading + 1, ..*self };
        let images = images::of(self.context.request.subject(), &self.run.rule.extractors, &scope);
        // If a `default` or a `foreach` could absorb this, one malformed image would hide all the others.
        let images = images.map_err(|it| it.recover().map_or_else(|abort| abort, Abort::Failed))?;
        images
            .map(|images| Held::new(&images, self.budget())?.into_document(self.budget()))
            .transpose()
    }

    /// What follows `element` in `element`, `elementIndex`, `element0` or `elementIndex1`.
    fn of_element(&self, rest: &str) -> Option<Val<'s>> {
        let level = rest.strip_prefix("Index").unwrap_or(rest);
        let from_inside = match level {
            "" => 0,
            _ => self.elements().count().checked_sub(1)?.checked_sub(level.parse().ok()?)?,
        };
        let (element, index) = self.elements().nth(from_inside)?;
        Some(if level.len() < rest.len() { index.into() } else { element.into() })
    }

    /// Its namespace and name, or two empty texts.
    fn service_account(&self) -> (&'s str, &'s str) {
        let user = self.context.request.user.get("username").text();
        user.strip_prefix("system:serviceaccount:")
            .and_then(|it| it.split_once(':'))
            .unwrap_or_default()
    }
}
