//! The priority queues, one step at a time.

use std::time::Duration;

use trommel_routing::{
    Delivery, Prefix, PriorityQueues, QueueName, QueueOptions, QueueState, Reason, TakeError,
};

const NOW: Duration = Duration::ZERO;
const SOON: Duration = Duration::from_millis(5);

fn name(text: &str) -> QueueName {
    text.parse().unwrap()
}

fn holding(adjust: impl Fn(&mut QueueOptions), messages: &[&str]) -> PriorityQueues<usize> {
    let mut options = QueueOptions::default();
    adjust(&mut options);
    let queues = PriorityQueues::new(options).unwrap();
    for (token, queue) in messages.iter().enumerate() {
        queues.put(&name(queue), token, NOW).unwrap();
    }
    queues
}

fn drain(queues: &PriorityQueues<usize>) -> Vec<usize> {
    std::iter::from_fn(|| queues.take(NOW).ok().map(Delivery::acknowledge)).collect()
}

#[test]
fn high_goes_first_and_low_never_starves() {
    let queues = holding(|_| {}, &["XBT9", "XBTI", "XBT1"].repeat(100));
    let levels: String = drain(&queues).iter().map(|token| ['l', 'n', 'h'][token % 3]).collect();
    assert!(levels.starts_with(&"hhhhhhhhhhhhhhhhnnnnl".repeat(6)), "{levels}");
    assert!(levels.contains(&"nnnnl".repeat(10)) && levels.len() == 300, "{levels}");

    let even = holding(
        |options| options.weights = [(Prefix::XBT1, 1)].into(),
        &["XBT9", "XBT1"].repeat(2),
    );
    assert_eq!(drain(&even), [1, 0, 3, 2]);
}

#[test]
fn large_messages_have_their_own_parallelism() {
    for parallel in [1, 2] {
        let queues = holding(|options| options.large_message_parallel = parallel, &["XBTL0000"; 4]);
        let mut held: Vec<_> = std::iter::from_fn(|| queues.take(NOW).ok()).collect();
        assert_eq!(held.len(), parallel as usize);
        held.remove(0).fail();
        assert_eq!(drain(&queues).len(), 4 - parallel as usize);
    }
}

#[test]
fn a_full_queue_refuses_or_waits_and_gives_the_token_back() {
    let queues = holding(|o| (o.max_messages, o.max_contexts) = (2, 1), &["XBQIA"]);
    for (queue, setting) in [("XBQIB", "max_contexts"), ("XBQIA", "max_messages")] {
        for timeout in [NOW, SOON] {
            let refusal = queues.put(&name(queue), 9, timeout).unwrap_err();
            assert!(refusal.to_string().contains(setting));
            assert_eq!((refusal.reason(), refusal.into_token()), (Reason::Q_FULL, 9));
        }
        if queues.len() == 1 {
            queues.put(&name("XBQIA"), 1, NOW).unwrap();
        }
    }
    std::thread::scope(|scope| {
        scope.spawn(|| queues.put(&name("XBQIB"), 2, Duration::MAX).unwrap());
        let tokens = [(); 3].map(|()| queues.take(Duration::MAX).unwrap().acknowledge());
        assert_eq!(tokens, [0, 1, 2]);
    });
    assert_eq!((queues.len(), queues.context_count()), (0, 0));
    assert_eq!(queues.take(SOON).unwrap_err(), TakeError::Timeout);
}

#[test]
fn a_failed_message_blocks_only_its_context_and_is_found_by_name() {
    let queues = holding(|_| {}, &["XBQIA", "XBQIA", "XBQIB", "XBQOA", "XBQIA"]);
    queues.take(NOW).unwrap().fail();
    assert_eq!(drain(&queues), [2, 3]);
    let [blocked] = queues.find_context("A")[..] else { panic!("one queue holds A") };
    assert_eq!((blocked.state, blocked.depth, blocked.failed), (QueueState::Failed, 3, 1));
    assert_eq!(queues.failed(&blocked.name), [0]);

    assert_eq!(queues.retry_failed(&blocked.name), 1);
    queues.take(NOW).unwrap().retry();
    let third = queues.take(NOW).unwrap();
    assert_eq!((*third.token(), third.attempt()), (0, 3));
    assert_eq!(queues.status(&blocked.name).state, QueueState::Running);
    drop(third);
    assert_eq!(queues.cancel_failed(&blocked.name), Some(0));
    assert_eq!(queues.cancel_failed(&blocked.name), None);
    assert_eq!(drain(&queues), [1, 4]);
    let sum = queues.prefix_status(Prefix::XBQI);
    assert_eq!([sum.accepted, sum.acknowledged, sum.cancelled, sum.retried], [4, 3, 1, 2]);
    assert_eq!((sum.state, sum.in_flight, sum.failed), (QueueState::Empty, 0, 0));
}

#[test]
fn a_failed_eo_message_blocks_nothing() {
    let (queues, queue) = (holding(|_| {}, &["XBTI0000", "XBTI0001", "XBTI0000"]), name("XBTI"));
    queues.take(NOW).unwrap().fail();
    let held = queues.take(NOW).unwrap();
    let status = queues.status(&queue);
    assert_eq!([status.depth, status.in_flight, status.failed], [3, 1, 1]);
    assert_eq!(
        (held.cancel(), queues.failed(&queue), queues.retry_failed(&queue)),
        (1, vec![0], 1)
    );
    assert_eq!(drain(&queues), [2, 0]);
}

#[test]
fn a_moved_context_is_stopped_until_its_former_queue_has_drained() {
    let queues = holding(|_| {}, &["XBQ9A", "XBQ9A", "XBQ1A", "XBQ1B", "XBQ9A"]);
    let states = || queues.find_context("A").iter().map(|queue| queue.state).collect::<Vec<_>>();
    assert_eq!(states(), [QueueState::Stopped, QueueState::Ready]);
    assert_eq!([(); 3].map(|()| queues.take(NOW).unwrap().acknowledge()), [3, 0, 1]);
    assert_eq!(states(), [QueueState::Ready, QueueState::Stopped]);
    let names: Vec<_> = queues.statuses().iter().map(|queue| queue.name.to_string()).collect();
    assert_eq!(names, ["XBQ1", "XBQ9", "XBQ1A", "XBQ9A"]);
    assert_eq!(drain(&queues), [2, 4]);
}

#[test]
fn shutdown_hands_back_what_is_left_in_order() {
    let queues = holding(|_| {}, &["XBQ1A", "XBQ1B", "XBT9", "XBQIA", "XBQ1B"]);
    let held = queues.take(NOW).unwrap();
    queues.take(NOW).unwrap().fail();
    let tokens = |timeout| {
        let left = queues.shutdown(timeout);
        (left.messages.iter().map(|(_, token)| *token).collect::<Vec<_>>(), left.outstanding)
    };
    assert_eq!(tokens(SOON), (vec![1, 4, 2], 2));
    assert_eq!(queues.put(&name("XBTI"), 9, NOW).unwrap_err().reason(), Reason::Q_MGR_STOPPING);
    std::thread::scope(|scope| {
        scope.spawn(|| held.retry());
        assert_eq!(tokens(Duration::MAX), (vec![0, 3], 0));
    });
    assert_eq!((queues.take(NOW).unwrap_err(), queues.context_count()), (TakeError::Closed, 0));
}

#[test]
fn closing_wakes_everyone_who_waits() {
    for (most, queue) in [(1, "XBTI"), (9, "XBQIB")] {
        let queues = holding(|o| (o.max_messages, o.max_contexts) = (most, 1), &["XBQIA"]);
        let held = queues.take(NOW).unwrap();
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert!(queues.take(Duration::MAX).is_err()));
                scope.spawn(|| assert!(queues.put(&name(queue), 1, Duration::MAX).is_err()));
            }
            std::thread::sleep(4 * SOON);
            queues.close();
        });
        held.acknowledge();
    }
}

#[test]
fn queue_names_are_checked() {
    for text in ["", "XB", "ABCD1", "XBQI", "XBQIa", "XBTÄ", "XBTI012345678901234567890"] {
        assert!(text.parse::<QueueName>().is_err(), "{text}");
    }
}
