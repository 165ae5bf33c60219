//! A selector as the index sees it: an OR of ANDs of atoms, stored tightly.
//!
//! An atom tests one `field` against constants, which are kept as `key`s. A field is a property, a
//! path or any other expression. The `planner` multiplies out AND, OR and NOT, and leaves single tests
//! to `leaves` and FOR to `loops`. Where a test is on a field that few selectors share, `hints`,
//! `arms` and `linear` add what follows from it for commoner fields.
//!
//! An AND cannot say that one and the same member passes two tests, or that all members do. A plan
//! keeps that as its `logic`.

pub(crate) mod arms;
pub(crate) mod field;
pub(crate) mod hints;
pub(crate) mod key;
pub(crate) mod leaves;
pub(crate) mod linear;
pub(crate) mod logic;
pub(crate) mod loops;
pub(crate) mod planner;

use std::sync::Arc;

use self::field::Field;
use self::key::{Aspect, Key, text_number_key};
use self::logic::{Op, compile};
use crate::index::build::columns::Column;
use crate::index::build::passing_codes;
use crate::value::Rules;

/// Whenever the selector is true or undecided, some conjunction passes, counting as passed the
/// atoms whose field has an irregular value.
pub(crate) struct Plan {
    pub(crate) atoms: Box<[Atom]>,
    pub(crate) constants: Box<[u8]>,
    /// Each conjunction's atoms, then [`END`]. `None` for the one conjunction of all atoms.
    pub(crate) conjunctions: Option<Box<[u32]>>,
    /// Whether the selector is also true whenever a conjunction passes and no value is irregular.
    pub is_exact: bool,
    /// Set if it tells more than the conjunctions, or would without some field.
    pub(crate) logic: Option<Box<[Op<u32>]>>,
}

pub(crate) const END: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bound {
    Open,
    Inclusive,
    Exclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Equal to one of the constants.
    OneOf,
    /// There is a constant for each bound that is not open.
    Range(Bound, Bound),
}

/// A test of one field against constants. A field with many values passes if any does.
pub(crate) struct Atom {
    pub field: Arc<Field>,
    /// Where its constants start in [`Plan::constants`]. They end where the next atom's start.
    pub start: u32,
    pub aspect: Aspect,
    pub shape: Shape,
    pub flags: Flags,
    /// Atoms with the same number are tests of one and the same member of a list.
    pub member: u8,
    /// Tests in the same manner fail alike on a value of the wrong type. 0 if that is not known.
    pub manner: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags(u8);

impl Flags {
    /// It passes the keys that its shape does not.
    pub const COMPLEMENT: Flags = Flags(1);
    pub const PASSES_MISMATCH: Flags = Flags(2);
    pub const PASSES_NULL: Flags = Flags(4);
    pub const CASTING: Flags = Flags(8);
    /// Its field is a whole test, such as `a > b`, which narrows nothing down unless it is shared.
    pub const OPAQUE: Flags = Flags(16);
    /// The hints that follow it stand in for it if its field is not worth reading.
    pub const HAS_HINTS: Flags = Flags(32);
    pub const HINT: Flags = Flags(64);
    /// A hint for the hint before it.
    pub const SECOND_CHOICE: Flags = Flags(128);

    pub fn of(rules: Rules, wanted: bool) -> Flags {
        match rules {
            Rules::Strict => Flags::default().with(Flags::PASSES_MISMATCH, !wanted),
            Rules::Casting => Flags::CASTING,
        }
    }

    pub fn set(&mut self, flag: Flags) {
        self.0 |= flag.0;
    }

    pub fn has(self, flag: Flags) -> bool {
        self.0 & flag.0 != 0
    }

    pub fn with(self, flag: Flags, is_set: bool) -> Flags {
        if is_set { Flags(self.0 | flag.0) } else { self }
    }
}

impl Atom {
    /// A [`member`](Atom::member) that is the same as no other.
    pub const ANY_MEMBER: u8 = 0;
    /// That of a field which lies in no list.
    pub const NO_MEMBER: u8 = 1;

    pub fn rules(&self) -> Rules {
        if self.flags.has(Flags::CASTING) { Rules::Casting } else { Rules::Strict }
    }

    fn demands_its_type(&self) -> bool {
        !self.flags.has(Flags::PASSES_MISMATCH) && !self.flags.has(Flags::PASSES_NULL)
    }

    /// Whether few messages are likely to pass it.
    pub fn narrows(&self) -> bool {
        !(self.shape == Shape::OneOf && self.flags.has(Flags::COMPLEMENT)
            || self.flags.has(Flags::OPAQUE))
    }
}

/// A number takes eight bytes; text takes four for its length, and then its own.
pub(crate) fn push_constant(constants: &mut Vec<u8>, key: Key<'_>) {
    match key {
        Key::Number(bits) => constants.extend(bits.to_ne_bytes()),
        Key::Bytes(bytes) => {
            constants.extend((bytes.len() as u32).to_ne_bytes());
            constants.extend_from_slice(bytes);
        }
        _ => {}
    }
}

impl Plan {
    pub(crate) fn constants_of(&self, atom: &Atom) -> impl Iterator<Item = Key<'_>> {
        let next = self.atoms.element_offset(atom).and_then(|at| self.atoms.get(at + 1));
        let end = next.map_or(self.constants.len(), |next| next.start as usize);
        let mut rest = &self.constants[atom.start as usize..end];
        let is_numeric = atom.aspect.has_numeric_keys();
        std::iter::from_fn(move || {
            let key;
            (key, rest) = if is_numeric {
                rest.split_first_chunk()
                    .map(|(bits, rest)| (Key::Number(u64::from_ne_bytes(*bits)), rest))?
            } else {
                let (length, rest) = rest.split_first_chunk()?;
                rest.split_at_checked(u32::from_ne_bytes(*length) as usize)
                    .map(|(bytes, rest)| (Key::Bytes(bytes), rest))?
            };
            Some(key)
        })
    }

    pub(crate) fn for_each_conjunction(
        &self,
        mut visit: impl FnMut(&mut dyn Iterator<Item = usize>),
    ) {
        let Some(conjunctions) = &self.conjunctions else {
            return visit(&mut (0..self.atoms.len()));
        };
        for conjunction in conjunctions.split_inclusive(|&atom| atom == END) {
            visit(&mut conjunction[..conjunction.len() - 1].iter().map(|&atom| atom as usize));
        }
    }

    /// True proves it; false proves nothing.
    pub fn reads_message(&self) -> bool {
        !self.atoms.is_empty()
    }

    /// Whether it must be evaluated for nearly every message.
    pub fn is_unfiled(&self) -> bool {
        let mut is_unfiled = false;
        self.for_each_conjunction(|atoms| {
            is_unfiled |= !atoms.map(|atom| &self.atoms[atom]).any(Atom::narrows)
        });
        is_unfiled && !self.is_plain()
    }

    /// Whether its conjunctions say all, and of fields that are likely to be read.
    fn is_plain(&self) -> bool {
        self.is_exact && !self.atoms.iter().any(|atom| atom.flags.has(Flags::OPAQUE))
    }

    /// Whether an index will probably leave the last word to the evaluator.
    pub fn needs_evaluator(&self) -> bool {
        let mut if_read =
            |atom: u32, _| (!self.atoms[atom as usize].flags.has(Flags::OPAQUE)).then_some(());
        !self.is_plain()
            && !self.logic.as_ref().is_some_and(|ops| compile(ops, &mut if_read, &mut Vec::new()))
    }

    /// True proves that no message passes; false proves nothing.
    pub fn is_contradictory(&self) -> bool {
        const MOST_ATOMS: usize = 256;
        let mut could_pass =
            self.atoms.len() > MOST_ATOMS || self.constants.len() > 64 * MOST_ATOMS;
        self.for_each_conjunction(|atoms| {
            let single_valued = |atom: &&Atom| {
                !atom.field.has_many_values()
                    && atom.aspect != Aspect::Infix
                    && !atom.flags.has(Flags::HINT)
            };
            could_pass = could_pass || {
                let atoms = Vec::from_iter(atoms.map(|at| &self.atoms[at]).filter(single_valued));
                atoms.iter().all(|atom| self.agree(atom, &atoms))
            };
        });
        !could_pass
    }

    /// Whether `other` is exact and tests one field, and whatever passes this plan has a value of
    /// that field on which `other` is true or false.
    pub fn settles(&self, other: &Plan) -> bool {
        let Some(first) = other.atoms.first() else { return false };
        let is_alike = |atom: &Atom| {
            atom.field == first.field && atom.aspect == first.aspect && !atom.flags.has(Flags::HINT)
        };
        let mut settles =
            other.is_plain() && !first.field.has_many_values() && other.atoms.iter().all(is_alike);
        self.for_each_conjunction(|atoms| {
            settles &=
                atoms.map(|at| &self.atoms[at]).any(|it| is_alike(it) && it.demands_its_type());
        });
        settles
    }

    /// Whether no value has both the type that `atom` demands and that of a test for a number.
    fn excludes_numbers(&self, atom: &Atom) -> bool {
        let is_no_number = |key| matches!(key, Key::Bytes(text) if matches!(text_number_key(text), Key::Irregular));
        atom.demands_its_type()
            && match atom.rules() {
                Rules::Strict => !atom.aspect.has_numeric_keys() || atom.aspect == Aspect::Boolean,
                Rules::Casting => {
                    (atom.aspect, atom.shape) == (Aspect::Text, Shape::OneOf)
                        && !atom.flags.has(Flags::COMPLEMENT)
                        && self.constants_of(atom).all(is_no_number)
                }
            }
    }

    /// A quick way for the usual atom. False proves nothing.
    fn has_passing_value(&self, atom: &Atom) -> bool {
        let mut constants = self.constants_of(atom);
        match (atom.shape, constants.next(), constants.next()) {
            (Shape::OneOf, Some(Key::Number(_) | Key::Bytes(_)), _) => true,
            (_, Some(Key::Number(_) | Key::Bytes(_)), None) => true,
            (_, Some(Key::Number(low)), Some(Key::Number(high))) => low < high,
            _ => false,
        }
    }

    /// Whether some value passes all of `atoms` that test what `first` tests.
    fn agree(&self, first: &Atom, atoms: &[&Atom]) -> bool {
        let on_field = || atoms.iter().filter(|atom| atom.field == first.field);
        if first.flags.has(Flags::PASSES_NULL) {
            return on_field().all(|atom| atom.flags.has(Flags::PASSES_NULL));
        }
        let is_for_text =
            |atom: &&&Atom| atom.demands_its_type() && !atom.aspect.has_numeric_keys();
        let clashes = match first.aspect {
            _ if !first.demands_its_type() => false,
            Aspect::Number => on_field().any(|atom| self.excludes_numbers(atom)),
            Aspect::Boolean if first.rules() == Rules::Strict => {
                on_field().any(|it| is_for_text(&it))
            }
            _ => false,
        };
        if clashes {
            return false;
        }
        let on_column = || on_field().filter(|atom| atom.aspect == first.aspect);
        if on_column().count() == 1 && self.has_passing_value(first) {
            return true;
        }
        let mut column = Column::new(0, first.aspect, first.rules(), false);
        column.is_ordered = true;
        on_column()
            .flat_map(|atom| self.constants_of(atom))
            .for_each(|constant| column.add(constant));
        column.finish();
        let (mut codes, mut edges): (Vec<_>, _) =
            ((0..=column.highest_code()).collect(), Vec::new());
        for atom in on_column() {
            passing_codes(
                atom,
                self.constants_of(atom).filter_map(|constant| column.code(constant)),
                column.highest_code(),
                &mut edges,
            );
            codes.retain(|&code| edges.partition_point(|&edge| edge <= code) % 2 == 1);
        }
        !codes.is_empty()
    }
}
