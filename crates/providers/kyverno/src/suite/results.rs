//! Holds what the rules said against a suite's `results`.

use portcullis_admission::{ObjectName, Operation, PolicyObject};
use portcullis_kyverno_common::{Status, Suite};
use portcullis_provider::Verdict;
use portcullis_value::{Document, Value, quote};

use super::compare::differences;
use super::given::{Given, completed, gvk_of};
use super::run::{Judged, Judgements, Stage};
use super::{files, kubernetes};
use crate::conventions::annotation;

/// One result for one resource.
pub(super) struct Expected<'s> {
    result: Value<'s>,
    /// An entry of `resources` or of `resourceSpecs`. Null stands for all.
    resource: Value<'s>,
}

/// What a case is about in one rule's outcome.
#[derive(Clone, Copy)]
enum About<'j> {
    /// The object that the rule judged.
    Trigger,
    /// A stored object that it patched.
    Target(&'j Document),
}

impl<'s> Expected<'s> {
    pub(super) fn in_result(result: Value<'s>) -> Vec<Self> {
        let mut named = Vec::from_iter(
            result.get("resources").items().chain(result.get("resourceSpecs").items()),
        );
        named.extend(named.is_empty().then(Value::null));
        named.into_iter().map(|resource| Self { result, resource }).collect()
    }

    pub(super) fn name(&self) -> String {
        let [policy, rule, operation] =
            ["policy", "rule", "operation"].map(|key| self.result.get(key).text());
        let rule = if rule.is_empty() { policy.into() } else { format!("{policy}:{rule}") };
        let words = [&*rule, operation, &self.resource_name()].map(str::to_owned);
        Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())).join(" ")
    }

    fn resource_name(&self) -> String {
        let of_spec = || {
            ObjectName::new(self.resource.get("namespace").text(), self.resource.get("name").text())
        };
        self.resource.as_str().map_or_else(|| of_spec().to_string(), str::to_owned)
    }

    pub(super) fn operation(&self) -> Option<Operation> {
        Operation::parse(self.result.get("operation").text())
    }

    /// Empty for any.
    fn object_name(&self) -> &str {
        let written = self.resource.as_str().map(|it| it.split_once('/').map_or(it, |both| both.1));
        written.unwrap_or(self.resource.get("name").text())
    }

    fn names_resource(&self, given: &Given) -> bool {
        let alike = given.resources_by_name.get(self.object_name());
        alike.into_iter().flatten().any(|each| self.names(each.document.root()))
    }

    /// A result's `kind` is not compared.
    fn names(&self, object: Value<'_>) -> bool {
        let ObjectName { namespace, name } = ObjectName::of(object);
        if let Some(written) = self.resource.as_str() {
            return written
                .split_once('/')
                .map_or(written == name, |both| both == (&namespace, &name));
        }
        let (spec, gvk) = (self.resource, gvk_of(self.resource));
        let fits = |wanted: &str, found: &str| wanted.is_empty() || wanted == found;
        (gvk.version.is_empty() || gvk.api_version() == object.get("apiVersion").text())
            && fits(&gvk.kind, object.get("kind").text())
            && fits(spec.get("namespace").text(), &namespace)
            && fits(spec.get("name").text(), &name)
    }

    /// The error says why the case could not be run.
    pub(super) fn verdict(&self, given: &Given, all: &Judgements) -> Result<Verdict, String> {
        let policy = self.result.get("policy").text().rsplit('/').next().unwrap_or_default();
        let mut policies =
            given.policies.iter().filter(|each| each.object.name() == policy).peekable();
        policies.peek().ok_or_else(|| format!("`policies` has no policy {}", quote(policy)))?;
        policies.try_for_each(|each| each.rules.as_ref().map(drop).map_err(String::clone))?;
        let rule = self.result.get("rule").text();
        let is_its = |judged: &&Judged| {
            rule.is_empty() || judged.rule.is_empty() || Suite::names_rule(rule, &judged.rule)
        };
        let outcomes = |name: &str| all.of(policy, name).filter(is_its);
        let (is_given, mut verdicts) = (self.names_resource(given), Vec::new());
        for judged in outcomes(self.object_name()) {
            let Judged { outcome, resource, .. } = judged;
            // Where a rule mutates the trigger too, its result for the trigger is that of admission.
            let is_admission = |other: &Judged| {
                other.stage == Stage::Mutate
                    && other.resource == *resource
                    && other.rule == judged.rule
            };
            let is_for_targets = judged.stage == Stage::Generate
                && outcomes(given.resources[*resource].name()).any(is_admission);
            if (self.names(given.resources[*resource].document.root()) && !is_for_targets)
                || (!is_given && outcome.generated.iter().any(|object| self.names(object.root())))
            {
                verdicts.push(self.check(given, judged, About::Trigger)?);
            }
            for target in outcome.targets.iter().filter(|target| self.names(target.root())) {
                verdicts.push(self.check(given, judged, About::Target(target))?);
            }
        }
        if verdicts.is_empty() && !is_given && !self.result_names_any(given, outcomes) {
            // Kyverno then holds every resource against the result. What fails there must not pass here.
            for judged in outcomes("").filter(|judged| judged.outcome.targets.is_empty()) {
                let verdict = self.check(given, judged, About::Trigger)?;
                verdicts.extend(matches!(verdict, Verdict::Failed { .. }).then_some(verdict));
            }
        }
        let rank = |verdict: &Verdict| match verdict {
            Verdict::Failed { .. } => 0,
            Verdict::Passed => 1,
            _ => 2,
        };
        let unjudged = || Verdict::Unjudged(self.why_unjudged(given, policy, is_given));
        Ok(verdicts.into_iter().min_by_key(rank).unwrap_or_else(unjudged))
    }

    /// Whether this case, or another of its result, names an object that there is.
    fn result_names_any<'j, I: Iterator<Item = &'j Judged>>(
        &self,
        given: &Given,
        outcomes: impl Fn(&str) -> I,
    ) -> bool {
        Self::in_result(self.result).iter().any(|case| {
            let outcomes = outcomes(case.object_name()).map(|judged| &judged.outcome);
            let mut made = outcomes.flat_map(|it| it.targets.iter().chain(&it.generated));
            case.names_resource(given) || made.any(|object| case.names(object.root()))
        })
    }

    fn why_unjudged(&self, given: &Given, policy: &str, is_given: bool) -> String {
        let (rule, expected) = (self.result.get("rule").text(), self.result.get("result").text());
        let objects =
            given.policies.iter().map(|each| &each.object).filter(|each| each.name() == policy);
        let rules =
            objects.flat_map(|object| object.document.root().at(&["spec", "rules"]).items());
        let names = Vec::from_iter(rules.map(|each| each.get("name").text()));
        let reason = if !rule.is_empty()
            && !names.is_empty()
            && !names.iter().any(|name| Suite::names_rule(name, rule))
        {
            "the policy has no rule of this name"
        } else if is_given {
            "the rule does not match the resource, or has nothing to judge in it"
        } else {
            "no resource has this name, and the rule patches or generates none that has"
        };
        format!("expected {expected}, but {reason}")
    }

    fn check(&self, given: &Given, judged: &Judged, about: About<'_>) -> Result<Verdict, String> {
        if let Some(query) = &judged.unmocked {
            return Err(format!("the rule reads {query}, which the suite has to mock"));
        }
        let outcome = &judged.outcome;
        let status = match outcome.status {
            Status::Pass => "pass",
            Status::Fail
                if annotation(&given.policies[judged.policy].object, "scored") == "false" =>
            {
                "warn"
            }
            Status::Fail => "fail",
            Status::Skip => "skip",
            Status::Error => "error",
        };
        let wanted = self.result.get("result").text();
        let mut unmet = Vec::from_iter((status != wanted).then(|| {
            let said = format!("{status}: {}", outcome.message);
            [wanted.to_owned(), said.trim_end_matches([':', ' ']).to_owned()]
        }));
        let patched = match about {
            About::Target(target) => vec![target],
            About::Trigger if judged.stage == Stage::Generate => Vec::new(),
            About::Trigger => vec![&*judged.object],
        };
        let patched_file = self.result.get("patchedResources").text();
        for object in patched.into_iter().filter(|_| !patched_file.is_empty()) {
            match compare(given, object, &[patched_file])? {
                Some(differences) => unmet.extend(differences),
                None if self.result.get("failOnMissingResources").is_true() => {
                    unmet.push(lacking(object, patched_file))
                }
                // Nothing was patched, as expected.
                None if unmet.is_empty() && outcome.status != Status::Pass => {}
                None => {
                    return Ok(Verdict::Unjudged(format!(
                        "expected {wanted}, but the file of patchedResources lacks the resource"
                    )));
                }
            }
        }
        let mut generated_files =
            Vec::from_iter(self.result.get("generatedResources").items().map(Value::text));
        let single = self.result.get("generatedResource").text();
        generated_files
            .extend((generated_files.is_empty() && !single.is_empty()).then_some(single));
        for object in outcome.generated.iter().filter(|_| !generated_files.is_empty()) {
            let differences = compare(given, object, &generated_files)?;
            unmet.extend(
                differences.unwrap_or_else(|| vec![lacking(object, &generated_files.join(", "))]),
            );
        }
        if !unmet.is_empty() {
            let (expected, actual) =
                unmet.into_iter().map(|[expected, actual]| (expected, actual)).unzip();
            return Ok(Verdict::Failed { expected, actual });
        }
        let is_idle = judged.stage == Stage::Generate
            && outcome.status == Status::Pass
            && outcome.generated.is_empty();
        Ok(match about {
            About::Trigger if is_idle && !generated_files.is_empty() => {
                Verdict::Unjudged("expected pass, but the rule generates nothing to compare".into())
            }
            About::Trigger if is_idle && !patched_file.is_empty() => {
                self.check_targets(given, judged)?
            }
            _ => Verdict::Passed,
        })
    }

    /// A result that names the trigger, while its file holds the targets. Kyverno compares none of them.
    fn check_targets(&self, given: &Given, judged: &Judged) -> Result<Verdict, String> {
        let mut are_equal = !judged.outcome.targets.is_empty();
        for target in &judged.outcome.targets {
            are_equal &= self.check(given, judged, About::Target(target))? == Verdict::Passed;
        }
        let reason =
            "expected pass, but it names the trigger: name the targets to have them compared";
        Ok(if are_equal { Verdict::Passed } else { Verdict::Unjudged(reason.into()) })
    }
}

/// How an object differs from the nearest of its name in these files. `None` if they have none.
fn compare(
    given: &Given,
    object: &Document,
    names: &[&str],
) -> Result<Option<Vec<[String; 2]>>, String> {
    let complete = |object: &PolicyObject| {
        kubernetes::as_compared(completed(object, &given.cluster.discovery), given)
    };
    let actual = complete(&files::object(object.root())?);
    let (identity, mut all) = (actual.identity(), Vec::new());
    for name in names {
        let written = given.files.named(name, actual.name())?;
        let mut alike = written.iter().filter(|each| each.gvk == actual.gvk).map(complete);
        let expected = alike.find(|each| each.identity() == identity);
        all.extend(expected.map(|each| differences(each.document.root(), actual.document.root())));
    }
    Ok(all.into_iter().min_by_key(Vec::len))
}

fn lacking(object: &Document, files: &str) -> [String; 2] {
    let (kind, name) = (object.root().get("kind").text(), ObjectName::of(object.root()));
    [format!("an object of {files}"), format!("{kind} {name}")]
}
