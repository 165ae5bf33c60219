//! Models from JSON, and trees as text.

use std::ops::ControlFlow;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use trommel_message::Message;
use trommel_models::{Model, ModelError};
use trommel_selector::{CompileOptions, Dialect, Scratch, Selector, SelectorSet, Settings, Truth};

pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(7);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

pub fn settings_of(models: &[Model]) -> Result<Settings, ModelError> {
    let mut settings = Settings::default();
    settings.read.models = trommel_models::compile(models)?;
    Ok(settings)
}

/// A model named `m`.
pub fn model(kind: &str, mut keys: Value) -> Model {
    (keys["name"], keys["kind"]) = (json!("m"), json!(kind));
    serde_json::from_value(keys).unwrap()
}

pub fn load(kind: &str, keys: Value) -> Settings {
    settings_of(&[model(kind, keys)]).unwrap_or_else(|error| panic!("{error}"))
}

pub fn refusal(kind: &str, keys: Value) -> String {
    settings_of(&[model(kind, keys.clone())]).map(|_| keys).unwrap_err().to_string()
}

pub fn body_in(ccsid: i32, encoding: i32, bytes: impl AsRef<[u8]>) -> Message<'static> {
    let mut message = Message::new();
    let md = message.set_model("m").set_buffer(bytes.as_ref().to_vec()).md_mut();
    md.set_coded_char_set_id(ccsid);
    md.set_encoding(encoding);
    message
}

pub fn body(bytes: impl AsRef<[u8]>) -> Message<'static> {
    body_in(1208, 273, bytes)
}

/// Each path below the root, with its value; or the content error.
pub fn fields(settings: &Settings, message: &Message<'_>) -> Result<Vec<(String, String)>, String> {
    let mut fields = Vec::new();
    let listed = trommel_selector::paths(message, settings, |path, value| {
        if let Some(path) = path.strip_prefix("Body.") {
            let below_root = path.split_once('.').filter(|(root, _)| !root.ends_with(']'));
            let value = if value.starts_with("/*") { "bad" } else { value };
            fields.push((below_root.map_or(path, |(_, below)| below).to_owned(), value.to_owned()));
        }
        ControlFlow::Continue(())
    });
    listed.map(|()| fields).map_err(|error| error.text().replace("model `m`: ", ""))
}

/// As [`fields`], in one line.
pub fn tree(settings: &Settings, message: &Message<'_>) -> String {
    let shown = |fields: Vec<_>| {
        fields.iter().map(|(path, value)| format!("{path}={value}")).collect::<Vec<_>>()
    };
    fields(settings, message)
        .map_or_else(|error| format!("error: {error}"), |fields| shown(fields).join(" "))
}

/// The plain evaluator's word, after checking that an index agrees.
pub fn outcome(selector: &str, settings: &Settings, message: &Message<'_>) -> String {
    let compile =
        || Selector::compile_with(selector, &CompileOptions::new().dialect(Dialect::Esql)).unwrap();
    let (mut scratch, set) = (Scratch::new(), SelectorSet::with_settings(settings.clone()));
    let plain = compile().evaluate_with(message, settings, &mut scratch);
    set.add_all((0..8).map(|_| (compile(), 0)));
    let found = set.matches(message, &mut scratch);
    let fails = plain.as_ref().is_err_and(|error| error.is_content_error() || error.is_undecided());
    let expected = [plain == Ok(Truth::True), fails].map(|does| if does { 8 } else { 0 });
    assert_eq!([found.matched().len(), found.failed().len()], expected, "the index on {selector}");
    match plain {
        Ok(truth) => truth.to_string(),
        Err(error) if error.is_content_error() => format!("content-error: {}", error.text()),
        Err(error) => format!("eval-error: {}", error.text()),
    }
}

#[track_caller]
pub fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}
