//! `trommel test`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Deserialize;
use serde::de::IgnoredAny;
use trommel_definitions::internal::{Digest, Findings, Place};
use trommel_engine::Warning;
use trommel_engine::models::{self, Model};
use trommel_message::internal::{
    Escaped, JsonRecord, JsonRecords, Quoted, closest, envelope_from_value, json_error_text,
};
use trommel_message::{FileError, Message};
use trommel_selector::{
    CompileError, Dialect, MatchError, Matches, Scratch, Selector, SelectorSet, Settings, Truth,
};

use crate::configuration::warning_texts;
use crate::console::{Console, Flow, Status};
use crate::files::{self, shown};
use crate::options::{self, Options, SettingsFile, Setup};
use crate::selector::{result_name, warnings};

/// Run selector cases through the plain evaluator and the index
///
/// A case is a JSON line with `name`, `selector`, `message` (an envelope), `expect` and perhaps
/// `dialect` and `models`. `expect` is true, false, unknown, no-match (false or unknown), syntax-error,
/// content-error or eval-error. Prints the cases that fail, and then the counts.
#[derive(Args)]
#[command(after_help = "\
Examples:
  trommel test cases.jsonl
  echo '{\"selector\":\"qty > 3\",\"message\":{},\"expect\":\"unknown\"}' | trommel test -")]
pub struct Test {
    /// Files of cases, folders of them, or - for standard input
    #[arg(value_name = "CASES", required = true)]
    files: Vec<PathBuf>,
    /// The dialect of cases that name none [default: told from each selector's text]
    #[arg(long, ignore_case = true, value_parser = options::dialect())]
    dialect: Option<Dialect>,
    #[command(flatten)]
    config: SettingsFile,
    #[command(flatten)]
    options: Options,
}

const RESULTS: [&str; 7] =
    ["true", "false", "unknown", "no-match", "syntax-error", "content-error", "eval-error"];

/// How many cases share an index. One selector alone would leave most of the index untried.
const CASES_AN_INDEX: usize = 128;
/// Of a selector that cannot share one.
const COPIES: usize = 16;

#[derive(Deserialize)]
struct WrittenCase {
    name: Option<String>,
    dialect: Option<Dialect>,
    selector: String,
    message: Option<serde_json::Value>,
    expect: serde_json::Value,
    models: Option<serde_json::Value>,
    /// Notes such as `source`.
    #[serde(flatten)]
    other: BTreeMap<String, IgnoredAny>,
}

struct Case {
    line: usize,
    name: String,
    /// The line and the name.
    label: String,
    selector: Result<Selector, CompileError>,
    message: Message<'static>,
    expect: &'static str,
    /// If it has models of its own.
    settings: Option<Settings>,
}

impl Test {
    pub fn run(self, console: &Console) -> Flow {
        let (setup, mut scratch) =
            (self.options.setup(self.config.path(), self.dialect, console)?, Scratch::new());
        let (mut passed, mut failed, mut progress) = (0, 0, console.progress("cases"));
        let mut digest = Digest::default();
        for path in files::list_json_lines(&self.files, console) {
            let file = Place { file: Some(shown(&path).into()), line: None };
            let Ok(input) = files::open(&path, console) else { continue };
            let folder = path.parent().unwrap_or(Path::new(""));
            let mut cases =
                JsonRecords::new(input).map(|record| Case::read(record, &setup, folder)).peekable();
            while cases.peek().is_some() {
                let group: Vec<_> = cases.by_ref().take(CASES_AN_INDEX).collect();
                let index = SelectorSet::with_settings(setup.settings.clone());
                index.add_all(group.iter().zip(0..).filter_map(|(case, number)| {
                    Some((case.as_ref().ok()?.selector.as_ref().ok()?.clone(), number))
                }));
                for (case, number) in group.into_iter().zip(0..) {
                    progress.add(1);
                    digest.extend(case.iter().flat_map(|case| case.warnings(&file)));
                    match case.and_then(|case| case.run(&index, number, &setup, &mut scratch)) {
                        Ok(()) => passed += 1,
                        Err(cause) => {
                            failed += 1;
                            console.set_status(Status::Failed);
                            console.print(format_args!("{}: {}", shown(&path), Escaped(&cause)))?;
                        }
                    }
                }
            }
        }
        warning_texts(digest).for_each(|text| console.diagnose(text));
        if passed + failed == 0 {
            console.error(Status::Refused, "there is no case to test");
        }
        console.print(format_args!("{passed} passed, {failed} failed"))
    }
}

impl Case {
    /// The files of its models are relative to `folder`.
    fn read(
        record: Result<JsonRecord, FileError>,
        setup: &Setup,
        folder: &Path,
    ) -> Result<Case, String> {
        let record = record.map_err(|error| error.to_string())?;
        let written: WrittenCase = record.parse().map_err(|error| error.to_string())?;
        let name = written.name.as_ref().map_or(String::new(), |name| format!(" ({name})"));
        let label = format!("line {}{name}", record.line);
        // Other keys are free, but a slip in an optional one would test something else.
        for key in written.other.keys() {
            if let Some(meant) = closest(key, ["dialect", "message", "models"]) {
                return Err(format!("{label}: unknown key `{key}`; did you mean `{meant}`?"));
            }
        }
        let expect =
            written.expect.as_str().map_or_else(|| written.expect.to_string(), str::to_owned);
        let Some(expect) = RESULTS.into_iter().find(|result| result.eq_ignore_ascii_case(&expect))
        else {
            return Err(format!("{label}: `expect` must be one of {}", RESULTS.join(", ")));
        };
        let message = written.message.map_or(Ok(Message::new()), envelope_from_value);
        let message = message.map_err(|cause| format!("{label}: {cause}"))?;
        let options = match written.dialect {
            Some(dialect) => setup.compile.clone().dialect(dialect),
            None => setup.compile.clone(),
        };
        let settings = written.models.map(|models| with_models(&setup.settings, models, folder));
        Ok(Case {
            settings: settings.transpose().map_err(|cause| format!("{label}: {cause}"))?,
            line: record.line,
            name: written.name.unwrap_or_else(|| written.selector.clone()),
            label,
            selector: Selector::compile_with(&written.selector, &options),
            message,
            expect,
        })
    }

    fn warnings(&self, file: &Place) -> Vec<Warning> {
        let Ok(selector) = &self.selector else { return Vec::new() };
        let found = warnings(selector, self.settings.as_ref(), None);
        let owner = format!("case {}", Quoted(&self.name));
        Findings::about(found, selector, &owner, &file.on_line(self.line))
    }

    /// `index` holds this case's selector under `number`, among others.
    fn run(
        &self,
        index: &SelectorSet,
        number: u64,
        setup: &Setup,
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        let Case { label, message, expect, .. } = self;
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
        .map_err(|cause| format!("`models`: {}", json_error_text(&cause)))?;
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
