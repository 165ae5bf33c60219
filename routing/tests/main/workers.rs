//! Several workers, with failures, filter changes and a shutdown in mid-stream.

use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::thread;
use std::time::Duration;

use proptest::prelude::*;
use trommel_routing::{
    Filter, Message, Prefix, PriorityFilters, PriorityQueues, QualityOfService, Scratch,
};

use crate::support::seeded;

const CONTEXTS: [&str; 4] = ["A1", "A2", "B1", "B2"];

#[derive(Clone, Debug)]
struct Step {
    /// `None` is an EO message.
    context: Option<usize>,
    is_large: bool,
    /// What workers do with it before they finish it: retry if true, else fail.
    mishaps: Vec<bool>,
    is_cancelled: bool,
    /// What is done to which filter before it is sent.
    change: Option<(u8, usize)>,
}

fn step() -> impl Strategy<Value = Step> {
    use prop::{bool::weighted, option};
    let mishaps = prop::collection::vec(any::<bool>(), 0..3);
    let change = option::weighted(0.2, (0..6u8, 0..3usize));
    (option::weighted(0.7, 0..CONTEXTS.len()), weighted(0.5), mishaps, weighted(0.1), change)
        .prop_map(|(context, is_large, mishaps, is_cancelled, change)| Step {
            context,
            is_large,
            mishaps,
            is_cancelled,
            change,
        })
}

fn change_filters(filters: &mut PriorityFilters, (deed, which): (u8, usize)) {
    let (name, prefix) = [("A*", Prefix::XBQ1), ("*", Prefix::XBQ9), ("B1", Prefix::XBQ1)][which];
    let done = match deed {
        _ if filters.get(name).is_none() => {
            filters.add(Filter::new(name).eoio_queue(name).prefix(prefix))
        }
        0 | 1 => filters.activate(name),
        2 | 3 => filters.deactivate(name),
        4 => filters.move_to(name, 1),
        _ => filters.delete(name),
    };
    done.unwrap();
}

struct Run<'a> {
    steps: &'a [Step],
    queues: PriorityQueues<usize>,
    /// In the order they finished.
    finished: Mutex<Vec<usize>>,
    /// For each context and then for large messages, how many workers hold one.
    holders: [AtomicU32; CONTEXTS.len() + 1],
    has_overlapped: AtomicBool,
}

impl Run<'_> {
    fn work(&self) {
        while let Ok(delivery) = self.queues.take(Duration::MAX) {
            let step = &self.steps[*delivery.token()];
            if let Some(serial) = step.context.or(step.is_large.then_some(CONTEXTS.len())) {
                self.has_overlapped.fetch_or(self.holders[serial].fetch_add(1, SeqCst) > 0, SeqCst);
                thread::yield_now();
                self.holders[serial].fetch_sub(1, SeqCst);
            }
            match step.mishaps.get(delivery.attempt() as usize - 1) {
                Some(true) => delivery.retry(),
                Some(false) => delivery.fail(),
                None => {
                    self.finished.lock().unwrap().push(*delivery.token());
                    if step.is_cancelled {
                        delivery.cancel()
                    } else {
                        delivery.acknowledge()
                    };
                }
            }
        }
    }

    /// The operator's part. An order of cancelling is recorded before it lets the context go on.
    fn repair(&self) {
        for queue in self.queues.statuses().iter().filter(|queue| queue.failed > 0) {
            if self.queues.failed(&queue.name).first().is_some_and(|token| token % 5 == 0) {
                let mut finished = self.finished.lock().unwrap();
                finished.extend(self.queues.cancel_failed(&queue.name));
            } else {
                self.queues.retry_failed(&queue.name);
            }
        }
        thread::yield_now();
    }

    fn send_all(&self) {
        let (mut filters, mut scratch) = (PriorityFilters::new(), Scratch::new());
        filters.set_large_message_kb(1).unwrap();
        for (token, step) in self.steps.iter().enumerate() {
            step.change.into_iter().for_each(|change| change_filters(&mut filters, change));
            let mut message = Message::new();
            message.set_buffer(vec![0; if step.is_large { 2000 } else { 0 }]);
            if let Some(context) = step.context {
                message.xi_mut().qos = QualityOfService::ExactlyOnceInOrder;
                message.xi_mut().context = CONTEXTS[context].into();
            }
            let queue = *filters.place(&message, &mut scratch).unwrap().unwrap().queue();
            while self.queues.put(&queue, token, Duration::from_micros(200)).is_err() {
                self.repair();
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn each_message_finishes_once_and_each_context_in_order(
        steps in prop::collection::vec(step(), 1..120),
        workers in 2..6,
        bounds in (1..60usize, 1..6usize),
        stops_early in any::<bool>(),
    ) {
        let mut options = PriorityFilters::new().queue_options();
        (options.max_messages, options.max_contexts) = bounds;
        let (queues, (finished, holders, has_overlapped)) = (PriorityQueues::new(options).unwrap(), Default::default());
        let run = Run { steps: &steps, queues, finished, holders, has_overlapped };
        let left = thread::scope(|scope| {
            (0..workers).for_each(|_| drop(scope.spawn(|| run.work())));
            run.send_all();
            while !stops_early && !run.queues.is_empty() {
                run.repair();
            }
            run.queues.shutdown(Duration::MAX)
        });
        prop_assert!(!run.has_overlapped.into_inner());
        prop_assert!(stops_early || left.messages.is_empty());
        prop_assert_eq!((left.outstanding, run.queues.context_count()), (0, 0));

        let mut ended = run.finished.into_inner().unwrap();
        ended.extend(left.messages.iter().map(|(_, token)| token));
        for context in 0..CONTEXTS.len() {
            prop_assert!(ended.iter().filter(|&&at| steps[at].context == Some(context)).is_sorted());
        }
        ended.sort_unstable();
        prop_assert_eq!(ended, Vec::from_iter(0..steps.len()));
        let counted: u64 = run.queues.statuses().iter().map(|queue| queue.acknowledged + queue.cancelled).sum();
        prop_assert_eq!(counted, steps.len() as u64);
    }
}
