//! Everything that the command writes, and its exit status.
//!
//! Text from messages and files passes through here, so this is where it is escaped.

use std::cell::{Cell, RefCell};
use std::fmt::{Display, Write as _};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use trommel_message::internal::Escaped;

use crate::colour;

/// The exit status. The worst that was met counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Fine = 0,
    /// A message or a test failed.
    Failed = 1,
    /// The call, a selector or the configuration is bad.
    Refused = 2,
}

/// The command ends early. Whatever there is to say has been said.
pub struct Stop;

pub type Flow<T = ()> = Result<T, Stop>;

pub struct Console {
    pending: RefCell<Vec<u8>>,
    output_is_closed: Cell<bool>,
    status: Cell<Status>,
    /// What a message that fails makes the status.
    failure_status: Cell<Status>,
    /// How many more of them are shown.
    failures_left: Cell<u64>,
    /// Whether standard output and standard error take colour.
    colours: [bool; 2],
    spinner: RefCell<Option<ProgressBar>>,
}

impl Console {
    pub fn new() -> Console {
        Console {
            pending: RefCell::default(),
            output_is_closed: Cell::new(false),
            status: Cell::new(Status::Fine),
            failure_status: Cell::new(Status::Failed),
            failures_left: Cell::new(u64::MAX),
            colours: [colour::is_wanted(&io::stdout()), colour::is_wanted(&io::stderr())],
            spinner: RefCell::default(),
        }
    }

    /// Prints a result of one or more lines. Fails once nobody reads them.
    pub fn print(&self, text: impl Display) -> Flow {
        self.write(escaped_lines(text, self.colours[0]).as_bytes())
    }

    /// Prints a result as one line of JSON.
    pub fn print_json(&self, value: &impl Serialize) -> Flow {
        let mut line = serde_json::to_string(value).map_err(|error| self.refuse(error))?;
        if line.bytes().any(|byte| byte >= 0x7F) {
            line = escaped_json(&line);
        }
        line.push('\n');
        self.write(line.as_bytes())
    }

    /// Prints bytes of the program's own, unescaped.
    pub fn write(&self, bytes: &[u8]) -> Flow {
        self.pending.borrow_mut().extend_from_slice(bytes);
        if self.pending.borrow().len() >= 64 << 10 {
            self.flush();
        }
        if self.output_is_closed.get() { Err(Stop) } else { Ok(()) }
    }

    pub fn flush(&self) {
        let mut pending = self.pending.borrow_mut();
        if !pending.is_empty() && !self.output_is_closed.get() {
            let mut out = io::stdout().lock();
            if let Err(error) =
                self.above_spinner(|| out.write_all(&pending).and_then(|()| out.flush()))
            {
                self.output_is_closed.set(true);
                if error.kind() != ErrorKind::BrokenPipe {
                    self.set_status(Status::Refused);
                    self.to_standard_error(format_args!("error: cannot write the output: {error}"));
                }
            }
        }
        pending.clear();
    }

    /// Writes to standard error, in order with the results.
    pub fn diagnose(&self, text: impl Display) {
        self.flush();
        if !self.output_is_closed.get() || self.status.get() == Status::Refused {
            self.to_standard_error(text);
        }
    }

    /// Reports an error that the command outlives.
    pub fn error(&self, status: Status, text: impl Display) {
        self.set_status(status);
        self.diagnose(format_args!("error: {text}"));
    }

    /// Reports a message that cannot be read, or is refused.
    pub fn fail(&self, text: impl Display) {
        self.set_status(self.failure_status.get());
        match self.failures_left.replace(self.failures_left.get().saturating_sub(1)) {
            0 => {}
            1 => self.diagnose("error: more messages fail, and are only counted"),
            _ => self.diagnose(format_args!("error: {text}")),
        }
    }

    /// For a command whose status 1 is an answer.
    pub fn count_failures_as_trouble(&self) {
        self.failure_status.set(Status::Refused);
    }

    /// For a command that sums them up.
    pub fn show_few_failures(&self) {
        self.failures_left.set(6);
    }

    /// Reports a bad call, selector or configuration.
    pub fn refuse(&self, text: impl Display) -> Stop {
        self.error(Status::Refused, text);
        Stop
    }

    pub fn status(&self) -> Status {
        self.status.get()
    }

    pub fn set_status(&self, status: Status) {
        self.status.set(self.status.get().max(status));
    }

    /// Counts `things`, which is shown on a terminal once it takes a while.
    pub fn progress(&self, things: &'static str) -> Progress<'_> {
        let start = io::stderr().is_terminal().then(Instant::now);
        Progress { console: self, things, count: 0, start }
    }

    /// Shows on a terminal that `work`, which prints nothing, is going on.
    pub fn while_busy<T>(&self, text: &'static str, work: impl FnOnce() -> T) -> T {
        let spinner =
            io::stderr().is_terminal().then(|| spinner("{spinner} {msg} ({elapsed})", text, 0));
        let result = work();
        spinner.inspect(ProgressBar::finish_and_clear);
        result
    }

    pub fn finish(self) -> ExitCode {
        self.flush();
        ExitCode::from(self.status.get() as u8)
    }

    fn to_standard_error(&self, text: impl Display) {
        // There is nowhere left to report a failure of this.
        _ = self.above_spinner(|| {
            io::stderr().write_all(escaped_lines(text, self.colours[1]).as_bytes())
        });
    }

    fn above_spinner<T>(&self, write: impl FnOnce() -> T) -> T {
        match &*self.spinner.borrow() {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }
}

pub struct Progress<'c> {
    console: &'c Console,
    things: &'static str,
    count: u64,
    /// `None` off a terminal.
    start: Option<Instant>,
}

impl Progress<'_> {
    pub fn add(&mut self, count: usize) {
        self.count += count as u64;
        if self.start.is_some_and(|start| start.elapsed() > Duration::from_millis(400)) {
            let mut slot = self.console.spinner.borrow_mut();
            let start = || spinner("{spinner} {human_pos} {msg}", self.things, self.count);
            slot.get_or_insert_with(start).set_position(self.count);
        }
    }
}

/// It draws itself from a thread of its own.
fn spinner(template: &str, text: &'static str, count: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let spinner =
        ProgressBar::new_spinner().with_style(style).with_message(text).with_position(count);
    spinner.enable_steady_tick(Duration::from_millis(200));
    spinner
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if let Some(spinner) = self.console.spinner.take() {
            spinner.finish_and_clear();
        }
    }
}

/// Line feeds are the only control characters left, and one ends the text.
fn escaped_lines(text: impl Display, has_colour: bool) -> String {
    let mut escaped = String::new();
    for line in text.to_string().split_terminator('\n') {
        let line = Escaped(line).to_string();
        _ = writeln!(escaped, "{}", if has_colour { colour::painted(&line) } else { line });
    }
    escaped
}

/// JSON itself escapes only the controls below U+0020. The others can stand only in strings.
fn escaped_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match Escaped::escapes(c) {
            true => _ = write!(escaped, "\\u{:04x}", u32::from(c)),
            false => escaped.push(c),
        }
    }
    escaped
}
