//! One block of a `match` or an `exclude`. All that it sets must hold.

use portcullis_admission::{Abort, Context, Mismatch, Needs, Operation, Request, namespaces};
use portcullis_kyverno_common::{KindSelector, wildcard};
use portcullis_value::{Budget, Exhausted, Field, Value};

use super::selector::{Pairs, Selector};
use super::{Part, Subject};
use crate::environment::Environment;
use crate::reader::Reader;
use crate::scalars::texts;

type Texts = Box<[Box<str>]>;

#[derive(Debug)]
pub(super) struct Block {
    pub(super) kinds: Box<[KindSelector]>,
    pub(super) operations: Box<[Operation]>,
    pub(super) namespaces: Texts,
    name: Option<Box<str>>,
    names: Texts,
    annotations: Pairs,
    selector: Option<Box<Selector>>,
    namespace_selector: Option<Box<Selector>>,
    users: Option<Box<Users>>,
}

#[derive(Debug)]
struct Users {
    has_subjects: bool,
    names: Texts,
    groups: Texts,
    roles: Texts,
    cluster_roles: Texts,
}

impl Users {
    fn read(block: &Field<'_>, reader: &mut Reader<'_>) -> Option<Box<Self>> {
        let lists = ["subjects", "roles", "clusterRoles"].map(|key| block.get(key));
        reader.use_user(lists.iter().find(|list| list.has_items())?);
        let [subjects, roles, cluster_roles] = lists;
        let (mut names, mut groups) = (Vec::new(), Vec::new());
        for subject in subjects.items() {
            let (kind, name, namespace) =
                (subject.get("kind"), subject.get("name"), subject.get("namespace"));
            reader.require(&name);
            match kind.text() {
                "User" => names.push(name.text().into()),
                "Group" => groups.push(name.text().into()),
                "ServiceAccount" => {
                    reader.require(&namespace);
                    names.push(
                        format!("system:serviceaccount:{}:{}", namespace.text(), name.text())
                            .into(),
                    );
                }
                _ => reader.findings.refuse_choice(&kind, "User, Group or ServiceAccount"),
            }
        }
        for role in roles.items().filter(|role| !role.text().contains(':')) {
            reader.findings.refuse(&role, "a role is written as NAMESPACE:NAME");
        }
        if roles.has_items() || cluster_roles.has_items() {
            reader.uses.reads.roles();
        }
        Some(Box::new(Self {
            has_subjects: subjects.has_items(),
            names: names.into(),
            groups: groups.into(),
            roles: texts(*roles),
            cluster_roles: texts(*cluster_roles),
        }))
    }

    fn has_roles(&self) -> bool {
        !self.roles.is_empty() || !self.cluster_roles.is_empty()
    }

    fn include(&self, user: Value<'_>, budget: &Budget) -> Result<bool, Exhausted> {
        for group in user.get("groups").items() {
            if wildcard::any_matches(&self.groups, group.text(), budget)? {
                return Ok(true);
            }
        }
        Ok(!self.has_subjects
            || wildcard::any_matches(&self.names, user.get("username").text(), budget)?)
    }
}

impl Block {
    /// `None` if it sets nothing.
    pub(super) fn read(block: &Field<'_>, reader: &mut Reader<'_>) -> Option<Self> {
        let resources = block.get("resources");
        let list = |key| resources.get(key).items();
        let kinds = list("kinds").filter_map(|kind| {
            let selector = KindSelector::parse(kind.text()).filter(|it| !it.kind.is_empty());
            if selector.is_none() {
                reader.findings.refuse_choice(&kind, "KIND, VERSION/KIND or GROUP/VERSION/KIND");
            }
            selector
        });
        let kinds = kinds.collect();
        let operations = list("operations").filter_map(|word| {
            let operation = Operation::parse(word.text());
            if operation.is_none() {
                reader.findings.refuse_choice(&word, "CREATE, UPDATE, DELETE or CONNECT");
            }
            operation
        });
        let block = Self {
            kinds,
            operations: operations.collect(),
            namespaces: texts(*resources.get("namespaces")),
            name: resources.get("name").as_str().filter(|name| !name.is_empty()).map(Box::from),
            names: texts(*resources.get("names")),
            annotations: Pairs::new((*resources.get("annotations")).entries()),
            selector: Selector::read(&resources.get("selector"), reader.findings),
            namespace_selector: Selector::read(
                &resources.get("namespaceSelector"),
                reader.findings,
            ),
            users: Users::read(block, reader),
        };
        if block.namespace_selector.is_some() {
            reader.need(Needs::reading([namespaces()]));
        }
        let is_set = |(key, value): (&str, Field<'_>)| match key {
            "selector" | "namespaceSelector" => value.is_map(),
            _ => value.has_items() || (*value).entries().len() > 0 || !value.text().is_empty(),
        };
        (resources.entries().any(is_set) || block.users.is_some()).then_some(block)
    }

    pub(super) fn has_users(&self) -> bool {
        self.users.is_some()
    }

    /// Whether [`examine`](Self::examine) has anything to do.
    pub(super) fn needs_facts(&self) -> bool {
        self.namespace_selector.is_some()
            || self.users.as_ref().is_some_and(|users| users.has_roles())
    }

    /// A `match` ignores its users where a request has none, as in a test.
    fn users(
        &self,
        part: Part,
        request: &Request<'_>,
        environment: &Environment,
    ) -> Option<&Users> {
        let users = self.users.as_deref()?;
        let is_nobody = request
            .user
            .entries()
            .all(|(_, it)| it.is_blank() || (it.is_list() && !it.has_items()))
            && !environment.has_mocked_roles();
        (part != Part::Match || !is_nobody).then_some(users)
    }

    fn has_kind(&self, subject: &Subject<'_>, budget: &Budget) -> Result<bool, Exhausted> {
        let (request, fits) = (subject.request, |a: &str, b: &str| wildcard::matches(a, b, budget));
        let is_ephemeral = (subject.group, subject.kind, request.subresource)
            == ("", "Pod", "ephemeralcontainers");
        for selector in &self.kinds {
            if fits(&selector.kind, subject.kind)?
                && fits(&selector.group, subject.group)?
                && fits(&selector.version, subject.version)?
                && (is_ephemeral || fits(&selector.subresource, request.subresource)?)
            {
                return Ok(true);
            }
        }
        Ok(self.kinds.is_empty())
    }

    /// The tests that need only the request.
    pub(super) fn excludes(
        &self,
        part: Part,
        subject: &Subject<'_>,
        budget: &Budget,
    ) -> Result<Option<Mismatch>, Exhausted> {
        let (request, object) = (subject.request, subject.request.subject());
        let metadata = || object.get("metadata");
        let name = || match metadata().get("name").text() {
            "" => metadata().get("generateName").text(),
            name => name,
        };
        let lacks = |patterns: &[Box<str>], text: &str| {
            Ok::<_, Exhausted>(
                !patterns.is_empty() && !wildcard::any_matches(patterns, text, budget)?,
            )
        };
        budget.charge(1)?;
        Ok(Some(if !self.has_kind(subject, budget)? {
            Mismatch::Kind
        } else if !self.operations.is_empty() && !self.operations.contains(&request.operation) {
            Mismatch::Operation
        } else if lacks(&self.namespaces, request.namespace)? {
            Mismatch::Namespace
        } else if lacks(self.name.as_slice(), name())? || lacks(&self.names, name())? {
            Mismatch::Name
        } else if let Some(users) = self.users(part, request, subject.environment)
            && !users.include(request.user, budget)?
        {
            Mismatch::User
        } else if !self.annotations.are_in(metadata().get("annotations"), budget)? {
            Mismatch::Other("it is for objects with other annotations")
        } else if let Some(selector) = &self.selector
            && !selector.selects(object, budget)?
        {
            Mismatch::Labels
        } else if self.namespace_selector.is_some()
            && request.is_for_namespace()
            && part != Part::Exception
        {
            Mismatch::Other("a namespaceSelector never matches a Namespace")
        } else {
            return Ok(None);
        }))
    }

    /// The others.
    pub(super) fn examine(
        &self,
        part: Part,
        context: &Context<'_>,
        environment: &Environment,
    ) -> Result<Option<Mismatch>, Abort> {
        if let Some(selector) = &self.namespace_selector {
            let is_selected = match context.request.is_for_namespace() {
                true => selector.selects(context.request.subject(), context.budget)?,
                false => selector.selects_namespace(context, part == Part::Match)?,
            };
            if !is_selected {
                return Ok(Some(Mismatch::NamespaceLabels));
            }
        }
        let users = self.users(part, &context.request, environment);
        let Some(users) = users.filter(|users| users.has_roles()) else { return Ok(None) };
        let held = environment.lookups.roles(context)?;
        let has = |wanted: &Texts, held: &[String]| {
            wanted.is_empty() || wanted.iter().any(|role| held.iter().any(|held| **held == **role))
        };
        let has_all =
            has(&users.roles, &held.roles) && has(&users.cluster_roles, &held.cluster_roles);
        Ok((!has_all).then_some(Mismatch::User))
    }
}
