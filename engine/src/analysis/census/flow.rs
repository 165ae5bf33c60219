//! How many puts go from each input, through each definition, to each queue.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use crate::inventory::Inventory;
use crate::{Fate, Outcome, PutKind};
use serde::Serialize;
use trommel_message::Message;

/// Messages name their inputs, and priority queues are named after messages, so both need a bound.
const MOST_INPUTS: usize = 100;
const MOST_QUEUES: usize = 1 << 20;
/// How many nodes each column of the diagram shows. The rest become one.
const MOST_SHOWN: [usize; 3] = [8, 14, 14];

const DISCARDED: usize = 0;
const REFUSED: usize = 1;

/// What decides where no definition does.
#[derive(Clone, Copy)]
enum Fallback {
    Priority,
    Proxy,
    Nothing,
    Unreadable,
}

const FALLBACKS: [&str; 4] =
    ["the usual priority queue", "a proxy of another node", "no definition", "cannot be read"];

/// Gives each name a number. All beyond `most` share one.
struct Names {
    names: Vec<String>,
    numbers: HashMap<String, usize>,
    most: usize,
}

impl Names {
    fn new(reserved: &[&str], most: usize) -> Names {
        Names {
            names: reserved.iter().map(|&it| it.into()).collect(),
            numbers: HashMap::new(),
            most,
        }
    }

    fn number(&mut self, name: &str) -> usize {
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        let name = if self.numbers.len() < self.most { name } else { "(all further ones)" };
        *self.numbers.entry(name.into()).or_insert_with(|| {
            self.names.push(name.into());
            self.names.len() - 1
        })
    }
}

/// One definition's counts, by input and by end. There are few of each.
#[derive(Clone, Default)]
struct Passage([BTreeMap<usize, u64>; 2]);

pub struct Flow {
    inputs: Names,
    /// Discarded, refused, and then the queues.
    ends: Names,
    /// The fallbacks, and then the inventory's takers.
    passages: Vec<Passage>,
}

#[derive(Serialize)]
pub struct QueueTotal<'f> {
    pub queue: &'f str,
    pub puts: u64,
}

#[derive(Serialize)]
struct Node {
    label: String,
    count: u64,
    /// `discarded` and `refused` for those ends, and `rest` for a node that stands for several.
    tone: &'static str,
}

/// Three columns. A link leads from a node of one column to a node of the next.
#[derive(Serialize)]
pub struct Diagram {
    columns: [Vec<Node>; 3],
    links: [Vec<(usize, usize, u64)>; 2],
}

impl Flow {
    pub fn new() -> Flow {
        let ends = Names::new(&["discarded", "refused"], MOST_QUEUES);
        Flow { inputs: Names::new(&[], MOST_INPUTS), ends, passages: Vec::new() }
    }

    fn count(&mut self, input: usize, taker: Result<usize, Fallback>, end: usize) {
        let at = taker.map_or_else(|fallback| fallback as usize, |taker| FALLBACKS.len() + taker);
        if self.passages.len() <= at {
            self.passages.resize(at + 1, Passage::default());
        }
        for (counts, number) in self.passages[at].0.iter_mut().zip([input, end]) {
            *counts.entry(number).or_default() += 1;
        }
    }

    pub fn add_unreadable(&mut self) {
        let input = self.inputs.number("(files)");
        self.count(input, Err(Fallback::Unreadable), REFUSED);
    }

    /// Topics can be content, so all publications are one input.
    pub fn add(&mut self, inventory: &Inventory, message: &Message<'_>, outcome: &Outcome) {
        let input = match (message.queue().filter(|it| !it.is_empty()), message.exchange()) {
            (Some(queue), _) => self.inputs.number(queue),
            (None, Some(exchange)) => self.inputs.number(&format!("exchange {exchange}")),
            (None, None) => self.inputs.number("(no queue)"),
        };
        for put in outcome.puts(message) {
            let end = match put.queue_manager() {
                "" => self.ends.number(put.queue()),
                manager => self.ends.number(&format!("{}@{manager}", put.queue())),
            };
            let is_priority = put.kind() == PutKind::Priority;
            let fallback = if is_priority { Fallback::Priority } else { Fallback::Proxy };
            self.count(input, inventory.owner(outcome, &put).ok_or(fallback), end);
        }
        let fatal = || outcome.errors().find(|it| it.is_fatal());
        match outcome.fate() {
            Fate::Delivered => {}
            Fate::Discarded => {
                self.count(input, inventory.discarder(outcome).ok_or(Fallback::Nothing), DISCARDED)
            }
            Fate::Refused => {
                let culprit = fatal().and_then(|it| inventory.culprit(outcome, &it));
                self.count(input, culprit.ok_or(Fallback::Nothing), REFUSED)
            }
        }
    }

    fn totals(&self, side: usize, count: usize) -> Vec<u64> {
        let mut totals = vec![0; count];
        self.passages
            .iter()
            .flat_map(|it| &it.0[side])
            .for_each(|(&at, count)| totals[at] += count);
        totals
    }

    /// The busiest first.
    pub fn queues(&self) -> Vec<QueueTotal<'_>> {
        let totals = self.ends.names.iter().zip(self.totals(1, self.ends.names.len()));
        let queues = totals.skip(REFUSED + 1).map(|(queue, puts)| QueueTotal { queue, puts });
        let mut queues: Vec<_> = queues.collect();
        queues.sort_by_key(|it| (Reverse(it.puts), it.queue));
        queues
    }

    pub fn diagram(&self, inventory: &Inventory) -> Diagram {
        let passing: Vec<u64> = self.passages.iter().map(|it| it.0[0].values().sum()).collect();
        let definition = |at: usize| match at.checked_sub(FALLBACKS.len()) {
            Some(at) => {
                format!("{} {}", inventory.takers[at].key.0.name(), inventory.takers[at].id)
            }
            None => FALLBACKS[at].into(),
        };
        let (inputs, ends) = (&self.inputs.names, &self.ends.names);
        let (left, of_input) = column(&self.totals(0, inputs.len()), 0, |at| inputs[at].clone());
        let (middle, of_passage) = column(&passing, 1, definition);
        let (right, of_end) = column(&self.totals(1, ends.len()), 2, |at| ends[at].clone());
        let mut links = [BTreeMap::<_, u64>::new(), BTreeMap::new()];
        for (Passage([from, to]), &node) in self.passages.iter().zip(&of_passage) {
            from.iter()
                .for_each(|(&at, n)| *links[0].entry((of_input[at], node)).or_default() += n);
            to.iter().for_each(|(&at, n)| *links[1].entry((node, of_end[at])).or_default() += n);
        }
        let links = links.map(|it| it.into_iter().map(|((from, to), n)| (from, to, n)).collect());
        Diagram { columns: [left, middle, right], links }
    }
}

/// The nodes of the column at `place`, and for each total the node that stands for it.
fn column(
    totals: &[u64],
    place: usize,
    label: impl Fn(usize) -> String,
) -> (Vec<Node>, Vec<usize>) {
    let is_fate = |at: usize| place == 2 && at <= REFUSED;
    let (fates, mut busy): (Vec<_>, Vec<_>) =
        (0..totals.len()).filter(|&at| totals[at] > 0).partition(|&at| is_fate(at));
    busy.sort_by_key(|&at| Reverse(totals[at]));
    let shown = if busy.len() > MOST_SHOWN[place] { MOST_SHOWN[place] - 1 } else { busy.len() };
    let rest = busy.split_off(shown);
    let singles = |ats: Vec<usize>| ats.into_iter().map(|at| vec![at]);
    let groups = singles(busy).chain((!rest.is_empty()).then_some(rest)).chain(singles(fates));
    let (mut nodes, mut node_of) = (Vec::new(), vec![0; totals.len()]);
    for group in groups {
        group.iter().for_each(|&at| node_of[at] = nodes.len());
        let (label, tone) = match group[..] {
            [at] if is_fate(at) => (label(at), ["discarded", "refused"][at]),
            [at] => (label(at), ""),
            _ => (
                format!("{} other {}", group.len(), ["inputs", "definitions", "queues"][place]),
                "rest",
            ),
        };
        nodes.push(Node { label, count: group.iter().map(|&at| totals[at]).sum(), tone });
    }
    (nodes, node_of)
}
