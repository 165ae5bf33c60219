//! How much work matching takes. Steps stand for time: each limit here is far below what the
//! wasteful way would need.

use trommel_selector::Settings;

use super::*;

/// All selectors together may take `steps`, and one alone a tenth of that.
fn frugal(steps: u64) -> Settings {
    let mut settings = Settings::default();
    (settings.steps, settings.steps_per_node, settings.message_steps_factor) = (steps / 10, 0, 10);
    settings
}

fn set_of(settings: Settings, texts: impl IntoIterator<Item = String>) -> SelectorSet {
    let (set, options) =
        (SelectorSet::with_settings(settings), CompileOptions::new().max_length(1 << 20));
    set.add_all(
        texts.into_iter().map(|text| (Selector::compile_with(&text, &options).unwrap(), 0)),
    );
    set
}

fn order(lines: impl Iterator<Item = String>) -> Message<'static> {
    let body = format!("<o>{}<max>95</max></o>", String::from_iter(lines));
    let mut message = Message::from_mq(Default::default(), body.into_bytes());
    message.set_property("region", "US").unwrap();
    message
}

#[track_caller]
fn matched(set: &SelectorSet, message: &Message<'_>) -> usize {
    let found = set.matches(message, &mut Scratch::new()).clone();
    assert_eq!((found.error(), found.failed().first()), (None, None));
    found.matched().len()
}

/// How many steps an index takes, its reading ahead included.
fn steps(is_live: impl Fn(u32) -> bool, texts: &[String], message: &Message<'_>) -> u64 {
    use trommel_selector::internal::{Hits, Index, Session};
    let index = Index::build(texts.iter().map(|text| compile(Dialect::Esql, text)).collect());
    let (settings, mut scratch, mut spent) = (Settings::default(), Scratch::new(), 0);
    let session = Session::new(message, &settings, &mut scratch);
    session.on_account(&mut spent, || index.find(&session, is_live, &mut Hits::default()));
    spent
}

#[test]
fn work_behind_a_false_guard_is_not_done() {
    let message = order((0..300).map(|q| format!("<l><q>{q}</q></l>")));
    let join = "Body.o.l[] AS A, Body.o.l[] AS B";
    for guard in ["region = 'EU'", "UPPER(region) = 'EU'", "Body.o.max < 5", "region = Body.o.max"]
    {
        for work in [
            format!("FOR ANY {join} (A.q > B.q * # + 5000)"),
            format!("FOR ANY {join} (A.q + B.q = 5000 + #)"),
            format!("(SELECT COUNT(*) FROM {join} WHERE A.q > B.q) < #"),
            "(SELECT SUM(A.q * 2) FROM Body.o.l[] AS A) < #".to_owned(),
            "FOR ANY Body.o.l[] AS A (LENGTH(REPLICATE(A.q, 9000)) < #)".to_owned(),
        ] {
            let text =
                |k: u32| format!("{guard} AND {}", work.replace('#', &(2 + k % 15).to_string()));
            let texts: Vec<_> = (0..30).map(text).chain(["region = 'US'".into()]).collect();
            assert!(steps(|_| true, &texts, &message) < 10, "{}", texts[0]);
        }
    }
}

#[test]
fn a_removed_selector_costs_no_steps() {
    let message = order((0..300).map(|q| format!("<l><q>{q}</q></l>")));
    let text = |k| format!("(SELECT SUM(A.q * 2) FROM Body.o.l[] AS A) = {k}");
    let texts: Vec<_> = (0..4).map(text).chain((0..200).map(|k| format!("n = {k}"))).collect();
    assert!(steps(|at| at > 2, &texts, &message) > 900);
    assert_eq!(steps(|at| at > 3, &texts, &message), 0);
}

/// The index cannot know that `OR` keeps the evaluator from the sums.
#[test]
fn reading_ahead_fails_no_message() {
    let message = order((0..300).map(|q| format!("<l><q>{q}</q></l>")));
    let text = |k: u32| {
        format!("region = 'US' OR (SELECT SUM(A.q * {}) FROM Body.o.l[] AS A) = {k}", k % 30)
    };
    assert_eq!(matched(&set_of(frugal(20_000), (0..90).map(text)), &message), 90);
}

#[test]
fn work_is_linear_in_the_lines() {
    let line = |at: usize| format!("<l><s>S{at}</s><p>{}</p><x><y>{at}</y></x></l>", at % 100);
    let message = order((0..2000).map(line));
    for form in [
        "FOR ANY Body.o.l[] AS L (L.s = 'S#' AND L.p > 90)",
        "FOR ANY Body.o.l[] AS L (L.p > 90 AND (L.s = 'S#' OR L.s = 'T#'))",
        "FOR ANY Body.o.l[] AS L (L.p > 90 AND FOR ANY L.x[] AS X (X.y = #))",
        "FOR ANY Body.o.l[] AS L, L.x[] AS X (L.s = 'S#' AND L.p > 90 AND X.y >= 0)",
        "FOR ANY Body.o.l[] AS L (L.s = 'S#' AND L.p + 5 > Body.o.max)",
        "FOR ANY Body.o.l[] AS L (L.s = 'S#' AND L.p > Body.o.max - 5 AND L.s LIKE 'S%_%')",
        "NOT FOR ALL Body.o.l[] AS L (L.s <> 'S#' OR L.p <= 90)",
        "EXISTS(SELECT * FROM Body.o.l[] AS L WHERE L.s = 'S#' AND L.p > 90)",
        "(SELECT COUNT(*) FROM Body.o.l[] AS L WHERE L.p > 90 AND L.s = 'S#') = 1",
    ] {
        let set = set_of(frugal(300_000), (0..3000).map(|k| form.replace('#', &k.to_string())));
        assert_eq!(matched(&set, &message), 180, "{form}");
    }
}

#[test]
fn a_total_is_computed_once_for_all_lines_and_all_selectors() {
    let message = order((0..2000).map(|at| format!("<l><p>{}</p></l>", at % 100)));
    let total = "(SELECT MAX(CAST(M.p AS INTEGER)) FROM Body.o.l[] AS M)";
    let text = format!("FOR ALL Body.o.l[] AS L (L.p <= {total})");
    let result = compile(Dialect::Esql, &text).evaluate_with(
        &message,
        &frugal(200_000),
        &mut Scratch::new(),
    );
    assert_eq!(result, Ok(Truth::True));
    let texts = (0..300).map(|k| format!("MOD({total} + {k}, Body.o.max) < {k}"));
    assert_eq!(matched(&set_of(frugal(100_000), texts), &message), 209);
}

#[test]
fn a_long_list_costs_no_more_steps_than_a_short_one() {
    let message = order((0..500).map(|at| format!("<l><i>{}</i></l>", 1_000_000 + at)));
    let lists: [fn(u32) -> String; 4] =
        [|k| format!("'FR{k}'"), |k| format!("'{k}'"), |k| format!("{k}"), |k| format!("{k}.5")];
    for (subject, member) in [("L.i", 0), ("L.i", 2), ("L.i", 3), ("CAST(L.i AS INTEGER)", 1)] {
        let list = Vec::from_iter((0..50_000).map(lists[member])).join(",");
        for (last, matches) in [("'7'", 0), ("'1000499'", 1)] {
            let text = format!("FOR ANY Body.o.l[] AS L ({subject} IN ({list}, {last}))");
            assert_eq!(
                matched(&set_of(frugal(40_000), [text]), &message),
                matches,
                "{subject} {member}"
            );
        }
    }
}

/// One of these paths alone fits the table, and all of them together do not.
#[test]
fn a_table_that_overflows_gives_the_same_answers() {
    let depth = 8;
    let line = |at| format!("{}{at}{}", "<a>".repeat(depth), "</a>".repeat(depth));
    let message = order((0..1500).map(line));
    let path = |k: usize| String::from_iter((1..depth).map(|bit| [".*", ".a"][k >> bit & 1]));
    let text = |k: usize| {
        format!("FOR ANY Body.o.a[] AS A (A{} = {} AND A.a IS NULL)", path(2 * k), 20 * k)
    };
    let set = set_of(Settings::default(), (0..128).map(text));
    let mut scratch = Scratch::new();
    for _ in 0..2 {
        assert_eq!(set.matches(&message, &mut scratch).matched().len(), 75);
    }
}

#[test]
fn among_many_paths_a_message_finds_its_own() {
    let text = |k| match k % 3 {
        0 => format!("Body.o.f{k} = 1"),
        1 => format!("FOR ANY Body.o.l[] AS L (L.f{k} = 1 AND L.*.g = 2)"),
        _ => format!("Body.o.f{k}.*:g[2] = 1"),
    };
    let (set, mut scratch) = (set_of(Settings::default(), (0..20_000).map(text)), Scratch::new());
    for count in [3, 15_000, 6] {
        let field = |k| match k % 3 {
            0 => format!("<f{k}>1</f{k}>"),
            1 => format!("<l><x><g>2</g></x><f{k}>1</f{k}></l>"),
            _ => format!("<f{k}><g>0</g><g>1</g></f{k}>"),
        };
        let found = set.matches(&order((0..count).map(field)), &mut scratch);
        assert_eq!((found.matched().len(), found.error()), (count, None));
    }
}

/// The index gives up on the field before the match, and the dirty value comes after that.
#[test]
fn a_field_that_is_cut_short_leaves_nobody_undecided() {
    let line = |q: &str| format!("<l><q>{q}</q></l>");
    let message = order(["1"; 300].into_iter().chain(["22", "x"]).map(line));
    let text = "FOR ANY Body.o.l[] AS L (ABS(LENGTH(REPLICATE(L.q, 200000)) + L.q) = 400022)";
    let others = (0..5).map(|k| format!("n = {k}"));
    assert_eq!(matched(&set_of(Settings::default(), others.chain([text.into()])), &message), 1);
}
