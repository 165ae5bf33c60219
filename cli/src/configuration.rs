//! An engine made from a configuration file, and how its errors and warnings are shown.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use tempfile::TempDir;
use trommel_definitions::internal::Digest;
use trommel_engine::{Config, Engine, Error};

use crate::console::{Console, Flow, Status, Stop};
use crate::files::{self, shown};
use crate::messages::MessageFiles;
use crate::options::{Options, Threads};

/// Reads the file, or standard input for `-`, and lets the options override it. A file that a
/// configuration could include is one by itself.
pub fn load(path: &Path, options: &Options, console: &Console) -> Flow<Result<Config, Error>> {
    let loaded = match files::is_standard_input(path) {
        false if files::has_extension(path, &["mqsc", "ini", "jsonl", "ndjson"]) => {
            // Such a file has no place for the setting.
            let mut config = Config::new();
            config.set_content_filtering(true).include(path).map(drop).map(|()| config)
        }
        false => Config::load(path),
        true => match files::read_text(path, 1 << 30, console)? {
            text if text.trim_start().starts_with('{') => Config::from_json(&text),
            text => Config::from_toml(&text),
        },
    };
    match loaded.and_then(as_for_relay) {
        Ok(config) => options.apply_to(config, console).map(Ok),
        Err(error) => Ok(Err(error)),
    }
}

/// The engine passes over `[relay]`.
#[cfg_attr(not(feature = "relay"), expect(unused_mut))]
fn as_for_relay(mut config: Config) -> Result<Config, Error> {
    #[cfg(feature = "relay")]
    trommel_relay::internal::adapt(&mut config)?;
    Ok(config)
}

#[derive(Args, Default)]
pub struct State {
    /// Add the durable subscriptions of this state file, which is only read
    #[arg(long, value_name = "FILE", requires = "config")]
    state: Option<PathBuf>,
}

/// An engine that changes nothing outside the process.
pub struct DryRun {
    pub engine: Engine,
    /// Holds the copy of the state file until the engine has gone.
    _folder: Option<TempDir>,
}

impl State {
    /// As [`dry_run`](State::dry_run), for these messages on these threads.
    pub fn dry_run_on(
        &self,
        mut loaded: Result<Config, Error>,
        threads: &Threads,
        messages: &MessageFiles,
        console: &Console,
    ) -> Flow<DryRun> {
        if let Ok(config) = &mut loaded {
            config.set_evaluation_threads(threads.count);
        }
        messages.check_model(&loaded, console)?;
        self.dry_run(loaded, console)
    }

    pub fn dry_run(&self, loaded: Result<Config, Error>, console: &Console) -> Flow<DryRun> {
        let mut config = loaded.map_err(|error| refuse(&error, console))?;
        config.set_state_file(None).want_all_warnings();
        let folder = self.state.as_deref().map(|path| {
            use_copy_of(path, &mut config).map_err(|error| {
                console.refuse(format_args!("cannot read {}: {error}", shown(path)))
            })
        });
        let folder = folder.transpose()?;
        let engine = console.while_busy("loading the configuration", || Engine::new(config));
        let engine = engine.map_err(|error| refuse(&error, console))?;
        warning_texts(engine.warnings().into_iter().collect())
            .for_each(|text| console.diagnose(text));
        Ok(DryRun { engine, _folder: folder })
    }
}

/// Opening a state file locks it and writes to it.
fn use_copy_of(path: &Path, config: &mut Config) -> io::Result<TempDir> {
    let folder = TempDir::new()?;
    let copy = folder.path().join(path.file_name().unwrap_or_default());
    io::copy(&mut File::open(path)?, &mut File::create_new(&copy)?)?;
    config.set_state_file(Some(&copy));
    Ok(folder)
}

pub fn refuse(error: &Error, console: &Console) -> Stop {
    console.set_status(Status::Refused);
    console.diagnose(error_text("", error));
    Stop
}

/// `place` is for an error that does not know its own.
pub fn error_text(place: &str, error: &Error) -> String {
    format!("error: {place}{error} [{}]\n{}", error.reason(), drawing(error.carets().as_deref()))
}

pub fn warning_texts(digest: Digest) -> impl Iterator<Item = String> {
    digest.groups.into_iter().map(|alike| {
        let (first, others) =
            (&alike.first, alike.others().map(|others| format!("  = {others}\n")));
        let (code, drawing) = (first.code(), drawing(first.carets()));
        format!("warning: {first} [{code}]\n{drawing}{}", others.unwrap_or_default())
    })
}

/// The carets without their first line, which repeats the text that is printed above them.
fn drawing(carets: Option<&str>) -> &str {
    carets.and_then(|carets| carets.split_once('\n')).map_or("", |(_, drawing)| drawing)
}
