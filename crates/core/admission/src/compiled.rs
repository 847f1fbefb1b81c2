//! Saves a loader from compiling again what has not changed.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::Findings;

/// What a loader has compiled, kept while it is in use.
pub struct Compiled<T> {
    /// The number of this load, and what is kept.
    entries: Mutex<(u64, BySource<T>)>,
}

/// Each with the number of the load that last asked for it.
type BySource<T> = HashMap<String, (u64, T)>;

impl<T> Default for Compiled<T> {
    fn default() -> Self {
        Self { entries: Mutex::default() }
    }
}

impl<T: Clone> Compiled<T> {
    /// What `compile` makes of a source, which it is called for only if that is new.
    pub fn get(&self, source: String, compile: impl FnOnce() -> T) -> T {
        if let Some(compiled) = self.find(&source) {
            return compiled;
        }
        let compiled = compile();
        let (load, entries) = &mut *self.entries.lock();
        entries.insert(source, (*load, compiled.clone()));
        compiled
    }

    /// As [`get`](Self::get), for a compiler that reports to `findings`. A source with faults is
    /// not kept, so that they are reported each time.
    pub fn get_clean(
        &self,
        source: String,
        findings: &mut Findings,
        compile: impl FnOnce(&mut Findings) -> Option<T>,
    ) -> Option<T> {
        if let Some(compiled) = self.find(&source) {
            return Some(compiled);
        }
        let compiled = compile(findings).filter(|_| findings.is_clean())?;
        Some(self.get(source, || compiled))
    }

    fn find(&self, source: &str) -> Option<T> {
        let (load, entries) = &mut *self.entries.lock();
        let (used, compiled) = entries.get_mut(source)?;
        *used = *load;
        Some(compiled.clone())
    }

    /// Ends a load, and forgets what the last few did not ask for.
    pub fn sweep(&self) {
        self.sweep_except(|_| false);
    }

    /// The same for a loader that may have been given only some of its objects.
    pub fn sweep_except(&self, is_in_use: impl Fn(&T) -> bool) {
        const LOADS_KEPT: u64 = 8;
        let (load, entries) = &mut *self.entries.lock();
        *load += 1;
        entries.retain(|_, (used, compiled)| *used + LOADS_KEPT >= *load || is_in_use(compiled));
    }
}
