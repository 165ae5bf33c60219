//! Errors and warnings as people read them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trommel_definitions::internal::{Findings, Place, error};
use trommel_message::Reason;
use trommel_selector::Selector;

fn place(file: &str, line: usize) -> Place {
    Place { file: Some(file.into()), line: Some(line) }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn an_error_keeps_its_first_place_and_stays_one_short_line(
        file in "(?s).{1,20}", name in "(?s).{1,400}", line in 1..1000_usize,
    ) {
        let cause = error(Reason::OPTIONS_ERROR, "it is wrong").about("filter", &name);
        let cause = place("outer.toml", 1).mark(place(&file, line).mark(cause));
        prop_assert_eq!((cause.file(), cause.line()), (Some(&*file), Some(line)));
        prop_assert!(!cause.to_string().contains(char::is_control));
        prop_assert!(cause.text().len() < 1000 && cause.text().ends_with("`: it is wrong"));
    }
}

#[test]
fn a_selectors_warning_names_its_owner_and_place() {
    let selector = Selector::compile("region = \"EU\" AND qty = 1").unwrap();
    let warnings =
        Findings::lint(&selector, &Default::default(), "filter `f`", &place("a.toml", 7));
    let [warning] = &warnings[..] else { panic!("{warnings:?}") };
    assert!(warning.to_string().starts_with("a.toml, line 7: filter `f`: "), "{warning}");
    assert!(warning.carets().unwrap().contains("^^^^"));
}
