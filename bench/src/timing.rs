//! Timing on a noisy machine: sides take short turns, and each slice of the messages keeps its best.

use std::hint::black_box;
use std::ops::Range;

#[derive(Clone, Copy)]
pub enum Clock {
    Thread,
    Process,
    Wall,
}

impl Clock {
    pub fn seconds(self) -> f64 {
        let id = match self {
            Clock::Thread => libc::CLOCK_THREAD_CPUTIME_ID,
            Clock::Process => libc::CLOCK_PROCESS_CPUTIME_ID,
            Clock::Wall => libc::CLOCK_MONOTONIC,
        };
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable.
        let status = unsafe { libc::clock_gettime(id, &mut time) };
        assert_eq!(status, 0, "the clock cannot be read");
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    }

    pub fn time<T>(self, work: impl FnOnce() -> T) -> (T, f64) {
        let start = self.seconds();
        let result = work();
        (result, self.seconds() - start)
    }
}

type Handler<'a> = Box<dyn FnMut(usize, &mut Vec<u64>) + 'a>;

/// Something to time on messages `0..count`.
pub struct Side<'a> {
    pub count: usize,
    handle: Handler<'a>,
}

impl<'a> Side<'a> {
    /// `handle` takes a message's number, and adds the numbers of the subscriptions it matches.
    pub fn new(count: usize, handle: impl FnMut(usize, &mut Vec<u64>) + 'a) -> Side<'a> {
        Side { count, handle: Box::new(handle) }
    }

    pub fn sorted_matches(&mut self, message: usize) -> Vec<u64> {
        let mut found = Vec::new();
        (self.handle)(message, &mut found);
        found.sort_unstable();
        found
    }

    fn run(&mut self, messages: Range<usize>, found: &mut Vec<u64>) {
        for message in messages {
            found.clear();
            (self.handle)(message, found);
            black_box(&found);
        }
    }
}

/// Messages a second.
#[derive(Clone, Copy)]
pub struct Rate {
    /// From the best time of each slice, which suits work that is the same every time.
    pub best: f64,
    pub mean: f64,
}

const SLICE_SECONDS: f64 = 0.005;
/// Long enough that refilling the caches after another side's turn counts for little.
const TURN_SECONDS: f64 = 0.04;

struct Lane<'s, 'a> {
    side: &'s mut Side<'a>,
    found: Vec<u64>,
    slice_length: usize,
    best: Vec<f64>,
    slices_run: usize,
    messages_run: usize,
    spent: f64,
}

impl<'s, 'a> Lane<'s, 'a> {
    /// Warms the side up, and so learns how long a slice should be.
    fn new(side: &'s mut Side<'a>, clock: Clock) -> Lane<'s, 'a> {
        let (mut found, mut slice_length) = (Vec::new(), 1);
        while clock.time(|| side.run(0..slice_length, &mut found)).1 < SLICE_SECONDS
            && slice_length < side.count
        {
            slice_length = side.count.min(2 * slice_length);
        }
        let best = vec![f64::INFINITY; side.count.div_ceil(slice_length)];
        Lane { side, found, slice_length, best, slices_run: 0, messages_run: 0, spent: 0.0 }
    }

    fn take_turn(&mut self, clock: Clock) {
        let end = self.spent + TURN_SECONDS;
        while self.spent < end {
            let slice = self.slices_run % self.best.len();
            let start = slice * self.slice_length;
            let messages = start..self.side.count.min(start + self.slice_length);
            self.messages_run += messages.len();
            let ((), seconds) = clock.time(|| self.side.run(messages, &mut self.found));
            self.best[slice] = self.best[slice].min(seconds);
            self.slices_run += 1;
            self.spent += seconds;
        }
    }

    /// The share that is done of `seconds` or of a whole pass, whichever is less.
    fn progress(&self, seconds: f64) -> f64 {
        (self.spent / seconds).min(self.slices_run as f64 / self.best.len() as f64)
    }
}

/// Runs each side for `seconds` and for at least a whole pass. The side that has come least far
/// goes next, so that all of them see the machine over the same stretch of time.
pub fn race(sides: &mut [Side<'_>], clock: Clock, seconds: f64) -> Vec<Rate> {
    let mut lanes: Vec<Lane<'_, '_>> =
        sides.iter_mut().map(|side| Lane::new(side, clock)).collect();
    while let Some(lane) = lanes
        .iter_mut()
        .filter(|lane| lane.progress(seconds) < 1.0)
        .min_by(|a, b| a.progress(seconds).total_cmp(&b.progress(seconds)))
    {
        lane.take_turn(clock);
    }
    let rate = |lane: &Lane<'_, '_>| Rate {
        best: lane.side.count as f64 / lane.best.iter().sum::<f64>(),
        mean: lane.messages_run as f64 / lane.spent,
    };
    lanes.iter().map(rate).collect()
}
