//! A running `portcullis serve`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use reqwest::blocking::{Client, ClientBuilder, RequestBuilder};
use serde_json::Value as Json;
use tempfile::TempDir;

use super::{eventually, portcullis};

/// A child that ends with its test. If the test fails, the end of its log is shown.
pub(crate) struct Process {
    pub(crate) child: Child,
    log: PathBuf,
}

impl Process {
    pub(crate) fn start(command: &mut Command, log: &Path) -> Self {
        let file = File::create(log).unwrap();
        let child =
            command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn();
        Self {
            child: child.unwrap_or_else(|error| panic!("{command:?}: {error}")),
            log: log.into(),
        }
    }

    /// A child whose log goes to no file.
    #[cfg(unix)]
    pub(crate) fn adopt(child: Child) -> Self {
        Self { child, log: PathBuf::new() }
    }

    pub(crate) fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// The most memory that it has had resident, in MiB.
    #[cfg(target_os = "linux")]
    pub(crate) fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() / 1024
    }

    #[track_caller]
    pub(crate) fn assert_running(&mut self) {
        assert_eq!(self.child.try_wait().unwrap(), None, "it ended early");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!(
                "--- {}\n{}",
                self.log.display(),
                lines[lines.len().saturating_sub(6)..].join("\n")
            );
        }
    }
}

pub(crate) fn client_trusting(authorities: &str) -> ClientBuilder {
    let certificates = reqwest::Certificate::from_pem_bundle(authorities.as_bytes()).unwrap();
    certificates.into_iter().fold(Client::builder().no_proxy(), ClientBuilder::add_root_certificate)
}

pub(crate) struct Server {
    pub(crate) process: Process,
    pub(crate) address: String,
    pub(crate) console: String,
    pub(crate) folder: TempDir,
}

impl Server {
    pub(crate) fn start(flags: &[&str]) -> Self {
        let server = Self::launch(flags);
        server.wait_until_ready();
        server
    }

    /// Returns once it listens, ready or not.
    pub(crate) fn launch(flags: &[&str]) -> Self {
        Self::launch_as(portcullis(), flags)
    }

    /// The same with a command that ends by becoming the binary.
    pub(crate) fn launch_as(mut command: Command, flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        command.arg("serve").args(flags);
        let any = Path::new("127.0.0.1:0");
        let usual = [("--listen", any), ("--console-listen", any), ("--data-dir", folder.path())];
        for (flag, value) in usual {
            if !flags.iter().any(|given| given.starts_with(flag)) {
                command.arg(flag).arg(value);
            }
        }
        let mut process = Process::start(&mut command, &folder.path().join("log"));
        let mut address_of = |role: &str| {
            let mut address = None;
            eventually("the server listens", || {
                process.assert_running();
                let log = process.log();
                let mut events = log.lines().filter_map(|line| line.parse::<Json>().ok());
                address = events
                    .find(|event| event["role"] == role)
                    .map(|event| event["address"].clone());
                address.is_some()
            });
            address.unwrap().as_str().unwrap().to_owned()
        };
        Self { address: address_of("webhook"), console: address_of("console"), process, folder }
    }

    pub(crate) fn wait_until_ready(&self) {
        eventually("the server is ready", || self.probe("/readyz").0 == 200);
    }

    pub(crate) fn probe(&self, path: &str) -> (u16, String) {
        match client_trusting("")
            .build()
            .unwrap()
            .get(format!("http://{}{path}", self.console))
            .send()
        {
            Ok(response) => (response.status().as_u16(), response.text().unwrap()),
            Err(error) => (0, error.to_string()),
        }
    }

    /// The sum of the series whose lines begin like this.
    pub(crate) fn metric(&self, prefix: &str) -> f64 {
        let text = self.probe("/metrics").1;
        let lines = text.lines().filter(|line| line.starts_with(prefix));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub(crate) fn authority(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("ca.crt")).unwrap()
    }

    pub(crate) fn post_with(&self, client: ClientBuilder, path: &str) -> RequestBuilder {
        let request = client.build().unwrap().post(format!("https://{}{path}", self.address));
        request.header("content-type", "application/json")
    }

    pub(crate) fn post(&self, path: &str) -> RequestBuilder {
        self.post_with(client_trusting(&self.authority()), path)
    }

    /// The `response` to a review.
    pub(crate) fn ask(&self, path: &str, review: &Json) -> Json {
        self.ask_text(path, review.to_string())
    }

    pub(crate) fn ask_text(&self, path: &str, review: String) -> Json {
        let response = self.post(path).body(review).send().unwrap();
        assert_eq!(response.status(), 200, "{:?}", response.text());
        response.json::<Json>().unwrap()["response"].take()
    }

    pub(crate) fn signal_stop(&self) {
        let kill = format!("kill -TERM {}", self.process.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

#[track_caller]
pub(crate) fn assert_denied(response: &Json, reason: &str) {
    let message = response["status"]["message"].as_str().unwrap_or("");
    assert!(
        response["allowed"] == false && message.contains(reason),
        "wanted {reason:?}: {response}"
    );
}
