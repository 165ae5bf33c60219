//! The shared library against the Rust API.

use anyhow::Result;
use trommel_engine::{Engine, Message};

use super::{Run, case};
use crate::library::configuration;
use crate::report::Figure::Seconds;
use crate::subject::{check_agreement, side};
use crate::workload::Kind;

impl Run<'_> {
    pub(super) fn c_abi(&mut self) -> Result<()> {
        self.report.table(
            "The C ABI",
            "The time to process a message and read its subscribers through the shared library.",
        );
        let Some(library) = self.library()? else { return Ok(()) };
        for (kind, size) in self.options.cases_or(&[Kind::Props, Kind::Xml], &[100, 10_000]) {
            let (workload, messages) = self.workload(kind);
            // Both sides read the same texts, so that their data is laid out alike.
            let envelopes: Vec<String> =
                messages.iter().map(|message| message.to_envelope()).collect();
            let messages = envelopes.iter().map(|text| Message::from_envelope(text));
            let messages = messages.collect::<Result<Vec<_>, _>>()?;
            let config = configuration(&workload, size)?;

            let engine = Engine::open(config.path())?;
            let (mut c, mut rust) =
                (library.side(config.path(), &envelopes)?, side(&engine, &messages));
            check_agreement(&mut rust, &mut c, "the C ABI")?;
            let rates = self.rates(&mut [c, rust]);
            let [c, rust] = [0, 1].map(|at| Seconds(1.0 / rates[at]));
            let label = case(kind.name(), size);
            self.report.compare(&label, c, ("Rust API", rust));
        }
        Ok(())
    }
}
