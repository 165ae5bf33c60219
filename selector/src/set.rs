//! Many selectors, matched at once.

use std::borrow::Borrow;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use arc_swap::ArcSwap;
use trommel_message::Message;
use trommel_message::internal::{Shrink, View};

use crate::index::{Hits, Index};
use crate::pool::Pool;
use crate::segments::{Segment, Segments};
use crate::session::{Session, SessionWork};
use crate::{MatchError, Scratch, Selector, SettingError, Settings, UnknownId};

/// Names a selector in one set. Ids are never 0 and never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct SelectorId(u64);

impl SelectorId {
    /// The id as a number.
    pub fn get(self) -> u64 {
        self.0
    }

    /// The id that [`get`](SelectorId::get) gave this number for.
    pub fn from_raw(number: u64) -> SelectorId {
        SelectorId(number)
    }
}

impl fmt::Display for SelectorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A selector of a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Match {
    id: SelectorId,
    user_data: u64,
}

impl Match {
    /// What [`SelectorSet::add`] returned.
    pub fn id(&self) -> SelectorId {
        self.id
    }

    /// What [`SelectorSet::add`] was given.
    pub fn user_data(&self) -> u64 {
        self.user_data
    }
}

/// What a set says of one message.
#[derive(Clone, Debug, Default)]
pub struct Matches {
    matched: Vec<Match>,
    failed: Vec<(Match, MatchError)>,
    error: Option<MatchError>,
}

impl Matches {
    /// The selectors that are true, in the order they were added.
    pub fn matched(&self) -> &[Match] {
        &self.matched
    }

    /// The selectors that are undecided or that mention a broken part of the message, in the
    /// order they were added. Any of them might have wanted the message.
    pub fn failed(&self) -> &[(Match, MatchError)] {
        &self.failed
    }

    /// Set if the whole message was refused, for its size or for the work it took. The lists
    /// are then empty.
    pub fn error(&self) -> Option<&MatchError> {
        self.error.as_ref()
    }

    fn reset(&mut self, error: Option<MatchError>) {
        self.matched.clear_and_shrink();
        self.failed.clear_and_shrink();
        self.error = error;
    }
}

struct Filed {
    items: Vec<(Match, Selector)>,
    index: Index,
}

impl Segment for Filed {
    type Item = (Match, Selector);

    fn id(item: &Self::Item) -> u64 {
        item.0.id.0
    }

    fn build(items: Vec<Self::Item>) -> Filed {
        Filed {
            index: Index::build(items.iter().map(|(_, selector)| selector.clone()).collect()),
            items,
        }
    }

    fn items(&self) -> &[Self::Item] {
        &self.items
    }
}

/// An indexed set of selectors. It gives exactly the answers of [`Selector::evaluate`], without
/// visiting every selector.
///
/// Any number of threads can match while others add and remove, and matching never waits. A call
/// sees the set as it was when the call began.
///
/// ```
/// use trommel_message::Message;
/// use trommel_selector::{Scratch, SelectorSet};
///
/// let set = SelectorSet::new();
/// let large = set.add("qty > 100".parse()?, 0);
/// set.add("region = 'US'".parse()?, 0);
///
/// let (mut message, mut scratch) = (Message::new(), Scratch::new());
/// message.set_property("qty", 250)?;
/// let matched: Vec<_> = set.matches(&message, &mut scratch).matched().iter().map(|found| found.id()).collect();
/// assert_eq!(matched, [large]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct SelectorSet {
    published: ArcSwap<Segments<Filed>>,
    /// Also makes writers take turns.
    last_id: Mutex<u64>,
    settings: Settings,
}

impl SelectorSet {
    /// An empty set with the default [`Settings`].
    pub fn new() -> SelectorSet {
        SelectorSet::default()
    }

    /// An empty set.
    pub fn with_settings(settings: Settings) -> SelectorSet {
        SelectorSet { settings, ..SelectorSet::default() }
    }

    /// Adds a selector. `user_data` comes back with each match.
    pub fn add(&self, selector: Selector, user_data: u64) -> SelectorId {
        self.add_all([(selector, user_data)])[0]
    }

    /// Adds many selectors as one change, several times faster than one by one.
    pub fn add_all(&self, selectors: impl IntoIterator<Item = (Selector, u64)>) -> Vec<SelectorId> {
        let unnumbered = |(selector, user_data): (Selector, u64)| {
            (Match { id: SelectorId(0), user_data }, selector.compact())
        };
        let mut items: Vec<_> = selectors.into_iter().map(unnumbered).collect();
        self.change(|segments, last_id| {
            for (item, _) in &mut items {
                *last_id += 1;
                item.id = SelectorId(*last_id);
            }
            let ids = items.iter().map(|(item, _)| item.id).collect();
            segments.insert(items);
            ids
        })
    }

    /// Removes a selector. Only calls that had already begun can still report it.
    pub fn remove(&self, id: SelectorId) -> Result<(), UnknownId> {
        self.change(|segments, _| segments.remove(id.0).map(drop).ok_or(UnknownId(id)))
    }

    /// A panic leaves the published snapshot as it was, so a poisoned lock is no concern.
    fn change<T>(&self, change: impl FnOnce(&mut Segments<Filed>, &mut u64) -> T) -> T {
        let mut last_id = self.last_id.lock().unwrap_or_else(PoisonError::into_inner);
        let mut segments = Segments::clone(&self.published.load());
        let result = change(&mut segments, &mut last_id);
        self.published.store(Arc::new(segments));
        result
    }

    /// How many selectors it holds.
    pub fn len(&self) -> usize {
        self.published.load().len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.published.load().is_empty()
    }

    /// Finds the selectors that match. The result lives in `scratch`.
    pub fn matches<'s>(&self, message: &Message<'_>, scratch: &'s mut Scratch) -> &'s Matches {
        self.find(
            &self.published.load(),
            message,
            &mut scratch.work,
            &mut scratch.hits,
            &mut scratch.matches,
        );
        &scratch.matches
    }

    /// Matches messages on the batch's threads. The results are in the order of `messages`.
    pub fn match_batch<'b, 'm, M: Borrow<Message<'m>> + Sync>(
        &self,
        messages: &[M],
        batch: &'b mut Batch,
    ) -> &'b [Matches] {
        if batch.results.len() < messages.len() {
            batch.results.resize_with(messages.len(), Matches::default);
        }
        let (segments, results) =
            (self.published.load_full(), &mut batch.results[..messages.len()]);
        batch.pool.for_each(&mut batch.scratches, results, |scratch, position, matches| {
            self.find(
                &segments,
                messages[position].borrow(),
                &mut scratch.work,
                &mut scratch.hits,
                matches,
            );
        });
        results
    }

    fn find(
        &self,
        segments: &Segments<Filed>,
        message: &Message<'_>,
        work: &mut SessionWork,
        hits: &mut Hits,
        matches: &mut Matches,
    ) {
        if let Err(error) = View::admit(message, &self.settings.read) {
            return matches.reset(Some(error.into()));
        }
        matches.reset(None);
        let session = Session::with_work(message, &self.settings, work);
        for part in segments.parts() {
            let Filed { items, index } = part.segment();
            index.find_among(&session, items, |position| part.is_live(position), hits);
            matches.matched.extend(hits.matches.iter().map(|&position| items[position as usize].0));
            matches.failed.extend(
                hits.failures
                    .drain(..)
                    .map(|(position, error)| (items[position as usize].0, error)),
            );
        }
        if let Some(error) = session.exhausted() {
            matches.reset(Some(error));
        }
    }
}

impl fmt::Debug for SelectorSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SelectorSet").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// The threads, working memory and results of [`SelectorSet::match_batch`].
///
/// Its threads end when it is dropped. In a forked child it works on the caller's thread.
#[derive(Debug)]
pub struct Batch {
    pool: Pool,
    scratches: Vec<Scratch>,
    results: Vec<Matches>,
}

impl Batch {
    /// `threads` is 1 to 32. With 1 it starts none, and the caller's does the work.
    pub fn new(threads: usize) -> Result<Batch, SettingError> {
        Ok(Batch { pool: Pool::new(threads)?, scratches: Vec::new(), results: Vec::new() })
    }
}
