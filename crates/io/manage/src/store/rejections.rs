//! The SQLite file of a standalone server's rejections. It is a stored format. It is apart from the store,
//! so that no flood of denials can fill or lock that.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use portcullis_journal::{Archive, Batch, Entry, Journal, origin};
use rusqlite::{Connection, OpenFlags, OptionalExtension, TransactionBehavior};

const VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS notices (
        id TEXT PRIMARY KEY, origin TEXT NOT NULL UNIQUE, notice TEXT NOT NULL
    ) STRICT;
    CREATE TABLE IF NOT EXISTS requests (
        id TEXT PRIMARY KEY, origin TEXT NOT NULL UNIQUE, request BLOB NOT NULL
    ) STRICT;
    CREATE TABLE IF NOT EXISTS retention (
        one INTEGER PRIMARY KEY, kept_since TEXT NOT NULL, dropped_before TEXT
    ) STRICT;
";
/// With pages of the usual 4 KiB, each request has one nearly to itself, and the calls to read, journal and
/// write them take twice as long.
const PAGE_BYTES: i64 = 16 * 1024;
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Holds what the journal holds, a second late.
pub struct RejectionFile {
    path: Arc<PathBuf>,
    is_failing: AtomicBool,
}

/// And whether it has its tables.
fn connect(path: &Path) -> Result<(Connection, bool)> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(LOCK_PATIENCE)?;
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        version @ 0..=VERSION => Ok((connection, version > 0)),
        version => Err(format!("it has schema version {version}, from a newer release").into()),
    }
}

fn read(path: &Path) -> Result<Batch> {
    let (connection, true) = connect(path)? else { return Ok(Batch::default()) };
    let query = "SELECT notice, request FROM notices LEFT JOIN requests USING (id) ORDER BY id";
    let (mut statement, mut entries) = (connection.prepare(query)?, Vec::new());
    for row in statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))? {
        let (notice, request): (String, Option<Vec<u8>>) = row?;
        let notice = Arc::new(serde_json::from_str(&notice)?);
        entries.push(Entry { notice, request: request.map(Arc::from) });
    }
    let query = "SELECT kept_since, dropped_before FROM retention";
    let retention = connection.query_row(query, [], |row| Ok((row.get(0)?, row.get(1)?)));
    let (kept_since, dropped_before) = retention.optional()?.unwrap_or_default();
    Ok(Batch { entries, kept_since, dropped_before, ..Batch::default() })
}

fn write(path: &Path, batch: &Batch) -> Result<()> {
    let (mut connection, has_tables) = connect(path)?;
    if !has_tables {
        connection.pragma_update(None, "page_size", PAGE_BYTES)?;
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if !has_tables {
        transaction.execute_batch(SCHEMA)?;
        transaction.pragma_update(None, "user_version", VERSION)?;
    }
    let dropped =
        "DELETE FROM notices WHERE id < ?1 AND id NOT IN (SELECT value FROM json_each(?2))";
    transaction.execute(dropped, (&batch.dropped_before, serde_json::to_string(&batch.kept)?))?;
    let unwanted =
        "DELETE FROM requests WHERE ?1 IS NULL OR id < ?1 OR id NOT IN (SELECT id FROM notices)";
    transaction.execute(unwanted, [&batch.requests_from])?;
    {
        let into =
            |table| transaction.prepare(&format!("REPLACE INTO {table} VALUES (?1, ?2, ?3)"));
        let (mut notices, mut requests) = (into("notices")?, into("requests")?);
        for Entry { notice, request } in &batch.entries {
            let (id, origin) = (&notice.id, origin(&notice.id));
            notices.execute((id, origin, serde_json::to_string(&**notice)?))?;
            request.as_deref().map(|bytes| requests.execute((id, origin, bytes))).transpose()?;
        }
    }
    let retention = "REPLACE INTO retention VALUES (1, ?1, ?2)";
    transaction.execute(retention, (&batch.kept_since, &batch.dropped_before))?;
    Ok(transaction.commit()?)
}

impl RejectionFile {
    /// Gives the journal what the file holds. A file that cannot be used is logged, and left as it is.
    pub fn open(path: PathBuf, journal: &Journal) -> Self {
        let file = Self { path: path.into(), is_failing: AtomicBool::new(false) };
        file.note(&read(&file.path).map(|batch| journal.adopt(batch)));
        file
    }

    fn note(&self, result: &Result<()>) -> bool {
        let was_failing = self.is_failing.swap(result.is_err(), Ordering::Relaxed);
        if let (Err(error), false) = (result, was_failing) {
            let file = self.path.display();
            tracing::warn!(%file, %error, "rejections will not outlive a restart");
        }
        result.is_ok()
    }
}

#[async_trait::async_trait]
impl Archive for RejectionFile {
    async fn keep(&self, batch: Batch) -> bool {
        let path = self.path.clone();
        let written = tokio::task::spawn_blocking(move || write(&path, &batch)).await;
        self.note(&written.unwrap_or_else(|error| Err(error.into())))
    }
}
