//! A collection that changes without making its readers wait.
//!
//! Items live in immutable segments, each several times the size of the next. A change makes a
//! new snapshot that shares all but the segments it had to rebuild, so an item is rebuilt a
//! logarithmic number of times in its life.
//!
//! No thread tidies up when the changes pause, so the last change must leave it fit to read. A
//! writer therefore merges more than that when it has time to spare, and when it replaces items.

use std::sync::Arc;
use std::time::{Duration, Instant};

/// An immutable index over some items.
pub trait Segment: Sized {
    /// Cloned whenever its segment is rebuilt.
    type Item: Clone;

    /// Unique among the live items.
    fn id(item: &Self::Item) -> u64;

    /// `items` ascend by id, and keep their positions.
    fn build(items: Vec<Self::Item>) -> Self;

    /// What it was built from.
    fn items(&self) -> &[Self::Item];
}

/// A segment, less what has been removed from it.
pub struct Part<S> {
    segment: Arc<S>,
    removed: Option<Arc<[u64]>>,
    live: usize,
}

impl<S> Clone for Part<S> {
    fn clone(&self) -> Part<S> {
        Part { segment: self.segment.clone(), removed: self.removed.clone(), live: self.live }
    }
}

impl<S: Segment> Part<S> {
    fn new(items: Vec<S::Item>) -> Part<S> {
        Part { live: items.len(), removed: None, segment: Arc::new(S::build(items)) }
    }

    /// The segment, removed items included.
    #[inline]
    pub fn segment(&self) -> &S {
        &self.segment
    }

    /// Whether the item at this position has not been removed.
    #[inline]
    pub fn is_live(&self, position: u32) -> bool {
        self.removed
            .as_ref()
            .is_none_or(|removed| removed[position as usize / 64] >> (position % 64) & 1 == 0)
    }

    /// Whether nothing has been removed from it.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.removed.is_none()
    }

    fn removed_count(&self) -> usize {
        self.segment.items().len() - self.live
    }

    fn live_items(&self) -> impl Iterator<Item = &S::Item> {
        self.segment
            .items()
            .iter()
            .zip(0..)
            .filter(|(_, position)| self.is_live(*position))
            .map(|(item, _)| item)
    }

    fn position(&self, id: u64) -> Option<usize> {
        self.segment
            .items()
            .binary_search_by_key(&id, S::id)
            .ok()
            .filter(|&position| self.is_live(position as u32))
    }
}

/// A clone is a snapshot.
pub struct Segments<S> {
    parts: Vec<Part<S>>,
    /// From when on the writer has time to spare again.
    rested_at: Option<Instant>,
}

impl<S> Clone for Segments<S> {
    fn clone(&self) -> Segments<S> {
        Segments { parts: self.parts.clone(), rested_at: self.rested_at }
    }
}

impl<S> Default for Segments<S> {
    fn default() -> Segments<S> {
        Segments { parts: Vec::new(), rested_at: None }
    }
}

/// Every segment costs each message a little, and every merge costs the writer. This is how many
/// times larger a segment must be than all after it, to stay as it is.
const RATIO: usize = 8;

/// Merging beyond that takes at most one part in this many of the writer's time,
const SPARE_TIME: u32 = 5;
/// over any stretch as long as this.
const STRETCH: Duration = Duration::from_millis(250);

/// The ratio of the first segment to the others in a tidy collection, which reads at over 0.8 of
/// the rate of one segment.
const TIDY_RATIO: usize = 256;
/// So many items are soon rebuilt, and are not worth a third segment while items are being replaced.
const FEW: usize = 512;

impl<S: Segment> Segments<S> {
    /// Adds items whose ids are not live.
    pub fn insert(&mut self, items: Vec<S::Item>) {
        let is_sparse = |part: &Part<S>| part.removed_count() * RATIO > part.segment.items().len();
        let first = self.parts.iter().position(is_sparse).unwrap_or(self.parts.len());
        if items.is_empty() || first == 0 {
            return self.rebuild_from(first, items);
        }
        let live_from = |start: usize| {
            items.len() + self.parts.iter().skip(start).map(|part| part.live).sum::<usize>()
        };
        let start = Instant::now();
        let rested_at = self.rested_at.map_or(start, |at| at.max(start));
        let is_replacing = 2 * self.parts[0].removed_count() >= live_from(1);
        let is_untidy = live_from(1) * TIDY_RATIO > self.parts[0].live;
        let tidy_from = if is_untidy && (is_replacing || rested_at == start) {
            0
        } else if is_replacing && live_from(1) <= FEW {
            1
        } else if first >= 2 && (is_replacing || rested_at <= start + STRETCH) {
            // Three segments at most. The last is rebuilt every time, so it is cheapest to keep it
            // to the square root of the one before.
            if live_from(2).saturating_pow(2) > self.parts[1].live { 1 } else { 2 }
        } else {
            return self.rebuild_from(first, items);
        };
        self.rebuild_from(tidy_from, items);
        if !is_replacing {
            self.rested_at = Some(rested_at + start.elapsed() * SPARE_TIME);
        }
    }

    /// Makes one segment of the parts from `first` on, of `added`, and of what is too small to
    /// stand before those.
    fn rebuild_from(&mut self, mut first: usize, added: Vec<S::Item>) {
        let mut count =
            added.len() + self.parts[first..].iter().map(|part| part.live).sum::<usize>();
        while first > 0 && self.parts[first - 1].live < RATIO * count {
            first -= 1;
            count += self.parts[first].live;
        }
        let mut items = Vec::with_capacity(count);
        for part in self.parts.drain(first..) {
            items.extend(part.live_items().cloned());
        }
        items.extend(added);
        if !items.is_sorted_by_key(S::id) {
            items.sort_by_key(S::id);
        }
        if count > 0 {
            self.parts.push(Part::new(items));
        }
    }

    /// Removes a live item and returns it.
    pub fn remove(&mut self, id: u64) -> Option<S::Item> {
        let item = self.remove_untidily(id)?;
        self.insert(Vec::new());
        Some(item)
    }

    /// For many removals at once. The next [`insert`](Segments::insert), even of nothing, drops
    /// what they leave behind.
    pub fn remove_untidily(&mut self, id: u64) -> Option<S::Item> {
        let (index, position) = self.find(id)?;
        let part = &mut self.parts[index];
        let size = part.segment.items().len();
        let removed = part.removed.get_or_insert_with(|| vec![0; size.div_ceil(64)].into());
        Arc::make_mut(removed)[position / 64] |= 1 << (position % 64);
        part.live -= 1;
        Some(part.segment.items()[position].clone())
    }

    fn find(&self, id: u64) -> Option<(usize, usize)> {
        self.parts.iter().enumerate().find_map(|(index, part)| Some((index, part.position(id)?)))
    }

    /// The live item with this id.
    pub fn get(&self, id: u64) -> Option<&S::Item> {
        self.find(id).map(|(index, position)| &self.parts[index].segment.items()[position])
    }

    /// How many items are live.
    pub fn len(&self) -> usize {
        self.parts.iter().map(|part| part.live).sum()
    }

    /// Whether none is.
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// The oldest first. Ids ascend across them, unless one was removed and inserted again.
    #[inline]
    pub fn parts(&self) -> &[Part<S>] {
        &self.parts
    }

    /// The live items, part by part.
    pub fn items(&self) -> impl Iterator<Item = &S::Item> {
        self.parts.iter().flat_map(Part::live_items)
    }
}

#[cfg(test)]
mod tests {
    use super::{Segment, Segments, TIDY_RATIO};

    impl Segment for Vec<u64> {
        type Item = u64;

        fn id(item: &u64) -> u64 {
            *item
        }

        fn build(items: Vec<u64>) -> Vec<u64> {
            items
        }

        fn items(&self) -> &[u64] {
            self
        }
    }

    #[test]
    fn it_is_tidy_wherever_replacements_pause() {
        const COUNT: u64 = 20_000;
        let mut segments = Segments::<Vec<u64>>::default();
        segments.insert((0..COUNT).collect());
        for number in 0..COUNT / 2 {
            segments.remove(number * 7 % COUNT).unwrap();
            segments.insert(vec![COUNT + number]);
            let (first, rest) = segments.parts().split_first().unwrap();
            let others: usize = rest.iter().map(|part| part.live).sum();
            assert!(rest.len() <= 2 && others * TIDY_RATIO <= first.live, "after {number}");
        }
        assert_eq!(segments.len(), COUNT as usize);
    }
}
