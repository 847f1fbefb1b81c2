//! Passwords for registries, in Docker's format. The files are read at each login, so a change needs no restart.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use super::{DOCKER_HUB, served_by};

/// Where an installation mounts each pull secret, as a file of its name.
const PULL_SECRETS: &str = "/var/run/portcullis/pull-secrets";
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

#[derive(Clone, Default)]
pub(crate) struct Credentials {
    /// The first that has one for a repository counts.
    pub(crate) files: Vec<PathBuf>,
    /// Only the user's own configuration may name a program to run.
    pub(crate) runs_helpers: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Credential {
    /// `user:password` in Base64.
    Basic(String),
    /// A refresh token of OAuth 2.
    Identity(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    #[serde(default)]
    auths: BTreeMap<String, Entry>,
    #[serde(default)]
    cred_helpers: BTreeMap<String, String>,
    creds_store: Option<String>,
}

/// Also what a credential helper prints.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    auth: String,
    #[serde(alias = "Username")]
    username: String,
    #[serde(alias = "Secret")]
    password: String,
    identitytoken: String,
}

impl Entry {
    fn credential(&self) -> Option<Credential> {
        let Self { auth, username, password, identitytoken } = self;
        Some(match () {
            () if !identitytoken.is_empty() => Credential::Identity(identitytoken.clone()),
            () if username == "<token>" => Credential::Identity(password.clone()),
            () if !auth.is_empty() => Credential::Basic(auth.clone()),
            () if password.is_empty() => return None,
            () => Credential::Basic(BASE64_STANDARD.encode(format!("{username}:{password}"))),
        })
    }
}

impl Credentials {
    /// The pull secrets where they are mounted, and otherwise Docker's configuration.
    pub(crate) fn of_this_machine(pull_secrets: &[String]) -> Self {
        let variable =
            |name| std::env::var_os(name).filter(|set| !set.is_empty()).map(PathBuf::from);
        let folder = variable("PORTCULLIS_PULL_SECRETS").unwrap_or_else(|| PULL_SECRETS.into());
        if !pull_secrets.is_empty() && folder.is_dir() {
            let files = pull_secrets.iter().map(|name| folder.join(name)).collect();
            return Self { files, runs_helpers: false };
        }
        let docker = variable("DOCKER_CONFIG").or_else(|| Some(variable("HOME")?.join(".docker")));
        let files = Vec::from_iter(docker.map(|folder| folder.join("config.json")));
        Self { files, runs_helpers: true }
    }

    /// It reads files, and may wait for a program.
    pub(super) fn find(&self, host: &str, repository: &str) -> Result<Option<Credential>, String> {
        let wanted = format!("{host}/{repository}/");
        let is_for = |key: &&String| wanted.starts_with(&scope(key));
        for file in &self.files {
            let Some(config) = read(file)? else { continue };
            let mut entries = Vec::from_iter(config.auths.iter().filter(|(key, _)| is_for(key)));
            entries.sort_by_key(|(key, _)| std::cmp::Reverse(scope(key).len()));
            let helper = config.cred_helpers.iter().find(|(key, _)| is_for(key));
            // A store holds only the hosts that have an entry.
            let store = config.creds_store.as_ref().filter(|_| !entries.is_empty());
            let helper = helper.map(|(_, name)| name).or(store);
            let helper = helper.filter(|name| self.runs_helpers && !name.is_empty());
            let found = helper.map(|name| ask_helper(name, host)).transpose()?.flatten();
            let found = found.or_else(|| entries.iter().find_map(|(_, entry)| entry.credential()));
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}

/// The host and the repositories that a key is for, ending in a slash. A wildcard matches nothing, since
/// anyone may own a host under it.
fn scope(key: &str) -> String {
    let key = key.split_once("://").map_or(key, |(_, rest)| rest).trim_end_matches('/');
    let (host, path) = key.split_once('/').unwrap_or((key, ""));
    let host = host.to_ascii_lowercase();
    match path {
        "" | "v1" | "v2" => format!("{}/", served_by(&host)),
        path => format!("{}/{path}/", served_by(&host)),
    }
}

fn read(file: &Path) -> Result<Option<Config>, String> {
    let name = file.display();
    match std::fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("cannot read {name}: {error}")),
        Ok(bytes) if bytes.trim_ascii().is_empty() => Ok(None),
        // The parser's own message could quote a password.
        Ok(bytes) => serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes))
            .map_err(|error| format!("{name} is not in Docker's format, at line {}", error.line())),
    }
}

fn ask_helper(name: &str, host: &str) -> Result<Option<Credential>, String> {
    let program = format!("docker-credential-{name}");
    let failed = |error: std::io::Error| format!("cannot run {program}: {error}");
    let mut command = Command::new(&program);
    command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(failed)?;
    let key = if host == DOCKER_HUB { DOCKER_HUB_KEY } else { host };
    // A helper need not read it.
    _ = child.stdin.take().map(|mut input| input.write_all(key.as_bytes()));
    let output = child.wait_with_output().map_err(failed)?;
    // It fails if it has none.
    let entry = serde_json::from_slice::<Entry>(&output.stdout).ok();
    Ok(entry.filter(|_| output.status.success()).and_then(|entry| entry.credential()))
}
