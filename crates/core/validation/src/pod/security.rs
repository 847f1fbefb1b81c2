//! Security contexts, the host's namespaces, and what each operating system allows.

use super::containers;
use crate::field::Field;
use crate::syntax::{self, Checked, must};

const LINUX_ONLY: [&str; 16] = [
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "capabilities",
    "fsGroup",
    "fsGroupChangePolicy",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
    "seLinuxChangePolicy",
    "seLinuxOptions",
    "seccompProfile",
    "supplementalGroups",
    "supplementalGroupsPolicy",
    "sysctls",
];

pub(super) fn validate(spec: Field<'_>) {
    let own = spec.get("securityContext");
    let os = spec
        .given("os")
        .map_or("", |os| os.get("name").required().one_of(&["linux", "windows"]).text());
    for context in containers(spec).filter_map(|each| each.given("securityContext")) {
        shared(context, os);
        of_container(context, spec);
    }
    shared(own, os);
    id(own.get("fsGroup"));
    own.each("supplementalGroups").for_each(id);
    own.get("fsGroupChangePolicy").one_of(&["Always", "OnRootMismatch"]);
    own.get("supplementalGroupsPolicy").one_of(&["Merge", "Strict"]);
    own.get("seLinuxChangePolicy").one_of(&["Recursive", "MountOption"]);
    for sysctl in own.get("sysctls").unique_by("name").items() {
        let name = sysctl.get("name").required().is(sysctl_name);
        if !spec.since(29) {
            continue;
        }
        let dotted = name.text().replace('/', ".");
        let is_ipc = dotted == "kernel.sem"
            || ["kernel.shm", "kernel.msg", "fs.mqueue."].iter().any(|it| dotted.starts_with(it));
        name.forbidden_if(
            spec.has("hostNetwork") && dotted.starts_with("net."),
            "with hostNetwork",
        );
        name.forbidden_if(spec.has("hostIPC") && is_ipc, "with hostIPC");
    }
    namespaces(spec, os);
    host_process(spec);
}

fn id(id: Field<'_>) {
    id.between(0, i32::MAX.into());
}

fn shared(context: Field<'_>, os: &str) {
    id(context.get("runAsUser"));
    id(context.get("runAsGroup"));
    if let Some(seccomp) = context.given("seccompProfile") {
        profile(seccomp).is(syntax::relative_path);
    }
    if let Some(app_armor) = context.given("appArmorProfile") {
        let name = profile(app_armor).is(syntax::trimmed).at_most_bytes(4095);
        name.refuse_if(name.as_str() == Some(""), "must not be empty");
    }
    if let Some(windows) = context.given("windowsOptions") {
        windows.forbidden_if(os == "linux", "on Linux");
        windows.get("gmsaCredentialSpecName").is(syntax::dns_subdomain);
        let credentials = windows.get("gmsaCredentialSpec").at_most_bytes(64 << 10);
        credentials.refuse_if(credentials.as_str() == Some(""), "must not be empty");
        windows.get("runAsUserName").is(windows_user);
    }
    if os == "windows" {
        LINUX_ONLY.iter().for_each(|key| _ = context.get(key).forbidden_if(true, "on Windows"));
    }
}

/// Returns `localhostProfile`.
fn profile(profile: Field<'_>) -> Field<'_> {
    let kind =
        profile.get("type").required().one_of(&["RuntimeDefault", "Localhost", "Unconfined"]);
    let (name, is_local) = (profile.get("localhostProfile"), kind.text() == "Localhost");
    name.refuse_if(is_local && name.is_null(), "is required with the type Localhost")
        .forbidden_if(!is_local, "unless the type is Localhost")
}

fn has_user_namespace(spec: Field<'_>) -> bool {
    spec.given("hostUsers").is_some_and(|shares| !shares.is_true())
}

fn of_container(context: Field<'_>, spec: Field<'_>) {
    let mount = context.get("procMount").one_of(&["Default", "Unmasked"]);
    let is_exposed = mount.text() == "Unmasked" && !has_user_namespace(spec) && spec.since(33);
    mount.refuse_if(is_exposed, "can be Unmasked only with `hostUsers: false`");
    if let Some(escalation) = context.given("allowPrivilegeEscalation").filter(|it| !it.is_true()) {
        escalation.refuse_if(
            context.get("privileged").is_true(),
            "cannot be false in a privileged container",
        );
        let is_admin = context.at(&["capabilities", "add"]).lists("CAP_SYS_ADMIN");
        escalation.refuse_if(is_admin, "cannot be false with the capability CAP_SYS_ADMIN");
    }
}

fn namespaces(spec: Field<'_>, os: &str) {
    let shares = spec.get("shareProcessNamespace");
    shares.forbidden_if(shares.is_true() && spec.has("hostPID"), "with hostPID");
    if has_user_namespace(spec) && spec.since(33) {
        let devices = containers(spec).map(|container| container.get("volumeDevices"));
        let hosts = ["hostNetwork", "hostPID", "hostIPC"].map(|key| spec.get(key));
        for field in devices.filter(|_| spec.since(34)).chain(hosts) {
            field.forbidden_if(true, "with `hostUsers: false`");
        }
    }
    for key in ["hostUsers", "hostPID", "hostIPC", "shareProcessNamespace"] {
        spec.get(key).forbidden_if(os == "windows", "on Windows");
    }
}

fn host_process(spec: Field<'_>) {
    const FLAG: [&str; 3] = ["securityContext", "windowsOptions", "hostProcess"];
    let own = spec.at(&FLAG);
    let flags = containers(spec).map(|container| container.at(&FLAG));
    let is_on = |flag: &Field<'_>| if flag.is_null() { own.is_true() } else { flag.is_true() };
    let has_any = flags.clone().any(|flag| is_on(&flag));
    for flag in flags {
        let differs = !own.is_null() && !flag.is_null() && *flag != *own;
        flag.refuse_if(
            differs || (has_any && !is_on(&flag)),
            "must be the same for the Pod and all its containers",
        );
    }
    let network = spec.get("hostNetwork");
    network.refuse_if(has_any && !network.is_true(), "must be true for hostProcess containers");
}

fn sysctl_name(text: &str) -> Checked {
    let is_end = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_word = |word: &str| {
        word.starts_with(is_end)
            && word.ends_with(is_end)
            && word.chars().all(|c| is_end(c) || matches!(c, '-' | '_'))
    };
    must(text.len() <= 253, "be at most 253 characters long")?;
    must(text.split(['.', '/']).all(is_word), "be lower-case words with `.` or `/` between them")
}

fn windows_user(text: &str) -> Checked {
    let (domain, user) = text.split_once('\\').unwrap_or(("", text));
    let is_user = !user.trim_matches(['.', ' ']).is_empty()
        && user.len() <= 104
        && !user.contains(|c| "\"/\\:;|=,+*?<>@[]".contains(c));
    let is_domain = domain.len() < 256
        && !domain.starts_with('.')
        && !domain.contains(|c| "/:*?\"<>|".contains(c));
    let is_printable = !text.contains(|c: char| c.is_ascii_control());
    must(
        is_user && is_domain && is_printable,
        "be a Windows user, written `USER` or `DOMAIN\\USER`",
    )
}
