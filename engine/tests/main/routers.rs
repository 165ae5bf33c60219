//! A route's name and priority, and `on_error`.

use trommel_engine::{Config, Engine, Fate, Message, Scratch};

use crate::support::{engine, queues};

const ROUTER: &str = "[[router]]\nsource = 'IN'\notherwise = 'PAY'\non_error = 'REPAIR'\n\
    routes = [{name = 'large', selector = 'Body.a > 5', queue = 'PAY', priority = 8}]\n";
const FILTER: &str = "[[priority.filter]]\nname = 'f'\nprefix = 'XBT1'\npriority = 3\n";

fn on_input(body: &str) -> Message<'static> {
    Message::from_envelope(&format!(r#"{{"queue":"IN","body":"{body}"}}"#)).unwrap()
}

#[test]
fn a_route_names_its_put_and_its_priority_comes_before_a_filters() {
    let (engine, mut scratch) = (engine(&format!("{ROUTER}{FILTER}")), Scratch::new());
    for (body, name, priority) in [("<a>9</a>", "large", 8), ("<a>1</a>", "IN", 3)] {
        let message = on_input(body);
        let puts = engine.process(&message, &mut scratch).puts(&message);
        assert_eq!(
            Vec::from_iter(puts.map(|it| (it.name(), it.md().priority()))),
            [(name, priority)]
        );
    }
}

#[test]
fn on_error_takes_what_a_selector_fails_on_and_the_outcome_says_why() {
    let audit = "[[replication]]\nsource = 'IN'\ntargets = ['AUDIT']\n\
                 [[replication]]\nsource = 'IN'\ntargets = ['MORE']\nselector = 'Body.a > 1'";
    let engine = engine(&format!("{ROUTER}{FILTER}selector = 'Body.a > 1'\n{audit}"));
    for (body, reason) in [("<a>", 2554), ("<a>1,5</a>", 2551)] {
        let (message, mut scratch) = (on_input(body), Scratch::new());
        let outcome = engine.process(&message, &mut scratch);
        assert_eq!(
            Vec::from_iter(outcome.puts(&message).map(|it| it.queue())),
            ["REPAIR", "AUDIT"]
        );
        let errors =
            outcome.errors().map(|it| (it.part().name(), it.reason().code(), it.is_fatal()));
        assert_eq!(
            Vec::from_iter(errors),
            [("routing", reason, false), ("replication", reason, false)]
        );
        assert_eq!(outcome.fate(), Fate::Delivered);
        assert!(engine.explain(&message).to_string().contains("on_error to `REPAIR`: yes"));
    }
    assert_eq!(queues(&engine, r#"{"queue":"IN","body":"<a>0</a>"}"#), "PAY AUDIT");
}

#[test]
fn a_bad_priority_name_or_error_queue_is_refused() {
    for (from, to, cause) in [
        ("priority = 8", "priority = 10", "not 0 to 9"),
        (
            "}]",
            "}, {name = 'large', selector = 'b', queue = 'B'}]",
            "an earlier route has the name",
        ),
        ("'REPAIR'", "''", "`on_error` is empty"),
    ] {
        let error =
            Engine::new(Config::from_toml(&ROUTER.replace(from, to)).unwrap()).err().unwrap();
        assert!(error.text().contains(cause), "{error}");
    }
}
