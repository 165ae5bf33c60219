//! Today's shared library against that of the last release.

use anyhow::Result;

use super::{Run, case};
use crate::library::configuration;
use crate::report::Figure::Seconds;
use crate::report::Target::{AtLeast, AtMost};
use crate::timing::Clock;
use crate::workload::Kind;
use crate::workload::properties::in_mqrfh2;

pub(super) const RELEASE: &str = "release 0.2.0";
/// Runs differ by this much.
const NO_WORSE: f64 = 0.95;

impl Run<'_> {
    pub(super) fn release(&mut self) -> Result<()> {
        self.report.table("Against the last release", "Both through the shared library.");
        let Some([today, released]) = self.both_libraries()? else { return Ok(()) };
        for (kind, size) in self.options.cases_or(&Kind::ALL, &[100, 10_000, 100_000]) {
            let (workload, messages) = self.workload(kind);
            let (config, is_largest) = (configuration(&workload, size)?, size == 100_000);
            let target = if kind == Kind::Ranges && is_largest { 1.3 } else { NO_WORSE };
            let mut cases = vec![(kind.name(), target, messages)];
            if kind == Kind::Props {
                let wrapped = cases[0].2.iter().map(|message| in_mqrfh2(message, b""));
                cases.push(("props in an MQRFH2", NO_WORSE, wrapped.collect::<Result<_>>()?));
            }
            for (name, target, messages) in cases {
                let envelopes: Vec<String> =
                    messages.iter().map(|message| message.to_envelope()).collect();
                let ours = today.side(config.path(), &envelopes)?;
                let theirs = (RELEASE, released.side(config.path(), &envelopes)?);
                self.checked_duel(&case(name, size), ours, theirs, Some(AtLeast(target)))?;
            }
            if is_largest {
                let mut best = [f64::INFINITY; 2];
                for (at, library) in [&today, &released].into_iter().enumerate().cycle().take(6) {
                    let (engine, seconds) = Clock::Process.time(|| library.engine(config.path()));
                    engine?;
                    best[at] = best[at].min(seconds);
                }
                let label = format!("{}: opening a JSON file", case(kind.name(), size));
                let theirs = (RELEASE, Seconds(best[1]));
                self.report.compare(&label, Seconds(best[0]), theirs, AtMost(1.05));
            }
        }
        Ok(())
    }
}
