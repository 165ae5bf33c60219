//! XML that is unlike the workload's: other people's, varied, irregular, huge, or in another code page.

use std::fs;

use anyhow::{Context, Result};
use fastrand::Rng;
use trommel_engine::{Dialect, Message, Subscription};
use trommel_message::Mqmd;
use trommel_message::internal::Charset;

use super::Run;
use crate::parsers::{PUGIXML, pugixml};
use crate::report::Figure::Rate;
use crate::subject::{count_matches, load, side};
use crate::timing::{Clock, race};
use crate::workload::{Kind, irregular, payments, varied};

const SELECTOR: &str = "Body.Order.Total > 500 AND Body.Order.Customer.Country IN ('US', 'DE')";
/// About 100 MB.
const TRANSACTIONS: usize = 320_000;

fn message(body: Vec<u8>) -> Message<'static> {
    Message::from_mq(Mqmd::new(), body)
}

fn recoded(utf8: &Message<'_>, ccsid: i32) -> Result<Message<'static>> {
    let (charset, text) = (Charset::of(ccsid, 0), str::from_utf8(utf8.buffer())?);
    let mut recoded = message(charset.and_then(|to| to.encode(text)).context("cannot encode")?);
    recoded.md_mut().set_coded_char_set_id(ccsid);
    Ok(recoded)
}

impl Run<'_> {
    /// Empty if the folder is absent.
    fn samples(&self) -> Result<Vec<String>> {
        let Ok(entries) = fs::read_dir(&self.options.samples) else { return Ok(Vec::new()) };
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "xml"));
        paths.sort();
        Ok(paths.iter().map(fs::read_to_string).collect::<Result<_, _>>()?)
    }

    pub(super) fn documents(&mut self) -> Result<()> {
        self.report.table("Other documents", "With one selector of two fields.");
        let engine = load([Subscription::new("s").selector(SELECTOR).dialect(Dialect::Esql)])?;
        let rng = &mut Rng::with_seed(self.options.seed);
        let (samples, count) = (self.samples()?, self.options.messages);
        let shuffled = (0..count / 4).filter_map(|_| rng.choice(&samples).cloned());
        let shuffled = shuffled.map(String::into_bytes).collect();
        let unlike = (0..count).map(|_| irregular::document(rng)).collect();
        let mut varied = |mix| varied::traffic(&samples, mix, count, rng);
        for (name, bodies) in [
            ("a shuffled mix of --samples", shuffled),
            ("the same, with 30% of elements optional", varied((0.3, 1))?),
            ("that in three styles of white space", varied((0.3, 3))?),
            ("with every element optional", varied((1.0, 1))?),
            ("a layout that never repeats", unlike),
            ("a file of 100 MB", vec![payments::file(TRANSACTIONS, self.options.seed)]),
        ] {
            let messages = Vec::from_iter(bodies.into_iter().map(message));
            if messages.is_empty() {
                self.report.left_out(name, "not run: no XML there");
                continue;
            }
            count_matches(&engine, &messages)?;
            let sides = &mut [side(&engine, &messages), pugixml(&messages)];
            // Means, since the best times would leave out the learning of layouts.
            let rates = race(sides, Clock::Thread, self.options.seconds);
            let [ours, theirs] = [0, 1].map(|at| Rate(rates[at].mean));
            self.report.compare(name, ours, (PUGIXML, theirs));
        }
        let (_, orders) = self.workload(Kind::Xml);
        for (name, ccsid) in [("orders in EBCDIC", 500), ("orders in Latin-1", 819)] {
            let recoded = orders.iter().map(|order| recoded(order, ccsid));
            let recoded = recoded.collect::<Result<Vec<_>>>()?;
            let utf8 = ("in UTF-8", side(&engine, &orders));
            self.checked_duel(name, side(&engine, &recoded), utf8)?;
        }
        Ok(())
    }
}
