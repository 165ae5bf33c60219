//! Matching while subscriptions come and go.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use trommel_engine::{Engine, Message, SubscriptionId};

use super::child::memory_bytes;
use super::{Run, case};
use crate::options::Section;
use crate::report::Figure::{Bytes, Rate, Seconds, Share};
use crate::report::grouped;
use crate::subject::{check_agreement, empty_engine, load, side, subscribe_all};
use crate::timing::{Clock, race};
use crate::workload::{Kind, Workload};

const CHANGES_A_SECOND: f64 = 1_000.0;
const CHECKPOINTS: usize = 20;

/// Replaces subscriptions of an engine, at random, by new ones.
struct Changer<'a> {
    engine: &'a Engine,
    workload: &'a Workload,
    /// Each id, and its number in the workload.
    live: Vec<(SubscriptionId, usize)>,
    rng: Rng,
    /// An add is one, and so is a remove.
    changes: usize,
}

impl<'a> Changer<'a> {
    fn new(engine: &'a Engine, workload: &'a Workload, size: usize) -> Result<Changer<'a>> {
        let ids = subscribe_all(engine, workload.subscriptions(size))?;
        let live = ids.into_iter().zip(0..).collect();
        Ok(Changer { engine, workload, live, rng: Rng::with_seed(size as u64), changes: 0 })
    }

    fn change_until(&mut self, changes: usize) -> Result<()> {
        while self.changes < changes {
            let (at, number) =
                (self.rng.usize(..self.live.len()), self.live.len() + self.changes / 2);
            self.engine.unsubscribe(self.live[at].0)?;
            self.live[at] = (self.engine.subscribe(self.workload.subscription(number))?, number);
            self.changes += 2;
        }
        Ok(())
    }

    /// Returns the changes a second that it reached, and the share of a core that they took.
    fn keep_changing(&mut self, stop: &AtomicBool) -> Result<(f64, f64)> {
        let (start, cpu_start) = (Instant::now(), Clock::Thread.seconds());
        while !stop.load(Ordering::Relaxed) {
            self.change_until((start.elapsed().as_secs_f64() * CHANGES_A_SECOND) as usize)?;
            thread::sleep(Duration::from_millis(1));
        }
        let seconds = start.elapsed().as_secs_f64();
        Ok((self.changes as f64 / seconds, (Clock::Thread.seconds() - cpu_start) / seconds))
    }

    fn check(&self, messages: &[Message<'_>]) -> Result<()> {
        let fresh = load(self.live.iter().map(|&(_, number)| self.workload.subscription(number)))?;
        check_agreement(
            &mut side(self.engine, messages),
            &mut side(&fresh, messages),
            "a fresh load",
        )
    }
}

/// The rate as a share of an unchanged engine's, and the resident memory.
type Checkpoint = (f64, f64);

/// The seconds that a change takes, and checkpoints: one before the changes, and the rest among them.
pub fn checkpoints(run: &Run<'_>, kind: Kind, size: usize) -> Result<(f64, Vec<Checkpoint>)> {
    let (workload, messages) = run.workload(kind);
    let messages = &messages[..messages.len().min(2_000)];
    let (engine, steady) = (empty_engine(1)?, load(workload.subscriptions(size))?);
    let mut changer = Changer::new(&engine, &workload, size)?;
    let (mut checkpoints, mut changing) = (Vec::new(), 0.0);
    for step in 0..=CHECKPOINTS {
        let changes = (run.options.changes * step).div_ceil(CHECKPOINTS);
        let (changed, seconds) = Clock::Process.time(|| changer.change_until(changes));
        changed?;
        changing += seconds;
        let mut sides = [side(&engine, messages), side(&steady, messages)];
        let rates = race(&mut sides, Clock::Thread, run.options.seconds / 5.0);
        checkpoints.push((rates[0].best / rates[1].best, memory_bytes("VmRSS")?));
    }
    changer.check(messages)?;
    Ok((changing / changer.changes as f64, checkpoints))
}

fn mean(checkpoints: &[Checkpoint]) -> Checkpoint {
    let count = checkpoints.len() as f64;
    checkpoints.iter().fold((0.0, 0.0), |sum, one| (sum.0 + one.0 / count, sum.1 + one.1 / count))
}

impl Run<'_> {
    pub(super) fn churn(&mut self) -> Result<()> {
        self.report.table(
            "Churn",
            "Another thread makes 1,000 changes a second, half adds and half removes. The rates \
             are means, since the best would be that of the index at its tidiest.",
        );
        for (kind, size) in self.options.cases_or(&[Kind::Props, Kind::Ranges], &[100_000]) {
            let (workload, messages) = self.workload(kind);
            let (engine, steady) = (empty_engine(1)?, load(workload.subscriptions(size))?);
            let (mut changer, stop) =
                (Changer::new(&engine, &workload, size)?, AtomicBool::new(false));
            let (rates, written) = thread::scope(|scope| {
                let writer = scope.spawn(|| changer.keep_changing(&stop));
                let mut sides = [side(&engine, &messages), side(&steady, &messages)];
                let rates = race(&mut sides, Clock::Thread, 4.0 * self.options.seconds);
                stop.store(true, Ordering::Relaxed);
                (rates, writer.join().expect("the writer does not panic"))
            });
            let (changes_a_second, core_share) = written?;
            changer.check(&messages[..messages.len().min(1_000)])?;

            let label = |what: &str| format!("{}: {what}", case(kind.name(), size));
            let theirs = ("no changes", Rate(rates[1].mean));
            self.report.compare(&label("rate"), Rate(rates[0].mean), theirs);
            self.report.figure(&label("changes made"), Rate(changes_a_second));
            self.report.figure(&label("writer's share of a core"), Share(core_share));
        }
        Ok(())
    }

    pub(super) fn decay(&mut self) -> Result<()> {
        let introduction = format!(
            "Over {} changes, with {CHECKPOINTS} checkpoints. Speed is a share of an unchanged \
             engine's. Memory is the resident size of a process that holds both engines.",
            grouped(self.options.changes)
        );
        self.report.table("Decay", &introduction);
        for (kind, size) in self.options.cases_or(&[Kind::Props], &[100_000]) {
            let (seconds, checkpoints): (f64, Vec<Checkpoint>) =
                self.ask_child(Section::Decay, kind, size)?;
            let (early, late) = checkpoints[1..].split_at(CHECKPOINTS / 2);
            let (start, early, late) = (checkpoints[0], mean(early), mean(late));

            let label = |what: &str| format!("{}: {what}", case(kind.name(), size));
            let (speed, memory) = (label("speed, second half"), label("memory, second half"));
            self.report.compare(&speed, Share(late.0), ("first half", Share(early.0)));
            self.report.compare(&speed, Share(late.0), ("before any change", Share(start.0)));
            self.report.compare(&memory, Bytes(late.1), ("first half", Bytes(early.1)));
            self.report.compare(&memory, Bytes(late.1), ("before any change", Bytes(start.1)));
            self.report.figure(&label("a change, with generating it"), Seconds(seconds));
        }
        Ok(())
    }
}
