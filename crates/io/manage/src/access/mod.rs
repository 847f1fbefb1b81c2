//! Who is calling, and what they may do.

mod session;

use std::sync::Arc;

use portcullis_admission::{OWN_GROUP, User};
use portcullis_cluster::{Api, ConnectError};
use portcullis_journal::Notice;
use portcullis_value::{digest, quote};
use subtle::ConstantTimeEq;

use crate::{Code, Kind, Result};
use session::{Session, Sessions};

/// Longer than any token that an API server takes in a header.
const MAX_TOKEN_BYTES: usize = 16 * 1024;

/// The bearer of a standalone server's one token.
pub(crate) const STANDALONE_USER: &str = "admin";

/// A verb on a resource, as a role grants it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Right {
    /// `get`, `list` and so on.
    pub(crate) verb: &'static str,
    /// The resource's group.
    pub(crate) group: String,
    /// Its plural.
    pub(crate) resource: String,
    /// Empty for the whole cluster.
    pub(crate) namespace: String,
    /// Empty for every object.
    pub(crate) name: String,
}

impl Right {
    /// On the objects of one of our kinds, on those in a namespace (`shop/`), or on one of them.
    pub(crate) fn own(verb: &'static str, kind: Kind, id: &str) -> Self {
        let (namespace, name) = kind.split_id(id);
        Self { verb, name: name.to_owned(), ..Self::list(OWN_GROUP, kind.plural(), namespace) }
    }

    /// To see a decision.
    pub(crate) fn to_see(notice: &Notice) -> Self {
        Self::list(&notice.group, &notice.resource, &notice.namespace)
    }

    /// To list a resource. One whose plural is not known takes the right to list its whole group.
    pub(crate) fn list(group: &str, resource: &str, namespace: &str) -> Self {
        Self {
            verb: "list",
            group: group.to_owned(),
            resource: if resource.is_empty() { "*" } else { resource }.to_owned(),
            namespace: namespace.to_owned(),
            name: String::new(),
        }
    }
}

impl std::fmt::Display for Right {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let dot = if self.group.is_empty() { "" } else { "." };
        write!(f, "{} {}{dot}{}", self.verb, self.resource, self.group)?;
        if !self.name.is_empty() {
            write!(f, " {}", quote(&self.name))?;
        }
        if !self.namespace.is_empty() {
            write!(f, " in namespace {}", quote(&self.namespace))?;
        }
        Ok(())
    }
}

/// Someone who has shown a valid token. Only a [`Gate`] makes one.
#[derive(Clone)]
pub struct Caller {
    user: Arc<User>,
    /// Standalone there is none: the one token grants everything.
    session: Option<Arc<Session>>,
    standpoint: Standpoint,
    is_dry_run: bool,
}

/// Which rules a caller may know of.
#[derive(Clone, Default, PartialEq)]
pub(crate) enum Standpoint {
    /// Those that their own rights show.
    #[default]
    Cluster,
    /// Those of one namespace.
    Team(Arc<str>),
    /// None, until they name a namespace of theirs.
    Outside,
}

impl Caller {
    pub fn user(&self) -> &User {
        &self.user
    }

    /// In a cluster, a connection that has the caller's rights and none of ours.
    pub fn api(&self) -> Option<&Api> {
        self.session.as_ref().map(|session| &session.api)
    }

    /// The namespace of a caller who may see only its rules. See [`Service::enter`](crate::Service::enter).
    pub fn team(&self) -> Option<&str> {
        if let Standpoint::Team(namespace) = &self.standpoint { Some(namespace) } else { None }
    }

    /// Whether they see rules only through a namespace, which they may have yet to name.
    pub fn needs_namespace(&self) -> bool {
        self.standpoint != Standpoint::Cluster
    }

    pub(crate) fn at(self, standpoint: Standpoint) -> Self {
        Self { standpoint, ..self }
    }

    /// The same caller, whose changes are checked and not stored.
    pub(crate) fn in_dry_run(self) -> Self {
        Self { is_dry_run: true, ..self }
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.is_dry_run
    }

    /// Whether the caller has a right.
    pub(crate) async fn may(&self, right: &Right) -> Result<bool> {
        let Some(session) = &self.session else { return Ok(true) };
        // What is said of objects elsewhere tells of the rules there.
        if right.group != OWN_GROUP && self.team().is_some_and(|own| own != right.namespace) {
            return Ok(false);
        }
        // One answer for the whole cluster saves a question for each namespace.
        if !right.namespace.is_empty()
            && session.may(&Right { namespace: String::new(), ..right.clone() }).await?
        {
            return Ok(true);
        }
        session.may(right).await
    }

    /// Refuses a caller who lacks a right.
    pub(crate) async fn require(&self, right: &Right) -> Result<()> {
        if self.may(right).await? {
            return Ok(());
        }
        Err(Code::Forbidden.because(format!("{} may not {right}", quote(&self.user.name))))
    }
}

/// Turns tokens into callers.
pub struct Gate(Check);

enum Check {
    /// Digests are compared, so that not even the token's length shows in the time taken.
    Digest(String),
    Cluster(Box<Sessions>),
}

impl Gate {
    /// Admits the bearer of one token, to everything.
    pub fn standalone(token: &str) -> Self {
        Self(Check::Digest(digest(token, 32)))
    }

    /// Admits those whom the API server knows, each with their own rights.
    pub fn cluster(api: &Api) -> Result<Self, ConnectError> {
        Ok(Self(Check::Cluster(Sessions::new(api)?.into())))
    }

    pub(crate) async fn authenticate(&self, token: &str) -> Result<Caller> {
        let is_well_formed = (1..=MAX_TOKEN_BYTES).contains(&token.len())
            && token.bytes().all(|byte| byte.is_ascii_graphic());
        let standpoint = Standpoint::default();
        let caller = match &self.0 {
            _ if !is_well_formed => None,
            Check::Digest(expected) => {
                bool::from(expected.as_bytes().ct_eq(digest(token, 32).as_bytes())).then(|| {
                    let groups = vec!["system:authenticated".into()];
                    let user = User { name: STANDALONE_USER.into(), groups, ..User::default() };
                    Caller { user: user.into(), session: None, standpoint, is_dry_run: false }
                })
            }
            Check::Cluster(sessions) => (sessions.open(token).await?).map(|session| Caller {
                user: session.user.clone(),
                session: Some(session),
                standpoint,
                is_dry_run: false,
            }),
        };
        caller.ok_or_else(|| Code::Unauthorized.because("the token is not valid"))
    }
}
