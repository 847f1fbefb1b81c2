//! From paths to manifests.
//!
//! Internal to Portcullis: this crate has no stable API.

mod checked;
mod exclusions;
mod files;
mod location;
mod manifest;
mod other_files;
mod problem;
mod root_name;
mod sops;
mod sync;

use std::convert::Infallible;
use std::sync::Arc;

use portcullis_value::Piece;
use rayon::prelude::*;

pub use checked::Checked;
pub use exclusions::{Exclusions, PathGlob};
pub use files::{Entry, File, list, read_limited, with_extension};
pub use location::{Location, Origin};
pub use manifest::{Manifest, objects_at, read, unpack};
pub use other_files::has_key_like;
pub use problem::{Problem, Sort};
pub use root_name::RootName;
pub use sync::SyncOptions;

/// Enough to keep a core busy, and little enough that a large run takes little memory.
const BATCH_BYTES_PER_THREAD: u64 = 512 << 10;

/// A manifest, or what stands in its place.
pub type Item = Result<Manifest, Problem>;

/// Parses `entries` on every core, and hands `take` the items in order, a batch at a time, with the
/// number of bytes that the batch covers. A document is parsed only if its text `is_wanted`.
pub fn read_in_batches<E>(
    entries: Vec<Result<Entry, Problem>>,
    is_wanted: impl Fn(&str) -> bool + Sync,
    mut take: impl FnMut(Vec<Item>, u64) -> Result<(), E>,
) -> Result<(), E> {
    for entries in batches(entries, |entry| entry.as_ref().map_or(0, |entry| entry.size)) {
        let pieces: Vec<_> = entries.into_par_iter().flat_map_iter(split).collect();
        let size =
            |piece: &Result<(_, Piece), _>| piece.as_ref().map_or(0, |(_, p)| p.size() as u64);
        for pieces in batches(pieces, size) {
            let bytes = pieces.iter().map(size).sum();
            let items = pieces.into_par_iter().flat_map_iter(|piece| match piece {
                Ok((file, piece)) if is_wanted(&file.source.text()[piece.range()]) => {
                    read(&file, &piece)
                }
                Ok(_) => Vec::new(),
                Err(problem) => vec![Err(problem)],
            });
            take(items.collect(), bytes)?;
        }
    }
    Ok(())
}

/// Every item of these files.
pub fn read_all(entries: Vec<Result<Entry, Problem>>) -> Vec<Item> {
    let mut all = Vec::new();
    let Ok(()) = read_in_batches(
        entries,
        |_| true,
        |items, _| {
            all.extend(items);
            Ok::<_, Infallible>(())
        },
    );
    all
}

fn split(entry: Result<Entry, Problem>) -> Vec<Result<(Arc<File>, Piece), Problem>> {
    match entry.and_then(|entry| entry.open()) {
        Ok(file) => {
            file.source.pieces().into_iter().map(|piece| Ok((file.clone(), piece))).collect()
        }
        Err(problem) => vec![Err(problem)],
    }
}

fn batches<T>(all: Vec<T>, size: impl Fn(&T) -> u64) -> impl Iterator<Item = Vec<T>> {
    let limit = BATCH_BYTES_PER_THREAD * rayon::current_num_threads() as u64;
    let mut rest = all.into_iter();
    std::iter::from_fn(move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < limit
            && let Some(next) = rest.next()
        {
            bytes += size(&next);
            batch.push(next);
        }
        (!batch.is_empty()).then_some(batch)
    })
}
