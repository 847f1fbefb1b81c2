//! Whether we may write a kind, and whether a team's rule may.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use portcullis_admission::{Access, AccessQuery, Generation, Obstacle, RBAC_GROUP, State, User};
use portcullis_schema::Resource;

use crate::api::{Api, ApiError};
use crate::names::TEAM_ACCOUNT;

/// The API server checks our own rights again with each call.
const OWN_GRANT_LASTS: Duration = Duration::from_secs(60);
const ANSWER_LASTS: Duration = Duration::from_secs(2);

pub(super) const TO_MUTATE: &[&str] = &["get", "list", "watch", "update"];

pub(super) fn to_create(generation: &Generation) -> &'static [&'static str] {
    let all = &["get", "list", "watch", "create", "update", "delete"];
    if generation.synchronize { all } else { &all[..4] }
}

pub(super) struct Rights {
    api: Api,
    answers: Mutex<HashMap<AccessQuery, (bool, Instant)>>,
}

impl Rights {
    pub(super) fn new(api: Api) -> Self {
        Self { api, answers: Mutex::default() }
    }

    /// What stands in the way of a rule's using these verbs on a kind.
    pub(super) async fn to_write(
        &self,
        team: Option<&str>,
        resource: &Resource,
        verbs: &[&str],
    ) -> Result<Option<Obstacle>, ApiError> {
        let plural = resource.qualified_plural();
        if team.is_some() && resource.gvk.group == RBAC_GROUP {
            // The API server would hold a role against our rights, and not against the team's.
            let reason = format!("a namespaced policy may not write {plural}");
            return Ok(Some(Obstacle::new(State::Forbidden, reason)));
        }
        let own = self.lacking(None, resource, verbs).await?.map(|verbs| {
            let remedy = format!(
                "grant that with `portcullis install --allow-write {plural}`, or in the chart's allowWrite"
            );
            Obstacle::new(State::Forbidden, format!("Portcullis may not {verbs} {plural}; {remedy}"))
        });
        Ok(own.or(self.of_team(team, resource, verbs).await?))
    }

    /// Nobody knows who wrote a stored policy. So a team's rule may do what an account in its namespace
    /// may, to which the team can grant no more than it has.
    pub(super) async fn of_team(
        &self,
        team: Option<&str>,
        resource: &Resource,
        verbs: &[&str],
    ) -> Result<Option<Obstacle>, ApiError> {
        let Some(namespace) = team.filter(|_| !resource.gvk.is_namespace()) else {
            return Ok(None);
        };
        Ok(self.lacking(team, resource, verbs).await?.map(|verbs| {
            let reason = format!(
                "a namespaced policy has the rights of the ServiceAccount {namespace}/{TEAM_ACCOUNT}, \
                 which may not {verbs} {}; grant that with a RoleBinding",
                resource.qualified_plural()
            );
            Obstacle::new(State::Forbidden, reason)
        }))
    }

    async fn lacking(
        &self,
        team: Option<&str>,
        resource: &Resource,
        verbs: &[&str],
    ) -> Result<Option<String>, ApiError> {
        let query = |verb: &&str| AccessQuery {
            user: team.map(|it| User::service_account(it, TEAM_ACCOUNT)).unwrap_or_default(),
            verb: (*verb).to_owned(),
            group: resource.gvk.group.clone(),
            resource: resource.plural.clone(),
            namespace: team.unwrap_or_default().to_owned(),
            ..AccessQuery::default()
        };
        let queries = Vec::from_iter(verbs.iter().map(query));
        let answers = try_join_all(queries.into_iter().map(|query| self.allows(query))).await?;
        let lacking = verbs.iter().zip(answers).filter(|(_, is_allowed)| !is_allowed);
        let lacking = Vec::from_iter(lacking.map(|(verb, _)| *verb));
        Ok((!lacking.is_empty()).then(|| lacking.join(", ")))
    }

    async fn allows(&self, query: AccessQuery) -> Result<bool, ApiError> {
        let known = self.answers.lock().get(&query).copied();
        if let Some((is_allowed, _)) = known.filter(|(_, until)| Instant::now() < *until) {
            return Ok(is_allowed);
        }
        let is_own = query.user.name.is_empty();
        let (review, plural) = match is_own {
            true => (query.to_own_review(), "selfsubjectaccessreviews"),
            false => (query.to_review(), "subjectaccessreviews"),
        };
        let path = format!("/apis/authorization.k8s.io/v1/{plural}");
        let is_allowed = Access::of_review(self.api.create(&path, &review).await?.root()).allowed;
        let lasts = if is_own && is_allowed { OWN_GRANT_LASTS } else { ANSWER_LASTS };
        self.answers.lock().insert(query, (is_allowed, Instant::now() + lasts));
        Ok(is_allowed)
    }

    pub(super) fn forget_old(&self) {
        self.answers.lock().retain(|_, (_, until)| Instant::now() < *until);
    }
}
