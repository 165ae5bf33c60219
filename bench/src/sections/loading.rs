//! What loading costs: in bulk, one by one, and a million.

use std::hint::black_box;

use anyhow::Result;
use trommel_engine::{Engine, Subscription};

use super::child::memory_bytes;
use super::{Run, case};
use crate::chart::Point;
use crate::options::Section;
use crate::report::Figure::{Bytes, Rate, Seconds};
use crate::subject::{check_index, empty_engine, load, side};
use crate::timing::Clock;
use crate::workload::{Kind, Workload};

pub fn timed_load(workload: &Workload, size: usize) -> Result<(Engine, f64)> {
    let subscriptions: Vec<Subscription> = workload.subscriptions(size).collect();
    let (engine, seconds) = Clock::Process.time(|| load(subscriptions));
    Ok((engine?, seconds))
}

/// The seconds to load, the peak of memory, and the rate. The subscriptions are generated as they
/// are loaded, so that they take no memory, and the time of generating them is taken off.
pub fn load_and_match(run: &Run<'_>, kind: Kind, size: usize) -> Result<(f64, f64, f64)> {
    let workload = kind.workload(run.options.seed);
    let generate = || workload.subscriptions(size).for_each(|one| drop(black_box(one)));
    let ((), generating) = Clock::Process.time(generate);
    let (engine, loading) = Clock::Process.time(|| load(workload.subscriptions(size)));
    let (engine, peak) = (engine?, memory_bytes("VmHWM")?);
    let messages = workload.messages(run.options.messages);
    check_index(&engine, &workload, size, &messages)?;
    let rate = run.rates(&mut [side(&engine, &messages)])[0];
    Ok((loading - generating, peak, rate))
}

fn has_a_tree(kind: Kind) -> bool {
    matches!(kind, Kind::Props | Kind::Ranges)
}

impl Run<'_> {
    pub(super) fn load(&mut self) -> Result<()> {
        self.report.table("Loading", "From text to a ready index, with `subscribe_all`.");
        for (kind, size) in self.options.cases_or(&Kind::ALL, &[100_000]) {
            let workload = kind.workload(self.options.seed);
            let best = timed_load(&workload, size)?.1.min(timed_load(&workload, size)?.1);
            let (label, tenth) = (case(kind.name(), size), size.div_ceil(10));
            // a-tree reads no bodies, so its `props` sets the bar for those.
            let peer = match kind {
                Kind::Topics => self.peer_figures(kind, size)?.map(|peer| (peer, size)),
                _ => {
                    let kind = if has_a_tree(kind) { kind } else { Kind::Props };
                    self.peer_figures(kind, tenth)?.map(|peer| (peer, tenth))
                }
            };
            let Some((peer, peer_size)) = peer else {
                self.report.figure(&label, Seconds(best));
                continue;
            };
            let theirs = (&*case(peer.name, peer_size), Seconds(peer.load_seconds));
            self.report.compare(&label, Seconds(best), theirs);
        }
        Ok(())
    }

    pub(super) fn one_by_one(&mut self) -> Result<()> {
        self.report.table("Adding one by one", "With `subscribe`, starting from an empty engine.");
        for (kind, size) in self.options.cases_or(&[Kind::Props, Kind::Topics], &[100_000]) {
            let (workload, messages) = self.workload(kind);
            let (bulk, bulk_seconds) = timed_load(&workload, size)?;
            let subscriptions: Vec<Subscription> = workload.subscriptions(size).collect();
            let (engine, start) = (empty_engine(1)?, Clock::Process.seconds());
            let mut slowest: f64 = 0.0;
            for subscription in subscriptions {
                // Reading a CPU clock is a system call, which would outweigh a quick add.
                let (added, seconds) = Clock::Wall.time(|| engine.subscribe(subscription));
                added?;
                slowest = slowest.max(seconds);
            }
            let total = Seconds(Clock::Process.seconds() - start);

            let label = |what: &str| format!("{}: {what}", case(kind.name(), size));
            self.report.compare(&label("time"), total, ("in bulk", Seconds(bulk_seconds)));
            self.report.figure(&label("slowest add, wall time"), Seconds(slowest));
            let in_bulk = ("in bulk", side(&bulk, &messages));
            self.checked_duel(&label("rate"), side(&engine, &messages), in_bulk)?;
        }
        Ok(())
    }

    pub(super) fn million(&mut self) -> Result<()> {
        self.report.table(
            "A million subscriptions",
            "Each size runs in a process of its own, so these sides do not take turns. Linear \
             loading makes the ratio of times 10.",
        );
        for (kind, size) in self.options.cases_or(&[Kind::Props, Kind::Ranges], &[1_000_000]) {
            let tenth = size.div_ceil(10);
            let measure = |size| self.ask_child::<(f64, f64, f64)>(Section::Million, kind, size);
            let ((tenth_seconds, ..), (seconds, peak, rate)) = (measure(tenth)?, measure(size)?);
            self.points.push(Point { kind, series: "trommel", size, rate });

            let label = |what: &str| format!("{}: {what}", case(kind.name(), size));
            let smaller = (&*case("trommel", tenth), Seconds(tenth_seconds));
            self.report.compare(&label("load"), Seconds(seconds), smaller);
            self.report.figure(&label("peak memory"), Bytes(peak));
            match self.peer_figures(kind, tenth)? {
                Some(peer) => {
                    let theirs = (&*case(peer.name, tenth), Rate(peer.rate));
                    self.report.compare(&label("rate"), Rate(rate), theirs);
                }
                None => self.report.figure(&label("rate"), Rate(rate)),
            }
        }
        Ok(())
    }
}
