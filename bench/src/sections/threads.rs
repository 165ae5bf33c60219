//! Batches on two threads against one.

use anyhow::Result;
use trommel_engine::{Batch, Engine, Message};

use super::{Run, case};
use crate::report::Figure::Rate;
use crate::subject::{check_agreement, empty_engine, subscribe_all};
use crate::timing::{Clock, Side, race};
use crate::workload::Kind;

const BATCH_LENGTH: usize = 1_000;

/// Its unit is a batch, for which it gives the number of matches of each message.
fn batches<'a>(engine: &'a Engine, messages: &'a [Message<'a>]) -> Side<'a> {
    let (mut batch, chunks) = (Batch::new(), messages.chunks(BATCH_LENGTH).collect::<Vec<_>>());
    Side::new(chunks.len(), move |at, found| {
        let outcomes = engine.process_batch(chunks[at], &mut batch);
        found.extend(outcomes.iter().map(|outcome| outcome.subscribers().len() as u64));
    })
}

impl Run<'_> {
    pub(super) fn threads(&mut self) -> Result<()> {
        self.report
            .table("Two threads", "Batches of 1,000, by wall time: it needs two idle cores.");
        for (kind, size) in self.options.cases_or(&[Kind::Props, Kind::Xml], &[10_000, 100_000]) {
            let (workload, messages) = self.workload(kind);
            let engines = [empty_engine(2)?, empty_engine(1)?];
            for engine in &engines {
                subscribe_all(engine, workload.subscriptions(size))?;
            }
            let [mut two, mut one] = engines.each_ref().map(|engine| batches(engine, &messages));
            check_agreement(&mut two, &mut one, "one thread")?;
            let length = messages.len() as f64 / two.count as f64;
            let rates = race(&mut [two, one], Clock::Wall, self.options.seconds);
            let [two, one] = [0, 1].map(|at| Rate(rates[at].best * length));
            let label = case(kind.name(), size);
            self.report.compare(&label, two, ("one thread", one));
        }
        Ok(())
    }
}
