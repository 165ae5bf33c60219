//! Turning the plans of some selectors into columns, tests and a tree.
//!
//! Each field that enough selectors share (`shared_fields`) gets `columns`. A column sorts its
//! constants, so that a value becomes a small code and a test one comparison of integers
//! (`code_tests`). Then `filing` puts each AND into the `tree`, under its rarest equalities or narrow
//! ranges. What has only wide ranges left goes into bitsets (`bands`). `guards` say when a costly
//! field need not be read, because no selector on it can still be true.

pub(crate) mod bands;
pub(crate) mod code_tests;
pub(crate) mod columns;
pub(crate) mod dictionary;
pub(crate) mod filing;
pub(crate) mod guards;
pub(crate) mod shared_fields;
pub(crate) mod tree;

use std::sync::Arc;

use ahash::AHashMap;
use trommel_message::internal::Needs;

use self::code_tests::{Test, Tests};
use self::columns::{Column, LOWEST, MISMATCH, NULL};
use self::filing::Conjunction;
use self::guards::{Guards, GuardsBuilder};
use self::shared_fields::unprofitable_fields;
use crate::Selector;
use crate::index::plan::field::Field;
use crate::index::plan::key::Aspect;
use crate::index::plan::{Atom, Bound, Flags, Plan, Shape};
use crate::index::search::check::Checks;
use crate::index::search::irregular::Users;
use crate::index::search::read::Readers;
use crate::index::search::{Filed, tag};
use crate::value::Rules;

/// An atom whose field is not worth reading for every message.
pub(crate) const DROPPED: u32 = 0;

/// What is known of a column while building.
#[derive(Default)]
pub(crate) struct Statistics {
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

#[inline(always)]
pub(crate) fn is_constant(code: u32) -> bool {
    (code > LOWEST) & (code % 2 == 1)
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

pub(crate) fn file(selectors: Arc<[Selector]>) -> Filed {
    let (mut builder, mut fields) = Builder::with_columns(&selectors);
    builder.code_constants(&selectors);
    let (mut needs, mut tests, mut conjunctions) = (Needs::default(), Tests::default(), Vec::new());
    let mut checks = Checks::default();
    tests.first_tests.reserve_exact(selectors.len() + 1);
    let mut users = vec![Users::default(); builder.columns.len()];
    let (mut atom_columns, mut codes) =
        (&*builder.atom_columns, builder.constant_codes.iter().copied());
    let (mut atoms, mut chosen, mut edges) = (Vec::new(), Vec::new(), Vec::new());
    for (position, selector) in (0..).zip(&*selectors) {
        let (plan, columns);
        (plan, (columns, atom_columns)) =
            (selector.plan(), atom_columns.split_at(selector.plan().atoms.len()));
        needs.cover(selector.needs());
        tests.first_tests.push(tests.tests.len() as u32);
        atoms.clear();
        let mut is_exact = plan.is_exact;
        for (atom, &column) in plan.atoms.iter().zip(columns) {
            let statistics = &builder.statistics[column as usize];
            is_exact &= column != DROPPED || atom.flags.has(Flags::HINT);
            atoms.push((column != DROPPED).then(|| {
                let codes = codes.by_ref().take(plan.constants_of(atom).count());
                passing_codes(atom, codes, statistics.highest_code, &mut edges);
                let test = store_test(column, statistics, &edges, &mut tests.edges);
                Rated { chance: statistics.chance(&edges), test, member: atom.member }
            }));
        }
        Users::note(&mut users, position, (plan, is_exact), columns);
        if !is_exact {
            checks.add(position, plan, |atom, depth| {
                let Rated { test, .. } = atoms[atom as usize]?;
                Some(if depth.is_some() { test } else { tests.on_any_member(test) })
            });
        }
        let tag = tag(position, !is_exact);
        plan.for_each_conjunction(|members| {
            chosen.clear();
            chosen.extend(members.filter_map(|member| atoms[member]));
            merge_ranges(&mut chosen, &builder.statistics);
            chosen.sort_by(|a, b| a.chance.total_cmp(&b.chance));
            conjunctions.push(Conjunction { first_test: tests.tests.len() as u32, tag });
            tests.push_conjunction(chosen.iter().map(|rated| rated.test));
        });
    }
    tests.first_tests.push(tests.tests.len() as u32);
    tests.tests.shrink_to_fit();
    users.iter_mut().for_each(Users::shrink_to_fit);
    let Builder { mut columns, statistics, atom_columns, .. } = { builder };
    checks.columns_on_members().for_each(|id| columns[id as usize].keeps_rows = true);
    fields.sort_by_cached_key(|(field, _)| field.is_evaluated().then(|| field.rank_by_cost()));
    let guards = guards_of(&fields, (&selectors, &{ atom_columns }), &tests, columns.len());
    let tree = filing::file(&conjunctions, &tests, &statistics);
    let mut columns: Vec<_> = columns.into_iter().map(Some).collect();
    let with_columns = |((field, ids), guards): (FieldColumns, _)| {
        (field, ids.iter().filter_map(|&id| columns[id as usize].take()).collect(), guards)
    };
    let fields = fields.into_iter().zip(guards).map(with_columns).collect();
    let readers = Readers::new(fields, statistics.len());
    Filed { selectors, needs, readers, tree, tests, checks, users }
}

/// One for each field. They are in the order in which they are read.
fn guards_of(
    fields: &[FieldColumns],
    (selectors, mut atom_columns): (&[Selector], &[u32]),
    tests: &Tests,
    columns: usize,
) -> Vec<Guards> {
    let plain = fields.partition_point(|(field, _)| !field.is_evaluated());
    let mut builders: Vec<_> = fields[plain..].iter().map(|_| GuardsBuilder::new()).collect();
    let mut turns = vec![None; columns];
    for (turn, (_, ids)) in fields[plain..].iter().enumerate() {
        ids.iter().for_each(|&id| turns[id as usize] = Some(turn));
    }
    let mut its_turns = Vec::new();
    for (position, selector) in (0..).zip(selectors).take_while(|_| plain < fields.len()) {
        let its_columns;
        (its_columns, atom_columns) = atom_columns.split_at(selector.plan().atoms.len());
        its_turns.extend(its_columns.iter().filter_map(|&column| turns[column as usize]));
        its_turns.sort_unstable();
        its_turns.dedup();
        for turn in its_turns.drain(..) {
            builders[turn].add(position, tests, |column| turns[column as usize] < Some(turn));
        }
    }
    let unguarded = std::iter::repeat_with(Guards::default).take(plain);
    unguarded.chain(builders.into_iter().map(GuardsBuilder::finish)).collect()
}

fn atoms_of(selectors: &[Selector]) -> impl Iterator<Item = (&Plan, &Atom)> {
    selectors
        .iter()
        .map(Selector::plan)
        .flat_map(|plan| plan.atoms.iter().map(move |atom| (plan, atom)))
}

impl Builder {
    fn with_columns(selectors: &[Selector]) -> (Builder, Vec<FieldColumns>) {
        let unprofitable = unprofitable_fields(selectors);
        let mut columns = vec![Column::new(0, Aspect::Presence, Rules::Strict, false)];
        let (mut fields, mut atom_columns) = (Vec::<FieldColumns>::new(), Vec::new());
        let (mut field_numbers, mut ids) = (AHashMap::<&Field, usize>::new(), AHashMap::new());
        let (mut needs_hints, mut needs_second_choice) = (false, false);
        for (plan, atom) in atoms_of(selectors) {
            let mut is_dropped = !unprofitable.is_empty() && unprofitable.contains(&*atom.field);
            match atom.flags.has(Flags::HINT) {
                true => is_dropped |= !needs_hints,
                false => needs_hints = is_dropped,
            }
            match atom.flags.has(Flags::SECOND_CHOICE) {
                true => is_dropped |= !needs_second_choice,
                false => needs_second_choice = is_dropped,
            }
            if is_dropped {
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
                if columns[id as usize].has_many_codes {
                    // It only holds the place of the lowest code.
                    columns.push(Column::new(id + 1, Aspect::Presence, Rules::Strict, false));
                }
                id
            });
            let column = &mut columns[id as usize];
            column.is_ordered |= atom.shape != Shape::OneOf;
            plan.constants_of(atom).for_each(|constant| column.add(constant));
            atom_columns.push(id);
        }
        columns.iter_mut().for_each(Column::finish);
        let mut statistics: Vec<Statistics> = Vec::with_capacity(columns.len());
        for column in &columns {
            let many = statistics.last().filter(|before| before.has_many_codes);
            let highest_code = many.map_or(column.highest_code(), |many| many.highest_code);
            let (has_many_codes, mentions) =
                (column.has_many_codes, vec![0; highest_code as usize / 2]);
            statistics.push(Statistics { highest_code, has_many_codes, atoms: 0, mentions });
        }
        (Builder { statistics, columns, atom_columns, constant_codes: Vec::new() }, fields)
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
pub(crate) fn passing_codes(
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

/// A test, with the share of messages thought to pass it and its atom's member.
#[derive(Clone, Copy)]
struct Rated {
    chance: f32,
    test: Test,
    member: u8,
}

fn store_test(column: u32, statistics: &Statistics, edges: &[u32], stored: &mut Vec<u32>) -> Test {
    let column = column | if statistics.has_many_codes { Test::MANY } else { 0 };
    if let &[low, end] = edges {
        return Test { column, low, span: end - 1 - low };
    }
    stored.extend_from_slice(edges);
    Test {
        column: column | Test::SET,
        low: (stored.len() - edges.len()) as u32,
        span: edges.len() as u32,
    }
}

/// Makes one test of `x > 1 AND x < 5`, which is much rarer than either half.
fn merge_ranges(tests: &mut Vec<Rated>, statistics: &[Statistics]) {
    tests.sort_by_key(|rated| (rated.test.column, rated.member));
    tests.dedup_by(|Rated { test: later, member, .. }, kept| {
        let (Test { column, low, span }, is_same_member) =
            (kept.test, *member == kept.member && *member != Atom::ANY_MEMBER);
        let (low, high) = (low.max(later.low), (low + span).min(later.low + later.span));
        let merges = column == later.column
            && column & Test::SET == 0
            && (column & Test::MANY == 0 || is_same_member)
            && low <= high;
        if merges {
            kept.chance = statistics[(column & Test::COLUMN) as usize].chance(&[low, high + 1]);
            kept.test = Test { column, low, span: high - low };
        }
        merges
    });
}
