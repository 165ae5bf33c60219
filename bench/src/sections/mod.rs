//! The measurements, and what they share.

mod bodies;
mod c_abi;
mod changes;
mod child;
mod cliffs;
mod documents;
mod lists;
mod loading;
mod matching;
mod models;
mod rules;
mod scaling;
mod threads;
mod whole_loop;

use std::collections::HashMap;

use anyhow::Result;
use trommel_engine::Message;

pub use child::answer_parent;

use crate::chart::Point;
use crate::library::Library;
use crate::options::{Options, Section};
use crate::report::{Figure, Report, grouped};
use crate::subject::check_agreement;
use crate::timing::{Clock, Side, race};
use crate::workload::{Kind, Workload};

/// Another matcher, loaded.
pub struct Peer<'a> {
    pub name: &'static str,
    pub side: Side<'a>,
    pub load_seconds: f64,
}

#[derive(Clone, Copy)]
struct PeerFigures {
    name: &'static str,
    load_seconds: f64,
    rate: f64,
}

pub struct Run<'a> {
    options: &'a Options,
    pub report: Report,
    pub points: Vec<Point>,
    /// Kept, because a-tree takes most of a minute to load 100,000.
    peer_figures: HashMap<(Kind, usize), PeerFigures>,
}

fn case(name: &str, size: usize) -> String {
    format!("{name}, {}", grouped(size))
}

impl<'a> Run<'a> {
    pub fn new(options: &'a Options) -> Run<'a> {
        Run { options, report: Report::default(), points: Vec::new(), peer_figures: HashMap::new() }
    }

    pub fn section(&mut self, section: Section) -> Result<()> {
        match section {
            Section::Payments => self.payments(),
            Section::Events => self.events(),
            Section::WholeLoop => self.whole_loop(),
            Section::Props => self.matching(Kind::Props),
            Section::Ranges => self.matching(Kind::Ranges),
            Section::Xml => self.matching(Kind::Xml),
            Section::Json => self.matching(Kind::Json),
            Section::Topics => self.matching(Kind::Topics),
            Section::Rfh2 => self.rfh2(),
            Section::Single => self.single(),
            Section::Documents => self.documents(),
            Section::Models => self.models(),
            Section::Lists => self.lists(),
            Section::Nested => self.nested(),
            Section::LargeBody => self.large_body(),
            Section::Threads => self.threads(),
            Section::CAbi => self.c_abi(),
            Section::Load => self.load(),
            Section::OneByOne => self.one_by_one(),
            Section::Million => self.million(),
            Section::Churn => self.churn(),
            Section::Decay => self.decay(),
            Section::Shapes => self.shapes(),
            Section::Cliffs => self.cliffs(),
            Section::Dirty => self.dirty(),
            Section::Scaling => self.scaling(),
        }
    }

    fn workload(&self, kind: Kind) -> (Workload, Vec<Message<'static>>) {
        let workload = kind.workload(self.options.seed);
        let messages = workload.messages(self.options.messages);
        (workload, messages)
    }

    /// A run of everything does without a library that has not been built.
    fn library(&mut self) -> Result<Option<Library>> {
        let path = &self.options.library;
        if self.options.sections.is_empty() && !path.exists() {
            self.report.left_out("every case", "not run: no library");
            return Ok(None);
        }
        Library::open(path).map(Some)
    }

    fn rates(&self, sides: &mut [Side<'_>]) -> Vec<f64> {
        race(sides, Clock::Thread, self.options.seconds).iter().map(|rate| rate.best).collect()
    }

    /// Races two sides, and adds their row.
    fn duel<'s>(&mut self, case: &str, ours: Side<'s>, (name, theirs): (&str, Side<'s>)) {
        let rates = self.rates(&mut [ours, theirs]);
        self.report.compare(case, Figure::Rate(rates[0]), (name, Figure::Rate(rates[1])));
    }

    /// As `duel`, for sides that must find the same matches.
    fn checked_duel<'s>(
        &mut self,
        case: &str,
        mut ours: Side<'s>,
        (name, mut theirs): (&str, Side<'s>),
    ) -> Result<()> {
        check_agreement(&mut ours, &mut theirs, name)?;
        self.duel(case, ours, (name, theirs));
        Ok(())
    }

    fn has_peers(&self) -> bool {
        cfg!(feature = "peers") && !self.options.no_peers && !self.options.alone
    }

    #[cfg_attr(not(feature = "peers"), allow(unused_variables))]
    fn peer<'m>(
        &self,
        kind: Kind,
        workload: &Workload,
        size: usize,
        messages: &'m [Message<'m>],
    ) -> Result<Option<Peer<'m>>> {
        #[cfg(feature = "peers")]
        if self.has_peers() {
            return crate::peers::load(kind, workload, size, messages);
        }
        Ok(None)
    }

    /// From earlier in the run if possible.
    fn peer_figures(&mut self, kind: Kind, size: usize) -> Result<Option<PeerFigures>> {
        if self.has_peers() && !self.peer_figures.contains_key(&(kind, size)) {
            let (workload, messages) = self.workload(kind);
            if let Some(Peer { name, side, load_seconds }) =
                self.peer(kind, &workload, size, &messages)?
            {
                let rate = self.rates(&mut [side])[0];
                self.peer_figures.insert((kind, size), PeerFigures { name, load_seconds, rate });
            }
        }
        Ok(self.peer_figures.get(&(kind, size)).copied())
    }
}
