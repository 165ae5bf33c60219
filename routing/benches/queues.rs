//! The priority queues beside a bare crossbeam channel, and latency behind a backlog.
//!
//! Run it with `cargo bench -p trommel-routing`. Rates are the median of alternating runs.

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, Sender, bounded, unbounded};
use trommel_routing::{PriorityQueues, QueueName, QueueOptions};

const MESSAGES: u64 = 2_000_000;
const CAPACITY: usize = 65_536;
const RUNS: usize = 9;

fn queues<T>(max_messages: usize) -> PriorityQueues<T> {
    let mut options = QueueOptions::default();
    options.max_messages = max_messages;
    PriorityQueues::new(options).expect("the options are valid")
}

fn name(text: &str) -> QueueName {
    text.parse().expect("the name is valid")
}

/// Messages a second from one producer to `workers` threads, each returning its tokens' sum.
fn rate(workers: usize, produce: impl FnOnce(), work: impl Fn() -> u64 + Sync) -> f64 {
    let start = Instant::now();
    let sum: u64 = thread::scope(|scope| {
        let workers: Vec<_> = (0..workers).map(|_| scope.spawn(&work)).collect();
        produce();
        workers.into_iter().map(|worker| worker.join().expect("no worker panics")).sum()
    });
    assert_eq!(sum, (0..MESSAGES).sum::<u64>(), "every message arrives once");
    MESSAGES as f64 / start.elapsed().as_secs_f64()
}

fn channel_rate(workers: usize, (sender, receiver): (Sender<u64>, Receiver<u64>)) -> f64 {
    let produce = move || (0..MESSAGES).for_each(|token| sender.send(token).expect("it is open"));
    rate(workers, produce, || receiver.iter().sum())
}

fn queue_rate(workers: usize, names: &[QueueName]) -> f64 {
    let queues = queues(CAPACITY);
    let produce = || {
        for (token, name) in (0..MESSAGES).zip(names.iter().cycle()) {
            queues.put(name, token, Duration::MAX).expect("they are open");
        }
        queues.close();
    };
    let take = || Some(queues.take(Duration::MAX).ok()?.acknowledge());
    rate(workers, produce, || std::iter::from_fn(take).sum())
}

fn compare(workers: usize) {
    let one = [name("XBTI0000")];
    let three = ["XBT10000", "XBTI0000", "XBT90000"].map(name);
    let contexts: Vec<_> = (0..100).map(|number| name(&format!("XBQIC{number}"))).collect();
    let contenders: [(&str, &dyn Fn() -> f64); 5] = [
        ("bare bounded channel", &|| channel_rate(workers, bounded(CAPACITY))),
        ("bare unbounded channel", &|| channel_rate(workers, unbounded())),
        ("EO, one prefix", &|| queue_rate(workers, &one)),
        ("EO, three prefixes", &|| queue_rate(workers, &three)),
        ("EOIO, 100 contexts", &|| queue_rate(workers, &contexts)),
    ];
    let mut runs: Vec<_> = (0..RUNS).map(|_| contenders.map(|(_, run)| run())).collect();
    let medians: [f64; 5] = std::array::from_fn(|at| {
        runs.sort_by(|a, b| a[at].total_cmp(&b[at]));
        runs[RUNS / 2][at]
    });
    println!("one producer, {workers} worker(s); put, take and acknowledge");
    for ((label, _), rate) in contenders.iter().zip(medians) {
        let (millions, ratio) = (rate / 1e6, rate / medians[0]);
        println!("  {label:<24}{millions:>6.1} million/s  {ratio:.2} of the bounded channel");
    }
}

/// A worker spends 5 µs on each message of a backlog while urgent ones arrive.
fn latency(backlog: usize) {
    const URGENT: usize = 2_000;
    let queues = queues(backlog + URGENT);
    let (low, high) = (name("XBT90000"), name("XBT10000"));
    (0..backlog).for_each(|_| queues.put(&low, None, Duration::ZERO).expect("there is room"));
    let mut waits: Vec<Duration> = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            while waits.len() < URGENT {
                let put_at = queues.take(Duration::MAX).expect("they are open").acknowledge();
                waits.extend(put_at.as_ref().map(Instant::elapsed));
                let start = Instant::now();
                while black_box(start.elapsed()) < Duration::from_micros(5) {}
            }
        });
        for _ in 0..URGENT {
            thread::sleep(Duration::from_micros(100));
            queues.put(&high, Some(Instant::now()), Duration::MAX).expect("they are open");
        }
    });
    waits.sort();
    let (median, slow, left) = (waits[URGENT / 2], waits[URGENT * 99 / 100], queues.len());
    println!("  behind {backlog:>7}: median {median:.1?}, 99% {slow:.1?}; {left} low still wait");
}

fn main() {
    compare(1);
    compare(2);
    println!("high-priority latency from put to take, behind low-priority messages of 5 µs each");
    latency(0);
    latency(1_000_000);
}
