//! What it costs to watch filters at work: counts in an engine, and the commands over recorded traffic.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use trommel_engine::Engine;

use super::{Run, case};
use crate::library::configuration;
use crate::report::Figure::{Rate, Seconds};
use crate::report::Target;
use crate::subject::{base_configuration, check_agreement, load, side, subscribe_all};
use crate::workload::Kind;

/// How often the file of messages is read in one call.
const PASSES: usize = 100;

impl Run<'_> {
    pub(super) fn counts(&mut self) -> Result<()> {
        self.report.table(
            "Counts for each subscription",
            "The time to process a message, with them and without.",
        );
        for (kind, size) in
            self.options.cases_or(&[Kind::Props, Kind::Xml, Kind::Topics], &[100, 10_000, 100_000])
        {
            let (workload, messages) = self.workload(kind);
            let mut config = base_configuration(1);
            config.set_subscription_counts(true);
            let (counting, plain) = (Engine::new(config)?, load(workload.subscriptions(size))?);
            subscribe_all(&counting, workload.subscriptions(size))?;
            let [mut with, mut without] = [&counting, &plain].map(|engine| side(engine, &messages));
            check_agreement(&mut with, &mut without, "an engine without counts")?;
            let rates = self.rates(&mut [with, without]);
            let [with, without] = [0, 1].map(|at| Seconds(1.0 / rates[at]));
            self.report.compare(&case(kind.name(), size), with, ("no counts", without), None);
        }
        Ok(())
    }

    pub(super) fn commands(&mut self) -> Result<()> {
        self.report.table(
            "Commands over recorded traffic",
            "By wall time, loading included, on one thread.",
        );
        for (kind, size) in self.options.cases_or(&[Kind::Props], &[100_000]) {
            let (workload, messages) = self.workload(kind);
            let mut file = tempfile::Builder::new().suffix(".jsonl").tempfile()?;
            messages.iter().try_for_each(|message| writeln!(file, "{}", message.to_envelope()))?;
            let [old, new] =
                [configuration(&workload, size - size / 100)?, configuration(&workload, size)?];
            let [old, new] = [&old, &new].map(|file| file.path().as_os_str());
            let rate = |name: &str, arguments: &[&OsStr]| {
                let (mut command, start) = (Command::new(&self.options.command), Instant::now());
                command.arg(name).args(arguments).args(vec![file.path(); PASSES]);
                let ran = command.stdout(Stdio::null()).stderr(Stdio::piped()).output()?;
                let status = ran.status.code();
                ensure!(
                    matches!(status, Some(0 | 1)),
                    "{name}: {}",
                    String::from_utf8_lossy(&ran.stderr)
                );
                Ok(Rate((PASSES * messages.len()) as f64 / start.elapsed().as_secs_f64()))
            };
            let config = ["--config".as_ref(), new];
            let run = rate("run", &config)?;
            // With no selector it writes every message, which is the most that it can have to do.
            for (name, arguments) in
                [("grep", &["".as_ref()][..]), ("diff", &[old, new]), ("report", &config)]
            {
                let label = format!("{name}: {}", case(kind.name(), size));
                self.report.compare(
                    &label,
                    rate(name, arguments)?,
                    ("run", run),
                    Target::AtLeast(0.5),
                );
            }
        }
        Ok(())
    }
}
