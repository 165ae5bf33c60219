//! A parser of the host's own.

use trommel_models::{Builder, Kind, Model, ParseError, Parser, Value};
use trommel_selector::Settings;

use crate::support::*;

type Build = fn(&mut Builder<'_, '_>) -> Result<(), ParseError>;

fn hosted(build: Build) -> Settings {
    let mut model = Model::new("m", Kind::Host);
    model.parser = Some(Parser::new(move |_, tree| build(tree)));
    settings_of(&[model]).unwrap()
}

#[test]
fn every_value_arrives_with_its_type() {
    let settings = hosted(|tree| {
        tree.open("R")?;
        let text = String::from("made here");
        for value in [
            Value::Null,
            Value::Boolean(true),
            Value::Integer(-3),
            Value::Text(&text),
            Value::Bytes(b"\x01"),
        ] {
            tree.field("v", value)?;
        }
        tree.field("amount", Value::Decimal("1.50"))?;
        tree.field("day", Value::Date("2024-02-29"))?;
        tree.field("wrong", Value::Timestamp("noon"))?;
        tree.field("bad", Value::Bad)?;
        tree.close()
    });
    let expected = "v[1]=NULL v[2]=TRUE v[3]=-3 v[4]='made here' v[5]=X'01' amount=DECIMAL '1.50' \
                    day=DATE '2024-02-29' wrong=bad bad=bad";
    assert_eq!(tree(&settings, &body("x")), expected);
    assert_eq!(
        outcome("Root.MRM.amount > 1 AND EXISTS(Body.R.bad[])", &settings, &body("x")),
        "true"
    );
    assert_eq!(outcome("Body.R.amount > 1", &settings, &body("")), "unknown");
}

#[test]
fn misuse_is_a_content_error_even_if_the_parser_ignores_it() {
    let misuses: [(Build, &str); 5] = [
        (|tree| tree.close().or(Ok(())), "closes a group, but none is open"),
        (|tree| tree.open("a"), "leaves a group open"),
        (
            |tree| tree.field("", Value::Null).or_else(|_| tree.field("a", Value::Null)),
            "gives an empty name",
        ),
        (|tree| (0..).try_for_each(|_| tree.open("a")), "limit `depth`"),
        (|_| Err(ParseError::new(7, "no\nheader")), "at byte 7: no\\nheader"),
    ];
    for (build, cause) in misuses {
        assert_holds(&tree(&hosted(build), &body("x")), cause);
    }
    let mut endless = hosted(|tree| (0..).try_for_each(|_| tree.field("a", Value::Null)));
    endless.read.limits.nodes = 1000;
    assert_holds(&tree(&endless, &body("x")), "limit `nodes`");
    assert_holds(
        &tree(&settings_of(&[Model::new("m", Kind::Host)]).unwrap(), &body("x")),
        "no parser",
    );
}
