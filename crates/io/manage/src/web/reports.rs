//! The routes for the report, and for the sets that put a standard to work.

use http::{Method, Response};
use serde_json::{Value as Json, json};

use super::{Body, Call, output};
use crate::{Caller, Kind, Page, Parameters, Result, STANDARDS, Service, Standard};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reporting {
    Report,
    Standards,
    Adopt,
}

pub(super) const ROUTES: [(Method, &str, Reporting); 3] = [
    (Method::GET, "/report", Reporting::Report),
    (Method::GET, "/standards", Reporting::Standards),
    (Method::POST, "/standards/{name}/apply", Reporting::Adopt),
];

impl Reporting {
    /// Its id, its summary, and the name of its answer's schema.
    pub(super) fn describe(self) -> [&'static str; 3] {
        match self {
            Self::Report => ["getReport", "Audit now, by control, rule and workload", "Report"],
            Self::Standards => ["listStandards", "List the ready-made sets", "Standards"],
            Self::Adopt => ["applyStandard", "Create what is missing of a set", "Adoption"],
        }
    }

    pub(super) async fn permit(self, service: &Service, caller: &Caller) -> Result<()> {
        match self {
            Self::Report => service.permit_evaluation(caller).await,
            Self::Standards => {
                service.permit_reading(caller, "list", Kind::Policy, "").await.map(drop)
            }
            Self::Adopt => service.permit_adoption(caller).await,
        }
    }
}

fn describe(standard: &Standard) -> Json {
    let objects: Json = standard.manifests().into_iter().map(|(_, object)| object).collect();
    json!({"name": standard.name, "title": standard.title, "objects": objects})
}

impl Call<'_> {
    pub(super) async fn on_reports(&self, step: Reporting) -> Result<Response<Body>> {
        let (service, caller) = (&self.service, &self.caller);
        match step {
            Reporting::Report => {
                let namespace = self.query.given("namespace");
                output::json(200, service.report(caller, namespace.as_deref()).await?).await
            }
            Reporting::Standards => {
                let items = Vec::from_iter(STANDARDS.iter().map(describe));
                output::json(200, Page { total: items.len(), items }).await
            }
            Reporting::Adopt => {
                output::json(200, service.adopt(caller, &self.captures.name).await?).await
            }
        }
    }
}
