//! Rules as people write them, from the generators in `rules/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;
use trommel_engine::{Engine, Message};

use super::{Run, case};
use crate::parsers::{InARow, SIMDJSON, simdjson};
use crate::subject::{count_matches, side};
use crate::timing::Side;

pub(super) const SIZES: [usize; 3] = [30, 300, 3_000];

unsafe extern "C" {
    fn payments_by_hand(body: *const u8, length: usize) -> u32;
}

/// A generator's files, on which trommel finds as many matches as the generator expects.
pub(super) struct Generated {
    folder: TempDir,
    engine: Engine,
    pub messages: Vec<Message<'static>>,
    matches: usize,
}

impl Generated {
    pub fn new(generator: &str, rules: usize) -> Result<Generated> {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("rules/{generator}.py"));
        let (folder, mut python) = (TempDir::new()?, Command::new("python3"));
        python.arg("-B").arg(script).args(["--rules", &rules.to_string(), "--out"]);
        let ran = python.arg(folder.path()).output().context("python3")?;
        ensure!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        let totals: Value = serde_json::from_slice(&ran.stdout)?;

        let engine = Engine::open(folder.path().join("trommel.toml"))?;
        let lines = fs::read_to_string(folder.path().join("messages.jsonl"))?;
        let messages = lines.lines().map(Message::from_envelope);
        let messages = messages.collect::<Result<Vec<_>, _>>()?;
        let (matches, expected) = (count_matches(&engine, &messages)?, &totals["matches"]);
        ensure!(*expected == matches, "{rules} rules give {matches} matches, not {expected}");
        Ok(Generated { folder, engine, messages, matches })
    }

    pub fn config(&self) -> PathBuf {
        self.folder.path().join("trommel.toml")
    }

    fn by_hand(&self) -> Side<'_> {
        Side::new(self.messages.len(), |at, found| {
            let body = self.messages[at].buffer();
            // SAFETY: it reads only the body.
            let rules = unsafe { payments_by_hand(body.as_ptr(), body.len()) };
            found.extend((0..rules.count_ones()).map(|_| 0));
        })
    }
}

impl Run<'_> {
    pub(super) fn payments(&mut self) -> Result<()> {
        self.report.table(
            "payments",
            "ESQL rules as people write them, on ISO 20022 messages. The C++ always runs 30.",
        );
        let thirty = Generated::new("payments", SIZES[0])?;
        let mut by_hand = thirty.by_hand();
        let found: usize = (0..by_hand.count).map(|at| by_hand.sorted_matches(at).len()).sum();
        ensure!(found == thirty.matches, "the C++ finds {found} matches, not {}", thirty.matches);
        for size in self.options.sizes_or(&SIZES) {
            let rules = Generated::new("payments", size)?;
            let (ours, theirs) = (side(&rules.engine, &rules.messages), rules.by_hand());
            self.duel(&case("payments", size), ours, ("30 rules in C++", theirs));
        }
        Ok(())
    }

    pub(super) fn events(&mut self) -> Result<()> {
        self.report.table("events", "Other such rules, on JSON. simdjson only parses.");
        for size in self.options.sizes_or(&SIZES) {
            let (rules, mut bytes) = (Generated::new("events", size)?, Vec::new());
            let bodies = InARow::new(&rules.messages, &mut bytes);
            self.duel(
                &case("events", size),
                side(&rules.engine, bodies.messages()),
                (SIMDJSON, simdjson(&bodies)),
            );
        }
        Ok(())
    }
}
