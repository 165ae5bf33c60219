//! One copy of each thing in the whole process, so that its address or its id stands for it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use hashbrown::HashTable;

/// So that threads which compile at once seldom meet.
const SHARDS: usize = 16;

/// It keeps nothing alive, and dropping a thing takes no lock.
pub(crate) struct Interner<T> {
    shards: [Mutex<Shard<T>>; SHARDS],
    last_id: AtomicU64,
}

struct Shard<T> {
    things: HashTable<(u64, Weak<T>)>,
    /// At this many entries it forgets the things that are gone.
    sweep_at: usize,
}

/// A hash of an id. No sender can choose one.
#[inline(always)]
pub(crate) fn hash_id(id: u64) -> u64 {
    id.wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl<T> Interner<T> {
    pub const fn new() -> Interner<T> {
        let shards =
            [const { Mutex::new(Shard { things: HashTable::new(), sweep_at: 0 }) }; SHARDS];
        Interner { shards, last_id: AtomicU64::new(0) }
    }

    /// A number that no other thing has had. It is never 0.
    pub fn new_id(&self) -> u64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// The thing with this hash that `is_it`, or else a new one. `make` may intern other things.
    pub fn get(&self, hash: u64, is_it: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> Arc<T> {
        // A panic cannot leave a table half changed.
        let shard = &self.shards[(hash >> 32) as usize % SHARDS];
        let lock = || shard.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = lock().find(hash, &is_it) {
            return known;
        }
        let made = Arc::new(make());
        let mut shard = lock();
        shard.find(hash, &is_it).unwrap_or_else(|| {
            shard.add(hash, &made);
            made
        })
    }
}

impl<T> Shard<T> {
    fn find(&self, hash: u64, is_it: impl Fn(&T) -> bool) -> Option<Arc<T>> {
        let alike = self.things.iter_hash(hash).filter(|entry| entry.0 == hash);
        alike.filter_map(|entry| entry.1.upgrade()).find(|thing| is_it(thing))
    }

    fn add(&mut self, hash: u64, thing: &Arc<T>) {
        if self.things.len() >= self.sweep_at {
            self.things.retain(|entry| entry.1.strong_count() > 0);
            self.sweep_at = 2 * self.things.len() + 16;
            self.things.shrink_to(self.sweep_at, |entry| entry.0);
        }
        self.things.insert_unique(hash, (hash, Arc::downgrade(thing)), |entry| entry.0);
    }
}

#[test]
fn things_with_one_hash_stay_apart_and_those_that_are_gone_are_forgotten() {
    let interner = Interner::new();
    let get = |number: u32| interner.get(7, |known| *known == number, || number);
    let (one, two) = (get(1), get(2));
    (3..1000).for_each(|number| assert_eq!(*get(number), number));
    assert!(Arc::ptr_eq(&one, &get(1)) && Arc::ptr_eq(&two, &get(2)));
    assert!(interner.shards[0].lock().unwrap().things.len() <= 20);
}
