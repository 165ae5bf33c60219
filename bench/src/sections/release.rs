//! Today's shared library against that of the first release.

use anyhow::Result;

use super::{Run, case};
use crate::library::{Library, configuration};
use crate::report::Figure::Seconds;
use crate::report::Target::{AtLeast, AtMost};
use crate::timing::Clock;
use crate::workload::Kind;
use crate::workload::properties::in_mqrfh2;

const RELEASE: &str = "release 0.1.0";

impl Run<'_> {
    pub(super) fn release(&mut self) -> Result<()> {
        self.report.table("Against the first release", "Both through the shared library.");
        let paths = [&self.options.library, &self.options.released];
        if self.options.sections.is_empty() && !paths.iter().all(|path| path.exists()) {
            self.report.left_out("every case", "not run: no --released");
            return Ok(());
        }
        let (today, released) = (Library::open(paths[0])?, Library::open(paths[1])?);
        for (kind, size) in self.options.cases_or(&Kind::ALL, &[100, 10_000, 100_000]) {
            let (workload, messages) = self.workload(kind);
            let (config, is_largest) = (configuration(&workload, size)?, size == 100_000);
            let is_indexed = matches!(kind, Kind::Props | Kind::Ranges);
            let mut cases =
                vec![(kind.name(), (is_indexed && is_largest).then_some(1.7), messages)];
            if kind == Kind::Props {
                let wrapped = cases[0].2.iter().map(|message| in_mqrfh2(message, b""));
                let target = Some(if is_largest { 1.6 } else { 2.0 });
                cases.push(("props in an MQRFH2", target, wrapped.collect::<Result<_>>()?));
            }
            for (name, target, messages) in cases {
                let envelopes: Vec<String> =
                    messages.iter().map(|message| message.to_envelope()).collect();
                let ours = today.side(config.path(), &envelopes)?;
                let theirs = (RELEASE, released.side(config.path(), &envelopes)?);
                self.checked_duel(&case(name, size), ours, theirs, target.map(AtLeast))?;
            }
            if is_indexed && is_largest {
                let mut best = [f64::INFINITY; 2];
                for (at, library) in [&today, &released].into_iter().enumerate().cycle().take(6) {
                    let (engine, seconds) = Clock::Process.time(|| library.engine(config.path()));
                    engine?;
                    best[at] = best[at].min(seconds);
                }
                let label = format!("{}: opening a JSON file", case(kind.name(), size));
                let theirs = (RELEASE, Seconds(best[1]));
                self.report.compare(&label, Seconds(best[0]), theirs, AtMost(0.5));
            }
        }
        Ok(())
    }
}
