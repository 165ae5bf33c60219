//! Bodies that a message model reads, against properties and against JSON.

use anyhow::{Result, ensure};
use trommel_engine::models::Model;
use trommel_engine::{Config, Engine, Message};

use super::{Run, case};
use crate::report::Figure;
use crate::subject::{count_matches, load, side, subscribe_all};
use crate::workload::{Kind, Workload, modelled};

fn mean_length(messages: &[Message<'_>]) -> usize {
    messages.iter().map(|message| message.buffer().len()).sum::<usize>() / messages.len()
}

impl Run<'_> {
    fn modelled(
        &self,
        (model, workload): (Model, Workload),
        size: usize,
    ) -> Result<(Engine, Vec<Message<'static>>)> {
        let (workload, mut config) = (workload.seeded(self.options.seed), Config::new());
        config.set_content_filtering(true).add_model(model);
        let (engine, messages) = (Engine::new(config)?, workload.messages(self.options.messages));
        subscribe_all(&engine, workload.subscriptions(size))?;
        ensure!(count_matches(&engine, &messages)? > 0, "no message matches");
        Ok((engine, messages))
    }

    pub(super) fn models(&mut self) -> Result<()> {
        self.report.table("Message models", "The figures for texts are bytes a second.");
        let (props, bare) = self.workload(Kind::Props);
        for size in self.options.sizes_or(&[10_000]) {
            let (engine, records) = self.modelled(modelled::records(), size)?;
            let name = case(&format!("EBCDIC records of {} B", mean_length(&records)), size);
            let (ours, other) = (side(&engine, &records), load(props.subscriptions(size))?);
            self.checked_duel(&name, ours, ("props", side(&other, &bare)), None)?;
        }
        let (json, events) = self.workload(Kind::Json);
        for size in self.options.sizes_or(&[100, 10_000]) {
            let other = load(json.subscriptions(size))?;
            for (name, text) in [
                ("FIX", modelled::fix()),
                ("SWIFT MT", modelled::swift()),
                ("delimited", modelled::delimited()),
            ] {
                let (engine, texts) = self.modelled(text, size)?;
                let rates = self.rates(&mut [side(&engine, &texts), side(&other, &events)]);
                let [ours, theirs] = [(rates[0], &texts), (rates[1], &events)]
                    .map(|(rate, bodies)| Figure::Bytes(rate * mean_length(bodies) as f64));
                let name = case(&format!("{name} of {} B", mean_length(&texts)), size);
                self.report.compare(&name, ours, ("json", theirs), None);
            }
        }
        Ok(())
    }
}
