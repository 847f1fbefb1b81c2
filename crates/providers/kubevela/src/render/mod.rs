//! `--kubevela-render`: the guards that have `cue` evaluate templates.

mod application;
mod calls;
mod causes;
mod definitions;
mod deployments;
mod evaluation;
mod immutable;
mod objects;
mod overrides;
mod source;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use portcullis_admission::{
    Abort, Context, Derivation, Derived, Finding, Findings, Logic, Match, Needs, Origin, Pointing,
    Request, Rule,
};
use portcullis_provider::{Parts, Settings};
use portcullis_schema::Schema;
use portcullis_value::Position;

use crate::application::needs_of_types;
use crate::kinds::{self, DefinitionKind};
use crate::{Flags, schema};
use application::Rendered;
use definitions::Template;
use evaluation::{Cue, Question, Use};

pub(crate) const TEMPLATE_GUARD: &str = "kubevela-template";
pub(crate) const PROPERTIES_GUARD: &str = "kubevela-properties";
pub(crate) const RENDER_GUARD: &str = "kubevela-render";
/// An exception keeps a whole rule from running, so what one should excuse has a rule to itself.
pub(crate) const UNRENDERED_GUARD: &str = "kubevela-unrendered";

/// Templates read them, objects get them, and they choose revisions.
const RENDERED_METADATA: [&str; 2] = ["labels", "annotations"];

pub(crate) fn add_to(mut parts: Parts, flags: &Arc<Flags>, settings: &Settings<'_>) -> Parts {
    let definitions = DefinitionKind::ALL.map(|kind| Match::writes(kind.resource()).targets);
    let scope = Match::new(definitions.concat());
    let logic = Logic::of((), Needs::NOTHING)
        .validating(|(), context, findings| check_template(context, findings));
    let guard = || {
        let this = Guard { flags: flags.clone(), schema: schema::application() };
        Logic::of(this, needs_of_types())
    };
    let on_applications = |name, logic| Rule::guard(name, kinds::applications(), logic);
    let rules = [
        Rule {
            origin: Origin::Guard,
            ..Rule::new(TEMPLATE_GUARD, TEMPLATE_GUARD, scope, logic.build())
        },
        on_applications(PROPERTIES_GUARD, guard().validating(Guard::check_properties).build()),
        on_applications(
            RENDER_GUARD,
            guard().validating(Guard::derive).deriving(Derivation::Rendered).build(),
        ),
        on_applications(UNRENDERED_GUARD, guard().validating(Guard::report_gaps).build()),
    ];
    if flags.render {
        parts.rules.extend(rules);
        parts.fetchers.push(Arc::new(Cue::new(settings.is_offline)));
    } else {
        parts.disabled.extend(rules);
    }
    parts
}

/// Refuses a conflict. Syntax and names are the concern of the definition's own guard.
fn check_template(context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
    let request = &context.request;
    let field = Template::field(request.object);
    if *field == *Template::field(request.old_object) {
        return Ok(());
    }
    let template = Template::of(request.object, context.budget)?;
    let Ok(source) = template.source else { return Ok(()) };
    let calls_outside = source.calls_outside;
    let uses = vec![Use { source, properties: None, context: None }];
    let answer =
        Question { namespace: request.namespace.into(), uses }.ask(request.name, context)?;
    answer.failure.map_or(Ok(()), |failure| Err(Abort::Failed(failure)))?;
    let conflicts = answer.remarks.into_iter().flat_map(|remarks| remarks.conflicts);
    // Anything else can depend on what a provider returns.
    for fault in conflicts.filter(|fault| !calls_outside || fault.property().is_some()) {
        findings.report(match fault.line {
            Some(line) => {
                let text = field.text().lines().nth(line as usize - 1).unwrap_or_default();
                let column = 1 + text.chars().take_while(|it| it.is_whitespace()).count();
                let place = Pointing::Within(Position { line: line as usize, column });
                Finding::at(field.path(), place, format_args!("line {line}: {fault}"))
            }
            None => Finding::at(field.path(), Pointing::Value, fault),
        });
    }
    if let Some(fault) =
        template.unknown.filter(|_| calls_outside && request.kind != "WorkflowStepDefinition")
    {
        let line = fault.line.unwrap_or(1);
        findings.advise(
            &field,
            format_args!("line {line}: only `parameter` is checked, because {fault}"),
        );
    }
    Ok(())
}

struct Guard {
    flags: Arc<Flags>,
    schema: Schema,
}

impl Guard {
    /// Whether the write leaves `spec` and these fields of `metadata` as they are, or is for a deleted object.
    fn keeps(&self, context: &Context<'_>, metadata: &[&str]) -> bool {
        let (new, old) = (context.request.object, context.request.old_object);
        let is_kept = |key: &&str| new.at(&["metadata", key]) == old.at(&["metadata", key]);
        !old.at(&["metadata", "deletionTimestamp"]).is_null()
            || (self.schema.same_spec(new, old) && metadata.iter().all(is_kept))
    }

    fn render(&self, context: &Context<'_>) -> Result<Rc<Rendered>, Abort> {
        context.remember(0, || {
            Rendered::of(context.request.object, context, &self.flags.system_namespace)
        })
    }

    /// The stored Application, by its own annotations. Where it cannot be rendered, nothing is old.
    fn render_stored(&self, context: &Context<'_>) -> Result<Rc<Rendered>, Abort> {
        let Some(object) = context.request.old_object.present() else { return Ok(Rc::default()) };
        context.remember(1, || {
            let context = context.about(Request { object, ..context.request });
            match Rendered::of(object, &context, &self.flags.system_namespace) {
                Err(Abort::Failed(_)) => Ok(Rendered::default()),
                rendered => rendered,
            }
        })
    }

    fn check_properties(
        &self,
        context: &Context<'_>,
        findings: &mut Findings,
    ) -> Result<(), Abort> {
        if self.keeps(context, &[]) {
            return Ok(());
        }
        let rendered = self.render(context)?;
        rendered.refusals.iter().for_each(|refusal| findings.report(refusal.clone()));
        rendered.undeclared.iter().for_each(|advice| findings.notice(advice.clone()));
        immutable::check(context, &self.flags.system_namespace, findings)?;
        rendered.failure.clone().map_or(Ok(()), |failure| Err(Abort::Failed(failure)))
    }

    fn derive(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        if self.keeps(context, &RENDERED_METADATA) {
            return Ok(());
        }
        let is_judged = context.is_judged(None);
        let rendered = self.render(context);
        let stored = if is_judged { self.render_stored(context)? } else { Rc::default() };
        let earlier: HashMap<_, _> =
            stored.objects.iter().map(|it| (it.title(), it.object.clone())).collect();
        let rendered = rendered?;
        for derived in &rendered.objects {
            let before = earlier.get(&derived.title()).cloned();
            context.derive(Derived { before, ..derived.clone() }, findings)?;
        }
        if !is_judged {
            return Ok(());
        }
        rendered.not_applied.iter().for_each(|notice| findings.notice(notice.clone()));
        rendered.failure.clone().map_or(Ok(()), |failure| Err(Abort::Failed(failure)))
    }

    fn report_gaps(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        if self.keeps(context, &RENDERED_METADATA) {
            return Ok(());
        }
        let (keeps_spec, is_judged) = (self.keeps(context, &[]), context.is_judged(None));
        let rendered = self.render(context);
        let stored = if keeps_spec { self.render_stored(context)? } else { Rc::default() };
        let old: HashSet<_> = stored.gaps.iter().chain(&stored.refused).collect();
        let rendered = rendered?;
        let may_pass = is_judged && (keeps_spec || !context.is_enforced(PROPERTIES_GUARD));
        let refused = rendered.refused.iter().filter(|_| may_pass);
        for gap in rendered.gaps.iter().chain(refused).filter(|gap| !old.contains(gap)) {
            if is_judged {
                let problem = format!("{}; rules cannot judge what it deploys", gap.problem);
                findings.report(Finding { problem, ..gap.clone() });
            } else {
                findings.notice(gap.clone());
            }
        }
        Ok(())
    }
}
