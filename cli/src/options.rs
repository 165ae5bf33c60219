//! The options for compiling selectors and reading messages, which several commands share.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use trommel_engine::Config;
use trommel_message::DefaultDomain;
use trommel_selector::{Clock, CompileOptions, Dialect, Settings};

use crate::configuration::{load, refuse};
use crate::console::{Console, Flow};

#[derive(Clone, Copy, ValueEnum)]
enum Domain {
    Xml,
    Json,
    Auto,
    Blob,
}

/// Each is a key of the configuration, and overrides it.
#[derive(Args)]
#[command(next_help_heading = "Settings", about = None)]
pub struct Options {
    /// Declare a prefix for ESQL paths; may be repeated
    #[arg(long, value_name = "PREFIX=URI", value_parser = namespace)]
    namespace: Vec<(String, String)>,
    /// Let an ESQL name without a prefix match in any namespace
    #[arg(long)]
    any_namespace: bool,
    /// The parser for a body whose message names none [default: xml]
    #[arg(long, value_enum, value_name = "DOMAIN")]
    default_domain: Option<Domain>,
    /// What CCSID 0 means [default: 1208]
    #[arg(long, value_name = "CCSID")]
    default_ccsid: Option<i32>,
    /// The zone of local dates and times, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// The time for CURRENT_DATE and its like: as 2026-03-31T16:30:00+02:00, or put-time for each
    /// message's own [default: the system's]
    #[arg(long, value_name = "TIME", value_parser = clock)]
    now: Option<Clock>,
    /// Change a limit, by the name that its error gives; may be repeated
    #[arg(long, value_name = "NAME=NUMBER", value_parser = limit)]
    limit: Vec<(String, u64)>,
}

#[derive(Args)]
pub struct SettingsFile {
    /// Take the models, lists and message settings of this configuration
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl SettingsFile {
    pub fn path(&self) -> Option<&Path> {
        self.config.as_deref()
    }
}

#[derive(Args)]
pub struct Threads {
    /// Threads for matching: 1 to 32
    #[arg(id = "threads", long, value_name = "N", default_value = "1", value_parser = threads())]
    pub count: usize,
}

/// What the options come to where there is no engine.
#[derive(Clone)]
pub struct Setup {
    pub compile: CompileOptions,
    pub settings: Settings,
}

impl Options {
    pub fn apply_to(&self, mut config: Config, console: &Console) -> Flow<Config> {
        for (prefix, uri) in &self.namespace {
            config.set_namespace(prefix, uri);
        }
        if self.any_namespace {
            config.set_any_namespace(true);
        }
        if let Some(domain) = self.default_domain {
            config.set_default_domain(match domain {
                Domain::Xml => DefaultDomain::Xml,
                Domain::Json => DefaultDomain::Json,
                Domain::Auto => DefaultDomain::Auto,
                Domain::Blob => DefaultDomain::Blob,
            });
        }
        if let Some(ccsid) = self.default_ccsid {
            config.set_default_ccsid(ccsid);
        }
        if let Some(zone) = &self.time_zone {
            config.set_time_zone(zone);
        }
        if let Some(clock) = &self.now {
            config.set_clock(clock.clone());
        }
        for (name, most) in &self.limit {
            config
                .set_limit(name, *most)
                .map_err(|error| console.refuse(format_args!("--limit: {error}")))?;
        }
        Ok(config)
    }

    /// With the models, lists and message settings of `config`, and nothing else of it.
    pub fn settings(&self, config: Option<&Path>, console: &Console) -> Flow<Config> {
        let Some(path) = config else { return self.apply_to(Config::new(), console) };
        load(path, self, console)?
            .map(Config::into_settings)
            .map_err(|error| refuse(&error, console))
    }

    pub fn setup(
        &self,
        config: Option<&Path>,
        dialect: Option<Dialect>,
        console: &Console,
    ) -> Flow<Setup> {
        Setup::of(&self.settings(config, console)?, dialect, console)
    }
}

impl Setup {
    pub fn of(config: &Config, dialect: Option<Dialect>, console: &Console) -> Flow<Setup> {
        let options = config.options().map_err(|error| refuse(&error, console))?;
        Ok(Setup { compile: options.compile.dialect(dialect), settings: options.settings })
    }
}

pub fn dialect() -> impl TypedValueParser<Value = Dialect> {
    PossibleValuesParser::new(["sql92", "esql"])
        .try_map(|name| name.to_lowercase().parse::<Dialect>())
}

pub fn threads() -> impl TypedValueParser<Value = usize> {
    clap::value_parser!(u8).range(1..=32).map(usize::from)
}

pub fn clock(text: &str) -> Result<Clock, &'static str> {
    let time = text.parse::<jiff::Timestamp>().and_then(SystemTime::try_from);
    match time {
        _ if text.eq_ignore_ascii_case("put-time") => Ok(Clock::put_time()),
        Ok(time) => Ok(Clock::fixed(time)),
        Err(_) => Err("write a time with its offset, as in 2026-03-31T16:30:00+02:00, or put-time"),
    }
}

fn namespace(text: &str) -> Result<(String, String), &'static str> {
    let (prefix, uri) = text
        .split_once('=')
        .ok_or("write PREFIX=URI, as in pain=urn:iso:std:iso:20022:tech:xsd:pain.001.001.03")?;
    Ok((prefix.to_owned(), uri.to_owned()))
}

fn limit(text: &str) -> Result<(String, u64), &'static str> {
    let parsed = text
        .split_once('=')
        .and_then(|(name, number)| Some((name.replace('-', "_"), number.parse().ok()?)));
    parsed.ok_or("write NAME=NUMBER, as in depth=500")
}
