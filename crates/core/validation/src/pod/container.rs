//! Containers and their ports.

use super::{env, probes, requirements};
use crate::field::{Field, for_repeats};
use crate::gates::is_gated;
use crate::{service, syntax};

pub(super) fn validate_all(spec: Field<'_>) {
    for container in spec.each("containers") {
        validate(container, spec);
        probes::validate(container, spec);
        // Kubernetes 1.34 drops it, and later releases take it.
        let when = "outside initContainers before Kubernetes 1.35";
        container.get("restartPolicy").forbidden_if(!spec.since(34), when);
        if spec.get("hostNetwork").is_true() {
            ports_on_host_network(container);
        }
    }
    host_ports(spec.each("containers"));
    for container in spec.each("initContainers") {
        validate(container, spec);
        // They run one after the other, so they can use the same ports.
        host_ports([container].into_iter());
        let policy = container.get("restartPolicy");
        // Kubernetes 1.34 drops any other value.
        if !spec.since(34) {
            policy.one_of(&["Always"]);
        }
        if policy.text() == "Always" {
            probes::validate(container, spec);
            continue;
        }
        let keys = ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"];
        for key in keys.into_iter().filter(|key| !is_gated(key, *container.get(key))) {
            container
                .get(key)
                .forbidden_if(true, "in an init container without `restartPolicy: Always`");
        }
    }
}

fn validate(container: Field<'_>, spec: Field<'_>) {
    container.get("name").required().is(syntax::dns_label);
    container.get("image").required();
    container.get("imagePullPolicy").one_of(&["Always", "IfNotPresent", "Never"]);
    container.get("terminationMessagePolicy").one_of(&["File", "FallbackToLogsOnError"]);
    if spec.since(35) {
        container.get("restartPolicy").one_of(&["Always", "OnFailure", "Never"]);
    }
    for port in container.get("ports").unique_by("name").items() {
        port.get("name").is(syntax::port_name);
        service::port(port.get("containerPort"));
        service::port(port.get("hostPort"));
        port.get("protocol").one_of(&service::PROTOCOLS);
    }
    for policy in container.get("resizePolicy").unique_by("resourceName").items() {
        policy.get("resourceName").required().one_of(&["cpu", "memory"]);
        let restart =
            policy.get("restartPolicy").required().one_of(&["NotRequired", "RestartContainer"]);
        restart.refuse_if(
            spec.get("restartPolicy").text() == "Never" && restart.text() != "NotRequired",
            "must be NotRequired in a Pod with `restartPolicy: Never`",
        );
    }
    env::validate(container);
    requirements::of_container(container.get("resources"), spec);
}

fn ports_on_host_network(container: Field<'_>) {
    for port in container.each("ports").filter(|port| port.has("hostPort")) {
        let differs = port.get("hostPort").int() != port.get("containerPort").int();
        port.get("hostPort")
            .refuse_if(differs, "must equal containerPort with `hostNetwork: true`");
    }
}

fn host_ports<'a>(containers: impl Iterator<Item = Field<'a>> + Clone) {
    let ports = containers.flat_map(|each| each.each("ports")).filter(|port| port.has("hostPort"));
    let keyed = ports.map(|port| {
        let number = port.get("hostPort");
        ((number.int(), port.get("protocol").text(), port.get("hostIP").text()), number)
    });
    for_repeats(keyed, |port| port.refuse("is used twice in this Pod; change or remove one"));
}
