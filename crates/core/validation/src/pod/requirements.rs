//! The requests and limits of containers, and of a Pod as a whole.

use portcullis_value::Quantity;

use crate::field::{Field, for_repeats};
use crate::resources::{self, exceeds, is_huge_pages};
use crate::syntax;

pub(super) fn of_container(requirements: Field<'_>, spec: Field<'_>) {
    amounts(requirements);
    let claims = requirements.each("claims");
    for claim in claims.clone() {
        let name = claim.get("name").required();
        let is_declared = spec.each("resourceClaims").any(|each| *each.get("name") == *name);
        name.refuse_if(!is_declared, "must name one of the Pod's resourceClaims");
        claim.get("request").is(syntax::dns_label);
    }
    let keyed =
        claims.map(|claim| ((claim.get("name").text(), claim.get("request").text()), claim));
    for_repeats(keyed, |claim| claim.refuse("is there twice; remove one"));
}

fn amounts(requirements: Field<'_>) {
    let (limits, requests) = (requirements.get("limits"), requirements.get("requests"));
    // A Pod's requests default to its limits, and one mistake is to be reported once.
    let own_requests = requests.entries().filter(|(name, it)| **it != *limits.get(name));
    list(limits.entries().chain(own_requests));
    for (name, request) in requests.entries() {
        let limit = limits.get(name);
        if resources::can_overcommit(name) {
            let problem = format_args!("must not be above the limit, which is {}", limit.text());
            request.refuse_if(exceeds(request, limit), problem);
        } else {
            let differs = limit.is_null() || limit.quantity() != request.quantity();
            request.refuse_if(
                differs,
                "needs an equal limit, since this resource cannot be overcommitted",
            );
        }
    }
}

fn list<'a>(entries: impl Iterator<Item = (&'a str, Field<'a>)> + Clone) {
    let has_basics = entries.clone().any(|(name, _)| matches!(name, "cpu" | "memory"));
    for (name, entry) in entries {
        resources::name_in_container(name, entry);
        resources::amount(name, entry);
        let Some(page) = name.strip_prefix("hugepages-") else { continue };
        entry.refuse_if(!has_basics, "needs cpu or memory beside it");
        let page = page.parse::<Quantity>().ok().filter(|page| page.sign() > 0);
        let fits = page.zip(entry.quantity()).is_some_and(|(page, amount)| {
            let whole = |it: Quantity| it.rounded_up(0).as_approximate_float();
            whole(amount) % whole(page) == 0.0
        });
        entry.refuse_if(!fits, "must be a multiple of the page size in its name");
    }
}

pub(super) fn of_pod(spec: Field<'_>) {
    list(spec.get("overhead").entries());
    let Some(requirements) = spec.given("resources").filter(|_| spec.since(34)) else { return };
    requirements.forbidden_if(spec.at(&["os", "name"]).text() == "windows", "on Windows");
    requirements.get("claims").forbidden_if(true, "for the Pod as a whole");
    let (limits, requests) = (requirements.get("limits"), requirements.get("requests"));
    for (name, entry) in limits.entries().chain(requests.entries()) {
        let is_shared = matches!(name, "cpu" | "memory") || is_huge_pages(name);
        entry.refuse_if(!is_shared, "the Pod as a whole can have only cpu, memory and huge pages");
    }
    amounts(requirements);
    for (name, request) in requests.entries() {
        let sidecars =
            spec.each("initContainers").filter(|it| it.get("restartPolicy").text() == "Always");
        let amount = |it: Field<'_>| it.get("resources").get("requests").given(name)?.quantity();
        let mut running = spec.each("containers").chain(sidecars).filter_map(amount);
        let total = running.try_fold(Quantity::from(0), |sum, amount| sum.plus(&amount)).ok();
        let most = spec.each("initContainers").filter_map(amount).chain(total).max();
        let is_short = request.quantity().zip(most).is_some_and(|(own, needed)| own < needed);
        request.refuse_if(is_short, "must not be below what the containers request together");
    }
    for container in spec.each("containers") {
        for (name, limit) in container.at(&["resources", "limits"]).entries() {
            limit.refuse_if(exceeds(limit, limits.get(name)), "must not be above the Pod's limit");
        }
    }
}
