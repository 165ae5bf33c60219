//! Bodies that a message model reads, against properties and against JSON.

use anyhow::{Result, ensure};
use fastrand::Rng;
use trommel_engine::models::Model;
use trommel_engine::{Config, Engine, Message, Subscription};

use super::{Run, case};
use crate::report::{Figure, grouped};
use crate::subject::{count_matches, load, side, subscribe_all};
use crate::timing::Clock;
use crate::workload::{Kind, Workload, modelled, segments};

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
            self.checked_duel(&name, ours, ("props", side(&other, &bare)))?;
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
                self.report.compare(&name, ours, ("json", theirs));
            }
        }
        self.large_schemas(&load(json.subscriptions(100))?, &events)
    }

    fn large_schemas(&mut self, json: &Engine, events: &[Message<'static>]) -> Result<()> {
        for format in [segments::EDIFACT, segments::HL7] {
            let (mut config, mut rng) = (Config::new(), Rng::with_seed(self.options.seed));
            config.set_content_filtering(true).add_model(format.model());
            let (engine, seconds) = Clock::Process.time(|| Engine::new(config));
            let (engine, name) = (engine?, format.name);
            let terms = grouped(format.kinds * segments::TERMS_A_SEGMENT);
            self.report.figure(&format!("{name}: loading {terms} terms"), Figure::Seconds(seconds));

            engine.subscribe(Subscription::new("s").selector(format.selector))?;
            let [usual, long, longest] =
                [(30, 100), (1_000, 1), (10_000, 1)].map(|(segments, count)| {
                    let body =
                        |_| modelled::with_model(name, format.body(segments, &mut rng).into());
                    (0..count).map(body).collect::<Vec<_>>()
                });
            for messages in [&usual, &long, &longest] {
                ensure!(count_matches(&engine, messages)? == messages.len(), "{name}: no match");
            }
            let ours = |messages| side(&engine, messages);
            let rates =
                self.rates(&mut [ours(&usual), side(json, events), ours(&long), ours(&longest)]);
            let (size, theirs) = (mean_length(&usual), rates[1] * mean_length(events) as f64);
            self.report.figure(&format!("{name} of {size} B: messages"), Figure::Rate(rates[0]));
            let ours = Figure::Bytes(rates[0] * size as f64);
            self.report.compare(
                &format!("{name} of {size} B"),
                ours,
                ("json", Figure::Bytes(theirs)),
            );
            let [long, longest] = [rates[2], rates[3]].map(|rate| Figure::Seconds(1.0 / rate));
            self.report.compare(&format!("{name}: 10,000 segments"), longest, ("a tenth", long));
        }
        Ok(())
    }
}
