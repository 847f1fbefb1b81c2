//! Probes and lifecycle hooks.

use crate::field::Field;
use crate::service;
use crate::syntax::{self, must};

pub(super) fn validate(container: Field<'_>, spec: Field<'_>) {
    for key in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = container.given(key) else { continue };
        handler(probe.exactly_one_of(&["httpGet", "tcpSocket", "exec", "grpc"]));
        for key in [
            "initialDelaySeconds",
            "timeoutSeconds",
            "periodSeconds",
            "successThreshold",
            "failureThreshold",
        ] {
            probe.get(key).at_least(0);
        }
        let is_readiness = key == "readinessProbe";
        let grace = probe.get("terminationGracePeriodSeconds").at_least(1);
        grace.forbidden_if(is_readiness, "in a readiness probe");
        let successes = probe.get("successThreshold");
        successes.refuse_if(
            !is_readiness && successes.int() != 1,
            "must be 1, except in a readiness probe",
        );
    }
    let lifecycle = container.get("lifecycle");
    for hook in ["postStart", "preStop"].into_iter().filter_map(|key| lifecycle.given(key)) {
        handler(hook.exactly_one_of(&["httpGet", "tcpSocket", "exec", "sleep"]));
        let sleep = hook.at(&["sleep", "seconds"]).at_least(if spec.since(33) { 0 } else { 1 });
        let grace = spec.get("terminationGracePeriodSeconds").int();
        sleep.refuse_if(
            !sleep.is_null() && sleep.int() > grace,
            format_args!("must not be above terminationGracePeriodSeconds, which is {grace}"),
        );
    }
}

fn handler(handler: Field<'_>) {
    if let Some(exec) = handler.given("exec") {
        exec.get("command").required();
    }
    for key in ["httpGet", "tcpSocket", "grpc"] {
        service::port(handler.at(&[key, "port"]));
    }
    let http = handler.get("httpGet");
    http.get("scheme").one_of(&["HTTP", "HTTPS"]);
    for header in http.each("httpHeaders") {
        let name = header.get("name").required();
        name.is(|text| must(syntax::is_made_of(text, b"-"), "consist of letters, digits and `-`"));
    }
}
