//! What is written is read back, and nothing panics.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use trommel_message::Message;
use trommel_message::internal::{Charset, decode_hex};
use trommel_models::Model;
use trommel_selector::{Scratch, Selector};

use crate::records::{self, Item, Leaf};
use crate::support::*;

/// As z/OS stores it.
fn on_the_host(Leaf { item, value, .. }: &Leaf<'_>) -> Vec<u8> {
    let text = |text: &str| Charset::of(37, 0).unwrap().encode(text).unwrap();
    let Item::Number { usage, digits, is_signed, .. } = **item else { return text(value) };
    let (number, is_minus) = (value.replace(['+', '-', '.'], ""), value.starts_with('-'));
    let nibble = if is_minus {
        0xD
    } else if is_signed {
        0xC
    } else {
        0xF
    };
    let mut zoned = text(&number);
    match usage {
        "SIGN LEADING SEPARATE" => text(&format!("{}{number}", &value[..1])),
        "SIGN TRAILING SEPARATE" => text(&format!("{number}{}", &value[..1])),
        "COMP-3" => {
            decode_hex(format!("{number:0>0$}{nibble:X}", digits / 2 * 2 + 1).as_bytes()).unwrap()
        }
        "COMP" | "COMP-5" => {
            let length = [2, 4, 8][usize::from(digits > 4) + usize::from(digits > 9)];
            value.replace('.', "").parse::<i64>().unwrap().to_be_bytes()[8 - length..].to_vec()
        }
        _ => {
            zoned[if usage.is_empty() { digits - 1 } else { 0 }] &= nibble << 4 | 0xF;
            zoned
        }
    }
}

fn own_cases() -> Vec<Value> {
    include_str!("../../../cases/models.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn changed(mut bytes: Vec<u8>, changes: &[(Index, Index, bool)]) -> Vec<u8> {
    for (place, source, inserts) in changes {
        if bytes.is_empty() {
            break;
        }
        let (at, byte) = (place.index(bytes.len()), *source.get(&bytes));
        if *inserts { bytes.insert(at, byte) } else { _ = bytes.remove(at) }
    }
    bytes
}

#[test]
fn a_quote_inside_a_field_does_not_hide_the_separator() {
    let selector = "Body.m.record.field1 = '5\"' AND Body.m.record.field2 = ';'";
    assert_eq!(outcome(selector, &load("delimited", json!({})), &body("5\",\";\"\n")), "true");
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn a_record_is_read_back((items, seed) in records::record()) {
        let (text, leaves) = (records::copybook("R", &items), records::leaves("R", &items, seed));
        let (settings, bytes) = (load("copybook", json!({"text": text})), leaves.iter().flat_map(on_the_host));
        let message = body_in(37, 785, bytes.collect::<Vec<_>>());
        for some in leaves.chunks(20) {
            let selector = some.iter().map(Leaf::test).collect::<Vec<_>>().join(" AND ");
            prop_assert_eq!(outcome(&selector, &settings, &message), "true", "{}{}", text, selector);
        }
    }

    #[test]
    fn delimited_rows_are_read_back(
        rows in prop::collection::vec(prop::collection::vec("[a,;\"\r\n é]{0,4}", 2..5), 1..4),
        line_end in select(vec!["\n", "\r\n", "\r"]),
    ) {
        let written = |value: &String| match value.contains([',', ';', '\r', '\n']) || value.starts_with('"') {
            true => format!("\"{}\"", value.replace('"', "\"\"")),
            false => value.clone(),
        };
        let text: String = rows.iter().map(|row| row.iter().map(written).collect::<Vec<_>>().join(",") + line_end).collect();
        let mut tests = vec![format!("CARDINALITY(Body.m.record[]) = {}", rows.len())];
        for (row, number) in rows.iter().zip(1..) {
            tests.extend(row.iter().zip(1..).map(|(value, at)| format!("Body.m.record[{number}].field{at} || '.' = '{value}.'")));
        }
        prop_assert_eq!(outcome(&tests.join(" AND "), &load("delimited", json!({})), &body(text)), "true");
    }

    #[test]
    fn a_damaged_body_gives_one_answer(case in select(own_cases()), changes in prop::collection::vec(any::<(Index, Index, bool)>(), 1..4)) {
        let models: Option<Vec<Model>> = serde_json::from_value(case["models"].clone()).unwrap();
        let settings = settings_of(&models.unwrap_or_default()).unwrap();
        let (whole, selector) = (Message::from_envelope(&case["message"].to_string()).unwrap(), case["selector"].as_str().unwrap());
        let mut damaged = whole.clone();
        damaged.set_buffer(changed(whole.buffer().to_vec(), &changes));
        // This compares the index with the evaluator.
        outcome(selector, &settings, &damaged);
        let (selector, mut used) = (Selector::compile(selector).unwrap(), Scratch::new());
        for message in [&whole, &damaged, &whole] {
            let fresh = selector.evaluate_with(message, &settings, &mut Scratch::new());
            prop_assert_eq!(selector.evaluate_with(message, &settings, &mut used), fresh);
        }
    }

    #[test]
    fn a_damaged_schema_loads_or_names_its_line(
        case in select(own_cases()).prop_filter("no schema", |case| case["models"][0]["text"].is_string()),
        changes in prop::collection::vec(any::<(Index, Index, bool)>(), 1..4),
    ) {
        let mut model: Model = serde_json::from_value(case["models"][0].clone()).unwrap();
        let text = String::from_utf8_lossy(&changed(model.text.unwrap().into_bytes(), &changes)).into_owned();
        (model.text, model.root) = (Some(text.clone()), None);
        match settings_of(&[model]) {
            Ok(settings) => _ = tree(&settings, &Message::from_envelope(&case["message"].to_string()).unwrap()),
            Err(error) => prop_assert!(error.line().is_some_and(|line| line <= text.lines().count() + 1), "{}", error),
        }
    }
}
