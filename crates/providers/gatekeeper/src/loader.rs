//! From Gatekeeper's resources to rules.

use std::collections::HashMap;
use std::sync::Arc;

use portcullis_admission::{
    Compiled, Controller, FailurePolicy, Findings, Loaded, Loader, PolicyObject, Remarks, Rule,
    Standing,
};
use portcullis_schema::{Discovery, Gvk, Resource};
use portcullis_value::{Field, Value, quote};

use crate::actions::Actions;
use crate::config::{Config, read_gvks};
use crate::constraint::{self, Constraint};
use crate::controller::Upkeep;
use crate::crds::{RESOURCES, check_fields};
use crate::criteria::Criteria;
use crate::engine::Engine;
use crate::expansion::{self, Expansion, Expansions};
use crate::external_data::{Provider, Providers};
use crate::inventory::{InventoryScope, Synced, kind_keys};
use crate::kinds::{self, CONSTRAINT_GROUP, Kind};
use crate::mutation::{self, Mutator, Mutators};
use crate::template::Template;
use crate::{Settings, label};

const MAX_NAME_BYTES: usize = 63;

/// Loads templates, constraints, mutators, expansions, Providers, SyncSets and the Config.
pub struct Gatekeeper {
    settings: Settings,
    templates: Compiled<(Option<Arc<Template>>, Option<Remarks>)>,
}

/// What all the rules of one load share.
pub(crate) struct Site {
    pub(crate) config: Config,
    pub(crate) expansions: Expansions,
    pub(crate) mutators: Mutators,
    pub(crate) providers: Providers,
    pub(crate) failure_policy: FailurePolicy,
}

impl Gatekeeper {
    /// A loader that has compiled nothing yet.
    pub fn new(settings: Settings) -> Self {
        Self { settings, templates: Compiled::default() }
    }

    fn template(&self, object: &PolicyObject, loaded: &mut Loaded) -> Option<Arc<Template>> {
        // Status and the server's metadata change often, and mean nothing to the compiler.
        let root = object.document.root();
        let parts = root.entries().filter(|(key, _)| !matches!(*key, "status" | "metadata"));
        let source = format!("{} {} {:?}", object.gvk, object.name(), Vec::from_iter(parts));
        let (template, remarks) = self.templates.get(source, || {
            let (mut scratch, mut template) = (Loaded::default(), None);
            scratch.remark(object, |root, findings| {
                template = Template::read(&object.gvk, root, &self.settings, findings);
            });
            (template.map(Arc::new), scratch.remarks.into_values().next())
        });
        loaded.remarks.extend(remarks.map(|remarks| (object.identity(), remarks)));
        template
    }

    fn site(&self, objects: &[&PolicyObject], loaded: &mut Loaded) -> Site {
        let (mut config, mut synced) = (Config::default(), Vec::new());
        let (mut expansions, mut mutators, mut providers) = (Vec::new(), Vec::new(), Vec::new());
        for (object, kind) in
            objects.iter().filter_map(|object| Some((*object, Kind::of(&object.gvk)?)))
        {
            match kind {
                Kind::Template => {}
                Kind::Provider => providers.extend(read(object, loaded, Provider::read)),
                Kind::Config => {
                    let home = &self.settings.namespace;
                    let parsed =
                        read(object, loaded, |root, found| Config::read(root, home, found));
                    config = parsed.unwrap_or(config);
                }
                Kind::SyncSet => synced.extend(read(object, loaded, |root, findings| {
                    Some(read_gvks(&root.at(&["spec", "gvks"]), findings))
                })),
                Kind::Expansion => {
                    let expansion =
                        read(object, loaded, |root, found| Some(Expansion::read(root, found)));
                    expansions.extend(expansion.map(|expansion| (object, expansion)));
                }
                Kind::Assign | Kind::AssignImage | Kind::AssignMetadata | Kind::ModifySet => {
                    let mutator =
                        read(object, loaded, |root, found| Mutator::read(kind, root, found));
                    mutators.extend(mutator.map(|mutator| (object, mutator)));
                }
            }
        }
        config.synced.extend(synced.into_iter().flatten());
        Site {
            config,
            expansions: without_cycles(expansions, loaded),
            mutators: without_conflicts(mutators, loaded),
            providers: Providers(providers),
            failure_policy: self.settings.failure_policy,
        }
    }
}

impl Loader for Gatekeeper {
    fn owns(&self, gvk: &Gvk) -> bool {
        kinds::is_policy(gvk)
    }

    fn resources(&self) -> Vec<Resource> {
        RESOURCES.clone()
    }

    fn load(&self, objects: &[PolicyObject], discovery: &Discovery) -> Loaded {
        let mut loaded = Loaded::default();
        let is_known = |object: &&PolicyObject| {
            let Some((key, problem)) = kinds::refusal(&object.gvk) else { return true };
            loaded.remark(object, |root, findings| findings.refuse(&root.get(key), problem));
            false
        };
        let known: Vec<_> = objects.iter().filter(is_known).collect();
        let site = Arc::new(self.site(&known, &mut loaded));

        let mut templates = HashMap::new();
        for object in known.iter().filter(|object| Kind::of(&object.gvk) == Some(Kind::Template)) {
            let Some(template) = self.template(object, &mut loaded) else { continue };
            loaded.resources.extend(template.resources.iter().cloned());
            templates.insert(template.kind.clone(), template);
        }
        self.templates.sweep();

        let chooses = |object: &&PolicyObject| {
            matches!(Kind::of(&object.gvk), Some(Kind::Config | Kind::SyncSet))
        };
        let synced = if self.settings.syncs_by_default && !known.iter().any(chooses) {
            Syncing::Everything(
                discovery.kinds().map(|gvk| Synced::as_written(gvk, discovery)).collect(),
            )
        } else {
            Syncing::Chosen(
                site.config.synced.iter().map(|gvk| Synced::new(gvk, discovery)).collect(),
            )
        };
        for object in known.iter().filter(|object| object.gvk.group == CONSTRAINT_GROUP) {
            let template = templates.get(&object.gvk.kind);
            if let Some(constraint) =
                read_constraint(object, template, &synced, &site.config, discovery, &mut loaded)
            {
                loaded.rules.extend(constraint::rules(constraint, &site));
            }
        }
        let is_mutator =
            |object: &&&PolicyObject| Kind::of(&object.gvk).is_some_and(Kind::is_mutator);
        let objects_of_rule =
            known.iter().filter(is_mutator).map(|object| object.identity()).collect();
        let mutators = mutation::rule(&site).map(|rule| Rule { objects: objects_of_rule, ..rule });
        loaded.rules.extend(expansion::rules(&site).chain(mutators));
        if self.settings.always_guards_label || !objects.is_empty() {
            // With the hosts, a draft can ask a stored Provider before any stored constraint does.
            loaded.rules.push(label::guard(&self.settings, site.providers.needs()));
        }
        loaded
    }

    fn rests_on(&self, _: &PolicyObject, other: &PolicyObject) -> bool {
        other.gvk.group != CONSTRAINT_GROUP
    }

    fn within(&self, objects: &[&PolicyObject], namespace: Value<'_>) -> Option<Vec<PolicyObject>> {
        Some(crate::within::within(objects, namespace))
    }

    fn controller(&self, standings: Vec<Standing>) -> Option<Arc<dyn Controller>> {
        Some(Arc::new(Upkeep::new(standings)))
    }
}

/// The kinds in `data.inventory`.
enum Syncing {
    Chosen(Vec<Synced>),
    Everything(Vec<Synced>),
}

/// Runs `reader` on an object whose fields have the right names and types.
fn read<'o, T>(
    object: &'o PolicyObject,
    loaded: &mut Loaded,
    reader: impl FnOnce(&Field<'o>, &mut Findings) -> Option<T>,
) -> Option<T> {
    loaded.read(object, |root, findings| {
        if object.name().len() > MAX_NAME_BYTES {
            let problem = format_args!("may have at most {MAX_NAME_BYTES} characters");
            findings.refuse(&root.at(&["metadata", "name"]), problem);
        }
        check_fields(&object.gvk, root, findings).then(|| reader(root, findings)).flatten()
    })
}

fn read_constraint(
    object: &PolicyObject,
    template: Option<&Arc<Template>>,
    synced: &Syncing,
    config: &Config,
    discovery: &Discovery,
    loaded: &mut Loaded,
) -> Option<Constraint> {
    let (spec, kind) = (object.root().get("spec"), object.root().get("kind"));
    let parts = read(object, loaded, |_, findings| {
        Some((Criteria::read(&spec.get("match"), findings), Actions::read(&spec, findings)))
    });
    let Some(template) = template.cloned() else {
        let problem = format_args!("no ConstraintTemplate defines {}", quote(&object.gvk.kind));
        loaded.miss(object, &kind, problem);
        return None;
    };
    let (mut parameters, mut inventory_scope) = Default::default();
    // A stored constraint stays in force when a new schema no longer fits its parameters.
    loaded.remark(object, |_, findings| {
        parameters = template.parameters_of(&spec, findings);
        inventory_scope = inventory_scope_for(&template, synced, config, &kind, findings);
        if let (Ok(Engine::Cel(cel)), Some((criteria, _))) = (&template.engine, &parts) {
            let field = spec.at(&["match", "kinds"]);
            cel.field_names.advise_user(&field, &criteria.known_kinds(discovery), findings);
        }
    });
    let (mut fault, identity) = (None, object.identity());
    let (criteria, actions) = parts.or_else(|| {
        let (criteria, remarks) =
            (Criteria::salvage(&spec.get("match"))?, loaded.remarks_on(object));
        remarks.has_stand_in = true;
        fault = Some(remarks.faults.first().map(ToString::to_string).unwrap_or_default());
        Some((criteria, Actions::salvage(&spec)))
    })?;
    let namespaces = criteria.namespaces(discovery);
    Some(Constraint {
        identity,
        fault,
        template,
        criteria,
        namespaces,
        actions,
        parameters,
        inventory_scope,
    })
}

/// The synced kinds that a template can reach. Gatekeeper is silent about the others.
fn inventory_scope_for(
    template: &Template,
    synced: &Syncing,
    config: &Config,
    field: &Field<'_>,
    findings: &mut Findings,
) -> InventoryScope {
    let Ok(Engine::Rego(rego)) = &template.engine else { return InventoryScope::default() };
    let is_chosen = matches!(synced, Syncing::Chosen(_));
    let (Syncing::Chosen(synced) | Syncing::Everything(synced)) = synced;
    let is_unmet =
        |path: &&[Option<String>]| is_chosen && !synced.iter().any(|entry| entry.is_under(path));
    let unmet = rego.inventory_reads().filter(is_unmet);
    let mut lacking: Vec<_> = unmet.flat_map(kind_keys).map(|(_, kind)| kind).collect();
    lacking.sort_unstable();
    lacking.dedup();
    for kind in lacking {
        let what = kind.map_or("objects".into(), |kind| format!("the kind {}", quote(kind)));
        let advice = format_args!(
            "the template looks for {what} in data.inventory, and will find none, since no SyncSet \
             or Config asks for that"
        );
        findings.advise(field, advice);
    }
    let is_read = |entry: &&Synced| rego.inventory_reads().any(|path| entry.is_under(path));
    InventoryScope {
        kinds: synced.iter().filter(is_read).cloned().collect(),
        hidden: config.not_synced.clone(),
    }
}

fn without_cycles(read: Vec<(&PolicyObject, Expansion)>, loaded: &mut Loaded) -> Expansions {
    let (objects, all): (Vec<_>, Vec<_>) = read.into_iter().unzip();
    let circular: Vec<_> = all.iter().map(|expansion| expansion.is_circular(&all)).collect();
    for (object, _) in objects.into_iter().zip(&circular).filter(|(_, is_circular)| **is_circular) {
        loaded.remark(object, |root, findings| {
            let problem =
                "this kind expands in turn to one in applyTo, or is one, so there is no end";
            findings.refuse(&root.at(&["spec", "generatedGVK"]), problem);
        });
    }
    Expansions(
        all.into_iter()
            .zip(circular)
            .filter_map(|(expansion, is)| (!is).then_some(expansion))
            .collect(),
    )
}

fn without_conflicts(read: Vec<(&PolicyObject, Mutator)>, loaded: &mut Loaded) -> Mutators {
    let is_in_force = |(object, mutator): &(&PolicyObject, Mutator)| {
        let Some((_, rival)) = read.iter().find(|(_, other)| mutator.conflicts_with(other)) else {
            return true;
        };
        loaded.remark(object, |root, findings| {
            let advice = "disagrees about the shape of this path, so neither is applied";
            findings
                .advise(&root.at(&["spec", "location"]), format_args!("{} {advice}", rival.title));
        });
        false
    };
    let kept: Vec<_> = read.iter().map(is_in_force).collect();
    Mutators(
        read.into_iter().zip(kept).filter_map(|((_, mutator), is)| is.then_some(mutator)).collect(),
    )
}
