//! JSON bodies, with serde_json as the oracle.

use proptest::prelude::*;
use serde_json::Value;
use trommel_message::Domain;
use trommel_message::internal::{FieldType, Node, Scalar};

use crate::support::*;

/// The tree as serde_json would hold it. `None` if a number is too large for that.
fn value_of(node: Node<'_>) -> Option<Value> {
    let text = |bytes: &[u8]| str::from_utf8(bytes).unwrap().to_owned();
    Some(match (node.field_type(), node.value()) {
        (FieldType::Array, _) => {
            assert!(node.children().all(|member| member.is_named(b"Item")));
            Value::Array(node.children().map(value_of).collect::<Option<_>>()?)
        }
        (FieldType::Name, _) => {
            let members =
                node.children().map(|member| Some((text(member.name()), value_of(member)?)));
            Value::Object(members.collect::<Option<_>>()?)
        }
        (_, Scalar::Text(bytes)) => text(bytes).into(),
        (_, Scalar::Number(digits)) => serde_json::from_slice(digits).ok()?,
        (_, Scalar::Boolean(value)) => value.into(),
        _ => Value::Null,
    })
}

fn assert_agrees(text: &[u8]) {
    let expected = serde_json::from_slice(text)
        .ok()
        .filter(|value: &Value| value.is_object() || value.is_array());
    let found = with_view(&body(Domain::Json, text), |view| value_of(view.body()?.child(b"Data")?));
    assert_eq!(found, expected, "{}", text.escape_ascii());
}

pub fn document() -> impl Strategy<Value = String> {
    const STRING: &str =
        r#""([a-c ö€😀\x7F]|\\["\\/bfnrt]|\\u00[01eE][0-9a-f]|\\uD83D\\uDE00){0,12}""#;
    const SPACE: &str = "[ \t\r\n]{0,1}";
    let scalar = prop_oneof![
        STRING,
        r"-?(0|[1-9][0-9]{0,22})(\.[0-9]{1,3})?([eE][+-]?[0-9]{1,2})?",
        "true|false|null"
    ];
    let container = |member: BoxedStrategy<String>| {
        (prop::collection::vec((STRING, SPACE, member), 0..4), any::<bool>()).prop_map(
            |(members, is_array)| {
                let members = members.iter().map(|(key, space, value)| match is_array {
                    true => format!("{space}{value}{space}"),
                    false => format!("{space}{key}{space}:{space}{value}"),
                });
                let members = members.collect::<Vec<_>>().join(",");
                if is_array { format!("[{members}]") } else { format!("{{{members}}}") }
            },
        )
    };
    container(scalar.prop_recursive(3, 16, 4, container).boxed())
}

pub const TOKENS: &[&str] = &[
    "{", "}", "[", "]", ",", ":", "\"", "\\", "\\uD800", "0", "-", ".", "e", " ", "\n", "\0",
    "\u{C}",
];

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn serde_json_accepts_the_same_and_finds_the_same(text in document(), damages in prop::collection::vec(edits(TOKENS), 8)) {
        prop_assert!(read(&body(Domain::Json, &text)).is_ok());
        assert_agrees(text.as_bytes());
        for edits in damages {
            assert_agrees(&edited(text.as_bytes(), &edits));
        }
    }
}

#[test]
fn numbers_keep_their_digits_and_repeated_keys_all_stay() {
    let text = r#"{"n":0.10000000000000000000001,"n":1e999,"g":[[true],null],"e":{}}"#;
    let tree = "Data(n=0.10000000000000000000001 n=1e999 g(Item(Item=Boolean(true)) Item) e)";
    assert_eq!(read(&body(Domain::Json, text)).unwrap(), tree);
}

#[test]
fn an_error_names_cause_and_place() {
    for (text, cause) in [
        ("5", "line 1, column 1: it does not start with"),
        ("{\n \"a\": 1,}", "line 2, column 9: expected a key"),
        ("[1", "it ends too early"),
        ("[] []", "something follows"),
        ("<a/>", "looks like XML"),
    ] {
        let error = read(&body(Domain::Json, text)).unwrap_err();
        assert!(error.text().contains(cause), "{error}");
    }
}
