//! A real registry on loopback, with images that the real cosign has signed. They are signed once, and each
//! test gets a copy.
//!
//! These have the tag `1`, under both `bundle/` and `legacy/`:
//!
//! | Repository | What it has |
//! |---|---|
//! | `signed` | A signature by [`key`] with the annotation `env=prod`, and a [`SCAN`] of `{"critical": 0}` |
//! | `attested` | Only a scan, of `{"critical": 2}` |
//! | `unsigned` | Nothing |
//! | `other-key` | A signature by [`other_key`], which is Ed25519 |
//! | `copied` | The signature and the scan of `signed` |
//! | `damaged` | A signature whose blob is damaged on disk. crane notices, and answers 404. |
//! | `elsewhere` | A signature in the repository `signatures` |
//! | `index` | A signature, and two platforms, of which arm64 runs as root |

use std::net::TcpStream;
use std::sync::LazyLock;

use reqwest::blocking::Client;
use ring::digest::{SHA256, digest};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::case::items;
use super::server::{Process, client_trusting};
use super::{command, eventually, free_port, run, write};

pub(crate) const FORMATS: [&str; 2] = ["bundle", "legacy"];
pub(crate) const SCAN: &str = "https://example.com/scan";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";

/// A blob, or a manifest with its tag or digest.
type Content = (Option<String>, Vec<u8>);

struct Signed {
    keys: [String; 2],
    repositories: Vec<(String, Vec<Content>)>,
}

static SIGNED: LazyLock<Signed> = LazyLock::new(|| Registry::empty().sign_all());

/// The public key in PEM.
pub(crate) fn key() -> &'static str {
    &SIGNED.keys[0]
}

pub(crate) fn other_key() -> &'static str {
    &SIGNED.keys[1]
}

fn digest_of(bytes: &[u8]) -> String {
    let hex = digest(&SHA256, bytes)
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect::<String>();
    format!("sha256:{hex}")
}

fn descriptor(media_type: &str, bytes: &[u8]) -> Json {
    json!({"mediaType": media_type, "digest": digest_of(bytes), "size": bytes.len()})
}

pub(crate) struct Registry {
    /// With its port.
    pub(crate) host: String,
    process: Process,
    client: Client,
    folder: TempDir,
}

impl Registry {
    pub(crate) fn with_signed_images() -> Self {
        let registry = Self::empty();
        for (name, contents) in &SIGNED.repositories {
            contents
                .iter()
                .for_each(|(reference, bytes)| registry.put(name, reference.as_deref(), bytes));
        }
        for (_, contents) in
            SIGNED.repositories.iter().filter(|(name, _)| name.ends_with("/damaged"))
        {
            let is_signature = |bytes: &[u8]| {
                ["dsseEnvelope", "critical"]
                    .iter()
                    .any(|word| String::from_utf8_lossy(bytes).contains(word))
            };
            for (_, bytes) in
                contents.iter().filter(|(name, bytes)| name.is_none() && is_signature(bytes))
            {
                let file = format!("blobs/{}", digest_of(bytes).replace(':', "/"));
                write(registry.folder.path(), &file, bytes.to_ascii_uppercase());
            }
        }
        registry
    }

    fn empty() -> Self {
        let (folder, host) = (tempfile::tempdir().unwrap(), format!("127.0.0.1:{}", free_port()));
        let mut crane = command("crane");
        crane
            .args(["registry", "serve", "--address", &host, "--disk"])
            .arg(folder.path().join("blobs"));
        std::fs::create_dir(folder.path().join("blobs")).unwrap();
        let process = Process::start(&mut crane, &folder.path().join("log"));
        eventually("the registry listens", || TcpStream::connect(&host).is_ok());
        Self { host, process, client: client_trusting("").build().unwrap(), folder }
    }

    /// A repository's image, by its tag.
    pub(crate) fn image(&self, name: &str) -> String {
        format!("{}/{name}:1", self.host)
    }

    /// The same with the digest after the tag. It asks the registry.
    pub(crate) fn pinned(&self, name: &str) -> String {
        format!("{}@{}", self.image(name), digest_of(&self.get(name, "manifests/1")))
    }

    /// Gives the tag to a new image that nobody has signed.
    pub(crate) fn move_tag(&self, name: &str) {
        self.push(name, "1", "amd64", "1001");
    }

    /// How often something whose path begins like this has been asked for.
    pub(crate) fn requests(&self, path: &str) -> usize {
        self.process.log().matches(&format!("GET /v2/{path}")).count()
    }

    fn get(&self, name: &str, path: &str) -> Vec<u8> {
        let response = self.client.get(format!("http://{}/v2/{name}/{path}", self.host)).send();
        response.unwrap().error_for_status().unwrap().bytes().unwrap().to_vec()
    }

    fn put(&self, name: &str, reference: Option<&str>, bytes: &[u8]) {
        let base = format!("http://{}/v2/{name}", self.host);
        let request = match reference {
            None => self.client.post(format!("{base}/blobs/uploads/?digest={}", digest_of(bytes))),
            Some(reference) => {
                let is_index = String::from_utf8_lossy(bytes).contains("\"manifests\"");
                let request = self.client.put(format!("{base}/manifests/{reference}"));
                request.header("content-type", if is_index { INDEX } else { MANIFEST })
            }
        };
        request.body(bytes.to_vec()).send().unwrap().error_for_status().unwrap();
    }

    /// Returns its entry for an index.
    fn push(&self, name: &str, tag: &str, architecture: &str, user: &str) -> Json {
        let config = json!({"os": "linux", "architecture": architecture, "config": {"User": user, "Labels": {"name": name}}});
        let config = config.to_string().into_bytes();
        self.put(name, None, &config);
        let config = descriptor("application/vnd.oci.image.config.v1+json", &config);
        let manifest =
            json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": []});
        self.put(name, Some(tag), manifest.to_string().as_bytes());
        let mut entry = descriptor(MANIFEST, manifest.to_string().as_bytes());
        entry["platform"] = json!({"os": "linux", "architecture": architecture});
        entry
    }

    /// All that a tag or a digest leads to, in an order in which it can be pushed.
    fn pull(&self, name: &str, reference: &str) -> Vec<Content> {
        let bytes = self.get(name, &format!("manifests/{reference}"));
        let manifest: Json = serde_json::from_slice(&bytes).unwrap();
        let digest = |part: &Json| part["digest"].as_str().unwrap().to_owned();
        let inner =
            items(&manifest["manifests"]).iter().flat_map(|entry| self.pull(name, &digest(entry)));
        let blobs = items(&manifest["layers"]).iter().chain(manifest.get("config"));
        let blobs = blobs.map(|blob| (None, self.get(name, &format!("blobs/{}", digest(blob)))));
        inner.chain(blobs).chain([(Some(reference.into()), bytes)]).collect()
    }

    fn pull_all(&self, name: &str) -> Vec<Content> {
        let list: Json = serde_json::from_slice(&self.get(name, "tags/list")).unwrap();
        items(&list["tags"]).iter().flat_map(|tag| self.pull(name, tag.as_str().unwrap())).collect()
    }

    fn cosign(&self, words: &str, repository: &str) {
        let mut cosign = command("cosign");
        cosign.current_dir(self.folder.path()).env("HOME", self.folder.path());
        cosign.env("COSIGN_PASSWORD", "").env("COSIGN_REPOSITORY", repository);
        run(cosign.args(words.split(' ')), "").succeeded();
    }

    fn sign_all(&self) -> Signed {
        self.cosign("generate-key-pair --output-key-prefix=ours", "");
        // PKCS #8 for Ed25519, which cosign does not generate.
        let start = [0x30, 46, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 34, 4, 32];
        let other = pem::Pem::new("PRIVATE KEY", [&start[..], &[7; 32]].concat());
        write(self.folder.path(), "other.pem", pem::encode(&other));
        self.cosign("import-key-pair --key=other.pem --output-key-prefix=other", "");
        let keys = ["ours", "other"].map(|name| {
            std::fs::read_to_string(self.folder.path().join(format!("{name}.pub"))).unwrap()
        });
        let scan = |count: u8| {
            let file = write(
                self.folder.path(),
                &format!("{count}.json"),
                json!({"critical": count}).to_string(),
            );
            format!("attest --key=ours.key --type={SCAN} --predicate={file}")
        };
        let mut repositories = Vec::new();
        for format in FORMATS {
            let name = |last: &str| format!("{format}/{last}");
            let plain =
                ["signed", "attested", "unsigned", "other-key", "copied", "damaged", "elsewhere"];
            plain.iter().for_each(|last| drop(self.push(&name(last), "1", "amd64", "1000")));
            let platforms = [("amd64", "1000"), ("arm64", "0")]
                .map(|(cpu, user)| self.push(&name("index"), cpu, cpu, user));
            let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": platforms});
            self.put(&name("index"), Some("1"), index.to_string().as_bytes());
            for (last, words) in [
                ("signed", "sign --key=ours.key -a env=prod"),
                ("signed", &scan(0)),
                ("attested", &scan(2)),
                ("other-key", "sign --key=other.key"),
                ("damaged", "sign --key=ours.key"),
                ("elsewhere", "sign --key=ours.key"),
                ("index", "sign --key=ours.key"),
            ] {
                // Without the last two flags, cosign calls Sigstore's public services.
                let flags = format!(
                    "--yes --new-bundle-format={} --use-signing-config=false --tlog-upload=false",
                    format == "bundle"
                );
                let place = if last == "elsewhere" {
                    format!("{}/{}", self.host, name("signatures"))
                } else {
                    String::new()
                };
                self.cosign(&format!("{words} {flags} {}", self.pinned(&name(last))), &place);
            }
            let [from, to] = ["signed", "copied"]
                .map(|last| digest_of(&self.get(&name(last), "manifests/1")).replace(':', "-"));
            for (reference, bytes) in self.pull_all(&name("signed")) {
                if reference.as_deref() != Some("1") {
                    self.put(
                        &name("copied"),
                        reference.map(|tag| tag.replace(&from, &to)).as_deref(),
                        &bytes,
                    );
                }
            }
            let all = plain.into_iter().chain(["index", "signatures"]).map(name);
            repositories.extend(all.map(|name| (name.clone(), self.pull_all(&name))));
        }
        Signed { keys, repositories }
    }
}
