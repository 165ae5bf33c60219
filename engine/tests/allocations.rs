//! Once a scratch has grown, a message costs no allocation. The counting allocator is global, so
//! this is a test binary of its own.
#![allow(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use trommel_engine::{Config, Dialect, Engine, Message, Mqmd, Scratch, Subscription};
use trommel_message::{Domain, Property, Rfh2};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system allocator does the work. The provided `realloc` and `alloc_zeroed` call
// `alloc`, and so are counted.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations_in(work: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

/// Small sets and large ones are matched in different ways, so both are tried.
fn assert_no_allocation(
    subscription: impl Fn(usize, Subscription) -> Subscription,
    message: impl Fn(usize) -> Message<'static>,
) {
    let messages: Vec<Message<'_>> = (0..200).map(message).collect();
    for size in [1, 5, 100, 2_000] {
        let mut config = Config::new();
        config.set_content_filtering(true);
        let engine = Engine::new(config).unwrap();
        let subscriptions = (0..size).map(|n| subscription(n, Subscription::new(format!("s{n}"))));
        for result in engine.subscribe_all(subscriptions) {
            result.unwrap();
        }

        let mut scratch = Scratch::new();
        let mut pass = || {
            let mut matches = 0;
            for message in &messages {
                let outcome = engine.process(message, &mut scratch);
                assert_eq!(outcome.errors().len(), 0);
                matches += outcome.subscribers().count();
            }
            assert!(matches > 0, "nothing matches {size} subscriptions");
        };
        assert!(allocations_in(&mut pass) > 0, "a new scratch grows, and the counter sees it");
        assert_eq!(allocations_in(&mut pass), 0, "200 messages on {size} subscriptions");
    }
}

fn on_properties(n: usize, subscription: Subscription) -> Subscription {
    let (account, country, amount) = (n % 53, n % 7, n % 90);
    subscription.dialect(Dialect::Sql92).selector(match n % 4 {
        0 => format!("account = 'AC{account}' AND price >= {amount}.5"),
        1 => format!("country IN ('C{country}', 'C9') AND qty BETWEEN {amount} AND {amount} + 9"),
        2 => format!("account = 'AC{account}' AND (vip = TRUE OR qty < {amount})"),
        _ => format!("qty = {amount} AND NOT (country = 'C{country}') AND account <> 'AC1'"),
    })
}

fn each_property(n: usize, mut set: impl FnMut(&str, Property<'_>)) {
    set("account", format!("AC{}", n % 53).as_str().into());
    set("country", format!("C{}", n % 7).as_str().into());
    set("note", "R&D".into());
    set("price", Property::Float((n * 37 % 100) as f64 + 0.25));
    set("qty", Property::Integer((n * 13 % 100) as i64));
    set("vip", n.is_multiple_of(3).into());
}

fn with_properties(n: usize) -> Message<'static> {
    let mut message = Message::new();
    each_property(n, |name, value| _ = message.set_property(name, value).unwrap());
    message
}

fn with_body(domain: Domain, body: String) -> Message<'static> {
    let mut message = Message::new();
    message.set_domain(domain).set_buffer(body.into_bytes());
    message
}

#[test]
fn properties() {
    assert_no_allocation(on_properties, with_properties);
}

#[test]
fn properties_in_an_mqrfh2() {
    assert_no_allocation(on_properties, |n| {
        let (mut header, mut md) = (Rfh2::new(), Mqmd::new());
        each_property(n, |name, value| _ = header.add(name, value).unwrap());
        let buffer = header.prepend(&mut md, b"");
        Message::from_mq(md, buffer)
    });
}

#[test]
fn ranges() {
    let subscription = |n: usize, subscription: Subscription| {
        let (low, high, qty) = (n % 91, n % 91 + 8, n % 83);
        subscription.selector(format!("price BETWEEN {low}.1 AND {high}.9 AND qty > {qty}"))
    };
    assert_no_allocation(subscription, with_properties);
}

#[test]
fn xml() {
    let subscription = |n: usize, subscription: Subscription| {
        let (key, total) = (n % 53, n % 90);
        let test = match n % 3 {
            0 => format!("FOR ANY Body.Order.Lines.Line[] AS L (L.Sku = 'SKU-{key}')"),
            1 => format!("Body.Order.Customer.Id = 'C{key}'"),
            _ => format!("Body.Order.Customer.Id IN ('C{key}', 'C99')"),
        };
        subscription
            .dialect(Dialect::Esql)
            .selector(format!("{test} AND Body.Order.Total > {total}"))
    };
    assert_no_allocation(subscription, |n| {
        let line =
            |at| format!("<Line number='{at}' tax='T1'><Sku>SKU-{}</Sku></Line>", (n + at) % 53);
        let (customer, total) = (n % 53, n * 37 % 100);
        let lines: String = (0..3 + n % 5).map(line).collect();
        let body = format!(
            "<?xml version='1.0' encoding='UTF-8'?><Order id='{n}'><Customer><Id>C{customer}</Id>\
             <Name>Grün &amp; Co</Name></Customer><Lines>{lines}</Lines><Total>{total}</Total></Order>"
        );
        with_body(Domain::Xml, body)
    });
}

#[test]
fn json() {
    let subscription = |n: usize, subscription: Subscription| {
        let (key, status) = (n % 53, 200 + n % 3);
        let test = match n % 2 {
            0 => format!("Root.JSON.Data.request.path LIKE '/api/{key}/%'"),
            _ => format!("Root.JSON.Data.actor.id IN ('u-{key}', 'u-99')"),
        };
        let selector = format!("{test} AND Root.JSON.Data.status = {status}");
        subscription.dialect(Dialect::Esql).selector(selector)
    };
    assert_no_allocation(subscription, |n| {
        let body = serde_json::json!({
            "actor": {"id": format!("u-{}", n % 53), "mfa": true},
            "changes": [{"old": "\"câble\"", "new": null}, {"millis": 1.25}],
            "request": {"path": format!("/api/{}/{n}", n % 47)},
            "status": 200 + n % 3,
        });
        with_body(Domain::Json, body.to_string())
    });
}

#[test]
fn rules_as_people_write_them() {
    let subscription = |n: usize, subscription: Subscription| {
        let (key, lines) = (n % 53, "Body.Order.Line[] AS L");
        subscription.dialect(Dialect::Esql).selector(match n % 9 {
            0 => format!("FOR ANY {lines} (UPPER(L.Sku) LIKE '%SKU%{key}%' AND L.Qty > 2)"),
            1 => {
                format!("FOR ALL {lines} (L.Qty < {key} OR L.Sku IN ('a','b','c','d','e','f','g'))")
            }
            2 => format!("(SELECT COUNT(*) FROM {lines} WHERE L.Qty BETWEEN 1 AND {key}) >= 2"),
            3 => format!("(SELECT SUM(CAST(L.Qty AS INTEGER)) FROM {lines}) > {key}"),
            4 => format!("FOR ANY {lines} (FOR ANY L.Tag[] AS T (T = 'tag-{key}'))"),
            5 => {
                format!("Body.Order.Total > CASE Body.Order.Ccy WHEN 'EUR' THEN {key} ELSE 90 END")
            }
            6 => format!("LOWER(Body.Order.Ccy || Body.Order.Total) = 'eur{key}'"),
            7 => format!("NOT EXISTS(SELECT * FROM {lines} WHERE L.Qty + 1 > {key} - L.Qty)"),
            _ => format!("CAST(Body.Order.Day AS DATE) > DATE '2026-03-01' + INTERVAL '{key}' DAY"),
        })
    };
    assert_no_allocation(subscription, |n| {
        let line = |at: usize| {
            let (key, quantity) = ((n + at) % 53, n * at % 7);
            format!("<Line><Sku>sku-{key}</Sku><Qty>{quantity}</Qty><Tag>tag-{key}</Tag></Line>")
        };
        let (lines, day) = (String::from_iter((0..n % 6).map(line)), 10 + n % 18);
        let rest = format!("<Ccy>EUR</Ccy><Total>{}</Total><Day>2026-03-{day}</Day>", n % 100);
        with_body(Domain::Xml, format!("<Order>{lines}{rest}</Order>"))
    });
}

#[test]
fn topics() {
    let subscription = |n: usize, subscription: Subscription| {
        let (site, unit) = (n % 11, n % 53);
        subscription.topic(match n % 10 {
            1 => format!("stock/+/unit-{unit}/count"),
            2 => format!("stock/site-{site}/#"),
            _ => format!("stock/site-{site}/unit-{unit}/count"),
        })
    };
    assert_no_allocation(subscription, |n| {
        let mut message = Message::new();
        message.set_topic(&format!("stock/site-{}/unit-{}/count", n % 11, n % 53));
        message
    });
}

#[test]
fn puts_of_every_kind_and_a_recycled_message() {
    let config = "
        subscription = [{ id = 's', correl_id = '0a' }]
        priority.filter = [{ name = 'f', priority = 9 }]
        exchange = [{ name = 'x', type = 'fanout' }]
        binding = [{ exchange = 'x', queue = 'BOUND' }]
        router = [{ source = 'IN', routes = [{ selector = 'n = 1', queue = 'priority:' }], otherwise = 'DESK' }]
        replication = [{ source = 'IN', targets = ['A'] }]";
    let engine = Engine::new(Config::from_toml(config).unwrap()).unwrap();
    let (mut scratch, mut spare, mut buffer) = (Scratch::new(), Some(Message::new()), [0; 4]);
    let mut pass = || {
        buffer[0] += 1;
        let mut message = spare.take().unwrap();
        message.set_queue("IN").set_exchange("x").set_buffer(&buffer);
        let puts = engine.process(&message, &mut scratch).puts(&message);
        assert_eq!(puts.filter(|put| put.to_mq().unwrap().1[..] == buffer).count(), 3);
        spare = Some(message.recycle());
    };
    assert!(allocations_in(&mut pass) > 0);
    assert_eq!(allocations_in(&mut pass), 0);
}
