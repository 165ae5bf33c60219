//! Turning the plans of some selectors into columns, tests and a tree.

use std::sync::Arc;

use ahash::AHashMap;
use trommel_message::internal::Needs;

use super::columns::{Column, LOWEST, MISMATCH, NULL};
use super::field::Field;
use super::filing::{self, Conjunction};
use super::key::Aspect;
use super::plan::{Atom, Bound, Flags, Plan, Shape};
use super::read::Readers;
use super::search::{Filed, Test, Tests, tag};
use crate::Selector;
use crate::value::Rules;

/// An atom whose field is not worth reading for every message.
const DROPPED: u32 = 0;

/// What is known of a column while building.
#[derive(Default)]
pub(super) struct Statistics {
    pub highest_code: u32,
    pub has_many_codes: bool,
    /// How many atoms test it, and how many of them name each constant. Without messages to
    /// look at, what selectors often ask for is the best guess at what often comes.
    atoms: u32,
    mentions: Vec<u32>,
}

impl Statistics {
    /// The share of messages thought to have one of these codes.
    fn chance(&self, edges: &[u32]) -> f32 {
        let of_interval = |&[low, end]: &[u32; 2]| match end - low {
            1 if is_constant(low) => {
                self.mentions[(low / 2 - 1) as usize] as f32 / (self.atoms + 1) as f32
            }
            width => width as f32 / self.highest_code as f32,
        };
        edges.as_chunks().0.iter().map(of_interval).sum()
    }
}

pub(super) fn is_constant(code: u32) -> bool {
    code > LOWEST && code % 2 == 1
}

/// A field and the ids of its columns.
type FieldColumns = (Arc<Field>, Vec<u32>);

struct Builder {
    /// By id. The first stands for column 0.
    columns: Vec<Column>,
    statistics: Vec<Statistics>,
    /// For each atom of each selector in turn, its column.
    atom_columns: Vec<u32>,
    /// For each constant of each atom that is not dropped, its code.
    constant_codes: Vec<u32>,
}

pub(super) fn file(selectors: Box<[Selector]>) -> Filed {
    let (mut builder, fields) = Builder::with_columns(&selectors);
    builder.code_constants(&selectors);
    let (mut needs, mut tests, mut conjunctions) = (Needs::default(), Tests::default(), Vec::new());
    let (mut first_tests, mut users) =
        (Vec::with_capacity(selectors.len() + 1), vec![Vec::new(); builder.columns.len()]);
    let (mut atom_columns, mut codes) =
        (builder.atom_columns.iter().copied(), builder.constant_codes.iter().copied());
    let (mut atoms, mut chosen, mut edges) = (Vec::new(), Vec::new(), Vec::new());
    for (position, selector) in (0..).zip(&selectors) {
        let plan = selector.plan();
        needs.cover(selector.needs());
        first_tests.push(tests.tests.len() as u32);
        atoms.clear();
        for (atom, column) in plan.atoms.iter().zip(&mut atom_columns) {
            let (statistics, users) =
                (&builder.statistics[column as usize], &mut users[column as usize]);
            atoms.push((column != DROPPED).then(|| {
                passing_codes(
                    atom,
                    codes.by_ref().take(plan.constants_of(atom).count()),
                    statistics.highest_code,
                    &mut edges,
                );
                users.extend((users.last() != Some(&position)).then_some(position));
                (
                    statistics.chance(&edges),
                    store_test(column, statistics, &edges, &mut tests.edges),
                )
            }));
        }
        let tag = tag(position, !plan.is_exact || atoms.iter().any(Option::is_none));
        plan.for_each_conjunction(|members| {
            chosen.clear();
            chosen.extend(members.filter_map(|member| atoms[member]));
            merge_ranges(&mut chosen, &builder.statistics);
            chosen.sort_by(|a, b| a.0.total_cmp(&b.0));
            conjunctions.push(Conjunction { first_test: tests.tests.len() as u32, tag });
            let (last, before) = chosen
                .split_last()
                .map_or((Test::ALWAYS, &[][..]), |(last, before)| (last.1, before));
            tests.tests.extend(
                before
                    .iter()
                    .map(|(_, test)| *test)
                    .chain([Test { column: last.column | Test::LAST, ..last }]),
            );
        });
    }
    first_tests.push(tests.tests.len() as u32);
    tests.tests.shrink_to_fit();
    users.iter_mut().for_each(Vec::shrink_to_fit);
    let Builder { columns, statistics, .. } = { builder };
    let tree = filing::file(&conjunctions, &tests, &statistics);
    let mut columns: Vec<_> = columns.into_iter().map(Some).collect();
    let with_columns = |(field, ids): (_, Vec<u32>)| {
        (field, ids.iter().filter_map(|&id| columns[id as usize].take()).collect())
    };
    let readers = Readers::new(fields.into_iter().map(with_columns).collect());
    Filed { selectors, needs, readers, tree, tests, first_tests, users }
}

fn atoms_of(selectors: &[Selector]) -> impl Iterator<Item = (&Plan, &Atom)> {
    selectors
        .iter()
        .map(Selector::plan)
        .flat_map(|plan| plan.atoms.iter().map(move |atom| (plan, atom)))
}

/// A field that takes evaluating costs every message, so those that few selectors share are
/// better evaluated for the candidates alone.
fn unprofitable_fields(selectors: &[Selector]) -> AHashMap<&Field, usize> {
    const ALWAYS_KEPT: usize = 32;
    const ENOUGH_USES: usize = 16;
    let mut uses = AHashMap::<&Field, usize>::new();
    atoms_of(selectors)
        .filter(|(_, atom)| atom.field.is_evaluated())
        .for_each(|(_, atom)| *uses.entry(&atom.field).or_default() += 1);
    let mut counts: Vec<_> = uses.values().copied().collect();
    counts.sort_unstable_by(|a, b| b.cmp(a));
    let too_few = counts.get(ALWAYS_KEPT).map_or(0, |&count| count.min(ENOUGH_USES - 1));
    uses.retain(|_, count| *count <= too_few);
    uses
}

impl Builder {
    fn with_columns(selectors: &[Selector]) -> (Builder, Vec<FieldColumns>) {
        let unprofitable = unprofitable_fields(selectors);
        let mut columns = vec![Column::new(0, Aspect::Presence, Rules::Strict, false)];
        let (mut fields, mut atom_columns) = (Vec::<FieldColumns>::new(), Vec::new());
        let (mut field_numbers, mut ids) = (AHashMap::<&Field, usize>::new(), AHashMap::new());
        for (plan, atom) in atoms_of(selectors) {
            if !unprofitable.is_empty() && unprofitable.contains_key(&*atom.field) {
                atom_columns.push(DROPPED);
                continue;
            }
            let field = *field_numbers.entry(&atom.field).or_insert_with(|| {
                fields.push((atom.field.clone(), Vec::new()));
                fields.len() - 1
            });
            let id = *ids.entry((field, atom.aspect, atom.rules())).or_insert_with(|| {
                let (id, has_many) = (columns.len() as u32, atom.field.has_many_values());
                columns.push(Column::new(id, atom.aspect, atom.rules(), has_many));
                fields[field].1.push(id);
                id
            });
            let column = &mut columns[id as usize];
            column.is_ordered |= atom.shape != Shape::OneOf;
            plan.constants_of(atom).for_each(|constant| column.add(constant));
            atom_columns.push(id);
        }
        columns.iter_mut().for_each(Column::finish);
        let statistics = columns.iter().map(|column| {
            let (highest_code, has_many_codes) = (column.highest_code(), column.has_many_codes);
            Statistics {
                highest_code,
                has_many_codes,
                atoms: 0,
                mentions: vec![0; highest_code as usize / 2],
            }
        });
        (
            Builder {
                statistics: statistics.collect(),
                columns,
                atom_columns,
                constant_codes: Vec::new(),
            },
            fields,
        )
    }

    fn code_constants(&mut self, selectors: &[Selector]) {
        for ((plan, atom), &id) in
            atoms_of(selectors).zip(&self.atom_columns).filter(|(_, id)| **id != DROPPED)
        {
            let (column, statistics) =
                (&self.columns[id as usize], &mut self.statistics[id as usize]);
            statistics.atoms += 1;
            for code in plan.constants_of(atom).filter_map(|constant| column.code(constant)) {
                statistics.mentions[(code / 2 - 1) as usize] += 1;
                self.constant_codes.push(code);
            }
        }
    }
}

/// Replaces `edges` with the codes that pass the atom, as those at which passing flips.
pub(super) fn passing_codes(
    atom: &Atom,
    mut codes: impl Iterator<Item = u32>,
    highest: u32,
    edges: &mut Vec<u32>,
) {
    edges.clear();
    match atom.shape {
        Shape::OneOf => {
            edges.extend(codes.flat_map(|code| [code, code + 1]));
            edges.sort_unstable();
            edges.dedup();
        }
        Shape::Range(low, high) => {
            let mut edge = |bound: Bound, open: u32, passed_over: Bound| match bound {
                Bound::Open => open,
                _ => codes.next().unwrap_or(open) + u32::from(bound == passed_over),
            };
            let interval =
                [edge(low, LOWEST, Bound::Exclusive), edge(high, highest + 1, Bound::Inclusive)];
            edges.extend(interval.iter().filter(|_| interval[0] < interval[1]));
        }
    }
    let flips = [
        (Flags::COMPLEMENT, [LOWEST, highest + 1]),
        (Flags::PASSES_MISMATCH, [MISMATCH, LOWEST]),
        (Flags::PASSES_NULL, [NULL, MISMATCH]),
    ];
    for edge in flips
        .into_iter()
        .filter(|(flag, _)| atom.flags.has(*flag))
        .flat_map(|(_, interval)| interval)
    {
        match edges.binary_search(&edge) {
            Ok(at) => _ = edges.remove(at),
            Err(at) => edges.insert(at, edge),
        }
    }
}

fn store_test(column: u32, statistics: &Statistics, edges: &[u32], stored: &mut Vec<u32>) -> Test {
    if let (&[low, end], false) = (edges, statistics.has_many_codes) {
        return Test { column, low, span: end - 1 - low };
    }
    let flags = Test::SET | if statistics.has_many_codes { Test::MANY } else { 0 };
    stored.extend_from_slice(edges);
    Test {
        column: column | flags,
        low: (stored.len() - edges.len()) as u32,
        span: edges.len() as u32,
    }
}

/// Makes one test of `x > 1 AND x < 5`, which is much rarer than either half.
fn merge_ranges(tests: &mut Vec<(f32, Test)>, statistics: &[Statistics]) {
    tests.sort_by_key(|(_, test)| test.column);
    tests.dedup_by(|(_, later), (chance, kept)| {
        let (low, high) =
            (kept.low.max(later.low), (kept.low + kept.span).min(later.low + later.span));
        let merges = kept.column == later.column && kept.column & Test::SET == 0 && low <= high;
        if merges {
            (*chance, kept.low, kept.span) =
                (statistics[kept.column as usize].chance(&[low, high + 1]), low, high - low);
        }
        merges
    });
}
