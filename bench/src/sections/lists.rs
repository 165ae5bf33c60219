//! A named list of a million accounts: loading it, and testing against it.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use trommel_engine::{Config, Engine, Message};

use super::Run;
use super::child::memory_bytes;
use super::loading::timed_load;
use crate::options::Section;
use crate::report::Figure::{Bytes, Seconds};
use crate::report::grouped;
use crate::subject::side;
use crate::timing::Clock;
use crate::workload::Kind;

/// As long as a German IBAN, and in no order.
fn account(number: usize) -> String {
    format!("DE{:020}", (number as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15))
}

fn configuration(folder: &Path, size: usize) -> Result<std::path::PathBuf> {
    let mut list = BufWriter::new(std::fs::File::create(folder.join("watched.txt"))?);
    (0..size).try_for_each(|number| writeln!(list, "{}", account(number)))?;
    list.flush()?;
    let text = "[[list]]\nname = 'watched'\nfile = 'watched.txt'\n\
                [[subscription]]\nid = 'watched'\nselector = 'account IN $watched'";
    std::fs::write(folder.join("list.toml"), text)?;
    Ok(folder.join("list.toml"))
}

/// The seconds to load a file, and the peak of memory in a process that does nothing else.
pub fn load_list(size: usize) -> Result<(f64, f64)> {
    let folder = tempfile::tempdir()?;
    let path = configuration(folder.path(), size)?;
    let (engine, seconds) = Clock::Process.time(|| Engine::open(path));
    engine?;
    Ok((seconds, memory_bytes("VmHWM")?))
}

impl Run<'_> {
    pub(super) fn lists(&mut self) -> Result<()> {
        self.report.table(
            "Named lists",
            "One subscription tests a property against a list. The other side has the same test \
             with ten values written out.",
        );
        for size in self.options.sizes_or(&[1_000_000]) {
            let label = |what: &str| format!("{} accounts: {what}", grouped(size));
            let (seconds, peak) =
                self.ask_child::<(f64, f64)>(Section::Lists, Kind::Props, size)?;
            let selectors = size.div_ceil(10);
            let theirs = timed_load(&Kind::Props.workload(self.options.seed), selectors)?.1;
            let theirs = (&*format!("{} selectors", grouped(selectors)), Seconds(theirs));
            self.report.compare(&label("load"), Seconds(seconds), theirs);
            self.report.figure(&label("peak memory"), Bytes(peak));

            let folder = tempfile::tempdir()?;
            let named = Engine::open(configuration(folder.path(), size)?)?;
            let ten: Vec<_> = (0..10).map(|number| format!("'{}'", account(number))).collect();
            let ten = format!(
                "[[subscription]]\nid = 'ten'\nselector = \"account IN ({})\"",
                ten.join(", ")
            );
            let written = Engine::new(Config::from_toml(&ten)?)?;
            for (what, one_in) in [("1 in 100 is listed", 100), ("all are listed", 1)] {
                // So many that the list's entries do not stay in the cache.
                let count = 20 * self.options.messages;
                let [ours, theirs] = [size, 10].map(|listed| {
                    let number = |at: usize| {
                        if at.is_multiple_of(one_in) { at * 7919 % listed } else { size + at }
                    };
                    let message = |at| {
                        let mut message = Message::new();
                        message.set_property("account", &account(number(at)))?;
                        anyhow::Ok(message)
                    };
                    (0..count).map(message).collect::<Result<Vec<_>>>()
                });
                let (ours, theirs) = (ours?, theirs?);
                let theirs = ("ten values", side(&written, &theirs));
                self.checked_duel(&label(what), side(&named, &ours), theirs)?;
            }
        }
        Ok(())
    }
}
