//! Counts for each subscription. Every thread counts on sheets of its own, which a reader sums.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ahash::AHashMap;
use serde::Serialize;

use crate::matching::segment::Roster;
use crate::outcome::publication::Listed;
use crate::state::snapshot::Snapshot;
use crate::{Publication, SubscriptionId};

/// What one subscription has met since it was first counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SubscriptionCounts {
    /// Its id. It is not serialised.
    #[serde(skip)]
    pub id: SubscriptionId,
    /// Its name, which is serialised as `id`.
    #[serde(rename = "id")]
    pub name: String,
    /// The messages for which it was a subscriber.
    pub matched: u64,
    /// The errors that outcomes listed for it.
    pub errors: u64,
}

/// One thread's counts for the records of one roster: all the matches, and then all the errors.
/// They are narrow, since they compete with the index for the cache.
struct Sheet {
    roster: Arc<Roster>,
    counts: Box<[AtomicU32]>,
}

impl Sheet {
    #[inline]
    fn add(&self, at: usize) {
        // Its one writer needs no locked instruction.
        self.counts[at].store(self.counts[at].load(Relaxed) + 1, Relaxed);
    }

    fn add_to(&self, totals: &mut AHashMap<u64, [u64; 2]>) {
        let records = &self.roster.records;
        for (at, count) in
            self.counts.iter().map(|count| u64::from(count.load(Relaxed))).enumerate()
        {
            if count > 0 {
                totals.entry(records[at % records.len()].id).or_default()[at / records.len()] +=
                    count;
            }
        }
    }
}

#[derive(Default)]
struct Totals {
    open: Vec<Arc<Sheet>>,
    /// From the sheets that their threads have let go of, by subscription.
    settled: AHashMap<u64, [u64; 2]>,
}

#[derive(Default)]
#[doc(hidden)]
pub struct Ledger(Mutex<Totals>);

impl Ledger {
    fn all_totals(&self) -> MutexGuard<'_, Totals> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self, roster: &Arc<Roster>, state: &Snapshot) -> Arc<Sheet> {
        let counts = (0..2 * roster.records.len()).map(|_| AtomicU32::new(0)).collect();
        let sheet = Arc::new(Sheet { roster: roster.clone(), counts });
        let Totals { open, settled } = &mut *self.all_totals();
        open.retain_mut(|old| Arc::get_mut(old).map(|old| old.add_to(settled)).is_none());
        // This thread's state may be an old one, which lacks the newest subscriptions.
        if settled.len() > 2 * state.subscriptions.len() + 1024 {
            let newest = state.subscriptions.items().map(|entry| entry.id).max().unwrap_or(0);
            settled.retain(|&id, _| id > newest || state.subscriptions.get(id).is_some());
        }
        open.push(sheet.clone());
        sheet
    }

    /// In the order in which they subscribed.
    pub fn read(&self, state: &Snapshot) -> Vec<SubscriptionCounts> {
        let all_totals = self.all_totals();
        let (open, mut totals) = (all_totals.open.clone(), all_totals.settled.clone());
        drop(all_totals);
        open.iter().for_each(|sheet| sheet.add_to(&mut totals));
        let entries = state.in_order().into_iter().map(|entry| {
            let [matched, errors] = totals.get(&entry.id).copied().unwrap_or_default();
            SubscriptionCounts {
                id: SubscriptionId(entry.id),
                name: entry.name().into(),
                matched,
                errors,
            }
        });
        entries.collect()
    }
}

/// One thread's sheets, in the order of the rosters of its last publication.
#[derive(Default)]
#[doc(hidden)]
pub struct Sheets {
    sheets: Vec<Arc<Sheet>>,
    /// No count is higher, so the sheets are handed in before this overflows.
    publications: u32,
}

impl Sheets {
    #[inline]
    pub fn count(&mut self, publication: &Publication, ledger: &Ledger, state: &Snapshot) {
        self.publications += 1;
        if self.publications == u32::MAX {
            *self = Sheets::default();
        }
        let (rosters, subscribers) = publication.listings();
        let is_at_hand = |(sheet, roster): (&Arc<Sheet>, _)| Arc::ptr_eq(&sheet.roster, roster);
        if self.sheets.len() < rosters.len() || !self.sheets.iter().zip(rosters).all(is_at_hand) {
            self.follow(rosters, ledger, state);
        }
        for run in subscribers.chunk_by(|a, b| a.roster == b.roster) {
            let sheet = &*self.sheets[run[0].roster as usize];
            run.iter().for_each(|listed| sheet.add(listed.record as usize));
        }
        for Listed { roster, record } in publication.failed() {
            let sheet = &self.sheets[roster as usize];
            sheet.add(sheet.roster.records.len() + record as usize);
        }
    }

    #[cold]
    fn follow(&mut self, rosters: &[Arc<Roster>], ledger: &Ledger, state: &Snapshot) {
        let mut old = std::mem::take(&mut self.sheets);
        old.retain(|sheet| rosters.iter().any(|roster| Arc::ptr_eq(&sheet.roster, roster)));
        self.sheets.extend(rosters.iter().map(|roster| {
            let known = old.iter().find(|sheet| Arc::ptr_eq(&sheet.roster, roster));
            known.cloned().unwrap_or_else(|| ledger.open(roster, state))
        }));
    }
}
