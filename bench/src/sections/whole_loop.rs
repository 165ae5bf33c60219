//! A handler's whole loop from C: from MQGET's buffer to the last put.

use std::path::Path;

use anyhow::Result;
use trommel_engine::Message;

use super::rules::{Generated, SIZES};
use super::{Run, case};
use crate::library::{Library, Loop, configuration};
use crate::report::Figure::Rate;
use crate::subject::check_agreement;
use crate::workload::Kind;

const TO_THE_OUTCOME: &str = "up to the outcome";

impl Run<'_> {
    pub(super) fn whole_loop(&mut self) -> Result<()> {
        self.report.table(
            "The whole loop from C",
            "`set_mq` of what MQGET would give, `process`, and every put with its bytes.",
        );
        let Some(library) = self.library()? else { return Ok(()) };
        if self.options.has_default_workloads() {
            for size in self.options.sizes_or(&SIZES) {
                let rules = Generated::new("payments", size)?;
                let label = case("payments", size);
                self.race_loops(&label, (&library, &rules.config()), &rules.messages, false)?;
            }
        }
        for (kind, size) in self.options.cases_or(&Kind::ALL, &[100, 10_000, 100_000]) {
            let (workload, messages) = self.workload(kind);
            let (config, label) = (configuration(&workload, size)?, case(kind.name(), size));
            let has_most_puts = (kind, size) == (Kind::Props, 100_000);
            self.race_loops(&label, (&library, config.path()), &messages, has_most_puts)?;
        }
        Ok(())
    }

    fn race_loops(
        &mut self,
        label: &str,
        (library, config): (&Library, &Path),
        messages: &[Message<'_>],
        races_all: bool,
    ) -> Result<()> {
        let loops = [Loop::Get, Loop::Bytes, Loop::Puts, Loop::Process, Loop::Beside];
        let loops = &loops[..if races_all { loops.len() } else { 2 }];
        let engine = library.engine(config)?;
        let sides = loops.iter().map(|&which| library.handler(&engine, messages, which));
        let mut sides = sides.collect::<Result<Vec<_>>>()?;
        let (first, others) = sides.split_at_mut(1);
        others.iter_mut().try_for_each(|it| check_agreement(&mut first[0], it, "another loop"))?;
        let rates = Vec::from_iter(self.rates(&mut sides).into_iter().map(Rate));

        self.report.compare(label, rates[1], (TO_THE_OUTCOME, rates[0]));
        if let [get, _, puts, process, beside] = rates[..] {
            let without_bytes = format!("{label}, without `put_bytes`");
            self.report.compare(&without_bytes, puts, (TO_THE_OUTCOME, get));
            let made_anew = format!("{label}, properties beside the buffer");
            self.report.compare(&made_anew, beside, ("`process` alone", process));
        }
        Ok(())
    }
}
