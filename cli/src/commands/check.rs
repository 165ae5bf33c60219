//! `trommel check`

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use clap::Args;
use trommel_engine::{Config, Engine};
use trommel_selector::Warning;

use crate::configuration::{self, error_text, warning_texts};
use crate::console::{Console, Flow, Status};
use crate::files::shown;
use crate::messages::MessageFiles;
use crate::options::Options;
use crate::outcomes::{Host, for_each_group};
use crate::selector::{SelectorArgument, compile_error_text, compile_with_lists, warnings};
use trommel_engine::internal::Census;
use trommel_message::internal::counted;

/// Find the errors and the likely mistakes in a selector or a configuration
///
/// An error gives the exit status 2; warnings alone give 0. A configuration with a relay table is
/// checked as `trommel relay` would on this machine, before it connects.
#[derive(Args)]
#[command(
    override_usage = "trommel check [OPTIONS] <SELECTOR>\n       \
                      trommel check [OPTIONS] --selector-file <FILE>\n       \
                      trommel check [OPTIONS] --config <FILE>",
    after_help = "\
Examples:
  trommel check \"region = 'EU' AND ship-to = 'Bergen'\"
  trommel check --sample payment.xml 'Body.Payment.Amount > 10000'
  trommel check --config trommel.toml
  trommel check --config trommel.toml --sample yesterday.jsonl.gz
  trommel check --config bank.toml --model customer 'Body.CUSTOMER_REC.BALANCE > 1000'"
)]
pub struct Check {
    #[command(flatten)]
    selector: SelectorArgument,
    /// Check this configuration or, beside a selector, take its models, lists and message settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Also warn of paths that these messages lack or repeat. For a configuration: of paths and
    /// lists that all of them lack, and of messages that it refuses. May be repeated
    #[arg(long, value_name = "FILE")]
    sample: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    messages: MessageFiles,
}

impl Check {
    pub fn run(self, console: &Console) -> Flow {
        match &self.config {
            Some(config) if !self.selector.is_given() && self.selector.dialect.is_none() => {
                self.check_configuration(config, console)
            }
            _ => self.check_selector(console),
        }
    }

    fn check_selector(&self, console: &Console) -> Flow {
        let setup = self.options.setup(self.config.as_deref(), self.selector.dialect, console)?;
        let model = self.messages.model(&setup.settings, console)?;
        let text = self.selector.text(console)?;
        let selector = match compile_with_lists(&text, &setup.compile, &setup.settings) {
            Ok(selector) => selector,
            Err(error) => {
                console.set_status(Status::Refused);
                console.print(compile_error_text(&error, &text))?;
                return console.print(summary(format_args!("dialect {}", error.dialect()), 1, 0));
            }
        };
        // Most messages of a file give the same warnings.
        let mut seen = HashSet::new();
        let mut show = |warning: Warning| {
            let rendered = warning.render(&text);
            if seen.insert(rendered.clone()) { console.print(rendered) } else { Ok(()) }
        };
        warnings(&selector, self.config.is_some().then_some(&setup.settings), model)
            .into_iter()
            .try_for_each(&mut show)?;
        if !self.sample.is_empty() {
            self.messages.for_each(&self.sample, console, |entry| {
                let warnings = entry
                    .readable(console)
                    .map(|sample| selector.warnings_for(sample, &setup.settings));
                warnings.into_iter().flatten().try_for_each(&mut show)
            })?;
        }
        console.print(summary(format_args!("dialect {}", selector.dialect()), 0, seen.len()))
    }

    fn check_configuration(&self, path: &Path, console: &Console) -> Flow {
        let loaded = configuration::load(path, &self.options, console)?;
        let sampled = loaded.as_ref().ok().filter(|_| !self.sample.is_empty()).cloned();
        let findings = match loaded {
            Ok(config) => console.while_busy("checking", || Findings::of(config)),
            Err(error) => Findings { errors: vec![error_text("", &error)], ..Findings::default() },
        };
        let Findings { errors, mut warnings } = findings;
        if let Some(config) = sampled.filter(|_| errors.is_empty()) {
            warnings.extend(self.warnings_from_sample(config, console)?);
        }
        if !errors.is_empty() {
            console.set_status(Status::Refused);
        }
        errors.iter().try_for_each(|text| console.print(text))?;
        warning_texts(warnings.iter().cloned().collect())
            .try_for_each(|text| console.print(text))?;
        console.print(summary(shown(path), errors.len(), warnings.len()))
    }

    fn warnings_from_sample(
        &self,
        mut config: Config,
        console: &Console,
    ) -> Flow<Vec<trommel_engine::Warning>> {
        let refuse = |error| configuration::refuse(&error, console);
        self.messages.model(&config.options().map_err(refuse)?.settings, console)?;
        config.set_state_file(None);
        let engine = Engine::new(config).map_err(refuse)?;
        let (mut census, mut host) = (Census::new(&engine), Host::new(&engine));
        for_each_group(1, (&self.messages, &self.sample), console, |group| {
            for (entry, step) in group.iter().zip(host.take(group)) {
                if entry.action.is_some() || entry.readable(console).is_some() {
                    census.add(entry.id(), step);
                }
            }
            Ok(())
        })?;
        census.warnings().ok_or_else(|| console.refuse("the sample holds no message"))
    }
}

#[derive(Default)]
struct Findings {
    errors: Vec<String>,
    warnings: Vec<trommel_engine::Warning>,
}

impl Findings {
    fn of(config: Config) -> Findings {
        let report = config.check();
        let errors = report.errors().iter().map(|error| error_text("", error)).collect();
        let findings = Findings { errors, warnings: report.warnings().to_vec() };
        #[cfg(feature = "relay")]
        let findings = findings.with_those_of_relay(config);
        findings
    }

    /// All that `trommel relay` does before it connects.
    #[cfg(feature = "relay")]
    fn with_those_of_relay(mut self, config: Config) -> Findings {
        use trommel_definitions::internal::{Place, warning};
        let Some(refusals) = trommel_relay::internal::refusals(&config) else { return self };
        self.errors.extend(refusals.iter().map(|error| error_text("", error)));
        match self.errors.is_empty().then(|| trommel_relay::internal::rehearse(config)) {
            Some(Err(cause)) => self.errors.push(format!("error: {cause}\n")),
            Some(Ok(Some(cause))) => {
                let text = format!("a relay could not start on this machine: {cause}");
                self.warnings.push(warning("no-mq-client", text, &Place::default()));
            }
            Some(Ok(None)) | None => {}
        }
        self
    }
}

/// It says nothing of what there is none of, so that scripts can search for `error` and `warning`.
fn summary(subject: impl Display, errors: usize, warnings: usize) -> String {
    match (errors, warnings) {
        (0, 0) => format!("{subject}: ok"),
        (0, _) => format!("{subject}: ok, with {}", counted(warnings, "warning")),
        (_, 0) => format!("{subject}: {}", counted(errors, "error")),
        _ => format!("{subject}: {}, {}", counted(errors, "error"), counted(warnings, "warning")),
    }
}
