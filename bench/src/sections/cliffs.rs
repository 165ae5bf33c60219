//! Shapes on which a plain walk would be slow, and a dirty value.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use trommel_engine::{Engine, Message, Scratch, Subscription};
use trommel_selector::{Selector, Truth};

use super::{Run, case};
use crate::report::Figure::{Rate, Seconds};
use crate::subject::load;
use crate::timing::{Clock, Side};
use crate::workload::cliffs::{CLIFFS, Form};

fn deciding<'a>(engine: &'a Engine, messages: &'a [Message<'a>]) -> Side<'a> {
    let mut scratch = Scratch::new();
    Side::new(messages.len(), move |at, found| {
        let outcome = engine.process(&messages[at], &mut scratch);
        found.push((outcome.put_count() + outcome.errors().len()) as u64);
    })
}

/// The engine, its messages, and the seconds that it took to load.
fn prepare(form: Form, rules: usize, count: usize) -> Result<(Engine, Vec<Message<'static>>, f64)> {
    let (config, mut rng) = (form.configuration(rules), Rng::with_seed(1));
    let (engine, seconds) = Clock::Process.time(|| Engine::new(config));
    let (engine, mut scratch, mut messages) = (engine?, Scratch::new(), Vec::new());
    for at in 0..count {
        let k = rng.usize(1..=rules);
        let message = form.message(k)?;
        let puts = engine.process(&message, &mut scratch).puts(&message);
        let queues: Vec<_> = puts.map(|put| put.queue().to_owned()).collect();
        ensure!(queues == [format!("Q{k}")], "the message for rule {k} goes to {queues:?}");
        if let (Form::Selector(text), 0) = (form, at) {
            let mut plain = Vec::new();
            for rule in 1..=rules {
                let selector = Selector::compile(&text.replace('#', &rule.to_string()))?;
                let truth = selector.evaluate(&message, &mut trommel_selector::Scratch::new())?;
                plain.extend((truth == Truth::True).then_some(rule));
            }
            ensure!(plain == [k], "the plain evaluator gives {plain:?}, not {k}");
        }
        messages.push(message);
    }
    Ok((engine, messages, seconds))
}

impl Run<'_> {
    pub(super) fn cliffs(&mut self) -> Result<()> {
        self.report.table(
            "One rule among many",
            "Each message is for one rule. The other side has a hundredth of the rules.",
        );
        for ((name, form), rules) in CLIFFS.into_iter().flat_map(|cliff| {
            self.options.sizes_or(&[100_000]).into_iter().map(move |size| (cliff, size))
        }) {
            let ready = |rules| prepare(form, rules, self.options.messages).context(name);
            let (few, many) = (ready(rules.div_ceil(100))?, ready(rules)?);
            let rates = self.rates(&mut [deciding(&many.0, &many.1), deciding(&few.0, &few.1)]);
            let (label, fewer) = (case(name, rules), case("trommel", rules.div_ceil(100)));
            self.report.compare(&label, Rate(rates[0]), (&fewer, Rate(rates[1])));
            let label = format!("{label}: load");
            self.report.compare(&label, Seconds(many.2), (&fewer, Seconds(few.2)));
        }
        Ok(())
    }

    pub(super) fn dirty(&mut self) -> Result<()> {
        self.report.table("A dirty value", "`99999,5` leaves every selector undecided.");
        for size in self.options.sizes_or(&[10_000]) {
            let selecting = |k| {
                Subscription::new(format!("s{k}")).selector(format!("Body.P.Amt > {}", k % 99_999))
            };
            let engine = load((0..size).map(selecting))?;
            let [dirty, clean] = ["99999,5", "99999.5"].map(|amount| {
                [Message::from_mq(
                    Default::default(),
                    format!("<P><Amt>{amount}</Amt></P>").into_bytes(),
                )]
            });
            let theirs = ("99999.5, which all match", deciding(&engine, &clean));
            self.checked_duel(&case("Body.P.Amt > k", size), deciding(&engine, &dirty), theirs)?;
        }
        Ok(())
    }
}
