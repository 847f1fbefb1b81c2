//! The provider `cel`.

mod generation;
mod items;
mod keys;
mod validation;

use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Findings, Generated, Generation, Language, Logic, Needs, Program, UniqueKey,
};
use portcullis_cel::Type;
use portcullis_cel_admission::{Compiler, FREE_SLOTS, Inputs, Mutations, Names, Reads};
use portcullis_schema::{Discovery, Gvk, Resource, Scope};
use portcullis_value::{Budget, Document, Draft, Field, Value};

use generation::Generator;
pub(crate) use items::item_paths;
use keys::Key;
use validation::Validation;

use crate::images::{self, FromRegistries};

const ITEM: usize = FREE_SLOTS.start;
const KEY: usize = ITEM + 1;

pub(crate) struct Cel;

impl Language for Cel {
    fn name(&self) -> &'static str {
        "cel"
    }

    fn description(&self) -> &'static str {
        "The Common Expression Language. It can also mutate, generate objects, and declare unique keys."
    }

    fn compile(&self, source: &Field<'_>, findings: &mut Findings) -> Option<Arc<dyn Program>> {
        let [validations, mutations, keys] =
            ["validations", "mutations", "uniqueKeys"].map(|part| source.get(part));
        let (generations, admits) = (
            source.get("generations"),
            [&validations, &mutations, &keys].iter().any(|it| it.has_items()),
        );
        if !admits && !generations.has_items() {
            let problem =
                "needs at least one of validations, mutations and uniqueKeys, or generations";
            findings.refuse(source, problem);
        } else if admits && generations.has_items() {
            let problem =
                "needs a Policy of its own, without validations, mutations and uniqueKeys";
            findings.refuse(&generations, problem);
        }
        let mut compiler = Compiler::new(Names { params: true, authorizer: true, mutations: true });
        compiler.declarations().variable("item", ITEM, Type::Dyn).variable("key", KEY, Type::Dyn);
        compiler.declarations().library(&images::LIBRARY);
        if generations.has_items() {
            // The fields of an object are not all of one type.
            compiler.declarations().mixed_literals();
        }
        compiler.variables(&source.get("variables"), findings);
        let validations: Vec<_> = validations
            .items()
            .filter_map(|v| Validation::compile(&compiler, &v, findings))
            .collect();
        let mutations = Mutations::compile(&compiler, &mutations, findings);
        let keys = keys.items().filter_map(|key| Key::compile(&key, findings)).collect();
        let generators: Vec<_> = generations
            .items()
            .filter_map(|it| Generator::compile(&compiler, &it, findings))
            .collect();
        let tests = validations.iter().flat_map(Validation::programs);
        let mut needs = Reads::of(tests.chain(generators.iter().flat_map(Generator::programs)))
            | mutations.needs();
        needs.old_object |= validations.iter().any(Validation::walks_old_object);
        let parts = Arc::new(Parts { validations, mutations, keys, generators, needs });
        findings.is_clean().then(|| Arc::new(Compiled(parts)) as _)
    }
}

struct Parts {
    validations: Vec<Validation>,
    mutations: Mutations,
    keys: Vec<Key>,
    generators: Vec<Generator>,
    needs: Reads,
}

struct Compiled(Arc<Parts>);

impl Program for Compiled {
    fn bind(&self, parameters: Arc<Document>) -> Result<Arc<Logic>, String> {
        Ok(Bound { parts: self.0.clone(), parameters }.into_logic())
    }
}

struct Bound {
    parts: Arc<Parts>,
    parameters: Arc<Document>,
}

impl Bound {
    fn into_logic(self) -> Arc<Logic> {
        let mutates = !self.parts.mutations.is_empty();
        let tests = self.parts.validations.iter().flat_map(Validation::programs);
        let hosts = images::literal_hosts(tests.chain(self.parts.mutations.programs()));
        let generators = &self.parts.generators;
        let creates = Vec::from_iter(generators.iter().map(Generator::kind));
        let reads_live = generators.iter().filter(|it| it.is_clone).map(Generator::kind).collect();
        let needs = Needs { discovery: mutates, hosts, reads_live, ..self.parts.needs.to_needs() };
        let [validates, has_keys] =
            [self.parts.validations.is_empty(), self.parts.keys.is_empty()].map(|none| !none);
        Logic::of(self, needs)
            .only_if(mutates, |logic| logic.mutating(Self::mutate))
            .only_if(validates, |logic| logic.validating(Self::validate))
            .only_if(has_keys, |logic| logic.with_keys(Self::keys))
            .only_if(!creates.is_empty(), |logic| {
                logic.generating(Generation { creates, ..Generation::default() }, Self::generate)
            })
            .build()
    }

    fn generate(
        &self,
        context: &Context<'_>,
        generated: &mut Generated,
        _: &mut Findings,
    ) -> Result<(), Abort> {
        let (params, namespace) =
            (self.parameters.root(), Inputs::namespace_for(context, self.parts.needs)?);
        let mut generators = self.parts.generators.iter();
        generators.try_for_each(|it| it.run(context, params, namespace.as_deref(), generated))
    }

    fn mutate(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        _: &mut Findings,
    ) -> Result<(), Abort> {
        let request = &context.request;
        let gvk = Gvk::new(request.group, request.version, request.kind);
        // A CRD says how the lists of its kind merge.
        let mut discovery = Discovery::default();
        let version = context.kubernetes_version();
        let resource = Resource::new(gvk.clone(), "", Scope::Namespaced).in_version(version);
        if resource.is_built_in() {
            discovery.extend([resource]);
        } else {
            discovery.extend(context.resource(&gvk)?.map(Arc::unwrap_or_clone));
        }
        let (host, params) = (FromRegistries(context), self.parameters.root());
        let errors = self.parts.mutations.apply_to(draft, &host, context, params, &discovery)?;
        errors.into_iter().next().map_or(Ok(()), |error| Err(Abort::Failed(error.message)))
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let namespace = Inputs::namespace_for(context, self.parts.needs)?;
        // The others run all the same, or under Ignore one failure would hide every violation.
        let mut failure = None;
        for validation in &self.parts.validations {
            let result =
                validation.run(context, self.parameters.root(), namespace.as_deref(), findings)?;
            failure = failure.or(result);
        }
        failure.map_or(Ok(()), |error| Err(Abort::Failed(error)))
    }

    fn keys(&self, object: Value<'_>, budget: &Budget) -> Result<Vec<UniqueKey>, Abort> {
        let mut held = Vec::new();
        for key in &self.parts.keys {
            key.collect(object, self.parameters.root(), budget, &mut held)?;
        }
        Ok(held)
    }
}
