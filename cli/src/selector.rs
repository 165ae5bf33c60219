//! The selector that a command is given, as an argument or in a file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;
use trommel_message::internal::model::BodyModel;
use trommel_selector::{
    CompileError, CompileOptions, Dialect, MatchError, Selector, Settings, Truth, Warning,
};

use crate::console::{Console, Flow, Status, Stop};
use crate::files;
use crate::messages::MessageFiles;
use crate::options::{self, Options, Setup};

#[derive(Args)]
pub struct SelectorArgument {
    /// The filter, in SQL92 or ESQL
    selector: Option<OsString>,
    /// Read the selector from this file instead
    #[arg(long, value_name = "FILE")]
    selector_file: Option<PathBuf>,
    /// The selector's dialect [default: told from its text]
    #[arg(long, ignore_case = true, value_parser = options::dialect())]
    pub dialect: Option<Dialect>,
}

impl SelectorArgument {
    pub fn is_given(&self) -> bool {
        self.selector.is_some() || self.selector_file.is_some()
    }

    /// For a command whose first argument may also be a message file.
    pub fn is_meant(&self) -> bool {
        let is_selector = |text: &OsString| {
            let shown = text.to_string_lossy();
            let is_test = shown.contains([' ', '\n', '=', '<', '>', '(']);
            (is_test || shown.starts_with("Body.") || shown.starts_with("Root."))
                && !Path::new(text).exists()
        };
        self.selector_file.is_some()
            || self.dialect.is_some()
            || self.selector.as_ref().is_some_and(is_selector)
    }

    pub fn text(&self, console: &Console) -> Flow<String> {
        match (&self.selector_file, &self.selector) {
            (Some(path), _) => {
                // More than the longest selector there can be, in UTF-16.
                let text = files::read_text(path, 4 << 20, console)?.replace("\r\n", "\n");
                // A blank selector takes every message, and a failed export leaves such a file.
                if text.trim().is_empty() {
                    let path = files::shown(path);
                    return Err(console.refuse(format_args!(
                        "{path} holds no selector; to take every message, write TRUE"
                    )));
                }
                Ok(text.trim_end_matches('\n').to_owned())
            }
            (None, Some(text)) => text
                .to_str()
                .map(String::from)
                .ok_or_else(|| console.refuse("the selector is not UTF-8")),
            (None, None) => Err(console.refuse("no selector is given; try --help")),
        }
    }

    /// Compiles it, and shows its warnings.
    pub fn prepare(
        &self,
        config: Option<&Path>,
        options: &Options,
        messages: &MessageFiles,
        console: &Console,
    ) -> Flow<(Selector, Settings)> {
        let Setup { compile, settings } = options.setup(config, self.dialect, console)?;
        let (model, text) = (messages.model(&settings, console)?, self.text(console)?);
        let selector = compile_with_lists(&text, &compile, &settings).map_err(|error| {
            console.set_status(Status::Refused);
            console.diagnose(compile_error_text(&error, &text));
            Stop
        })?;
        let found = warnings(&selector, config.map(|_| &settings), model);
        found.iter().for_each(|warning| console.diagnose(warning.render(&text)));
        Ok((selector, settings))
    }

    /// The message files. With the selector given in another way, its place holds the first.
    pub fn files(&self, rest: &[PathBuf], has_config: bool) -> Vec<PathBuf> {
        let first = self.selector.iter().filter(|_| has_config || self.selector_file.is_some());
        first.map(PathBuf::from).chain(rest.iter().cloned()).collect()
    }
}

/// Refuses a selector that names a list which the settings lack.
pub fn compile_with_lists(
    text: &str,
    options: &CompileOptions,
    settings: &Settings,
) -> Result<Selector, CompileError> {
    let selector = Selector::compile_with(text, options)?;
    selector.check_lists(&settings.lists).map(|()| selector)
}

/// Whether an argument starts with a minus sign, and is no option.
pub fn starts_with_sign(argument: &str) -> bool {
    let name = if argument.starts_with("--") { argument.split('=').next() } else { None };
    let is_option = name.unwrap_or(argument).chars().all(|c| c.is_ascii_alphabetic() || c == '-');
    argument.starts_with('-') && !is_option
}

/// Without `settings` from a configuration, it is not known which models there are.
pub fn warnings(
    selector: &Selector,
    settings: Option<&Settings>,
    model: Option<&BodyModel>,
) -> Vec<Warning> {
    match (model, settings) {
        (Some(model), _) => selector.warnings_under(model),
        (None, Some(settings)) => selector.warnings_with(settings),
        (None, None) => selector.warnings(),
    }
}

/// The error with its carets, and its reason code at the end of the first line.
pub fn compile_error_text(error: &CompileError, selector: &str) -> String {
    error.render(selector).replacen('\n', &format!(" [{}]\n", error.reason()), 1)
}

/// A result as `eval` prints it and as a test case expects it.
pub fn result_name(result: &Result<Truth, MatchError>) -> &'static str {
    match result {
        Ok(Truth::True) => "true",
        Ok(Truth::False) => "false",
        Ok(Truth::Unknown) => "unknown",
        Err(error) if error.is_content_error() => "content-error",
        Err(_) => "eval-error",
    }
}
