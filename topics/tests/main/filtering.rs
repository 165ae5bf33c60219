//! The content-filter provider, and selectors that cannot be answered.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use trommel_topics::{Dialect, ErrorPolicy, OpenMode, Provider, Publication, Subscription, Topics};

use crate::support::*;

const FILTER: &str = "Body.Order.Qty > 3";
const ORDER: &str = "<Order><Qty>5</Qty></Order>";

fn failures(publication: &Publication) -> Vec<(&str, i32)> {
    let named = publication.failures().map(|f| (f.subscriber().unwrap().name(), f.reason().code()));
    named.collect()
}

#[test]
fn content_filters_need_a_provider_and_sql92_does_not() {
    let topics = Topics::new();
    topics.subscribe(to("plain", "#").selector("qty IS NULL")).unwrap();
    let refused = topics.subscribe(to("content", "orders").selector(FILTER)).unwrap_err();
    assert!(refused.reason().code() == 2551 && refused.text().contains("[content_filtering]"));

    let provider = Provider::new("only", 1, 1).unwrap();
    topics.attach(&provider).unwrap();
    let id = topics.subscribe(to("content", "orders").selector(FILTER).durable(true)).unwrap();
    assert_eq!(names(&publish(&topics, &with_body("orders", ORDER))), ["plain", "content"]);

    topics.detach(&provider).unwrap();
    let failed = publish(&topics, &with_body("orders", ORDER));
    assert_eq!((failed.reason().code(), names(&failed).len()), (2551, 0));
    assert_eq!(failures(&failed), [("content", 2551)]);
    assert_eq!(reached(&topics, "other"), "plain");
    let resumed = topics.open(Subscription::new("content"), OpenMode::Resume).unwrap();
    assert_eq!((resumed.id(), resumed.warning().code()), (id, 2551));
    topics.unsubscribe(id).unwrap();
    assert_eq!(reached(&topics, "orders"), "plain");
}

#[test]
fn a_bad_selector_has_the_reason_that_mq_gives() {
    let bad = || to("s", "#").selector("qty > > 3");
    let blamed = Topics::new().subscribe(bad()).unwrap_err();
    assert_eq!((blamed.reason().code(), blamed.compile_error().unwrap().line()), (2551, 1));
    assert!(blamed.carets().unwrap().contains('^'));
    assert_eq!(refusal(Topics::new().subscribe(bad().dialect(Dialect::Sql92))), 2459);
    assert_eq!(refusal(filtering().subscribe(bad())), 2459);
    assert_eq!(refusal(Topics::new().subscribe(bad().selector("1 = 2"))), 2504);
    assert_eq!(refusal(Topics::new().subscribe(bad().selector("a".repeat(10_241)))), 2519);
    assert_eq!(refusal(Provider::new("p", 33, 1)), refusal(Provider::new("p", 1, 0)));
}

#[test]
fn a_standby_takes_over_without_a_gap_and_that_is_logged() {
    log_lines();
    let topics = Topics::new();
    let providers = ["first", "second"].map(|name| Provider::new(name, 2, 1).unwrap());
    providers.iter().for_each(|provider| topics.attach(provider).unwrap());
    assert_eq!(refusal(topics.attach(&providers[0])), 2100);
    topics.subscribe(to("s", "#").selector(FILTER)).unwrap();
    let (messages, is_done) = (vec![with_body("t", ORDER); 50], AtomicBool::new(false));
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            for _ in 0..100 {
                assert!(messages.iter().all(|message| names(&publish(&topics, message)) == ["s"]));
            }
            is_done.store(true, Relaxed);
        });
        for round in (0..2000).take_while(|&round| round < 2 || !is_done.load(Relaxed)) {
            topics.detach(&providers[round % 2]).unwrap();
            assert_eq!(topics.providers(), [providers[1 - round % 2].clone()]);
            topics.attach(&providers[round % 2]).unwrap();
        }
        reader.join().unwrap();
    });
    assert!(log_lines().contains("provider `second` takes over from `first`"));
}

fn mixed(policy: ErrorPolicy) -> Topics {
    let topics = topics_with(|options| {
        options.content_filtering = true;
        (options.on_content_error, options.on_eval_error) = (policy, policy);
    });
    topics.subscribe(to("plain", "#")).unwrap();
    topics.subscribe(to("a", "orders").selector(FILTER)).unwrap();
    topics.subscribe_all([
        to("b", "#").selector(FILTER),
        to("c", "orders").selector("Body.Order.Qty < 9"),
    ]);
    topics.subscribe(to("elsewhere", "other").selector(FILTER)).unwrap();
    topics
}

#[test]
fn a_broken_body_fails_the_publication_and_is_logged() {
    log_lines();
    let broken = with_body("orders", "<Order><Qty>secret</Order>");
    let failed = publish(&mixed(ErrorPolicy::Fail), &broken);
    assert_eq!((failed.reason().code(), names(&failed).len()), (2554, 0));
    assert_eq!(failures(&failed), [("a", 2554)]);
    assert_eq!(refusal(failed.settle(&[])), 2554);
    assert!(
        log_lines().contains(failed.failure(0).unwrap().text()) && !log_lines().contains("secret")
    );

    let skipped = publish(&mixed(ErrorPolicy::Skip), &broken);
    assert_eq!((skipped.reason().code(), names(&skipped)), (0, vec!["plain"]));
    assert_eq!(failures(&skipped), [("a", 2554), ("b", 2554), ("c", 2554)]);
}

#[test]
fn every_undecided_filter_is_listed() {
    let comma = with_body("orders", "<Order><Qty>12,5</Qty></Order>");
    for (policy, reason, subscribers) in [(ErrorPolicy::Fail, 2551, 0), (ErrorPolicy::Skip, 0, 1)] {
        let publication = publish(&mixed(policy), &comma);
        assert_eq!((publication.reason().code(), names(&publication).len()), (reason, subscribers));
        assert_eq!(failures(&publication), [("a", 2551), ("b", 2551), ("c", 2551)]);
    }
}

#[test]
fn only_strict_mode_takes_a_miss_for_a_failed_delivery() {
    for (strict, persistence, durable, reason) in
        [(false, 1, true, 0), (true, 1, true, 2502), (true, 0, true, 0), (true, 1, false, 0)]
    {
        let topics =
            topics_with(|options| (options.content_filtering, options.strict) = (true, strict));
        topics.subscribe(to("hit", "#").selector(FILTER).durable(true)).unwrap();
        topics.subscribe(to("sql92", "#").selector("qty = 1").durable(true)).unwrap();
        topics.subscribe(to("miss", "#").selector("Body.Order.Qty > 7").durable(durable)).unwrap();
        let mut message = with_body("t", ORDER);
        message.md_mut().set_persistence(persistence);
        let publication = publish(&topics, &message);
        assert_eq!(
            (publication.reason().code(), names(&publication).len()),
            (reason, usize::from(reason == 0))
        );
    }
}
