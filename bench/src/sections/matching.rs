//! Rates of matching: the five workloads, MQRFH2, and the other shapes.

use anyhow::{Context, Result};
use trommel_engine::{Engine, Message, Scratch};

use super::{Peer, PeerFigures, Run, case};
use crate::chart::Point;
use crate::parsers::{self, InARow, PUGIXML, SIMDJSON};
use crate::report::Figure::Rate;
use crate::subject::{check_agreement, check_index, count_matches, load, side};
use crate::timing::Side;
use crate::workload::properties::in_mqrfh2;
use crate::workload::shapes::SHAPES;
use crate::workload::{Kind, Workload};

const SIZES: [usize; 3] = [100, 10_000, 100_000];

impl Run<'_> {
    /// A checked engine, and a label for it that gives its match rate.
    fn prepare(
        &self,
        name: &str,
        workload: &Workload,
        size: usize,
        messages: &[Message<'_>],
    ) -> Result<(Engine, String)> {
        let checked = || {
            let engine = load(workload.subscriptions(size))?;
            if !self.options.alone {
                check_index(&engine, workload, size, messages)?;
            }
            let share = count_matches(&engine, messages)? as f64 / (size * messages.len()) as f64;
            anyhow::Ok((engine, format!("{} ({:.3}% match)", case(name, size), share * 100.0)))
        };
        checked().with_context(|| case(name, size))
    }

    pub(super) fn matching(&mut self, kind: Kind) -> Result<()> {
        let introduction = match kind {
            Kind::Props => "SQL92 selectors on 20 properties: equality, IN, ranges, OR and NOT.",
            Kind::Ranges => "SQL92 selectors of two to five ranges on 10 numeric properties.",
            Kind::Xml => "ESQL selectors on orders of 1.9 KB.",
            Kind::Json => "ESQL selectors on events of 0.9 KB: equality, IN and LIKE by prefix.",
            Kind::Topics => "Topics of four to six levels. A fifth of the patterns have wildcards.",
        };
        self.report.table(kind.name(), introduction);
        let ((workload, scattered), mut bytes) = (self.workload(kind), Vec::new());
        let in_a_row = InARow::new(&scattered, &mut bytes);
        let messages = in_a_row.messages();
        for size in self.options.sizes_or(&SIZES) {
            let (engine, label) = self.prepare(kind.name(), &workload, size, messages)?;
            let (mut names, mut sides) = (vec!["trommel"], vec![side(&engine, messages)]);
            let parser = match kind {
                _ if self.options.alone => None,
                Kind::Xml => Some((PUGIXML, parsers::pugixml(messages))),
                Kind::Json => Some((SIMDJSON, parsers::simdjson(&in_a_row))),
                _ => None,
            };
            if let Some((name, side)) = parser {
                names.push(name);
                sides.push(side);
            }
            let mut peer_load = None;
            if let Some(Peer { name, mut side, load_seconds }) =
                self.peer(kind, &workload, size, messages)?
            {
                check_agreement(&mut sides[0], &mut side, name).context(label.clone())?;
                peer_load = Some((name, load_seconds));
                names.push(name);
                sides.push(side);
            }

            let rates = self.rates(&mut sides);
            if rates.len() == 1 {
                self.report.figure(&label, Rate(rates[0]));
            }
            for (at, (&series, &rate)) in names.iter().zip(&rates).enumerate() {
                self.points.push(Point { kind, series, size, rate });
                if at > 0 {
                    self.report.compare(&label, Rate(rates[0]), (series, Rate(rate)));
                }
            }
            if let Some((name, load_seconds)) = peer_load {
                let figures = PeerFigures { name, load_seconds, rate: rates[rates.len() - 1] };
                self.peer_figures.insert((kind, size), figures);
            } else if self.has_peers() {
                self.report.left_out(&label, "quamina not run: gigabytes");
            }
        }
        Ok(())
    }

    pub(super) fn rfh2(&mut self) -> Result<()> {
        self.report.table(
            "How properties arrive",
            "`props` with its properties in an MQRFH2 buffer, or set one by one within the time.",
        );
        let (workload, messages) = self.workload(Kind::Props);
        let wrapped = messages.iter().map(|m| in_mqrfh2(m, b"")).collect::<Result<Vec<_>>>()?;
        let records: Vec<Vec<_>> = messages.iter().map(|m| m.properties().collect()).collect();
        for size in self.options.sizes_or(&SIZES) {
            let engine = load(workload.subscriptions(size))?;
            let (mut message, mut scratch) = (Message::new(), Scratch::new());
            let filled = Side::new(records.len(), |at, found| {
                message.clear();
                for &(name, value) in &records[at] {
                    message.set_property(name, value).expect("a valid property name");
                }
                let outcome = engine.process(&message, &mut scratch);
                found.extend(outcome.subscribers().map(|subscriber| subscriber.user_data()));
            });
            if self.options.alone {
                let rate = self.rates(&mut [side(&engine, &wrapped)])[0];
                self.report.figure(&case("MQRFH2", size), Rate(rate));
                continue;
            }
            for (name, ours) in [("MQRFH2", side(&engine, &wrapped)), ("set one by one", filled)] {
                let preset = ("properties set beforehand", side(&engine, &messages));
                self.checked_duel(&case(name, size), ours, preset)?;
            }
        }
        Ok(())
    }

    pub(super) fn shapes(&mut self) -> Result<()> {
        self.report.table(
            "Other shapes",
            "Each against `props` or `xml`, at the same size and about the same match rate.",
        );
        let chosen = &self.options.shapes;
        let is_chosen = |name: &str| chosen.is_empty() || chosen.iter().any(|one| one == name);
        for (kind, size) in [Kind::Props, Kind::Xml].into_iter().flat_map(|kind| {
            self.options.sizes_or(&SIZES[1..]).into_iter().map(move |size| (kind, size))
        }) {
            let mut baseline = None;
            for shape in SHAPES.iter().filter(|s| s.baseline == kind && is_chosen(s.name)) {
                let workload = shape.workload(self.options.seed);
                let messages = workload.messages(self.options.messages);
                let (engine, label) = self.prepare(shape.name, &workload, size, &messages)?;
                let ours = side(&engine, &messages);
                if self.options.alone {
                    let rate = self.rates(&mut [ours])[0];
                    self.report.figure(&label, Rate(rate));
                    continue;
                }
                let (plain_engine, plain_messages) = match &baseline {
                    Some(loaded) => loaded,
                    None => {
                        let (workload, messages) = self.workload(kind);
                        &*baseline.insert((load(workload.subscriptions(size))?, messages))
                    }
                };
                let plain = (kind.name(), side(plain_engine, plain_messages));
                self.duel(&label, ours, plain);
            }
        }
        Ok(())
    }
}
