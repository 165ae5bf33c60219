//! A case that expects a selector's answer, from the plain evaluator and from the index.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use trommel_definitions::internal::{Findings, Place};
use trommel_engine::Warning;
use trommel_engine::models::{self, Model};
use trommel_message::Message;
use trommel_message::internal::{JsonRecord, Quoted};
use trommel_selector::{
    CompileError, Dialect, MatchError, Matches, Scratch, Selector, SelectorSet, Settings, Truth,
};

use super::{Context, check_other_keys, label};
use crate::options::Setup;
use crate::selector::{compile_with_lists, result_name, warnings};

const RESULTS: [&str; 7] =
    ["true", "false", "unknown", "no-match", "syntax-error", "content-error", "eval-error"];

/// Of a selector that cannot share an index.
const COPIES: usize = 16;

#[derive(Deserialize)]
struct WrittenCase {
    name: Option<String>,
    dialect: Option<Dialect>,
    selector: String,
    message: Option<serde_json::Value>,
    expect: serde_json::Value,
    models: Option<serde_json::Value>,
    now: Option<String>,
    /// Notes such as `source`.
    #[serde(flatten)]
    other: BTreeMap<String, IgnoredAny>,
}

pub struct SelectorCase {
    line: usize,
    name: String,
    /// The line and the name.
    label: String,
    pub selector: Result<Selector, CompileError>,
    message: Message<'static>,
    expect: &'static str,
    /// If it has models or a time of its own.
    settings: Option<Settings>,
}

impl SelectorCase {
    /// The files of its models are relative to `folder`.
    pub fn read(
        record: &JsonRecord,
        context: &Context<'_>,
        folder: &Path,
    ) -> Result<SelectorCase, String> {
        let written: WrittenCase = record.parse().map_err(|error| error.to_string())?;
        let (label, setup) = (label(record, written.name.as_deref()), context.setup);
        check_other_keys(&written.other, &["dialect", "message", "models", "now"])
            .map_err(|cause| format!("{label}: {cause}"))?;
        let expect =
            written.expect.as_str().map_or_else(|| written.expect.to_string(), str::to_owned);
        let Some(expect) = RESULTS.into_iter().find(|result| result.eq_ignore_ascii_case(&expect))
        else {
            return Err(format!("{label}: `expect` must be one of {}", RESULTS.join(", ")));
        };
        let (message, clock) = (context.message(written.message, written.now.as_deref()))
            .map_err(|cause| format!("{label}: {cause}"))?;
        let options = match written.dialect {
            Some(dialect) => setup.compile.clone().dialect(dialect),
            None => setup.compile.clone(),
        };
        let settings = written.models.map(|models| with_models(&setup.settings, models, folder));
        let mut settings = settings.transpose().map_err(|cause| format!("{label}: {cause}"))?;
        if let Some(clock) = clock {
            settings.get_or_insert_with(|| setup.settings.clone()).clock = clock;
        }
        Ok(SelectorCase {
            settings,
            line: record.line,
            name: written.name.unwrap_or_else(|| written.selector.clone()),
            label,
            selector: compile_with_lists(&written.selector, &options, &setup.settings),
            message,
            expect,
        })
    }

    pub fn warnings(&self, file: &Place) -> Vec<Warning> {
        let Ok(selector) = &self.selector else { return Vec::new() };
        let found = warnings(selector, self.settings.as_ref(), None);
        let owner = format!("case {}", Quoted(&self.name));
        Findings::about(found, selector, &owner, &file.on_line(self.line))
    }

    /// `index` holds this case's selector under `number`, among others.
    pub fn run(
        &self,
        index: &SelectorSet,
        number: u64,
        setup: &Setup,
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        let SelectorCase { label, message, expect, .. } = self;
        let selector = match &self.selector {
            Ok(selector) => selector,
            Err(_) if *expect == "syntax-error" => return Ok(()),
            Err(error) => {
                return Err(format!("{label}: expected {expect}, got syntax-error: {error}"));
            }
        };
        let settings = self.settings.as_ref().unwrap_or(&setup.settings);
        let result = selector.evaluate_with(message, settings, scratch);
        let got = result_name(&result);
        if got != *expect
            && !(*expect == "no-match" && result.as_ref().is_ok_and(|truth| *truth != Truth::True))
        {
            let cause = result
                .err()
                .map_or(String::new(), |error| format!(": {}: {}", error.reason(), error.text()));
            return Err(format!("{label}: expected {expect}, got {got}{cause}"));
        }
        let [alone, own] = [(); 2].map(|()| SelectorSet::with_settings(settings.clone()));
        alone.add(selector.clone(), number);
        // The shared index lacks this case's models.
        own.add_all(self.settings.iter().flat_map(|_| vec![(selector.clone(), number); COPIES]));
        for set in [&alone, if own.is_empty() { index } else { &own }] {
            let matches = set.matches(message, scratch);
            // The other cases' selectors may use up the work that one message is allowed.
            let is_crowded_out = set.len() > 1 && matches.error().is_some();
            let found = found_by_index(matches, number);
            if found != due_from_index(&result) && !is_crowded_out {
                return Err(format!(
                    "{label}: the evaluator gives {got}, but the index gives {found}"
                ));
            }
        }
        Ok(())
    }
}

fn with_models(
    settings: &Settings,
    written: serde_json::Value,
    folder: &Path,
) -> Result<Settings, String> {
    let written: Vec<Model> = serde_json::from_value(written)
        .map_err(|cause| format!("`models`: {}", JsonRecord::error_text(&cause)))?;
    let written: Vec<_> = written.into_iter().map(|model| model.relative_to(folder)).collect();
    let mut settings = settings.clone();
    settings.read.models = models::compile(&written).map_err(|cause| cause.to_string())?;
    Ok(settings)
}

fn due_from_index(result: &Result<Truth, MatchError>) -> &'static str {
    match result {
        Ok(Truth::True) => "true",
        Err(error) if error.is_content_error() || error.is_undecided() => result_name(result),
        _ => "no-match",
    }
}

fn found_by_index(matches: &Matches, number: u64) -> &'static str {
    let failure = matches.failed().iter().find(|(failed, _)| failed.user_data() == number);
    match matches.error().or(failure.map(|(_, error)| error)) {
        Some(error) => result_name(&Err(error.clone())),
        None if matches.matched().iter().any(|found| found.user_data() == number) => "true",
        None => "no-match",
    }
}
