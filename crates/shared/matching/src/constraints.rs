//! `matchConstraints` and `matchResources`.

use portcullis_admission::{
    Abort, Context, Findings, LabelSelector, Mismatch, Operation, Request, Subject, Target,
};
use portcullis_schema::{Discovery, Scope};
use portcullis_value::{Field, Value};

/// One entry of `resourceRules` or `excludeResourceRules`.
#[derive(Clone, Debug)]
struct ResourceRule {
    groups: Vec<String>,
    versions: Vec<String>,
    /// Plural and subresource, either of which may be `*`.
    resources: Vec<(String, String)>,
    operations: Vec<Operation>,
    names: Vec<String>,
    scope: Option<Scope>,
}

fn is(pattern: &str, word: &str) -> bool {
    pattern == "*" || pattern == word
}

fn words(list: &Field<'_>, findings: &mut Findings) -> Vec<String> {
    if !list.has_items() {
        findings.refuse(list, "must have at least one item; `*` stands for all");
    }
    list.items().map(|item| item.text().to_owned()).collect()
}

impl ResourceRule {
    fn read(rule: &Field<'_>, findings: &mut Findings) -> Self {
        let mut operations = Vec::new();
        words(&rule.get("operations"), findings);
        for word in rule.get("operations").items() {
            match (word.text(), Operation::parse(word.text())) {
                ("*", _) => operations = Operation::ALL.to_vec(),
                (_, Some(operation)) => operations.push(operation),
                (_, None) => findings.refuse_choice(&word, "CREATE, UPDATE, DELETE, CONNECT or *"),
            }
        }
        for key in ["apiVersions", "resources"] {
            for empty in rule.get(key).items().filter(|item| item.is_blank()) {
                findings.refuse(&empty, "must not be empty");
            }
        }
        let split = |resource: &String| {
            let (plural, subresource) = resource.split_once('/').unwrap_or((resource, ""));
            (plural.to_owned(), subresource.to_owned())
        };
        let scope = match rule.get("scope").as_str() {
            None | Some("*") => None,
            Some("Cluster") => Some(Scope::Cluster),
            Some("Namespaced") => Some(Scope::Namespaced),
            Some(_) => {
                findings.refuse_choice(&rule.get("scope"), "Cluster, Namespaced or *");
                None
            }
        };
        Self {
            groups: words(&rule.get("apiGroups"), findings),
            versions: words(&rule.get("apiVersions"), findings),
            resources: words(&rule.get("resources"), findings).iter().map(split).collect(),
            names: rule.get("resourceNames").items().map(|name| name.text().to_owned()).collect(),
            operations,
            scope,
        }
    }

    /// Why the request is not meant, whatever its version.
    fn mismatch(&self, request: &Request<'_>) -> Option<Mismatch> {
        let mut resources =
            self.resources.iter().filter(|(pattern, _)| is(pattern, request.resource)).peekable();
        let name = request.attributes.get("name").text();
        if !self.groups.iter().any(|pattern| is(pattern, request.resource_group))
            || resources.peek().is_none()
        {
            Some(Mismatch::Kind)
        } else if !resources.any(|(_, pattern)| is(pattern, request.subresource)) {
            Some(Mismatch::Subresource)
        } else if !self.operations.contains(&request.operation) {
            Some(Mismatch::Operation)
        } else if self.scope.is_some_and(|scope| scope != request.scope()) {
            Some(Mismatch::Scope)
        } else {
            (!self.names.is_empty() && !self.names.iter().any(|listed| listed == name))
                .then_some(Mismatch::Name)
        }
    }

    fn has_version(&self, version: &str) -> bool {
        self.versions.iter().any(|pattern| is(pattern, version))
    }

    fn targets(&self) -> impl Iterator<Item = Target> {
        let named = |word: &String| (word != "*").then(|| word.clone());
        self.groups.iter().flat_map(move |group| {
            self.resources.iter().map(move |(plural, subresource)| Target {
                subject: Subject::Resource { group: named(group), plural: named(plural) },
                subresource: named(subresource),
                operations: self.operations.clone(),
            })
        })
    }
}

/// How a request is among those of some rules.
#[derive(Clone, Debug, PartialEq)]
pub enum Fit {
    /// As it is.
    AsSent,
    /// Once it is converted to this version.
    Converted(String),
}

/// The requests that a policy, or a binding, is for.
#[derive(Clone, Debug)]
pub struct Criteria {
    rules: Vec<ResourceRule>,
    exclusions: Vec<ResourceRule>,
    /// `matchPolicy: Equivalent`.
    takes_other_versions: bool,
    objects: LabelSelector,
    namespaces: LabelSelector,
}

impl Criteria {
    pub fn read(field: &Field<'_>, findings: &mut Findings) -> Self {
        let mut rules = |key| -> Vec<_> {
            field.get(key).items().map(|rule| ResourceRule::read(&rule, findings)).collect()
        };
        let (rules, exclusions) = (rules("resourceRules"), rules("excludeResourceRules"));
        let policy = field.get("matchPolicy");
        if !matches!(policy.as_str(), None | Some("Exact" | "Equivalent")) {
            findings.refuse_choice(&policy, "Exact or Equivalent");
        }
        Self {
            rules,
            exclusions,
            takes_other_versions: policy.text() != "Exact",
            objects: LabelSelector::parse(&field.get("objectSelector"), findings),
            namespaces: LabelSelector::parse(&field.get("namespaceSelector"), findings),
        }
    }

    pub fn targets(&self) -> Vec<Target> {
        self.rules.iter().flat_map(ResourceRule::targets).collect()
    }

    pub fn names_plurals_in(&self, group: &str) -> bool {
        self.rules.iter().chain(&self.exclusions).any(|rule| {
            rule.groups.iter().any(|pattern| is(pattern, group))
                && rule.resources.iter().any(|(plural, _)| plural != "*")
        })
    }

    /// Whether some rule is for this version.
    pub fn names_version(&self, version: &str) -> bool {
        self.rules.iter().any(|rule| rule.has_version(version))
    }

    pub fn takes_equivalents(&self) -> bool {
        self.takes_other_versions || self.rules.is_empty()
    }

    pub fn reads_namespaces(&self) -> bool {
        !self.namespaces.is_empty()
    }

    /// Everything but the labels of the namespace.
    pub fn fit(&self, request: &Request<'_>, discovery: &Discovery) -> Result<Fit, Mismatch> {
        let fit = match &self.rules[..] {
            [] => Fit::AsSent,
            rules => self.fit_to(rules, request, discovery)?,
        };
        if self.fit_to(&self.exclusions, request, discovery).is_ok() {
            return Err(Mismatch::Other("it excludes this resource"));
        }
        // The options of an `exec` have no metadata, and so match no selector but the empty one.
        let selects =
            |object: Value<'_>| object.find("metadata").is_some() && self.objects.selects(object);
        if !self.objects.is_empty() && !selects(request.object) && !selects(request.old_object) {
            return Err(Mismatch::Labels);
        }
        if request.is_for_namespace() {
            let labelled =
                if request.subresource.is_empty() { request.subject() } else { request.old_object };
            if !self.namespaces.selects(labelled) {
                return Err(Mismatch::NamespaceLabels);
            }
        }
        Ok(fit)
    }

    pub fn selects_namespace(&self, context: &Context<'_>) -> Result<bool, Abort> {
        if self.namespaces.is_empty() || !context.request.is_namespaced() {
            return Ok(true);
        }
        Ok(context.selects_namespace(&self.namespaces, true)?.unwrap_or(true))
    }

    fn fit_to(
        &self,
        rules: &[ResourceRule],
        request: &Request<'_>,
        discovery: &Discovery,
    ) -> Result<Fit, Mismatch> {
        let version =
            request.attributes.at(&["resource", "version"]).as_str().unwrap_or(request.version);
        let (mut furthest, mut converted) = (Mismatch::Kind, None);
        for rule in rules {
            match rule.mismatch(request) {
                Some(mismatch) => furthest = furthest.max(mismatch),
                None if rule.has_version(version) => return Ok(Fit::AsSent),
                None => {
                    furthest = Mismatch::Other("it is for other versions");
                    let served = discovery.resources().filter(|other| {
                        other.plural == request.resource
                            && other.gvk.group == request.resource_group
                    });
                    let named =
                        served.map(|other| &other.gvk.version).filter(|v| rule.has_version(v));
                    converted = converted.or(named.min().filter(|_| self.takes_other_versions));
                }
            }
        }
        converted.cloned().map(Fit::Converted).ok_or(furthest)
    }
}
