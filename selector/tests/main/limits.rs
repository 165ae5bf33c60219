//! Each limit just below, at and above, on the smallest stack that a host may have.

use trommel_selector::Settings;

use super::*;

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

fn xml(body: String) -> Message<'static> {
    Message::from_mq(Default::default(), body.into_bytes())
}

#[test]
fn length() {
    let text = |bytes: usize| format!("a = '{}'", "x".repeat(bytes - 6));
    let raised = CompileOptions::new().max_length(usize::MAX);
    for (limit, options) in [(10_240, CompileOptions::new()), (1 << 20, raised)] {
        assert!(
            Selector::compile_with(&text(limit - 1), &options).is_ok()
                && Selector::compile_with(&text(limit), &options).is_ok()
        );
        let error = Selector::compile_with(&text(limit + 1), &options).unwrap_err();
        assert!(
            error.reason().code() == 2519 && error.text().contains("selector_bytes"),
            "{error}"
        );
    }
}

#[test]
fn nesting() {
    on_small_stack(|| {
        let sample = message(r#"{"properties":{"a":1,"s":"x"},"body":"<a>1</a>"}"#);
        for (open, core, close, end) in [
            ("(", "a = 1", ")", ""),
            ("NOT ", "a = 1", "", ""),
            ("- ", "a", "", " = 1"),
            ("(a = 0 OR a = 1 AND ", "a = 1", ")", ""),
            ("(a = 0 OR a = 1 AND a = a + s || a * ", "a", ")", " IS NULL"),
            ("UPPER(", "s", ")", " = 'X'"),
            ("CAST(", "a", " AS INT)", " = 1"),
            ("CASE WHEN TRUE THEN ", "a", " END", " = 1"),
            ("Body.a[", "1", "]", " = 1"),
            ("ROW(", "1", ")", " = Body.a"),
        ] {
            let text =
                |depth: usize| format!("{}{core}{}{end}", open.repeat(depth), close.repeat(depth));
            for depth in [99, 100] {
                let selector = Selector::compile(&text(depth))
                    .unwrap_or_else(|error| panic!("{open}: {error}"));
                assert_eq!(
                    word(
                        &selector
                            .explain(&sample, &Settings::default())
                            .result()
                            .map_err(Clone::clone)
                    ),
                    outcome(&selector, &sample)
                );
                assert!(
                    selector.warnings().len()
                        + selector.warnings_for(&sample, &Settings::default()).len()
                        <= 200
                );
            }
            assert!(
                Selector::compile(&text(101)).unwrap_err().text().contains("selector_nesting"),
                "{open}"
            );
        }
        let loops = |depth: usize| {
            format!("{}X = 1{}", "FOR ANY Body.a[] AS X (".repeat(depth), ")".repeat(depth))
        };
        assert_eq!(outcome(&Selector::compile(&loops(100)).unwrap(), &sample), "true");
        assert!(Selector::compile(&loops(101)).is_err());
        let sources = format!("FOR ANY Body.a[] AS X{} (X = 1)", ", Body.a[] AS X".repeat(98));
        assert_eq!(outcome(&Selector::compile(&sources).unwrap(), &sample), "true");
        assert!(
            Selector::compile(&"(".repeat(5000)).is_err()
                && Selector::compile(&format!("a{}", " IS NULL".repeat(1000))).is_err()
        );

        let raised = CompileOptions::new().max_nesting(5000).max_length(1 << 20);
        let deep =
            Selector::compile_with(&format!("{}a = 1", "NOT ".repeat(5000)), &raised).unwrap();
        assert_eq!(outcome(&deep, &sample), "true");
    });
}

#[test]
fn chains_are_flat() {
    on_small_stack(|| {
        let (sample, options) =
            (message(r#"{"properties":{"a":1}}"#), CompileOptions::new().max_length(1 << 20));
        for text in [
            format!("a{} > 0", " + a".repeat(4000)),
            format!("a = 1{}", " AND a <> 2".repeat(4000)),
            format!("a IN (1{})", ", 2".repeat(4000)),
        ] {
            assert_eq!(outcome(&Selector::compile_with(&text, &options).unwrap(), &sample), "true");
        }
    });
}

#[test]
fn steps() {
    on_small_stack(|| {
        // Each member takes three steps: itself, the test, and the alias.
        let (selector, list) = (
            compile(Dialect::Esql, "FOR ALL Body.r.a[] AS X (X IS NOT NULL)"),
            xml(format!("<r>{}</r>", "<a/>".repeat(7))),
        );
        let mut settings = Settings::default();
        settings.steps_per_node = 0;
        for (steps, expected) in [(22, "true"), (21, "true"), (20, "eval-error")] {
            settings.steps = steps;
            assert_eq!(
                word(&selector.evaluate_with(&list, &settings, &mut Scratch::new())),
                expected,
                "{steps}"
            );
        }
        let list = xml(format!("<r><c>EUR</c>{}</r>", "<a/>".repeat(500)));
        let cubic = "FOR ALL Body.r.a[] AS X, Body.r.a[] AS Y, Body.r.a[] AS Z (X = Z)";
        for (currency, is_undecided) in [("EUR", true), ("USD", false)] {
            let error = compile(Dialect::Esql, &format!("{cubic} AND Body.r.c = '{currency}'"))
                .evaluate(&list, &mut Scratch::new())
                .unwrap_err();
            assert!(
                error.text().contains("limit `steps`") && error.is_undecided() == is_undecided,
                "{error}"
            );
        }
    });
}

#[test]
fn steps_of_all_selectors() {
    let mut settings = Settings::default();
    (settings.steps, settings.steps_per_node, settings.message_steps_factor) = (21, 0, 10);
    let list = xml(format!("<r>{}</r>", "<a/>".repeat(7)));
    for (count, is_refused) in [(9, false), (10, false), (11, true)] {
        let set = SelectorSet::with_settings(settings.clone());
        // Were they the same, or their list counted from the front, the index would serve all.
        let text = |number| format!("FOR ALL Body.r[<].a[] AS X (X <> '{number}')");
        set.add_all((0..count).map(|number| (compile(Dialect::Esql, &text(number)), 0)));
        let found = set.matches(&list, &mut Scratch::new()).clone();
        assert_eq!(found.error().map(|error| error.reason().code()), is_refused.then_some(2551));
        assert_eq!(found.matched().len(), if is_refused { 0 } else { count });
    }
}

#[test]
fn value_size() {
    for (bytes, expected) in
        [((1 << 20) - 1, "true"), (1 << 20, "true"), ((1 << 20) + 1, "eval-error")]
    {
        assert_eq!(
            outcome(
                &compile(Dialect::Esql, &format!("LENGTH(SPACE({bytes})) > 0")),
                &Message::new()
            ),
            expected
        );
    }
}

/// Each would run out of steps if it were quadratic.
#[test]
fn large_messages_take_linear_work() {
    let lines = xml(format!("<r>{}<max>2</max></r>", "<l><n>1</n></l>".repeat(30_000)));
    assert_eq!(
        outcome(&compile(Dialect::Esql, "FOR ALL Body.r.l[] AS L (L.n < Body.r.max)"), &lines),
        "true"
    );
    let text = xml(format!("<r>{}</r>", "a".repeat(1 << 20)));
    assert_eq!(
        outcome(
            &compile(Dialect::Esql, &format!("Body.r LIKE '{}%b%'", "%a_".repeat(1000))),
            &text
        ),
        "false"
    );
}
