//! Runs `cue`: no shell, no environment of ours, one input on its standard input, and limits.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use portcullis_value::{cut, one_line};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

/// It is no flag, because flags are stored in clusters, and a cluster must not choose what `check` runs.
const VARIABLE: &str = "PORTCULLIS_CUE";

const TIME_LIMIT: Duration = Duration::from_secs(5);
/// A run that takes longer has to make room for others.
const QUICK: Duration = Duration::from_secs(2);
/// For how long a subject whose run failed is kept from the places of quick runs.
const REMEMBERED: Duration = Duration::from_secs(30);
const MEMORY_MIB: u64 = 384;

/// `cue` wants its two folders named, and makes neither unless it has modules to fetch.
const ENVIRONMENT: [(&str, &str); 6] = [
    ("CUE_REGISTRY", "none"),
    ("CUE_CACHE_DIR", "/proc/none"),
    ("CUE_CONFIG_DIR", "/proc/none"),
    ("GOMAXPROCS", "1"),
    ("GOMEMLIMIT", "256MiB"),
    ("MALLOC_ARENA_MAX", "1"),
];

// A process can have many engines, and the limits are for all of them.
static QUICK_RUNS: Semaphore = Semaphore::const_new(2);
static SLOW_RUNS: Semaphore = Semaphore::const_new(2);
static FAILED: LazyLock<Mutex<HashMap<u64, Instant>>> = LazyLock::new(Mutex::default);

pub(super) struct Program {
    path: Result<PathBuf, String>,
    /// Whether nobody else waits for it, so that a slow run need not give way.
    is_offline: bool,
}

/// What `cue` printed: its result, or the errors that it found in the input.
pub(super) type Printed = Result<String, String>;

impl Program {
    pub(super) fn find(is_offline: bool) -> Self {
        let path = match std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
            Some(path) => std::path::absolute(path).map_err(|error| format!("{VARIABLE}: {error}")),
            None => std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
                // A relative entry would let the repository that is checked bring its own.
                .filter(|folder| folder.is_absolute())
                .map(|folder| folder.join(format!("cue{}", std::env::consts::EXE_SUFFIX)))
                .find(|path| path.is_file())
                .ok_or_else(|| "there is no cue in PATH".to_owned()),
        };
        Self { path, is_offline }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let is_cue = |path: &PathBuf| match command(path, &["version"]).output() {
            Ok(output) if output.stdout.starts_with(b"cue version") => Ok(()),
            Ok(_) => Err(format!("{} is not cue", path.display())),
            Err(error) => Err(format!("{}: {error}", path.display())),
        };
        self.path.as_ref().map_err(String::clone).and_then(is_cue).map_err(|problem| {
            format!(
                "--kubevela-render needs the program cue, but {problem}; \
                 install it from cuelang.org, or give its path in {VARIABLE}"
            )
        })
    }

    /// `subject` stands for the template and for who uses it, so that one that never ends is known again.
    pub(super) async fn run(
        &self,
        arguments: &[&str],
        input: String,
        subject: u64,
    ) -> Result<Printed, String> {
        let path = self.path.as_ref().map_err(String::clone)?;
        let quick = QUICK_RUNS.acquire().await;
        let has_failed = FAILED.lock().get(&subject).is_some_and(|at| at.elapsed() < REMEMBERED);
        let mut run = Box::pin(timeout(TIME_LIMIT, run(path, arguments, input)));
        let early = match (self.is_offline, has_failed) {
            (true, _) => Some((&mut run).await),
            (false, true) => None,
            (false, false) => timeout(QUICK, &mut run).await.ok(),
        };
        let ended = match early {
            Some(ended) => ended,
            None => match SLOW_RUNS.try_acquire() {
                Ok(_slow) => {
                    drop(quick);
                    run.await
                }
                Err(_) => Ok(Err("cue was slow, and had to give way to other runs".into())),
            },
        };
        let ended = ended.unwrap_or_else(|_| Err(format!("cue did not end within {TIME_LIMIT:?}")));
        let mut failed = FAILED.lock();
        failed.retain(|known, at| *known != subject && at.elapsed() < REMEMBERED);
        failed.extend(ended.is_err().then(|| (subject, Instant::now())));
        ended
    }
}

fn command(path: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(path);
    // Below the root, `cue` would look for a module in each folder above it.
    command.args(arguments).env_clear().envs(ENVIRONMENT).current_dir("/");
    command
}

/// A child that ends when it is dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

async fn run(path: &Path, arguments: &[&str], input: String) -> Result<Printed, String> {
    let failed = |error: std::io::Error| format!("cue could not be run: {error}");
    let mut command = command(path, arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut running = Running(command.spawn().map_err(failed)?);
    let child = &mut running.0;
    // It waits for its input, so the limits hold before it has any.
    limit(child).map_err(failed)?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let written = spawn_blocking(move || stdin.map(|mut pipe| pipe.write_all(input.as_bytes())));
    let (result, errors) = (spawn_blocking(|| read(stdout)), spawn_blocking(|| read(stderr)));
    let result = result.await.map_err(|error| failed(error.into()))?.map_err(failed)?;
    if result.len() > portcullis_cue::MAX_SIZE {
        return Err(format!("cue printed more than {} MiB", portcullis_cue::MAX_SIZE >> 20));
    }
    let errors = errors.await.map_err(|error| failed(error.into()))?.map_err(failed)?;
    let status = loop {
        match child.try_wait().map_err(failed)? {
            Some(status) => break status,
            None => sleep(Duration::from_millis(1)).await,
        }
    };
    match status.code() {
        Some(0) if matches!(written.await, Ok(Some(Ok(())))) => Ok(Ok(result)),
        Some(1) => Ok(Err(errors)),
        _ if ["out of memory", "cannot allocate memory"].iter().any(|end| errors.contains(end)) => {
            Err(format!("cue needed more than {MEMORY_MIB} MiB"))
        }
        _ => {
            let first = cut(errors.lines().next().unwrap_or_default(), 200);
            Err(format!("cue ended with {status}: {}", one_line(&first)))
        }
    }
}

/// It stops one byte after the most that can be parsed.
fn read(pipe: Option<impl Read>) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(portcullis_cue::MAX_SIZE as u64 + 1).read_to_end(&mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(target_os = "linux")]
fn limit(child: &Child) -> std::io::Result<()> {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
    /// Go reserves about this much without using it.
    const RESERVED_MIB: u64 = 1400;
    for (resource, most) in [
        (Resource::Data, MEMORY_MIB << 20),
        // The kernel counts Go's heap as data only afterwards, which one large allocation would slip through.
        (Resource::As, (RESERVED_MIB + MEMORY_MIB) << 20),
        // So that it ends even if we are killed.
        (Resource::Cpu, 2 * TIME_LIMIT.as_secs()),
        (Resource::Core, 0),
        (Resource::Fsize, 0),
    ] {
        let most = Some(getrlimit(resource).maximum.map_or(most, |ours| ours.min(most)));
        prlimit(Some(Pid::from_child(child)), resource, Rlimit { current: most, maximum: most })?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn limit(_: &Child) -> std::io::Result<()> {
    Ok(())
}
