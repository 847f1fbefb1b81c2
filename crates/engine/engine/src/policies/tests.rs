use portcullis_admission::{
    Controller, Effect, Exemptions, Facts, Library, Loaded, Loader, Obstacle, PolicySet, Query,
    Remarks, Rule, Violation,
};
use portcullis_schema::{Discovery, Gvk};
use portcullis_value::Document;
use serde_json::json;

use super::config::standings_in_cluster;
use super::*;
use crate::{FactSource, Fetchers};

/// Refuses an object whose `spec` is `"faulty"`.
struct Picky;

impl Loader for Picky {
    fn owns(&self, _: &Gvk) -> bool {
        true
    }

    fn resources(&self) -> Vec<Resource> {
        Vec::new()
    }

    fn load(&self, objects: &[PolicyObject], _: &Discovery) -> Loaded {
        let mut loaded = Loaded::default();
        for object in objects.iter().filter(|object| spec(object) == "faulty") {
            loaded.read(object, |root, findings| {
                findings.refuse(&root.get("spec"), "holds a secret word");
                None::<()>
            });
        }
        loaded
    }
}

struct Nowhere(Arc<Inventory>);

impl Backend for () {
    fn control(&self, _: Vec<Arc<dyn Controller>>) {}

    fn obstacles(&self, _: &Rule) -> Vec<Obstacle> {
        Vec::new()
    }

    fn fact_source(
        &self,
        _: &Arc<PolicySet>,
        files: &Inventory,
        _: Vec<ObjectRef>,
    ) -> Arc<dyn FactSource> {
        Arc::new(Nowhere(files.clone().into()))
    }
}

#[async_trait::async_trait]
impl crate::Reader for Nowhere {
    async fn read(&self, _: Vec<Query>) -> Vec<(Query, crate::Fetched)> {
        Vec::new()
    }
}

#[async_trait::async_trait]
impl FactSource for Nowhere {
    fn facts(&self) -> Arc<dyn Facts> {
        self.0.clone()
    }

    async fn carry_out(&self, _: &[Effect]) -> Vec<Violation> {
        Vec::new()
    }
}

fn object(name: &str, spec: &str) -> PolicyObject {
    let document = Document::from(json!({"metadata": {"name": name}, "spec": spec})).into();
    PolicyObject { gvk: Gvk::new("shop.example", "v1", "Limit"), document }
}

fn spec(object: &PolicyObject) -> &str {
    object.document.root().get("spec").text()
}

fn with_files(objects: &[PolicyObject]) -> Policies {
    let config = PoliciesConfig {
        fetchers: Fetchers::default(),
        library: Library::new(vec![Arc::new(Picky)]).into(),
        assemble: Box::new(|edition| {
            PolicySet::sharing(edition.rules, Exemptions::default()).into()
        }),
        is_served: Box::new(|_| true),
        is_shadow: false,
        backend: Arc::new(()),
    };
    let policies = objects.iter().map(|object| (object.clone(), "given.yaml".into())).collect();
    let inventory = Inventory::new(&PolicySet::default(), Discovery::default());
    Policies::new(config, Files { policies, inventory })
}

#[test]
fn the_later_source_counts_and_the_cluster_is_told() {
    let policies = with_files(&[object("a", "file")]);
    let before = policies.present();
    policies.set_store(vec![object("a", "store"), object("b", "store")]);
    let stored = ["a", "b", "c"].map(|name| object(name, "cluster"));
    let after = policies.set_cluster(stored.to_vec(), Arc::default(), KubernetesVersion::default());

    assert!(Arc::ptr_eq(&after, &policies.present()) && before.edition.standings.len() == 1);
    let in_force = after.edition.standings.iter().map(|standing| {
        let source = after.sources.get(&standing.object.identity()).unwrap();
        format!("{} from {source}", spec(&standing.object))
    });
    assert_eq!(
        in_force.collect::<Vec<_>>(),
        ["file from the file given.yaml", "store from the store", "cluster from the cluster"]
    );
    let told = standings_in_cluster(&after.edition, &after.sources);
    assert!(told.iter().map(|standing| &standing.object).eq(&stored));
    assert_eq!(
        told[1].remarks.faults[0].problem,
        "the one of this name in the store is in force instead"
    );
    assert_eq!(told[2].remarks, Remarks::default());

    let after = policies.edit_store(Vec::new(), vec![stored[0].identity(), stored[1].identity()]);
    let in_force = after.edition.standings.iter().map(|standing| spec(&standing.object));
    assert_eq!(Vec::from_iter(in_force), ["file", "cluster", "cluster"]);
}

#[test]
fn the_readiness_page_names_faulty_objects_without_quoting_them() {
    let policies = with_files(&[]);
    policies.set_store(vec![object("a", "good")]);
    policies.set_store(vec![object("a", "faulty"), object("b", "faulty")]);
    assert_eq!(policies.troubles(), ["Limit a is Stale: see spec", "Limit b is Invalid: see spec"]);
}
