//! Creating, resuming, altering, closing and removing.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, UNIX_EPOCH};

use trommel_selector::Clock;
use trommel_topics::OpenMode::{Alter, Create, CreateOrAlter, CreateOrResume, Resume};
use trommel_topics::{Priority, Scheme, Scope, Scratch, Subscription, Topics};

use crate::support::*;

fn desk() -> Subscription {
    Subscription::new("desk")
}

#[test]
fn a_durable_subscription_outlives_its_handle() {
    let topics = Topics::new();
    assert_eq!(refusal(topics.open(desk(), Resume)), 2428);
    assert_eq!(refusal(topics.open(to("", "a").durable(true), Create)), 2440);
    let made = topics.open(desk().topic("a").durable(true).user_data(1), CreateOrResume).unwrap();
    assert!(made.is_new());
    assert_eq!(refusal(topics.open(desk(), Create)), 2432);
    assert_eq!(refusal(topics.open(desk(), Resume)), 2429);
    topics.close(made.id()).unwrap();
    assert_eq!(reached(&topics, "a"), "desk");

    let again = topics.open(desk().topic("b").selector("(").user_data(2), CreateOrResume).unwrap();
    assert_eq!((again.id(), again.is_new(), again.warning().code()), (made.id(), false, 0));
    assert_eq!(publish(&topics, &on("a")).subscriber(0).unwrap().user_data(), 2);
    topics.unsubscribe(made.id()).unwrap();
    assert_eq!(
        [refusal(topics.unsubscribe(made.id())), refusal(topics.close(made.id()))],
        [2428; 2]
    );

    let fleeting = topics.open(desk(), Create).unwrap().id();
    assert!(fleeting > made.id());
    topics.close(fleeting).unwrap();
    assert_eq!(topics.subscription_count(), 0);
}

#[test]
fn altering_changes_only_what_it_names_and_may() {
    let topics = Topics::new();
    let original = desk()
        .topic("a")
        .selector("n IS NULL")
        .durable(true)
        .destination("OLD")
        .queue_manager("QM");
    let id = topics.subscribe(original.clone()).unwrap();
    topics.subscribe(to("later", "a")).unwrap();
    for (change, reason) in [
        (desk().topic("b"), 2510),
        (desk().scheme(Scheme::Char), 2510),
        (desk().selector("n = 2"), 2524),
        (desk().durable(false), 2509),
        (desk().scope(Scope::Qmgr), 2046),
        (desk().priority(Priority::Fixed(10)), 2050),
    ] {
        assert_eq!(refusal(topics.open(change, Alter)), reason);
    }
    assert_eq!(topics.open(original.destination("NEW"), CreateOrAlter).unwrap().id(), id);
    let info = topics.subscription_named("desk").unwrap();
    assert_eq!((info.id(), info.destination(), info.queue_manager()), (id, "NEW", "QM"));
    assert_eq!(reached(&topics, "a"), "desk later");
}

#[test]
fn a_subscription_expires_by_the_clock() {
    let seconds = Arc::new(AtomicU64::new(1000));
    let shared = seconds.clone();
    let clock = Clock::new(move || UNIX_EPOCH + Duration::from_secs(shared.load(Relaxed)));
    let topics = topics_with(|options| options.settings.clock = clock);
    for name in ["desk", "other"] {
        topics.subscribe(to(name, "a").durable(true).expiry(Duration::from_secs(60))).unwrap();
    }
    seconds.store(1059, Relaxed);
    assert_eq!((reached(&topics, "a"), topics.remove_expired().unwrap()), ("desk other".into(), 0));
    seconds.store(1060, Relaxed);
    assert_eq!(reached(&topics, "a"), "");
    assert_eq!(refusal(topics.open(desk(), Resume)), 2523);
    assert!(topics.open(desk(), CreateOrResume).unwrap().is_new());
    assert_eq!((topics.remove_expired().unwrap(), reached(&topics, "a")), (1, "desk".into()));
}

#[test]
fn in_bulk_each_has_its_own_result() {
    let topics = Topics::new();
    let wanted = [
        to("a", "t"),
        to("a", "t"),
        to("b", ""),
        to("c", "t").destination("Q".repeat(256)),
        to("b", "t"),
    ];
    let reasons =
        topics.subscribe_all(wanted).into_iter().map(|r| r.err().map(|e| e.reason().code()));
    assert!(reasons.eq([None, Some(2432), Some(2085), Some(2522), None]));
    assert!(topics.subscriptions().iter().map(|info| info.name()).eq(["a", "b"]));
}

#[test]
fn readers_see_whole_states_while_writers_change_them() {
    let topics = Topics::new();
    topics.subscribe(to("steady", "t/#")).unwrap();
    std::thread::scope(|scope| {
        for writer in 0..2 {
            let topics = &topics;
            scope.spawn(move || {
                for round in 0..500 {
                    let id = topics.subscribe(to(&format!("{writer}-{round}"), "t/+")).unwrap();
                    topics.unsubscribe(id).unwrap();
                }
            });
        }
        let mut scratch = Scratch::new();
        for _ in 0..5000 {
            let found = names(topics.publish(&on("t/x"), &mut scratch));
            assert!(found[0] == "steady" && found.len() <= 3, "{found:?}");
        }
    });
    assert_eq!(reached(&topics, "t/x"), "steady");
}
