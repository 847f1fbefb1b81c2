//! The guard on whom an Application runs as.
//!
//! vela-core impersonates the user and the groups in an Application's annotations, even with its
//! gate AuthenticateApplication off. So whatever the flags are, they have to be the sender's own, or
//! ones that the sender may impersonate.

use std::collections::BTreeSet;
use std::sync::Arc;

use portcullis_admission::{Abort, AccessQuery, Context, Findings, Logic, Needs, User};
use portcullis_schema::Schema;
use portcullis_schema::names::{is_dns_label, is_dns_subdomain};
use portcullis_value::{Draft, Field, quote};

use crate::Flags;

const USERNAME: &str = "app.oam.dev/username";
const GROUP: &str = "app.oam.dev/group";
const SERVICE_ACCOUNT: &str = "app.oam.dev/service-account-name";

/// Offline, each question goes through all roles.
const STEPS_PER_CLAIM: usize = 1000;

pub(crate) struct Identity {
    pub(crate) flags: Arc<Flags>,
    pub(crate) schema: Arc<Schema>,
}

impl Identity {
    pub(crate) fn into_logic(self) -> Arc<Logic> {
        let mutates = self.authenticates();
        let logic = Logic::of(self, Needs { access: true, caller: true, ..Needs::NOTHING });
        logic
            .validating(Self::validate)
            .only_if(mutates, |logic| logic.mutating(Self::sign))
            .build()
    }

    fn authenticates(&self) -> bool {
        self.flags.authentication || self.flags.with_user
    }

    fn sign(
        &self,
        context: &Context<'_>,
        draft: &mut Draft<'_>,
        _: &mut Findings,
    ) -> Result<(), Abort> {
        let user = User::of(context.request.user);
        if user.name == self.flags.controller_user {
            return Ok(());
        }
        let annotations = Field::root(context.request.object).at(&["metadata", "annotations"]);
        let mut groups = Vec::new();
        // vela-core would read a group with a comma as two.
        for group in user.groups.iter().filter(|group| !group.contains(',')) {
            if self.flags.group_pattern.is_match_within(group, context.budget)? {
                groups.push(group.as_str());
            }
        }
        draft.set(&annotations.get(GROUP).path(), groups.join(","));
        if self.flags.with_user {
            draft.set(&annotations.get(USERNAME).path(), user.name.as_str());
        }
        Ok(())
    }

    fn validate(&self, context: &Context<'_>, findings: &mut Findings) -> Result<(), Abort> {
        let request = &context.request;
        let user = User::of(request.user);
        if self.authenticates() && user.name == self.flags.controller_user {
            return Ok(());
        }
        let annotations = Field::root(request.object).at(&["metadata", "annotations"]);
        let account = annotations.get(SERVICE_ACCOUNT);
        if self.authenticates() && !account.is_null() {
            findings.refuse(&account, "cannot be set, since Applications run as their sender");
        }
        // Whoever changes what runs must answer for whom it runs as.
        let stored = request.old_object.at(&["metadata", "annotations"]);
        let is_kept = |key: &&str| stored.get(key).text() == annotations.get(key).text();
        if [USERNAME, GROUP, SERVICE_ACCOUNT].iter().all(is_kept)
            && self.schema.same_spec(request.object, request.old_object)
        {
            return Ok(());
        }
        let (name, groups) = (annotations.get(USERNAME), annotations.get(GROUP));
        let mut claims = Vec::new();
        if name.is_blank() && self.flags.with_user {
            // It would run as vela-core's default user.
            findings.refuse(&name, format_args!("must be the sender, {}", quote(&user.name)));
        } else if !name.is_blank() && name.text() != user.name {
            claims.push((&name, "users", name.text()));
        }
        let mut others =
            BTreeSet::from_iter(groups.text().split(',').filter(|it| !it.trim().is_empty()));
        user.groups.iter().for_each(|own| _ = others.remove(own.as_str()));
        claims.extend(others.into_iter().map(|group| (&groups, "groups", group)));

        let mut outcome = Ok(());
        for (field, resource, claimed) in claims {
            context.budget.charge(STEPS_PER_CLAIM)?;
            match context.access(&impersonation(&user, resource, claimed)) {
                Ok(access) if access.allowed => {}
                Ok(_) => findings.refuse(
                    field,
                    format_args!(
                        "vela-core would act as {}, which user {} may not impersonate; remove the annotation",
                        quote(claimed),
                        quote(&user.name)
                    ),
                ),
                Err(abort) => outcome = Err(abort),
            }
        }
        outcome
    }
}

/// The question that the API server asks about an impersonation header.
fn impersonation(user: &User, resource: &str, name: &str) -> AccessQuery {
    let account = name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
    let (resource, namespace, name) = match account {
        Some((namespace, name))
            if resource == "users" && is_dns_label(namespace) && is_dns_subdomain(name) =>
        {
            ("serviceaccounts", namespace, name)
        }
        _ => (resource, "", name),
    };
    AccessQuery {
        user: user.clone(),
        verb: "impersonate".into(),
        resource: resource.into(),
        namespace: namespace.into(),
        name: name.into(),
        ..AccessQuery::default()
    }
}
