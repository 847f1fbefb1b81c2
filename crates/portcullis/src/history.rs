//! `portcullis history` and `portcullis undo`. Both act with the user's own rights, as kubectl does.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use clap::{Args, ValueEnum};
use portcullis_admission::{Kind, ObjectName, needs_signature};
use portcullis_cluster::object_path;
use portcullis_journal::history::{
    Histories, History, Modification, Undo, What, content_of, restored,
};
use portcullis_value::{Document, Value, one_line, quote};
use serde_json::{Value as Json, json};
use similar::TextDiff;

use crate::Exit;
use crate::audit::approval::user;
use crate::cli::print;
use crate::connection::Connection;
use crate::install::block_on;
use crate::report::{caution, to_yaml};

const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// History is written a moment after its change.
const LOOKS: usize = 20;
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

#[derive(Args)]
pub(crate) struct Options {
    /// One of Portcullis's objects, such as rule/registries [default: list those that were deleted]
    #[arg(value_name = "KIND/NAME", value_parser = parse_object)]
    object: Option<(Kind, String)>,

    /// How to print it
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    place: Place,
}

#[derive(Args)]
pub(crate) struct UndoOptions {
    /// One of Portcullis's objects, such as rule/registries. It may have been deleted
    #[arg(value_name = "KIND/NAME", value_parser = parse_object)]
    object: (Kind, String),

    /// Undo this change and all after it [default: the latest]
    #[arg(long, value_name = "NUMBER")]
    revision: Option<u64>,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    place: Place,
}

#[derive(Args)]
struct Place {
    /// The namespace, for a kind that has one
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

fn parse_object(text: &str) -> Result<(Kind, String), String> {
    let (word, name) = text.split_once('/').unwrap_or((text, ""));
    let word = word.strip_suffix(".portcullis.dev").unwrap_or(word);
    let is_meant =
        |kind: &Kind| [kind.name(), kind.plural()].iter().any(|it| it.eq_ignore_ascii_case(word));
    let kind = Kind::ALL.into_iter().find(is_meant).filter(|_| !name.is_empty());
    let kinds = Kind::ALL.map(Kind::name).join(", ");
    Ok((kind.ok_or_else(|| format!("expected KIND/NAME, with one of {kinds}"))?, name.to_owned()))
}

/// An object with its history.
struct Past {
    histories: Histories,
    name: ObjectName,
    /// Null if it is deleted.
    current: Document,
    history: History,
}

impl Place {
    async fn connect(&self) -> anyhow::Result<Histories> {
        Ok(Histories(self.connection.connect(CALL_TIMEOUT).await?))
    }

    async fn past(&self, (kind, name): &(Kind, String)) -> anyhow::Result<Past> {
        let namespace = match (kind.is_namespaced(), self.namespace.as_deref()) {
            (true, None | Some("")) => bail!("a {} is in a namespace; give -n", kind.name()),
            (true, Some(namespace)) => namespace,
            (false, _) => "",
        };
        let (histories, name) = (self.connect().await?, ObjectName::new(namespace, name));
        let (path, mut looks) = (object_path(&kind.resource(), namespace, &name.name), 1..LOOKS);
        loop {
            let current = histories.0.get(&path).await?.unwrap_or_default();
            let history = histories.of(*kind, &name).await.context("cannot read the history")?;
            let is_known = history.latest() > 0 || !current.root().is_null();
            ensure!(
                is_known,
                "there is no {} {}, nor a history of one",
                kind.name(),
                quote(&name.name)
            );
            if history.ends_with(current.root()) || looks.next().is_none() {
                return Ok(Past { histories, name, current, history });
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }
}

const BEHIND: &str = "the latest change is not in the history; is Portcullis running?";

fn difference(before: Option<&Json>, after: Option<&Json>) -> anyhow::Result<String> {
    let yaml = |version: Option<&Json>| {
        version.map_or(Ok(String::new()), |object| to_yaml(Document::from(object).root()))
    };
    let (before, after) = (yaml(before)?, yaml(after)?);
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&before, &after);
    let text = diff.unified_diff().context_radius(2).to_string();
    let lines =
        text.lines().enumerate().filter(|(number, line)| *number > 0 || !line.starts_with("@@"));
    let shown = |line: &'_ str| {
        if line.starts_with("@@") { " …".into() } else { one_line(line).into_owned() }
    };
    Ok(lines.map(|(_, line)| format!("  {}\n", shown(line))).collect())
}

fn headline(change: &Modification) -> String {
    let author = change.author.as_deref().map_or("an unknown author".into(), one_line);
    let when = if change.late { "noticed at" } else { "at" };
    format!("{} by {author}, {when} {}", change.operation.as_str(), one_line(&change.time))
}

pub(crate) fn show(options: &Options) -> anyhow::Result<Exit> {
    let Some(object) = &options.object else { return print(block_on(deletions(options))?) };
    let Past { history, current, .. } = block_on(options.place.past(object))?;
    let (changes, is_behind) = (history.changes(), !history.ends_with(current.root()));
    if options.output == Format::Json {
        return print(format!(
            "{:#}\n",
            json!({"total": changes.len(), "items": changes, "partial": is_behind})
        ));
    }
    if is_behind {
        caution(BEHIND);
    }
    let mut text = String::new();
    for change in &changes {
        writeln!(text, "{}. {}", change.revision, headline(change))?;
        text += &match change.is_whole() {
            true => difference(change.before.as_ref(), change.after.as_ref())?,
            false => "  A version was too large to keep.\n".into(),
        };
    }
    print(text)
}

async fn deletions(options: &Options) -> anyhow::Result<String> {
    let (histories, mut all) = (options.place.connect().await?, Vec::new());
    let namespace = options.place.namespace.as_deref().unwrap_or("");
    for kind in Kind::ALL.into_iter().filter(|kind| kind.is_namespaced() != namespace.is_empty()) {
        let deleted = match histories.deleted(kind, namespace).await {
            Err(error) if error.is_not_found() => {
                bail!("the cluster keeps no histories; install or upgrade Portcullis there")
            }
            deleted => deleted.context("cannot list the histories")?,
        };
        for (name, history) in deleted {
            all.extend(history.changes().into_iter().next().map(|change| (kind, name, change)));
        }
    }
    all.sort_by(|(.., a), (.., b)| b.time.cmp(&a.time));
    if options.output == Format::Json {
        let place = if namespace.is_empty() { String::new() } else { format!("{namespace}/") };
        let item = |(kind, name, change): (Kind, String, Modification)| {
            json!(portcullis_manage::Deletion { kind, id: format!("{place}{name}"), change })
        };
        let items = Vec::from_iter(all.into_iter().map(item));
        return Ok(format!("{:#}\n", json!({"total": items.len(), "items": items})));
    }
    let line = |(kind, name, change): &(Kind, String, Modification)| {
        format!("{}/{} {}\n", kind.name().to_lowercase(), one_line(name), headline(change))
    };
    Ok(if all.is_empty() {
        "No deletion is on record.\n".into()
    } else {
        all.iter().map(line).collect()
    })
}

pub(crate) fn undo(options: &UndoOptions) -> anyhow::Result<Exit> {
    print(block_on(take_back(options))?)
}

async fn take_back(options: &UndoOptions) -> anyhow::Result<String> {
    let Past { histories: Histories(api), name, current, history } =
        options.place.past(&options.object).await?;
    let (kind, current) = (options.object.0, current.root());
    ensure!(history.ends_with(current), BEHIND);
    let mut wanted = match history.undo(options.revision).map_err(|problem| anyhow!(problem))? {
        Undo::Store(content) => Some(content),
        Undo::Delete => None,
    };
    let now = current.present().map(content_of);
    let object = format!("{}/{}", kind.name().to_lowercase(), name.name);
    if wanted == now {
        return Ok(format!("{object} unchanged\n"));
    }
    if let Some(content) = wanted.as_mut().filter(|_| kind == Kind::Exception)
        && needs_signature(Document::from(&*content).root(), current)
    {
        content["spec"]["approver"] = user(&api).await?.into();
    }
    let shown = difference(now.as_ref(), wanted.as_ref())?;
    let path = |last: &str| object_path(&kind.resource(), &name.namespace, last);
    let whole = |content: Json| {
        let mut object = restored(content, current);
        (object["apiVersion"], object["kind"]) =
            (kind.gvk().api_version().into(), kind.name().into());
        object
    };
    let what = match (&wanted, &now) {
        (None, _) => What::Deleted,
        (_, None) => What::Created,
        _ => What::Updated,
    };
    if options.dry_run {
        return Ok(format!("{shown}{object} would be {}\n", what.as_str()));
    }
    let version: Value<'_> = current.at(&["metadata", "resourceVersion"]);
    match wanted {
        None => api.delete_version(&path(&name.name), version.text()).await?,
        Some(content) if now.is_none() => api.create(&path(""), &whole(content)).await?,
        Some(content) => api.replace(&path(&name.name), &whole(content)).await?,
    };
    Ok(format!("{shown}{object} {}\n", what.as_str()))
}
