//! The terminal of a page's reader: one bash in an empty folder, with `portcullis` on its path.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use tempfile::TempDir;

use super::repository;
use crate::support::{command, free_port, run, write};

/// Only there to end a test that has failed.
const COMMAND_LIMIT: Duration = Duration::from_secs(90);
const WEBHOOK: &str = "127.0.0.1:8443";
const CONSOLE: &str = "127.0.0.1:8080";

pub(super) struct Printed {
    pub(super) code: i32,
    /// Standard output and standard error, as a terminal mixes them.
    pub(super) text: String,
}

pub(super) struct Shell {
    bash: Child,
    exit_codes: Receiver<String>,
    /// Pages run side by side, so each has stand-ins for the default addresses.
    addresses: [(&'static str, String); 2],
    commands_run: usize,
    last_code: i32,
    root: TempDir,
}

impl Shell {
    pub(super) fn start() -> Self {
        let root = tempfile::tempdir().unwrap();
        let addresses =
            [WEBHOOK, CONSOLE].map(|address| (address, format!("127.0.0.1:{}", free_port())));
        let home = root.path().join("home");
        std::fs::create_dir(&home).unwrap();
        let binary = std::env::var("MANUAL_BINARY");
        let binary = binary.as_deref().unwrap_or(env!("CARGO_BIN_EXE_portcullis"));
        let bin = Path::new(binary).parent().unwrap();
        let mut bash = command("bash")
            .args(["-o", "pipefail"])
            .current_dir(&home)
            .env("HOME", &home)
            .env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()))
            .env("PORTCULLIS_SERVE_LISTEN", &addresses[0].1)
            .env("PORTCULLIS_SERVE_CONSOLE_LISTEN", &addresses[1].1)
            .env("REPOSITORY", repository())
            .env("FIXTURES", repository().join("crates/portcullis/tests/e2e/manual/fixtures"))
            .env_remove("XDG_STATE_HOME")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, exit_codes) = channel();
        let lines = BufReader::new(bash.stdout.take().unwrap()).lines();
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { bash, exit_codes, addresses, commands_run: 0, last_code: 0, root }
    }

    /// The folder in which it starts.
    pub(super) fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    pub(super) fn run(&mut self, script: &str) -> Result<Printed, String> {
        self.commands_run += 1;
        let script = self
            .addresses
            .iter()
            .fold(script.to_owned(), |text, (shown, real)| text.replace(shown, real));
        // A job in the background goes on writing to its file, so each command gets a new one.
        let file = write(self.root.path(), &format!("{}.sh", self.commands_run), script);
        let line = format!(
            "(exit {}); source '{file}' </dev/null >'{file}.out' 2>&1; echo $?\n",
            self.last_code
        );
        let sent = self.bash.stdin.as_ref().unwrap().write_all(line.as_bytes());
        let code = sent.ok().and_then(|()| self.exit_codes.recv_timeout(COMMAND_LIMIT).ok());
        let text = std::fs::read_to_string(format!("{file}.out")).unwrap_or_default();
        let text =
            self.addresses.iter().fold(text, |text, (shown, real)| text.replace(real, shown));
        let code = code.ok_or_else(|| format!("the shell has ended or hangs:\n{text}"))?;
        self.last_code = code.parse().unwrap();
        Ok(Printed { code: self.last_code, text })
    }
}

impl Drop for Shell {
    /// Ends the servers that the page has left running, too.
    fn drop(&mut self) {
        let group = format!("kill -KILL -- -{}", self.bash.id());
        run(command("bash").args(["-c", &group]), "");
        let _ = self.bash.wait();
    }
}

/// Whether bash would run this text, and not wait for more.
pub(super) fn is_whole(script: &str) -> bool {
    let parsed = run(command("bash").arg("-n"), script);
    parsed.code == 0 && parsed.stderr.is_empty() && !script.ends_with("\\\n")
}
