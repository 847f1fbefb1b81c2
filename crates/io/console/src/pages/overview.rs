//! How admission has been going, and whether anything needs attention.

use maud::{Markup, html};
use portcullis_manage::{
    Count, Entry, Filter, Findings, Kind, Merged, Overview, Paging, Result, Search,
};

use crate::view::parts::{self, note, panel};
use crate::view::words::{ago, counted, milliseconds, number};
use crate::view::{Icon, Page, Section, chart};
use crate::visit::Visit;
use crate::web::{Reply, Url};

const SPANS: [(u64, &str); 3] = [(15, "15 min"), (60, "1 hour"), (360, "6 hours")];

pub(crate) async fn show(visit: &Visit) -> Result<Reply> {
    let Visit { service, caller, .. } = visit;
    let minutes = visit.query.number("minutes", 60)?;
    let Merged { answer: overview, partial } = service.overview(caller, minutes).await?;
    let rules = visit.all(Kind::Rule, &Filter::default()).await?;
    let findings = service.findings(caller, &Search::default(), Paging::new(1, 1)?).await;
    let findings = findings.map(|findings| findings.answer);
    let spans = html! {
        nav.segments aria-label="Time span" {
            @for (choice, label) in SPANS {
                a href=(Url::new("/").with("minutes", choice))
                    aria-current=(choice == minutes) { (label) }
            }
        }
    };
    let denied =
        |name, value: &str| Url::new("/rejections").with("outcome", "denied").with(name, value);
    let is_shadow = service.is_shadow();
    let [of_rules, of_namespaces] = match is_shadow {
        true => ["Would be denied, by rule", "Would be denied, by namespace"],
        false => ["Rules that deny most", "Namespaces denied most"],
    };
    let content = html! {
        (parts::heading("Overview", "What the gate has let through, and what it has not.", spans))
        div #overview .stack data-region data-refresh data-counts {
            (parts::partial_note(partial))
            (parts::shadow_note(visit))
            (troubles(&overview, &findings))
            (figures(&overview, &rules, findings.as_ref().ok(), is_shadow))
            (charts(&overview, is_shadow))
            div.thirds {
                (ranking(of_rules, &overview.rules, |name| denied("rule", name)))
                (ranking(of_namespaces, &overview.namespaces, |name| {
                    denied("namespace", name)
                }))
                @if let Ok(findings) = &findings { (audited(findings)) }
            }
            div {
                @if overview.unranked > 0 {
                    p.small-print {
                        "The rankings lack " (counted(overview.unranked, "denial"))
                        ", of the rarest kinds and namespaces."
                    }
                }
                (parts::retention(visit, &overview.retention))
            }
        }
    };
    Ok(Page::new(Section::Overview, "Overview", content).into())
}

fn troubles(overview: &Overview, findings: &Result<Findings>) -> Markup {
    let of_audit = match findings {
        Ok(findings) => &findings.audit.troubles[..],
        Err(error) => std::slice::from_ref(&error.message),
    };
    let all: Vec<_> = overview.troubles.iter().chain(of_audit).collect();
    let list =
        html! { strong { "Needs attention" } ul { @for trouble in &all { li { (trouble) } } } };
    html! { @if !all.is_empty() { (note("caution", list)) } }
}

fn figures(
    overview: &Overview,
    rules: &[Entry],
    findings: Option<&Findings>,
    is_shadow: bool,
) -> Markup {
    let total = &overview.total;
    let all = total.allowed + total.warned + total.denied;
    let share = |count: u64| match all {
        0 => "none in this time".into(),
        _ => format!("{:.1}% of requests", 100.0 * count as f64 / all as f64),
    };
    let figure = |class: &str, label: &str, value: String, aside: Markup| {
        html! { div.figure { dt.(class) { (label) } dd { strong { (value) } span { (aside) } } } }
    };
    let outcome = |word: &str, count: u64| {
        let url = Url::new("/rejections").with("outcome", word);
        let aside = html! {
            @if word == "allowed" || count == 0 { (share(count)) } @else {
                a href=(url) { (share(count)) }
            }
            @if word == "denied" && total.denied_dry_runs > 0 {
                br; "with " (counted(total.denied_dry_runs, "dry run"))
            }
        };
        figure(word, &parts::outcome(word, is_shadow), number(count), aside)
    };
    let active = rules.iter().filter(|rule| rule.state == "Active").count();
    let last = findings.and_then(|findings| findings.audit.last.as_ref());
    html! {
        dl.figures.card {
            (outcome("allowed", total.allowed))
            (outcome("warned", total.warned))
            (outcome("denied", total.denied))
            (figure("", "Latency, p99", milliseconds(total.p99_ms), html! {
                "median " (milliseconds(total.p50_ms))
            }))
            (figure("", "Rules in force", number(active), html! {
                a href="/rules" { "of " (counted(rules.len(), "rule")) }
            }))
            @if let Some((findings, run)) = findings.zip(last) {
                @let objects = html! {
                    a href="/findings" { (counted(run.objects, "object")) " audited" }
                };
                (figure("", "Audit findings", number(findings.found.total), objects))
            } @else {
                (figure("", "Audit findings", "–".into(), html! { "no audit yet" }))
            }
        }
    }
}

fn charts(overview: &Overview, is_shadow: bool) -> Markup {
    if overview.total.p50_ms.is_none() {
        let advice = html! {
            "Reviews are counted here as the API server sends them. Meanwhile, "
            a href="/playground" { "try a manifest" } " or "
            a href="/catalogue" { "add a rule from the catalogue" } "."
        };
        return html! {
            div.card { (parts::empty(Icon::Chart, "No requests are on record for this time", advice)) }
        };
    }
    let title = match chart::minutes_per_column(&overview.minutes) {
        1 => "Requests a minute".into(),
        minutes => format!("Requests in {minutes} minutes"),
    };
    let [warned, denied] = ["warned", "denied"].map(|word| parts::outcome(word, is_shadow));
    let outcomes =
        chart::legend(&[("allowed", "Allowed"), ("warned", &warned), ("denied", &denied)]);
    let percentiles = chart::legend(&[("p50", "Median"), ("p99", "p99")]);
    html! {
        div.charts {
            (panel(&title, outcomes, chart::decisions(&overview.minutes)))
            (panel("Latency, ms", percentiles, chart::latency(&overview.minutes)))
        }
    }
}

fn ranking(title: &str, counts: &[Count], link: impl Fn(&str) -> Url) -> Markup {
    let content = html! {
        @if counts.is_empty() {
            p.blank { "No denial is on record." }
        } @else { (chart::ranking(counts, link)) }
    };
    panel(title, "", content)
}

fn audited(findings: &Findings) -> Markup {
    let rules = findings.found.rules.iter().take(10);
    let counts: Vec<_> = rules
        .map(|refuser| Count { name: refuser.rule.clone(), denied: refuser.count as u64 })
        .collect();
    let when = html! {
        @if let Some(run) = &findings.audit.last { span.muted { (ago(&run.finished_at)) } }
    };
    let content = html! {
        @if counts.is_empty() {
            p.blank { "There are no findings." }
        } @else {
            (chart::ranking(&counts, |name| Url::new("/findings").with("rule", name)))
        }
    };
    panel("Findings by rule", when, content)
}
